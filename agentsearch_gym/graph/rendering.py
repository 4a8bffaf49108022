"""Pictures and text of a problem on a graph, as the agent has met it."""

import numpy as np
from numpy.typing import NDArray
from PIL import ImageDraw

from agentsearch_gym.graph.picture import image_of, pixels_of
from agentsearch_gym.graph.problem import GraphProblem
from agentsearch_gym.graph.world import GraphWorld, cost_of
from agentsearch_gym.grid.picture import AGENT, COLOURS, GOAL, START, TRAIL


class GraphScene:
    """A picture of a graph before it is drawn."""

    def __init__(self, problem: GraphProblem, world: GraphWorld, radius: int | None) -> None:
        self.network = problem.network
        self.distance = cost_of(world.walker)
        self.sensed = (world.last_trial > 0) | (radius is None)  # by node: whether its edges are known
        self.trail = world.last_trial == world.walker.trial  # by node: whether it was stood on in this trial
        self.marks = {START: problem.start_node, GOAL: problem.goal_node, AGENT: int(world.walker.cell)}

    def text(self) -> str:
        """Say where the agent is, and what each action does."""
        network = self.network
        node = self.marks[AGENT]
        first, targets, costs, _ = network.edges
        lines = [f"at {network.id_of(node)!r}, goal {network.id_of(self.marks[GOAL])!r}, walked {self.distance:g}"]
        for action, entry in enumerate(range(first[node], first[node + 1])):
            lines.append(f"{action}: to {network.id_of(int(targets[entry]))!r} for {costs[entry] / network.unit:g}")
        return "\n".join(lines) + "\n"

    def frame(self) -> NDArray[np.uint8]:
        """Draw an RGB picture. Edges that the agent has not sensed are left out."""
        assert self.network.xy is not None
        points = pixels_of(self.network.xy)
        ends = self.network.edges.ends()
        sensed_edges = ends[self.sensed[ends].any(axis=1)]
        image = image_of(points[sensed_edges])
        pen = ImageDraw.Draw(image)
        colours = [tuple(colour) for colour in COLOURS.tolist()]
        for point in points[self.trail].tolist():
            pen.circle(point, 2, colours[TRAIL])
        for kind, node in self.marks.items():
            pen.circle(points[node].tolist(), 5, colours[kind])
        return np.array(image)
