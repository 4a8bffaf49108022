"""Costs from the start, and the cells that they show to be dead ends or redundant.

Cell p is a parent of q if both are live, p is not the goal, the move between them is known to be legal, and
g(p) + cost = g(q). A cell is needed if it is some cell's only parent. Each cell's parents are kept up to date,
since they are asked for far more often than they change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import Belief, certain_moves, sense
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import Lattice, move_cost, neighbour
from agentsearch_gym.grid.moves import INFINITY, opposite
from agentsearch_gym.grid.sensing import View
from agentsearch_gym.jit import Record, choose, kernel, unsigned


class GCosts(NamedTuple):
    grid: Lattice
    goal: int
    worth: NDArray[np.int64]  # by cell: INFINITY − g, negated if dead; so untouched memory is live with no g
    parents: NDArray[np.uint8]  # by cell: the set of moves to its parents
    settled: NDArray[np.bool_]  # by cell: known to have no move across which a g can be lowered
    tally: Record

    @classmethod
    def from_start(cls, briefing: Briefing, tally: Record) -> "GCosts":
        grid = briefing.grid
        worth = grid.zeros(np.int64)
        worth[briefing.start_cell] = INFINITY
        return cls(grid, briefing.goal_cell, worth, grid.zeros(np.uint8), grid.zeros(np.bool_), tally)

    def distances(self) -> NDArray[np.float64]:
        """Return g as distances, indexed [y, x], with inf where no way is known."""
        worth = np.abs(self.grid.as_map(self.worth))
        return np.where(worth, (INFINITY - worth) / self.grid.straight, np.inf)

    def dead(self) -> NDArray[np.bool_]:
        return self.grid.as_map(self.worth) < 0


@kernel
def g_value(g: GCosts, cell: int) -> int:
    value: int = INFINITY - abs(g.worth[unsigned(cell)])
    return value


@kernel
def is_dead(g: GCosts, cell: int) -> bool:
    return bool(g.worth[unsigned(cell)] < 0)


@kernel
def set_g(g: GCosts, cell: int, value: int) -> None:
    """Give a cell a lower g, and make it live. Call `note_new_g` before asking about parents again."""
    g.worth[unsigned(cell)] = INFINITY - value


@kernel
def note_new_g(g: GCosts, belief: Belief, cell: int) -> None:
    g.tally.g_updates += 1
    g.tally.changed = True
    _relink(g, cell, certain_moves(belief, cell))


@kernel
def sense_with_g(g: GCosts, belief: Belief, view: View) -> None:
    """Sense. A cell that proves free makes the diagonals past it legal, and those may lead to parents."""
    sense(belief, view)
    for index in range(belief.state.fresh):
        cell = belief.fresh[index]
        above, below = g.worth[neighbour(g.grid, cell, 0)], g.worth[neighbour(g.grid, cell, 4)]
        for move in range(2, 8, 4):  # each of those diagonals runs from east or west of the cell to above or below it
            beside = neighbour(g.grid, cell, move)
            worth, cost = g.worth[beside], g.grid.diagonal
            if (abs(worth - above) == cost) | (abs(worth - below) == cost) and worth > 0:
                _relink(g, beside, certain_moves(belief, beside))


@kernel
def kill_if(g: GCosts, cell: int, dies: bool) -> None:
    """Mark a live cell dead if `dies`. The test is made here, without a branch, because it is hard to predict."""
    cell = unsigned(cell)
    g.worth[cell] = choose(dies, -g.worth[cell], g.worth[cell])
    g.parents[cell] = choose(dies, 0, g.parents[cell])
    g.tally.changed |= dies
    for move in range(8):
        g.parents[neighbour(g.grid, cell, move)] &= ~(dies << opposite(move))


@kernel
def is_needed(g: GCosts, cell: int) -> bool:
    needed = False
    for move in range(8):
        needed |= g.parents[neighbour(g.grid, cell, move)] == 1 << opposite(move)
    return needed


@kernel
def children(g: GCosts, cell: int) -> int:
    """Return the set of moves to the cells that this one is a parent of."""
    back = 0
    for move in range(8):
        back |= g.parents[neighbour(g.grid, cell, move)] & 1 << opposite(move)
    return (back << 4 | back >> 4) & 255


@kernel
def cheaper_from(g: GCosts, cell: int) -> int:
    """Return the moves, legal or not, to cells that this one offers a lower g. A dead cell offers nothing."""
    worth, moves = g.worth[unsigned(cell)], 0
    for move in range(8):
        moves |= (worth - move_cost(g.grid, move) > abs(g.worth[neighbour(g.grid, cell, move)])) << move
    return moves


@kernel
def take_best_offer(g: GCosts, cell: int, moves: int) -> bool:
    """As `set_g`, if a live cell other than the goal offers a lower g across one of `moves`. Tell whether one did."""
    grid, moves = g.grid, moves & ~_move_to_goal(g, cell)
    straight = diagonal = 0
    for move in range(0, 8, 2):
        straight = max(straight, choose(moves >> move & 1, g.worth[neighbour(grid, cell, move)], 0))
        diagonal = max(diagonal, choose(moves >> move & 2, g.worth[neighbour(grid, cell, move + 1)], 0))
    offer, worth = max(straight - grid.straight, diagonal - grid.diagonal), g.worth[unsigned(cell)]
    better: bool = offer > abs(worth)
    g.worth[unsigned(cell)] = choose(better, offer, worth)
    return better


@kernel
def _relink(g: GCosts, cell: int, legal: int) -> None:
    """Work out anew a live cell's parents, whose parent it is, and where its g has yet to be passed on."""
    worth, parents, unsettled = g.worth[unsigned(cell)], 0, False
    onward = choose(cell == g.goal, 0, legal)
    for move in range(8):
        other, cost, back = neighbour(g.grid, cell, move), move_cost(g.grid, move), opposite(move)
        theirs, leads_on = g.worth[other], onward >> move & 1 != 0
        parents |= (theirs - cost == worth) << move
        g.parents[other] = g.parents[other] & ~(1 << back) | (leads_on & (theirs == worth - cost)) << back
        lowers = leads_on & (worth - cost > abs(theirs))
        g.settled[other] &= not lowers
        unsettled |= lowers
    g.parents[unsigned(cell)] = parents & legal & ~_move_to_goal(g, cell)
    g.settled[unsigned(cell)] &= not unsettled


@kernel
def _move_to_goal(g: GCosts, cell: int) -> int:
    """Return the set of moves from this cell to the goal, which is nearly always empty."""
    moves = 0
    if abs(g.goal - cell) <= g.grid.stride + 1:
        for move in range(8):
            moves |= (neighbour(g.grid, cell, move) == g.goal) << move
    return moves
