"""Learning g over a lookahead's local space, and pruning by it: two steps of f-LRTA*.

The sources are the live, surveyed cells of the local space other than the goal. They pass g on, and may die.

The processor cannot predict which cells need work. So these steps first gather such cells in a list, by writing
each cell and counting only those that belong, and then work through the list.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import Belief, is_surveyed, possible_moves
from agentsearch_gym.agents.search.heuristic import Heuristic, reset_h
from agentsearch_gym.agents.search.lookahead import NO_NODE, Lookahead, all_nodes, cell_of
from agentsearch_gym.agents.search.pruning import (
    GCosts,
    cheaper_from,
    g_value,
    is_dead,
    is_needed,
    kill_if,
    note_new_g,
    set_g,
    take_best_offer,
)
from agentsearch_gym.agents.search.sorting import Sorter, sort_cells
from agentsearch_gym.grid.lattice import move_cost, neighbour
from agentsearch_gym.jit import bits, kernel, unsigned

_QUEUED, _IMPROVED = 1, 2


class GPass(NamedTuple):
    """Room for the two steps."""

    cells: NDArray[np.uint32]  # those that are being worked through
    queue: NDArray[np.uint32]  # a ring of the sources that have a lower g to pass on; its length is a power of two
    improved: NDArray[np.uint32]
    listed: NDArray[np.uint8]  # by cell: _QUEUED and _IMPROVED
    sorter: Sorter

    @classmethod
    def within(cls, search: Lookahead) -> "GPass":
        nodes = len(search.nodes)
        lists = (np.empty(room, np.uint32) for room in (nodes, 1 << nodes.bit_length(), 9 * nodes))
        return cls(next(lists), next(lists), next(lists), search.grid.zeros(np.uint8), Sorter.with_room(nodes))


@kernel
def learn_g(room: GPass, search: Lookahead, belief: Belief, g: GCosts, h: Heuristic) -> None:
    """Improve the local space from its live neighbours, and then let the sources improve theirs.

    The paper takes the sources in Dijkstra order. A plain queue ends with the same values.
    """
    unsettled = 0
    for node in all_nodes(search):
        cell = room.cells[unsigned(unsettled)] = cell_of(search, node)
        unsettled += (not g.settled[cell]) & is_surveyed(belief, cell)
    improved = 0
    for cell in room.cells[:unsettled]:
        better = take_best_offer(g, cell, possible_moves(belief, cell))
        room.improved[unsigned(improved)], improved = cell, improved + better
        room.listed[cell], g.settled[cell] = better * _IMPROVED, True
    queued = 0
    for cell in room.cells[:unsettled]:
        offers = (cheaper_from(g, cell) & possible_moves(belief, cell) != 0) & (cell != g.goal)
        room.queue[unsigned(queued)], queued = cell, queued + offers
        room.listed[cell] |= offers * _QUEUED
    for cell in room.improved[: _pass_on(room, search, belief, g, queued, improved)]:
        room.listed[cell] = 0
        note_new_g(g, belief, cell)
        reset_h(h, cell)


@kernel
def _pass_on(room: GPass, search: Lookahead, belief: Belief, g: GCosts, queued: int, improved: int) -> int:
    """Empty the queue, and return how many cells have been improved in all."""
    taken, ring = 0, len(room.queue) - 1
    while taken < queued:
        cell = room.queue[unsigned(taken & ring)]
        taken += 1
        room.listed[cell] &= ~_QUEUED
        for move in bits(cheaper_from(g, cell) & possible_moves(belief, cell)):
            other = neighbour(g.grid, cell, move)
            set_g(g, other, g_value(g, cell) + move_cost(g.grid, move))
            listed = room.listed[other]
            source = (search.node_of[other] != NO_NODE) & (other != g.goal) & is_surveyed(belief, other)
            room.queue[unsigned(queued & ring)] = room.improved[unsigned(improved)] = other
            queued += source & (listed & _QUEUED == 0)
            improved += listed & _IMPROVED == 0
            room.listed[other] = _IMPROVED | source * _QUEUED
    return improved


@kernel
def prune(room: GPass, search: Lookahead, belief: Belief, g: GCosts, h: Heuristic) -> int:
    """From the highest g down, with ties in reverse cell order, kill the sources that are too dear or not needed.

    Return the number of sources.
    """
    sources = 0
    for node in all_nodes(search):
        cell = room.cells[unsigned(sources)] = cell_of(search, node)
        sources += (not is_dead(g, cell)) & (cell != g.goal) & is_surveyed(belief, cell)
    cells, limit = room.cells[:sources], g_value(g, g.goal)
    for cell in cells:
        if _is_doomed(g, h, cell, limit):
            break
    else:
        return sources
    sort_cells(room.sorter, cells, g.worth)
    for cell in cells:
        kill_if(g, cell, _is_doomed(g, h, cell, limit))
    return sources


@kernel
def _is_doomed(g: GCosts, h: Heuristic, cell: int, limit: int) -> bool:
    return bool((g_value(g, cell) + h.values[cell] > limit) | (not is_needed(g, cell)))
