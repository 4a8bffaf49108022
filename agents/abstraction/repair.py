"""Repairing a hierarchy when cells turn out to be blocked.

Walls only take edges away. So a repair drops the children that have lost all their edges, splits a group
that has fallen apart, and drops the abstract edges that nothing supports. Whatever that changes damages the
parents in turn. Groups are never merged or formed anew, so the work stays near the walls.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction import edits
from agentsearch_gym.agents.abstraction.graph import NONE, Graph, across, degree, edge_slots, group_of
from agentsearch_gym.grid import lattice, moves
from agentsearch_gym.jit import Record, kernel, new_record, unsigned, wide
from agentsearch_gym.jit.zeros import lazy_zeros

_UNSORTED = 1
"""Stands in for a child's parent while its group is being split. Like NONE, it is a cell of the margin."""


class Damage(NamedTuple):
    """The nodes that await repair, and the working memory for mending one."""

    queue: NDArray[np.uint32]  # a node adds only nodes one level up, so the levels come in order
    queued: NDArray[np.bool_]  # by node
    supported: NDArray[np.bool_]  # by node: whether some child edge leads there from the node being mended
    children: NDArray[np.uint32]  # of the node being mended
    stack: NDArray[np.uint32]  # the children that a split has yet to visit
    state: Record  # the queue's `first` and `end`, and how many nodes have been `mended`

    @classmethod
    def on(cls, graph: Graph) -> "Damage":
        return _with_queue(len(graph.parent), lazy_zeros(0, np.uint32))

    def waiting(self) -> NDArray[np.uint32]:
        return self.queue[self.state.first : self.state.end]

    def __reduce__(self) -> tuple[object, ...]:
        return _with_queue, (len(self.queue), self.waiting())


def _with_queue(nodes: int, waiting: NDArray[np.uint32]) -> Damage:
    damage = Damage(
        queue=lazy_zeros(nodes, np.uint32),
        queued=lazy_zeros(nodes, bool),
        supported=lazy_zeros(nodes, bool),
        children=lazy_zeros(nodes, np.uint32),
        stack=lazy_zeros(nodes, np.uint32),
        state=new_record(first=0, end=len(waiting), mended=0),
    )
    damage.queue[: len(waiting)] = waiting
    damage.queued[waiting] = True
    return damage


def room_for_repairs(graph: Graph) -> tuple[int, int]:
    """Return how many nodes and slots to grow to, so that growing again is rare. Unused room costs no memory."""
    nodes, slots = len(graph.parent), len(graph.steps)
    return nodes + nodes // 4, slots + slots // 2


def with_more_room(graph: Graph, damage: Damage) -> tuple[Graph, Damage]:
    """Grow a graph whose repair has stopped for lack of room, so that it can go on."""
    graph = graph.resized(*room_for_repairs(graph))
    return graph, _with_queue(len(graph.parent), damage.waiting())


@kernel
def block_cell(graph: Graph, damage: Damage, cell: int) -> None:
    """Take a cell and the moves that need it out of level 0. Call `repair` before the graph is used again."""
    if not graph.free[cell]:
        return
    graph.free[cell] = False
    graph.moves[cell] = 0
    graph.level_sizes[0] -= 1
    _damage_parent(graph, damage, cell)
    for move in range(8):
        other = lattice.neighbour(graph.grid, cell, move)
        remaining = moves.legal_among(wide(graph.moves[other]) & ~(1 << moves.opposite(move)))
        if remaining != graph.moves[other]:
            graph.moves[other] = remaining
            _damage_parent(graph, damage, other)


@kernel(inline=False)
def repair(graph: Graph, damage: Damage) -> bool:
    """Mend the damaged nodes. If this returns False, call `with_more_room` and then this again."""
    state = damage.state
    while state.first < state.end:
        node = damage.queue[state.first]
        first_part = graph.used.nodes
        if not _has_room_to_split(graph, node):
            return False
        kept = _drop_lost_children(graph, damage, node)
        _split(graph, damage, node, kept)
        for part in range(first_part, graph.used.nodes):
            _connect_part(graph, part)
        _drop_lost_edges(graph, damage, node)
        damage.queued[node] = False
        state.first += 1
        state.mended += 1
    state.first = state.end = 0
    return True


