"""A* on one level of a hierarchy, within a corridor.

An expansion is a node whose neighbours are generated: the start counts, and the node that ends the search
does not. Edge costs and the heuristic are distances between centroids, octile on a map and Euclidean on a network,
so no node is ever reopened. A network's own edges keep their costs, and there the heuristic is scaled down until it
overestimates none of them.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction.graph import NONE, Graph, across, centre, edge_slots, placed_at
from agentsearch_gym.agents.abstraction.plane import FRACTION_BITS
from agentsearch_gym.core.space import INFINITY
from agentsearch_gym.grid import lattice, moves
from agentsearch_gym.jit import Record, bits, kernel, new_record, record_type, unsigned
from agentsearch_gym.jit.heap import Heap, clear_heap, pop, push
from agentsearch_gym.jit.zeros import lazy_zeros

CLOSED = -2 * INFINITY
_NODE_BITS = 32  # a heap's item is a tie-breaker followed by this many bits for the node
_SCATTER = 0x4F1BBCDD  # 2**31 over the golden ratio: its multiples put nearby nodes in no particular order

MARK = record_type(
    g=np.int64,  # stored minus INFINITY, so that 0 means not reached; CLOSED once it is expanded
    came_from=np.uint32,
    in_corridor=np.bool_,  # whether the node's children may be entered
)


class Search(NamedTuple):
    """The working memory for queries on one graph. It holds nothing that outlasts a query, so it is pickled empty."""

    straight: int  # the cost of going 2**-FRACTION_BITS cells along an axis; 0 on a network
    diagonal: int
    tie_shift: int  # how many low bits of h to drop, so that the rest fit in a tie-breaker of 31 bits
    marks: NDArray[np.void]  # by node
    marked: NDArray[np.uint32]  # the nodes to clear before the next query
    path: NDArray[np.uint32]  # the latest level's result
    open: Heap
    state: Record  # how many nodes are `marked`, the path's `length` in nodes, `expansions` and `generated`

    @classmethod
    def on(cls, graph: Graph) -> "Search":
        nodes = len(graph.parent)
        lowest = graph.first_abstract  # how many nodes level 0 can have
        if graph.on_network:
            return _empty(
                straight=0, diagonal=0, tie_shift=19, nodes=nodes, longest_path=lowest, pushes=len(graph.costs) // 2
            )
        # Fractions of a cell take 16 bits of a cost. That leaves √2 as 19601/13860, right to nine digits.
        diagonal = Fraction(graph.grid.diagonal, graph.grid.straight).limit_denominator(2**14)
        scale = 2**14 // diagonal.denominator
        return _empty(
            straight=scale * diagonal.denominator,
            diagonal=scale * diagonal.numerator,
            tie_shift=FRACTION_BITS,
            nodes=nodes,
            longest_path=lowest,
            pushes=2 * lowest,
        )

    def __reduce__(self) -> tuple[object, ...]:
        sizes = len(self.marks), len(self.path), len(self.open.entries)
        return _empty, (self.straight, self.diagonal, self.tie_shift, *sizes)


def _empty(straight: int, diagonal: int, tie_shift: int, nodes: int, longest_path: int, pushes: int) -> Search:
    return Search(
        straight=straight,
        diagonal=diagonal,
        tie_shift=tie_shift,
        marks=lazy_zeros(nodes, MARK),
        marked=lazy_zeros(2 * nodes + 1, np.uint32),
        path=lazy_zeros(longest_path, np.uint32),
        open=Heap.empty(pushes),
        state=new_record(marked=0, length=0, expansions=0, generated=0),
    )


class LevelQuery(NamedTuple):
    """What to search for on one level. A path must exist."""

    start: int
    target: int  # the search ends at this node, or at any child of it
    aim: int  # the node, of any level, that the heuristic measures to
    anywhere: bool  # whether to ignore the corridor
    larger_g: bool  # whether ties in f go to the larger g


@kernel
def begin_query(search: Search) -> None:
    for index in range(search.state.marked):
        mark = search.marks[search.marked[index]]
        mark.g = 0
        mark.in_corridor = False
    search.state.marked = search.state.length = search.state.expansions = search.state.generated = 0


@kernel
def add_to_corridor(search: Search, node: int) -> None:
    mark = search.marks[unsigned(node)]
    if not mark.in_corridor:
        _list_as_marked(search, node)
    mark.in_corridor = True


@kernel
def _list_as_marked(search: Search, node: int) -> None:
    """List a newly marked node, so that the next query clears it."""
    search.marked[unsigned(search.state.marked)] = node
    search.state.marked += 1


@kernel(inline=False)
def search_level(graph: Graph, search: Search, query: LevelQuery) -> None:
    """Run A*, and leave its result in `search.path`."""
    marks = search.marks
    node = unsigned(query.start)
    aim = centre(graph, query.aim)
    clear_heap(search.open)
    marked_before = search.state.marked
    _list_as_marked(search, node)
    marks[node].g = -INFINITY
    marks[node].came_from = NONE
    while node != query.target and graph.parent[node] != query.target:
        search.state.expansions += 1
        if node < graph.first_placed:
            _expand_cell(graph, search, query, node, aim)
        elif node < graph.first_abstract:
            _expand_network_node(graph, search, query, node, aim)
        else:
            _expand_abstract_node(graph, search, query, node, aim)
        marks[node].g = CLOSED
        while marks[node].g == CLOSED:
            _, item = pop(search.open)
            node = unsigned(item & ((1 << _NODE_BITS) - 1))
    search.state.generated += search.state.marked - marked_before
    _trace_path(search, node)


@kernel
def _expand_cell(graph: Graph, search: Search, query: LevelQuery, cell: int, aim: tuple[int, int]) -> None:
    g = search.marks[cell].g
    x, y = centre(graph, cell)
    for move in bits(graph.moves[cell]):
        other = lattice.neighbour(graph.grid, cell, move)
        other_g = g + _move_cost(search, move)
        if _improves(graph, search, query, other, other_g):
            there = x + (moves.DX[move] << FRACTION_BITS), y + (moves.DY[move] << FRACTION_BITS)
            _reach(search, query, other, cell, other_g, _octile(search, there, aim))


@kernel
def _expand_network_node(graph: Graph, search: Search, query: LevelQuery, node: int, aim: tuple[int, int]) -> None:
    for slot in edge_slots(graph, node):
        other = across(graph, node, slot)
        other_g = search.marks[node].g + graph.costs[slot]
        if _improves(graph, search, query, other, other_g):
            h = int(graph.rate * _straight_line(placed_at(graph, other), aim))
            _reach(search, query, other, node, other_g, h)


@kernel
def _expand_abstract_node(graph: Graph, search: Search, query: LevelQuery, node: int, aim: tuple[int, int]) -> None:
    g = search.marks[node].g
    here = placed_at(graph, node)
    for slot in edge_slots(graph, node):
        other = across(graph, node, slot)
        there = placed_at(graph, other)
        other_g = g + _distance(search, here, there)
        if _improves(graph, search, query, other, other_g):
            _reach(search, query, other, node, other_g, _distance(search, there, aim))


@kernel
def _improves(graph: Graph, search: Search, query: LevelQuery, node: int, g: int) -> bool:
    """Tell whether a node may be entered, and whether this g is lower than the one that it has."""
    allowed = query.anywhere or search.marks[graph.parent[node]].in_corridor
    return bool(allowed and g < search.marks[node].g)


@kernel
def _reach(search: Search, query: LevelQuery, node: int, came_from: int, g: int, h: int) -> None:
    mark = search.marks[node]
    if mark.g == 0:
        _list_as_marked(search, node)
    mark.g = g
    mark.came_from = came_from
    tie = h >> search.tie_shift if query.larger_g else (node * _SCATTER) & 0x7FFFFFFF
    push(search.open, g + h, (tie << _NODE_BITS) | node)


@kernel
def _move_cost(search: Search, move: int) -> int:
    return (search.diagonal if move & 1 else search.straight) << FRACTION_BITS


@kernel
def _distance(search: Search, here: tuple[int, int], there: tuple[int, int]) -> int:
    return _octile(search, here, there) if search.straight else int(_straight_line(here, there))


@kernel
def _straight_line(here: tuple[int, int], there: tuple[int, int]) -> float:
    return math.sqrt((here[0] - there[0]) ** 2 + (here[1] - there[1]) ** 2)


@kernel
def _octile(search: Search, here: tuple[int, int], there: tuple[int, int]) -> int:
    return moves.octile(search.straight, search.diagonal, here[0] - there[0], here[1] - there[1])


@kernel
def _trace_path(search: Search, end: int) -> None:
    path = search.path
    length = 0
    node = unsigned(end)
    while node != NONE:
        path[length] = node
        length += 1
        node = search.marks[node].came_from
    for index in range(length // 2):
        path[index], path[length - 1 - index] = path[length - 1 - index], path[index]
    search.state.length = length
