"""A learned estimate of each cell's cost to the goal."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.estimate import Estimate, OpenDistance, first_estimate
from agentsearch_gym.core.space import INFINITY, Space, count_moves, each_move, edge_cost, has_move, neighbour, unit_of
from agentsearch_gym.core.tally import count_search
from agentsearch_gym.grid.lattice import Lattice, move_cost
from agentsearch_gym.jit import Record, generic, kernel, unsigned

# Two tables of eight octal digits, read from the right: the moves in the order of their targets, and its inverse.
_IN_CELL_ORDER = 0o34526107
_CELL_RANK = 0o03567421


class Heuristic(NamedTuple):
    """An h for each cell, in units. Read it with `h_value`, and raise it with `raise_h`.

    Attributes:
        space: The space whose cells it is for.
        grid: The space's `Lattice`, for kernels that serve only grids. It is None on a graph.
        target: The cell whose cost it estimates, which is usually the goal.
        first: The first estimate, h0, from which each value begins.
        values: Each cell's h. It is 0 until it is first read, so that unvisited parts of the map cost nothing.
        tally: The agent's counters.
    """

    space: Any  # any `Space`; agents that bring their own read its fields
    grid: Lattice | None
    target: int
    first: Estimate
    values: NDArray[np.int64]
    tally: Record

    @classmethod
    def towards(cls, target: int, briefing: BaseBriefing, tally: Record) -> "Heuristic":
        """Make an h for the cost to any cell, which begins as the space's own estimate."""
        return cls(
            space=briefing.space,
            grid=getattr(briefing, "grid", None),
            target=target,
            first=OpenDistance(target),
            values=briefing.space.zeros(np.int64),
            tally=tally,
        )

    @classmethod
    def to_goal(cls, briefing: BaseBriefing, tally: Record) -> "Heuristic":
        """Make an h for the goal, which begins as the estimate given to a `HeuristicAgent`, or else the space's own."""
        h = cls.towards(briefing.goal_cell, briefing, tally)
        if briefing.estimate is None:
            return h
        return h._replace(first=briefing.estimate)

    def kept_from(self, earlier: "Heuristic") -> "Heuristic":
        return earlier if earlier.target == self.target else self

    def distances(self) -> NDArray[np.float64]:
        """Return the values as distances, indexed [y, x] or by node."""
        whole = self._replace(values=self.values.copy())
        _read_all(whole)
        distances: NDArray[np.float64] = self.space.as_map(whole.values) / unit_of(self.space)
        return distances

    def first_distances(self) -> NDArray[np.float64]:
        """Return h0 as distances, indexed [y, x] or by node."""
        return self._replace(values=np.zeros_like(self.values)).distances()


@kernel
def h_value(h: Heuristic, cell: int) -> int:
    """Return a cell's h, in units."""
    value: int = h.values[unsigned(cell)]
    if value == 0:
        value = first_estimate(h.first, h.space, cell)
        h.values[unsigned(cell)] = value
    return value


@kernel
def raise_h(h: Heuristic, cell: int, value: int) -> None:
    """Raise a cell's h to `value` if that is higher, and count it as learned. This is one update."""
    h.tally.updates += 1
    raise_uncounted(h, cell, value)


@kernel
def raise_uncounted(h: Heuristic, cell: int, value: int) -> None:
    """Do as `raise_h` does, but count no update."""
    rise = max(value - h_value(h, cell), 0)
    h.values[unsigned(cell)] += rise
    count_rise(h, rise)


@kernel
def count_rise(h: Heuristic, rise: int) -> None:
    """Add a rise in h, in units, to the amount learned."""
    h.tally.learned += rise * (1 / unit_of(h.space))
    h.tally.changed |= rise > 0


@kernel
def reset_h(h: Heuristic, cell: int) -> None:
    """Put a cell's h back to h0."""
    h.values[unsigned(cell)] = first_estimate(h.first, h.space, cell)


@kernel
def _read_all(h: Heuristic) -> None:
    for cell in range(len(h.values)):
        h_value(h, cell)


@kernel
def count_step(tally: Record, moves: int) -> None:
    """Count a greedy step, which looks at the targets of these moves."""
    count_search(tally, 1, 1 + count_moves(moves))


@kernel
def best_neighbour(h: Heuristic, cell: int, moves: int) -> tuple[int, int]:
    """Among `moves`, return the one with the lowest cost + h, and that sum. This is one expansion.

    Ties go by `tie_order`. The set must not be empty.
    """
    count_step(h.tally, moves)
    return _best_neighbour(h.space, h, cell, moves)


@generic
def tie_order(space: Space, cell: int, move: int) -> Any:
    """Return a key that puts a cell's dearer moves first, and then goes by their targets' cell order."""
    return -edge_cost(space, cell, move), neighbour(space, cell, move)


@generic
def _best_neighbour(space: Space, h: Heuristic, cell: int, moves: int) -> tuple[int, int]:
    best, least = 0, INFINITY
    for move in each_move(moves):
        f = edge_cost(space, cell, move) + h_value(h, neighbour(space, cell, move))
        if f < least or (f == least and tie_order(space, cell, move) < tie_order(space, cell, best)):
            best, least = move, f
    return best, least


@kernel
def move_rank(grid: Lattice, move: int) -> int:
    """Rank a plain grid's moves from 0 to 15, as `tie_order` does."""
    rank = (_CELL_RANK >> (3 * move)) & 7
    is_cheap = move_cost(grid, move) < grid.diagonal
    return rank + 8 * is_cheap


@tie_order.on(Lattice)
def _tie_order_on_grid(grid: Lattice, cell: int, move: int) -> int:
    return move_rank(grid, move)


@_best_neighbour.on(Lattice)
def _best_neighbour_on_grid(grid: Lattice, h: Heuristic, cell: int, moves: int) -> tuple[int, int]:
    """Pack each sum with its move's rank, so that one minimum over all eight settles the ties too.

    With the general version above, LRTA* takes 86% longer.
    """
    best = INFINITY
    for move in range(8):
        f = move_cost(grid, move) + h_value(h, neighbour(grid, cell, move))
        ranked = f * 16 + move_rank(grid, move)
        best = min(best, ranked if has_move(moves, move) else INFINITY)
    place_in_cell_order = best & 7
    best_move = (_IN_CELL_ORDER >> (3 * place_in_cell_order)) & 7
    return best_move, best >> 4
