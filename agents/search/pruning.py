"""Costs from the start, and the cells that they show to be dead ends or redundant.

Cell p is a parent of q if both are live, p is not the goal, the move between them is known to be legal, and
g(p) + cost = g(q). A cell is needed if it is some cell's only parent.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.search.belief import Belief, certain_moves, is_surveyed
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import Lattice, move_cost, neighbour
from agentsearch_gym.grid.moves import INFINITY, opposite
from agentsearch_gym.jit import Record, bits, kernel, unsigned

# The bits of `GCosts.marks`. The last two only save work: each is wiped by any change that could make it untrue.
DEAD = 1
SETTLED = 2  # no g can be lowered across any move of this cell
NEEDED = 4  # this cell is the only parent of a surveyed cell


class GCosts(NamedTuple):
    grid: Lattice
    goal: int
    values: NDArray[np.int64]  # by cell: g − INFINITY, so that untouched memory reads as infinite
    marks: NDArray[np.uint8]  # by cell
    tally: Record

    @classmethod
    def from_start(cls, briefing: Briefing, tally: Record) -> "GCosts":
        grid = briefing.grid
        values = grid.zeros(np.int64)
        values[briefing.start_cell] = -INFINITY
        return cls(grid, briefing.goal_cell, values, grid.zeros(np.uint8), tally)

    def distances(self) -> NDArray[np.float64]:
        """Return g as distances, indexed [y, x], with inf where no way is known."""
        values = self.grid.as_map(self.values)
        return np.where(values, (values + INFINITY) / self.grid.straight, np.inf)

    def dead(self) -> NDArray[np.bool_]:
        return np.array(self.grid.as_map(self.marks) & DEAD, bool)


@kernel
def g_value(g: GCosts, cell: int) -> int:
    value: int = g.values[unsigned(cell)] + INFINITY
    return value


@kernel
def has_mark(g: GCosts, cell: int, mark: int) -> bool:
    return bool(g.marks[unsigned(cell)] & mark)


@kernel
def is_dead(g: GCosts, cell: int) -> bool:
    return has_mark(g, cell, DEAD)


@kernel
def lower_g(g: GCosts, cell: int, value: int) -> None:
    """Give a cell a lower g, and make it live."""
    g.values[unsigned(cell)] = value - INFINITY
    g.marks[unsigned(cell)] &= ~DEAD
    g.tally.g_updates += 1
    g.tally.changed = True
    for dy in range(-2, 3):
        for dx in range(-2, 3):
            stale = NEEDED | SETTLED if abs(dx) <= 1 and abs(dy) <= 1 else NEEDED
            g.marks[unsigned(cell + dy * g.grid.stride + dx)] &= ~stale


@kernel
def mark_dead(g: GCosts, cell: int) -> None:
    g.marks[unsigned(cell)] = DEAD
    g.tally.changed = True
    for move in range(8):
        g.marks[neighbour(g.grid, cell, move)] &= ~NEEDED


@kernel
def cheaper_from_here(g: GCosts, cell: int) -> int:
    """Return the moves whose targets this cell offers a lower g, whether or not the moves are legal."""
    here, moves = g.values[unsigned(cell)], 0
    for move in range(8):
        moves |= (here + move_cost(g.grid, move) < g.values[neighbour(g.grid, cell, move)]) << move
    return moves


@kernel
def children(g: GCosts, cell: int, legal: int) -> int:
    """Return those of a live cell's legal moves that lead to the cells that it is a parent of."""
    here, moves = g.values[unsigned(cell)], 0
    for move in range(8):
        other = neighbour(g.grid, cell, move)
        moves |= ((here + move_cost(g.grid, move) == g.values[other]) & (not is_dead(g, other))) << move
    return moves & legal


@kernel
def parents(g: GCosts, cell: int, legal: int) -> int:
    """Return those of a cell's legal moves that lead to its parents, or would if it were live."""
    here, moves = g.values[unsigned(cell)], 0
    for move in range(8):
        other = neighbour(g.grid, cell, move)
        offers = g.values[other] + move_cost(g.grid, move) == here
        moves |= (offers & (not is_dead(g, other)) & (other != g.goal)) << move
    return moves & legal


@kernel
def is_needed(g: GCosts, belief: Belief, cell: int) -> bool:
    """Tell whether a live, surveyed cell other than the goal is the only parent of some cell."""
    if has_mark(g, cell, NEEDED):
        return True
    for move in bits(children(g, cell, certain_moves(belief, cell))):
        child = neighbour(g.grid, cell, move)
        if parents(g, child, certain_moves(belief, child)) == 1 << opposite(move):
            if is_surveyed(belief, child):  # otherwise sensing may yet show it another parent
                g.marks[unsigned(cell)] |= NEEDED
            return True
    return False