@kernel
def _damage_parent(graph: Graph, damage: Damage, child: int) -> None:
    node = graph.parent[unsigned(child)]
    if node != NONE and not damage.queued[node]:
        damage.queued[node] = True
        damage.queue[damage.state.end] = node
        damage.state.end += 1


@kernel
def _has_room_to_split(graph: Graph, node: int) -> bool:
    """Tell whether the arrays have room for the worst split of a node.

    At worst each child becomes a node, each child edge becomes an edge, and every neighbour's edge list has to move.
    A full list doubles, so a list that ends with d edges takes fewer than FIRST_ROOM + 4d fresh slots on the way.
    """
    parts = edge_ends = 0
    child = group_of(graph, node).first_child
    while child != NONE:
        parts += 1
        edge_ends += 2 * degree(graph, child)
        child = graph.sibling[child]
    for slot in edge_slots(graph, node):
        edge_ends += degree(graph, across(graph, node, slot))
    slots = graph.used.slots + edits.FIRST_ROOM * parts + 4 * edge_ends
    return bool(graph.used.nodes + parts <= len(graph.parent) and slots <= len(graph.steps))


@kernel
def _drop_lost_children(graph: Graph, damage: Damage, node: int) -> int:
    """Drop the children that have no edges. Move the rest to `damage.children`, and count them."""
    group = group_of(graph, node)
    child = group.first_child
    group.first_child = NONE
    kept = 0
    while child != NONE:
        if degree(graph, child):
            graph.parent[child] = _UNSORTED
            damage.children[kept] = child
            if degree(graph, child) > degree(graph, damage.children[0]):  # so that few edges move in a split
                damage.children[0], damage.children[kept] = child, damage.children[0]
            kept += 1
        else:
            graph.parent[child] = NONE
            above = unsigned(node)
            while above != NONE:
                edits.add_to_sums(graph, above, child, -1)
                edits.recentre(graph, above)
                above = graph.parent[above]
        child = graph.sibling[child]
    if kept == 0:
        graph.level_sizes[group.level] -= 1
    return kept


@kernel
def _split(graph: Graph, damage: Damage, node: int, count: int) -> None:
    """Sort the children into connected parts. The node keeps the first, and the others become its siblings."""
    for index in range(count):
        if graph.parent[damage.children[index]] != _UNSORTED:
            continue
        part = _new_sibling(graph, damage, node) if index else unsigned(node)
        edits.add_child(graph, part, damage.children[index])
        damage.stack[0] = damage.children[index]
        waiting = 1
        while waiting:
            waiting -= 1
            child = damage.stack[waiting]
            if part != node:
                edits.add_to_sums(graph, node, child, -1)
                edits.add_to_sums(graph, part, child, 1)
            for slot in edge_slots(graph, child):
                other = across(graph, child, slot)
                if graph.parent[other] == _UNSORTED:
                    edits.add_child(graph, part, other)
                    damage.stack[waiting] = other
                    waiting += 1
        edits.recentre(graph, part)
    edits.recentre(graph, node)


@kernel
def _new_sibling(graph: Graph, damage: Damage, node: int) -> int:
    part = edits.new_node(graph)
    level = group_of(graph, node).level
    group_of(graph, part).level = level
    graph.level_sizes[level] += 1
    if graph.parent[node] != NONE:
        edits.add_child(graph, graph.parent[node], part)
        _damage_parent(graph, damage, part)
    return part


@kernel
def _connect_part(graph: Graph, part: int) -> None:
    child = group_of(graph, part).first_child
    while child != NONE:
        for slot in edge_slots(graph, child):
            edits.connect(graph, part, graph.parent[across(graph, child, slot)])
        child = graph.sibling[child]


@kernel
def _drop_lost_edges(graph: Graph, damage: Damage, node: int) -> None:
    child = group_of(graph, node).first_child
    while child != NONE:
        for slot in edge_slots(graph, child):
            damage.supported[graph.parent[across(graph, child, slot)]] = True
        child = graph.sibling[child]
    damage.supported[node] = False
    slots = edge_slots(graph, node)
    for slot in range(slots.stop - 1, slots.start - 1, -1):  # backwards, since a removal shifts the later edges
        other = across(graph, node, slot)
        if not damage.supported[other]:
            for end, far_end in ((node, other), (other, node)):
                edits.remove_edge_to(graph, end, far_end)
                _damage_parent(graph, damage, end)
        damage.supported[other] = False
