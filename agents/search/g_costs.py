"""What RIBS and f-LRTA* know of each cell: its g, whether it is dead, and its parents.

g is the cheapest cost from the start found so far. Cell p is a *parent* of q if both are live, p is not the goal, the
move between them is known to be legal, and g(p) + cost = g(q). A cell is *needed* if it is some cell's only parent.

Each cell's parents are kept up to date, since they are asked for far more often than they change. The kernels here
go through all of a cell's moves, legal or not, so that on a grid they compile to straight-line code.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import AnyBelief, Belief, certain_moves
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.space import (
    INFINITY,
    NO_MOVES,
    Space,
    common_moves,
    each_move,
    edge_cost,
    has_move,
    least_through,
    move_back,
    move_count,
    move_set_type,
    neighbour,
    unit_of,
    with_move,
    without_move,
)
from agentsearch_gym.jit import Record, generic, kernel, unsigned

_LIVE, _DEAD, _GOAL = range(3)  # the goal is live too, but it is nobody's parent
_NORTH, _EAST, _SOUTH, _WEST = range(0, 8, 2)


class GCosts(NamedTuple):
    space: Space
    start: int
    goal: int
    values: NDArray[np.int64]  # by cell: g − INFINITY, so that untouched memory stands for an infinite g
    status: NDArray[np.uint8]  # by cell: _LIVE, _DEAD or _GOAL
    parents: NDArray[np.integer]  # by cell: the set of moves to its parents
    settled: NDArray[np.bool_]  # by cell: True if it is known that it can neither improve a neighbour nor be improved
    tally: Record

    @classmethod
    def from_start(cls, briefing: BaseBriefing, tally: Record) -> "GCosts":
        space = briefing.space
        g = cls(
            space=space,
            start=briefing.start_cell,
            goal=briefing.goal_cell,
            values=space.zeros(np.int64),
            status=space.zeros(np.uint8),
            parents=space.zeros(move_set_type(space)),
            settled=space.zeros(np.bool_),
            tally=tally,
        )
        g.values[g.start] = -INFINITY  # which stands for a g of 0
        g.status[g.goal] = _GOAL
        return g

    def distances(self) -> NDArray[np.float64]:
        """Return g as distances, indexed [y, x] or by node, with inf where no way is known."""
        values = self.space.as_map(self.values)
        return np.where(values, (values + INFINITY) / unit_of(self.space), np.inf)

    def dead(self) -> NDArray[np.bool_]:
        dead: NDArray[np.bool_] = self.space.as_map(self.status) == _DEAD
        return dead


@kernel
def g_value(g: GCosts, cell: int) -> int:
    return int(g.values[unsigned(cell)] + INFINITY)


@kernel
def is_dead(g: GCosts, cell: int) -> bool:
    return bool(g.status[unsigned(cell)] == _DEAD)


@kernel
def can_pass_g_on(g: GCosts, cell: int) -> bool:
    """Tell whether a cell is live and is not the goal."""
    return bool(g.status[unsigned(cell)] == _LIVE)


@kernel
def lower_g(g: GCosts, cell: int, value: int) -> None:
    """Give a cell a lower g, and make it live. Call `note_new_g` before asking about parents again."""
    g.values[unsigned(cell)] = value - INFINITY
    g.status[unsigned(cell)] = _GOAL if cell == g.goal else _LIVE


@kernel
def note_new_g(g: GCosts, belief: AnyBelief, cell: int) -> None:
    """Count a cell's new g, and bring the parents around it up to date."""
    g.tally.g_updates += 1
    g.tally.changed = True
    _relink(g, cell, certain_moves(belief, cell))


@kernel
def mark_dead(g: GCosts, cell: int) -> None:
    """Mark a live cell dead, so that it has no parents and is nobody's parent."""
    g.status[unsigned(cell)] = _DEAD
    g.parents[unsigned(cell)] = NO_MOVES
    g.tally.changed = True
    for move in range(move_count(g.space, cell)):
        other = neighbour(g.space, cell, move)
        g.parents[other] = without_move(g.parents[other], move_back(g.space, cell, move))


@kernel
def is_parent(g: GCosts, cell: int, move: int) -> bool:
    """Tell whether a cell is a parent of the one that a move leads to."""
    return has_move(g.parents[neighbour(g.space, cell, move)], move_back(g.space, cell, move))


@kernel
def is_only_parent(g: GCosts, cell: int, move: int) -> bool:
    """Tell whether a cell is the only parent of the one that a move leads to."""
    only_the_way_back = with_move(NO_MOVES, move_back(g.space, cell, move))
    return bool(g.parents[neighbour(g.space, cell, move)] == only_the_way_back)


