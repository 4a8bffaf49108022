"""A problem on a graph: a network, a start and a goal."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.paths import NO_PATH, is_reachable
from agentsearch_gym.core.problem import BaseProblem, Luck, Movement, SearchTask
from agentsearch_gym.core.space import GRAPH
from agentsearch_gym.core.world import replay
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.chart import Chart
from agentsearch_gym.graph.network import Network
from agentsearch_gym.graph.world import GraphWorld
from agentsearch_gym.grid.picture import GOAL, START


@dataclass(frozen=True)
class GraphProblem(BaseProblem):
    """A start and a goal on a graph.

    Attributes:
        network: The graph, from `load_graph`. It is also the problem's `map`.
        start: The start's id. It may be given as it would be typed, such as "3,4", and is kept as the graph has it.
        goal: The goal's id, likewise.
        start_node: The start's number in the network.
        goal_node: The goal's number in the network.
    """

    network: Network
    start: Hashable
    goal: Hashable
    map: Network = field(init=False, repr=False, compare=False)
    start_node: int = field(init=False, repr=False, compare=False)
    goal_node: int = field(init=False, repr=False, compare=False)

    space = GRAPH
    space_decides_fit = False  # an agent may also need coordinates, or a certain number of edges at a node

    def __post_init__(self) -> None:
        network = self.network
        start = network.node_of(self.start, "start")
        goal = network.node_of(self.goal, "goal")
        # The class is frozen, so these cannot be assigned in the usual way.
        vars(self).update(
            map=network, start=network.id_of(start), goal=network.id_of(goal), start_node=start, goal_node=goal
        )

    def _repr_png_(self) -> bytes | None:
        """Return the picture that a notebook shows: the graph, with the start in blue and the goal in green."""
        return self.network.png({START: self.start_node, GOAL: self.goal_node})

    @cached_property
    def optimal_units(self) -> int:
        """The optimal cost as a whole number of the network's units."""
        units = self.search_task(None).cheapest_units()
        if units == NO_PATH:
            raise self.unreachable()
        return units

    def optimal_cost_under(self, movement: Movement | None) -> float:
        return self.network.distance(self.optimal_units)

    def optimal_steps(self, movement: Movement | None) -> float:
        """However dear its edges are, a cheapest path has no more steps than the graph has nodes."""
        return min(self.optimal_units / self.network.median_edge_units, self.network.size)

    @property
    def step_cost(self) -> float:
        return self.network.median_edge_units / self.network.unit

    def search_task(self, movement: Movement | None) -> SearchTask:
        chart = Chart.of(self.network)
        return SearchTask(space=chart, known=chart, start=self.start_node, goal=self.goal_node, unit=self.network.unit)

    def check_reachable(self) -> None:
        if "optimal_units" in vars(self):  # a path has been found already
            return
        chart = Chart.of(self.network)
        if not is_reachable(chart, chart, self.start_node, self.goal_node):
            raise self.unreachable()

    def check_drawable(self) -> None:
        if self.network.xy is None:
            raise InputError(f"{self.network.name}: its nodes have no x and y, so it cannot be drawn")

    def fixed_settings(self, sensing_radius: int | None) -> dict[str, int | None]:
        """An agent senses either the edges of its own node or the whole graph."""
        radius = None if sensing_radius is None else 1
        return {"sensing_radius": radius} | dict.fromkeys(("line_of_sight", "diagonal_cost", "connectivity", "slip"))

    def places_along(self, moves: NDArray[np.uint8], movement: Movement | None, luck: Luck) -> NDArray[np.int64]:
        world = GraphWorld.of(self.network, self.start_node, self.goal_node)
        nodes = np.empty(len(moves) + 1, np.int64)
        replay(world.ground, world.walker, moves, nodes)
        return nodes

    def as_path(self, places: NDArray[np.int64]) -> list[Hashable]:
        return [self.network.id_of(node) for node in places.tolist()]

    def columns(self) -> dict[str, int | str | None]:
        return {"start": str(self.start), "goal": str(self.goal)}

    def description(self) -> dict[str, object]:
        return {
            "map": self.network.name,
            "problem": None,
            "start": self.start,
            "goal": self.goal,
            "cost_attribute": self.network.cost_attribute,
        }
