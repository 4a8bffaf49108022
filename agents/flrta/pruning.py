"""Learning g over a lookahead's local space, and pruning by it: two steps of f-LRTA*.

To *improve* a cell is to give it a lower g, which also revives it and resets its h. The *sources* are the live,
surveyed cells of the local space other than the goal. They pass g on to their neighbours, and only they can die.
A cell is *settled* if it is known that it can neither improve a neighbour nor be improved by one.
`search/g_costs.py` says what *parents* and *needed* cells are.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.flrta.selecting import is_source, select_sources, select_unsettled
from agentsearch_gym.agents.flrta.sorting import Sorter, sort_descending
from agentsearch_gym.agents.search.belief import AnyBelief
from agentsearch_gym.agents.search.cell_queue import CellQueue, dequeue, enqueue, is_empty
from agentsearch_gym.agents.search.g_costs import (
    GCosts,
    best_offer,
    can_pass_g_on,
    g_value,
    is_needed,
    lower_g,
    mark_dead,
    moves_that_improve,
    note_new_g,
)
from agentsearch_gym.agents.search.heuristic import Heuristic, h_value, reset_h
from agentsearch_gym.agents.search.lookahead import Lookahead, in_local_space
from agentsearch_gym.core.estimate import is_consistent
from agentsearch_gym.core.space import INFINITY, NO_MOVES, each_move, edge_cost, neighbour, possible_moves
from agentsearch_gym.jit import kernel


class PruningScratch(NamedTuple):
    """Working space for the two steps. Nothing in it outlasts a plan."""

    cells: NDArray[np.uint32]  # the cells that a step has selected
    waiting: CellQueue  # the sources that have a lower g to pass on
    improved: CellQueue  # the cells whose parents and h are yet to be brought up to date
    sorter: Sorter

    @classmethod
    def within(cls, search: Lookahead) -> "PruningScratch":
        nodes = len(search.nodes)
        space = search.space
        return cls(
            cells=np.zeros(nodes, np.uint32),
            waiting=CellQueue.with_room(nodes, space),
            improved=CellQueue.with_room((1 + space.most_moves) * nodes, space),
            sorter=Sorter.with_room(nodes),
        )


@kernel
def learn_g(scratch: PruningScratch, search: Lookahead, belief: AnyBelief, g: GCosts, h: Heuristic) -> None:
    """Improve the local space from its live neighbours, and then let the sources improve theirs."""
    count = select_unsettled(scratch.cells, search, belief, g)
    unsettled = scratch.cells[:count]
    for cell in unsettled:
        offer = best_offer(g, cell, possible_moves(belief, cell))
        if offer < g_value(g, cell):
            _improve(scratch, g, cell, offer)
        g.settled[cell] = True  # for now: `note_new_g` clears it if g can still flow to or from the cell
    for cell in unsettled:
        if can_pass_g_on(g, cell) and moves_that_improve(g, cell, possible_moves(belief, cell)) != NO_MOVES:
            enqueue(scratch.waiting, cell)
    _pass_g_on(scratch, search, belief, g)
    while not is_empty(scratch.improved):
        cell = dequeue(scratch.improved)
        note_new_g(g, belief, cell)
        reset_h(h, cell)


@kernel
def _pass_g_on(scratch: PruningScratch, search: Lookahead, belief: AnyBelief, g: GCosts) -> None:
    """The paper takes the sources in Dijkstra order. A plain queue ends with the same values."""
    while not is_empty(scratch.waiting):
        source = dequeue(scratch.waiting)
        for move in each_move(moves_that_improve(g, source, possible_moves(belief, source))):
            cell = neighbour(g.space, source, move)
            _improve(scratch, g, cell, g_value(g, source) + edge_cost(g.space, source, move))
            if in_local_space(search, cell) and is_source(belief, g, cell):
                enqueue(scratch.waiting, cell)


@kernel
def _improve(scratch: PruningScratch, g: GCosts, cell: int, value: int) -> None:
    lower_g(g, cell, value)
    enqueue(scratch.improved, cell)


@kernel
def prune(scratch: PruningScratch, search: Lookahead, belief: AnyBelief, g: GCosts, h: Heuristic) -> None:
    """From the highest g down, with ties in reverse cell order, kill the sources that no optimal path needs."""
    count = select_sources(scratch.cells, search, belief, g)
    sources = scratch.cells[:count]
    g.tally.updates += len(sources)  # one update of g for each source, even a settled one that `learn_g` skipped
    best_known = g_value(g, g.goal)
    if not is_consistent(h.first):  # an h that may be too high could kill the optimal path
        best_known = 2 * INFINITY  # this is above any g + h, so no cell dies for its cost
    # Often no source can die, and then none need be sorted. Without this test, a lookahead of 1 takes a fifth longer.
    if _any_can_die(sources, g, h, best_known):
        sort_descending(scratch.sorter, sources, g.values)
        for cell in sources:
            if _can_die(g, h, cell, best_known):
                mark_dead(g, cell)


@kernel
def _can_die(g: GCosts, h: Heuristic, cell: int, best_known: int) -> bool:
    """A source dies if any path through it costs more than the best known, or if it is no cell's only parent."""
    return g_value(g, cell) + h_value(h, cell) > best_known or not is_needed(g, cell)


@kernel
def _any_can_die(sources: NDArray[np.uint32], g: GCosts, h: Heuristic, best_known: int) -> bool:
    for cell in sources:  # noqa: SIM110 (kernels cannot pass a generator to `any`)
        if _can_die(g, h, cell, best_known):
            return True
    return False