@kernel
def is_needed(g: GCosts, cell: int) -> bool:
    """Tell whether a cell is the only parent of any."""
    needed = False
    for move in range(move_count(g.space, cell)):
        if is_only_parent(g, cell, move):
            needed = True
    return needed


@kernel
def moves_to_children(g: GCosts, cell: int) -> int:
    """Return the moves to the cells that this one is a parent of."""
    moves = NO_MOVES
    for move in range(move_count(g.space, cell)):
        if is_parent(g, cell, move):
            moves = with_move(moves, move)
    return moves


@kernel
def moves_to_live(g: GCosts, cell: int, moves: int) -> int:
    """Return those of a set of moves that lead to live cells."""
    live = NO_MOVES
    for move in range(move_count(g.space, cell)):
        if not is_dead(g, neighbour(g.space, cell, move)):
            live = with_move(live, move)
    return common_moves(moves, live)


@kernel
def moves_that_improve(g: GCosts, cell: int, moves: int) -> int:
    """Return those of a set of moves across which a cell offers a lower g."""
    here = g.values[unsigned(cell)]
    cheaper = NO_MOVES
    for move in range(move_count(g.space, cell)):
        if here + edge_cost(g.space, cell, move) < g.values[neighbour(g.space, cell, move)]:
            cheaper = with_move(cheaper, move)
    return common_moves(moves, cheaper)


@kernel
def best_offer(g: GCosts, cell: int, moves: int) -> int:
    """Return the least g that a neighbour which passes g on offers across one of these moves, or INFINITY or more."""
    offering = NO_MOVES
    for move in range(move_count(g.space, cell)):
        if can_pass_g_on(g, neighbour(g.space, cell, move)):
            offering = with_move(offering, move)
    least = least_through(g.space, g.values, cell, common_moves(moves, offering))
    return least + INFINITY  # `g.values` holds each g minus INFINITY


@generic
def link_new_moves(belief: AnyBelief, g: GCosts) -> None:
    """Bring the parents up to date with the moves that the latest `sense` showed to be legal."""
    if belief.state.fresh:  # on a graph, only the node where it sensed can have new edges
        _relink_if_reached(g, belief, belief.state.cell)


@link_new_moves.on(Belief)
def _link_new_diagonals(belief: Belief, g: GCosts) -> None:
    """The only new moves that can join two cells with a g are the diagonals past a cell that has proved free.

    Each of them runs from east or west of that cell to north or south of it.
    """
    for cell in belief.fresh[: belief.state.fresh]:
        above, below = neighbour(belief.grid, cell, _NORTH), neighbour(belief.grid, cell, _SOUTH)
        if min(g_value(g, above), g_value(g, below)) < INFINITY:
            for move in (_EAST, _WEST):
                _relink_if_reached(g, belief, neighbour(belief.grid, cell, move))


@kernel
def _relink_if_reached(g: GCosts, belief: AnyBelief, cell: int) -> None:
    if g_value(g, cell) < INFINITY and not is_dead(g, cell):
        _relink(g, cell, certain_moves(belief, cell))


@kernel
def _relink(g: GCosts, cell: int, legal: int) -> None:
    """Work out anew a live cell's parents, whose parent it is, and which cells are no longer settled."""
    space = g.space
    here = g.values[unsigned(cell)]
    parents = NO_MOVES
    onward = legal if can_pass_g_on(g, cell) else NO_MOVES
    improving = moves_that_improve(g, cell, onward)
    for move in range(move_count(space, cell)):
        other = neighbour(space, cell, move)
        cost = edge_cost(space, cell, move)
        back = move_back(space, cell, move)
        there = g.values[other]
        status = g.status[other]
        its_parents = without_move(g.parents[other], back)
        if status == _LIVE and there + cost == here:
            parents = with_move(parents, move)
        if status != _DEAD and has_move(onward, move) and here + cost == there:
            its_parents = with_move(its_parents, back)
        g.parents[other] = its_parents
    g.parents[unsigned(cell)] = common_moves(parents, legal)
    for move in each_move(improving):
        g.settled[unsigned(cell)] = g.settled[neighbour(space, cell, move)] = False


@kernel
def carry_over(g: GCosts, earlier: GCosts, belief: AnyBelief) -> None:
    """Take the g of a problem with the same start. Its dead marks were for another goal, so all cells are live."""
    if earlier.start == g.start:
        for cell in range(len(g.values)):
            if earlier.values[cell]:
                g.values[cell] = earlier.values[cell]
                _relink(g, cell, certain_moves(belief, cell))
