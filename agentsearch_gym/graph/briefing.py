"""What an agent on a graph knows before it has sensed anything, and how it reads an observation."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import BaseBriefing, Observation
from agentsearch_gym.core.space import GRAPH, Space
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.chart import Chart, SensedEdges
from agentsearch_gym.graph.network import MOST_EDGES, Estimator, Network
from agentsearch_gym.graph.problem import GraphProblem

DEAREST_EDGE = 2**50  # in units; see `Network.unit`


@dataclass(frozen=True, repr=False)
class GraphBriefing(BaseBriefing):
    """What an agent on a graph is told before its first move.

    Attributes:
        known_map: The network, if the agent is given all of it, and otherwise None.
        nodes: The number of nodes.
        arcs: The number of arcs, which is two for each edge.
        ends: The node numbers of the start and the goal.
        estimator: What the first estimates are worked out from.
    """

    known_map: Network | None
    nodes: int
    arcs: int
    ends: tuple[int, int] = field(compare=False)
    estimator: Estimator = field(compare=False, repr=False)

    observation_keys = frozenset({"node", "goal", "targets", "costs", "estimates"})
    in_view = "its node's edges"

    def __post_init__(self) -> None:
        vars(self).update(kind=GRAPH, extent=(self.nodes,), start_cell=self.ends[0], goal_cell=self.ends[1])

    @classmethod
    def of(cls, problem: GraphProblem, radius: int | None) -> "GraphBriefing":
        network, ends = problem.network, (problem.start_node, problem.goal_node)
        known, size = network if radius is None else None, (network.size, len(network.edges.targets))
        return cls(problem.start, problem.goal, radius, network.digest, known, *size, ends, network.estimator)

    @cached_property
    def space(self) -> Space:
        return Chart.of(self.known_map) if self.known_map else Chart.blank(self.nodes, self.arcs, self.estimator)

    def given(self) -> list[object]:
        return [*super().given(), self.estimator]

    def legal_actions(self, observation: Observation) -> NDArray[np.bool_]:
        return np.asarray(observation["targets"]) >= 0

    def read(self, observation: Observation) -> SensedEdges:
        """The edges come first in `targets` and `costs`, and a target of -1 stands for none."""
        try:
            node, targets = int(np.asarray(observation["node"]).item()), np.asarray(observation["targets"], np.int64)
            goal = int(np.asarray(observation.get("goal", self.goal_cell)).item())
            count = np.count_nonzero(targets >= 0)
            targets, costs = targets[:count], np.rint(np.asarray(observation["costs"], float) * self.estimator.unit)
            costs = costs[np.arange(count)]
        except (KeyError, IndexError, TypeError, ValueError):
            message = "a search agent needs the environment's own observation, with node, targets and costs"
            raise InputError(message) from None
        self.check_goal(goal, self.goal_cell)
        met = [node, *targets.tolist()] if targets.ndim == costs.ndim == 1 else [-1]
        if not (0 <= min(met) <= max(met) < self.nodes and len(set(met)) == len(met) <= MOST_EDGES + 1):
            raise InputError("the observed node and its targets must be different nodes of the graph")
        if not ((costs >= 1) & (costs <= DEAREST_EDGE)).all():
            raise InputError("the observed costs must be positive and finite, as the graph's are")
        return SensedEdges(node, targets.astype(np.uint32), costs.astype(np.int64))
