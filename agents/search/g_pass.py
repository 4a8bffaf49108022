"""Learning g over a lookahead's local space, and pruning by it: two steps of f-LRTA*."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import Belief, is_surveyed, possible_moves
from agentsearch_gym.agents.search.heuristic import Heuristic, reset_h
from agentsearch_gym.agents.search.lookahead import NO_NODE, Lookahead, all_nodes, cell_of
from agentsearch_gym.agents.search.pruning import (
    NEEDED,
    SETTLED,
    GCosts,
    cheaper_from_here,
    g_value,
    has_mark,
    is_dead,
    is_needed,
    lower_g,
    mark_dead,
    parents,
)
from agentsearch_gym.grid.heap import Heap, heap_size, pop, push
from agentsearch_gym.grid.lattice import move_cost, neighbour
from agentsearch_gym.jit import Record, bits, kernel, new_record, unsigned

_LAST_CELL = 2**32 - 1


class Sources(NamedTuple):
    """The sources are the live, surveyed cells of the local space other than the goal. They pass g on, and may die."""

    queue: Heap
    dead: NDArray[np.uint32]  # the nodes that were dead after `learn_g`
    state: Record  # the counts of sources and of those nodes

    @classmethod
    def within(cls, search: Lookahead) -> "Sources":
        nodes = len(search.nodes)
        return cls(Heap.empty(9 * nodes), np.empty(nodes, np.uint32), new_record(count=0, dead=0))


@kernel
def is_source(search: Lookahead, belief: Belief, g: GCosts, cell: int) -> bool:
    return search.node_of[cell] != NO_NODE and cell != g.goal and not is_dead(g, cell) and is_surveyed(belief, cell)


@kernel
def learn_g(sources: Sources, search: Lookahead, belief: Belief, g: GCosts, h: Heuristic) -> None:
    """Improve the local space from its live neighbours, then let the sources improve theirs, lowest g first."""
    queue = sources.queue
    for node in all_nodes(search):
        cell = cell_of(search, node)
        if not has_mark(g, cell, SETTLED) and is_surveyed(belief, cell):
            moves = possible_moves(belief, cell)
            offer = _best_offer(g, cell, moves)
            if offer < g_value(g, cell):
                _improve(g, h, cell, offer)
            if cell != g.goal and not is_dead(g, cell) and cheaper_from_here(g, cell) & moves:
                push(queue, g_value(g, cell), cell)
            else:
                g.marks[cell] |= SETTLED
    while heap_size(queue):
        cost, cell = pop(queue)
        if cost == g_value(g, cell):
            for move in bits(cheaper_from_here(g, cell) & possible_moves(belief, cell)):
                other = neighbour(g.grid, cell, move)
                _improve(g, h, other, cost + move_cost(g.grid, move))
                if is_source(search, belief, g, other):
                    push(queue, g_value(g, other), other)
    count = dead = 0
    for node in all_nodes(search):
        cell = cell_of(search, node)
        sources.dead[unsigned(dead)] = node
        dead += is_dead(g, cell)
        count += (not is_dead(g, cell)) & (cell != g.goal) & is_surveyed(belief, cell)
    sources.state.count, sources.state.dead = count, dead


@kernel
def prune(sources: Sources, search: Lookahead, belief: Belief, g: GCosts, h: Heuristic) -> None:
    """From the highest g down, with ties in reverse cell order, kill each source that is too dear or not needed.

    Only the doomed are queued. A source that is needed stays so until one of its children dies, and a child's
    turn comes first, so it is enough that each death queues its parents.
    """
    queue, limit = sources.queue, g_value(g, g.goal)
    for node in all_nodes(search):
        cell = cell_of(search, node)
        too_dear = g_value(g, cell) + h.values[cell] > limit
        in_doubt = (too_dear | (not has_mark(g, cell, NEEDED))) & (not is_dead(g, cell))
        if in_doubt and is_source(search, belief, g, cell) and (too_dear or not is_needed(g, belief, cell)):
            push(queue, -g_value(g, cell), _LAST_CELL - cell)
    while heap_size(queue):
        cell = unsigned(_LAST_CELL - pop(queue)[1])
        if not is_dead(g, cell) and (g_value(g, cell) + h.values[cell] > limit or not is_needed(g, belief, cell)):
            mark_dead(g, cell)
            for move in bits(parents(g, cell, possible_moves(belief, cell))):
                parent = neighbour(g.grid, cell, move)
                if is_source(search, belief, g, parent):
                    push(queue, -g_value(g, parent), _LAST_CELL - parent)


@kernel
def _best_offer(g: GCosts, cell: int, moves: int) -> int:
    """Return the lowest g that the cell has, or that a live neighbour other than the goal can give it."""
    lowest = g_value(g, cell)
    for move in range(8):
        other = neighbour(g.grid, cell, move)
        counts = (moves >> move & 1 != 0) & (not is_dead(g, other)) & (other != g.goal)
        lowest = min(lowest, g_value(g, other) + move_cost(g.grid, move) if counts else lowest)
    return lowest


@kernel
def _improve(g: GCosts, h: Heuristic, cell: int, cost: int) -> None:
    lower_g(g, cell, cost)
    reset_h(h, cell)
