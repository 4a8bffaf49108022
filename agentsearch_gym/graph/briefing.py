"""What an agent on a graph knows before it has sensed anything, and how it reads an observation."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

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
        network = problem.network
        return cls(
            start=problem.start,
            goal=problem.goal,
            sensing_radius=radius,
            map_id=network.digest,
            known_map=network if radius is None else None,
            nodes=network.size,
            arcs=len(network.edges.targets),
            ends=(problem.start_node, problem.goal_node),
            estimator=network.estimator,
        )

    @cached_property
    def space(self) -> Space:
        return Chart.of(self.known_map) if self.known_map else Chart.blank(self.nodes, self.arcs, self.estimator)

    def starting_at(self, cell: int) -> Self:
        """An agent is not told the ids of other nodes, so the new start goes by its number."""
        if cell == self.start_cell:
            return self
        return replace(self, start=f"node number {cell}", ends=(cell, self.goal_cell))

    def given(self) -> list[object]:
        return [*super().given(), self.estimator]

    def legal_actions(self, observation: Observation) -> NDArray[np.bool_]:
        return np.asarray(observation["targets"]) >= 0

    def read(self, observation: Observation) -> SensedEdges:
        """The edges come first in `targets` and `costs`, and a target of -1 stands for none."""
        try:
            node = int(np.asarray(observation["node"]).item())
            goal = int(np.asarray(observation.get("goal", self.goal_cell)).item())
            targets = np.asarray(observation["targets"], np.int64)
            count = np.count_nonzero(targets >= 0)
            targets = targets[:count]
            costs = np.rint(np.asarray(observation["costs"], float) * self.estimator.unit)
            costs = costs[np.arange(count)]  # unlike a slice, this raises if there are too few
        except (KeyError, IndexError, TypeError, ValueError):
            message = "a search agent needs the environment's own observation, with node, targets and costs"
            raise InputError(message) from None
        self.check_goal(goal, self.goal_cell)
        are_flat = targets.ndim == costs.ndim == 1
        if not are_flat or not self._are_different_nodes([node, *targets.tolist()]):
            raise InputError("the observed node and its targets must be different nodes of the graph")
        if not ((costs >= 1) & (costs <= DEAREST_EDGE)).all():
            raise InputError("the observed costs must be positive and finite, as the graph's are")
        return SensedEdges(node, targets.astype(np.uint32), costs.astype(np.int64))

    def _are_different_nodes(self, numbers: list[int]) -> bool:
        """Tell whether these could be a node of the graph and its neighbours."""
        in_graph = min(numbers) >= 0 and max(numbers) < self.nodes
        return in_graph and len(set(numbers)) == len(numbers) <= MOST_EDGES + 1
