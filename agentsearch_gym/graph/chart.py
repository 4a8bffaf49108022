"""A graph as a search space: the edges that an agent has met, or all of them.

An agent numbers a node's edges in the order in which it met them, from either end. So its numbers say nothing of the
edges that it has yet to see.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agentsearch_gym.core import space
from agentsearch_gym.core.space import Scalar
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.network import MOST_EDGES, Estimator, Network, estimate
from agentsearch_gym.jit import Record, kernel, new_record, unsigned, wide
from agentsearch_gym.jit.zeros import lazy_zeros


class Chart(NamedTuple):
    """The part of a graph that an agent knows, as adjacency lists. A node's *row* is the list of its edges."""

    first: NDArray[np.int64]  # by node: where its row begins in the next four arrays
    degree: NDArray[np.uint8]  # by node: the length of its row
    targets: NDArray[np.uint32]
    costs: NDArray[np.int64]
    back: NDArray[np.uint8]  # the place of the reverse edge in the target's row
    action: NDArray[np.uint8]  # the world's number for the edge, once the agent has stood on the node
    stood_on: NDArray[np.bool_]  # by node; this and `action` are empty if the whole graph is known
    estimator: Estimator
    state: Record  # its field `used` counts the entries of those arrays that have been given to rows

    @classmethod
    def blank(cls, nodes: int, arcs: int, estimator: Estimator) -> "Chart":
        room = 4 * arcs + MOST_EDGES  # a full row moves to a stretch twice as long, and its old one is not reused
        return cls(
            first=lazy_zeros(nodes, np.int64),
            degree=lazy_zeros(nodes, np.uint8),
            targets=lazy_zeros(room, np.uint32),
            costs=lazy_zeros(room, np.int64),
            back=lazy_zeros(room, np.uint8),
            action=lazy_zeros(room, np.uint8),
            stood_on=lazy_zeros(nodes, np.bool_),
            estimator=estimator,
            state=new_record(used=0),
        )

    @classmethod
    def of(cls, network: Network) -> "Chart":
        return cls(
            first=network.edges.first,
            degree=network.degrees,
            targets=network.edges.targets,
            costs=network.edges.costs,
            back=network.edges.back,
            action=np.zeros(0, np.uint8),
            stood_on=np.zeros(0, np.bool_),
            estimator=network.estimator,
            state=new_record(used=0),
        )

    @property
    def size(self) -> int:
        return len(self.degree)

    @property
    def most_moves(self) -> int:
        return MOST_EDGES

    def zeros(self, dtype: DTypeLike) -> NDArray[Any]:
        return lazy_zeros(self.size, dtype)

    def as_map(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        return np.asarray(values)


class SensedEdges(NamedTuple):
    """What the world shows at a node: its edges, in the order of the actions."""

    cell: int
    targets: NDArray[np.uint32]
    costs: NDArray[np.int64]


class GraphView(NamedTuple):
    """All that a compiled agent on a graph is told before a move. The edges themselves are in its space."""

    cell: int
    legal: int  # the set of its moves


@space.move_count.on(Chart)
def _move_count(chart: Chart, node: int) -> int:
    return wide(chart.degree[unsigned(node)])


@space.neighbour.on(Chart)
def _neighbour(chart: Chart, node: int, move: int) -> int:
    return unsigned(chart.targets[_entry(chart, node, move)])


@space.edge_cost.on(Chart)
def _edge_cost(chart: Chart, node: int, move: int) -> int:
    return int(chart.costs[_entry(chart, node, move)])


@space.move_back.on(Chart)
def _move_back(chart: Chart, node: int, move: int) -> int:
    return wide(chart.back[_entry(chart, node, move)])


@space.open_distance.on(Chart)
def _open_distance(chart: Chart, node: int, other: int) -> int:
    return estimate(chart.estimator, node, other)


@space.unit_of.on(Chart)
def _unit_of(chart: Chart) -> int:
    return chart.estimator.unit


@space.world_move.on(Chart)
def _world_move(chart: Chart, node: int, move: int) -> int:
    if not 0 <= move < chart.degree[unsigned(node)]:
        return -1
    return wide(chart.action[_entry(chart, node, move)] if len(chart.action) else move)


@space.possible_moves.on(Chart)
def all_moves(chart: Chart, node: int) -> int:
    count = _move_count(chart, node)
    return -1 if count == MOST_EDGES else (1 << count) - 1  # -1 has all 64 bits set


@space.can_expand.on(Chart)
def is_charted(chart: Chart, node: int) -> bool:
    return bool(len(chart.stood_on) == 0 or chart.stood_on[unsigned(node)])


@space.take_in.on(Chart)
def _take_in(chart: Chart, sensed: SensedEdges) -> GraphView:
    if not is_charted(chart, sensed.cell):
        _chart_edges(chart, sensed)
    return GraphView(sensed.cell, all_moves(chart, sensed.cell))


@kernel
def _entry(chart: Chart, node: int, move: int) -> int:
    return unsigned(chart.first[unsigned(node)] + move)


@kernel(inline=False)
def _chart_edges(chart: Chart, sensed: SensedEdges) -> None:
    """Add the sensed edges that are new, in both directions, and note the action that takes each."""
    node = sensed.cell
    for action in range(len(sensed.targets)):
        target = sensed.targets[action]
        move = 0
        while move < _move_count(chart, node) and _neighbour(chart, node, move) != target:
            move += 1
        if move == _move_count(chart, node):
            back = _move_count(chart, target)
            _append(chart, node, target, sensed.costs[action], back)
            _append(chart, target, node, sensed.costs[action], move)
        chart.action[_entry(chart, node, move)] = action
    chart.stood_on[node] = True


@kernel
def _append(chart: Chart, node: int, target: int, cost: int, back: int) -> None:
    """Add an edge to a node's row. A row has room for a power of two, and moves to the end when that is full."""
    count = _move_count(chart, node)
    is_full = count & (count - 1) == 0  # the count is 0 or a power of two
    if is_full:
        old = chart.first[node]
        new = chart.state.used
        room = max(2 * count, 1)
        if room > MOST_EDGES or new + room > len(chart.targets):
            raise InputError("the observations show more edges than the graph has")
        for move in range(count):
            chart.targets[new + move] = chart.targets[old + move]
            chart.costs[new + move] = chart.costs[old + move]
            chart.back[new + move] = chart.back[old + move]
            chart.action[new + move] = chart.action[old + move]
        chart.first[node] = new
        chart.state.used = new + room
    entry = _entry(chart, node, count)
    chart.targets[entry] = target
    chart.costs[entry] = cost
    chart.back[entry] = back
    chart.degree[node] += 1
