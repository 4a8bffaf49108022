"""The plain grid as a search space. Its cells are single numbers, which index flat arrays.

The numbers run in cell order (by y, then x) over the map and a margin round it, so that a kernel can look at
the cells near any cell of the map without checking bounds.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agentsearch_gym.core import space
from agentsearch_gym.core.space import INFINITY, Scalar, has_move
from agentsearch_gym.grid.moves import Movement, octile, opposite, step_of
from agentsearch_gym.jit import choose, kernel, unsigned
from agentsearch_gym.jit.zeros import lazy_zeros

MARGIN = 2


class Lattice(NamedTuple):
    """A map's size and the movement rules, without its walls."""

    width: int
    height: int
    stride: int  # the difference between a cell's number and that of the cell below it
    straight: int  # the cost of a straight move, in units
    diagonal: int  # the cost of a diagonal move, in units
    moves: int  # the set of moves that exist

    @classmethod
    def of(cls, shape: tuple[int, int], movement: Movement) -> "Lattice":
        height, width = shape
        stride = width + 2 * MARGIN
        return cls(width, height, stride, movement.straight, movement.diagonal, movement.moves)

    @property
    def size(self) -> int:
        """How many cell numbers there are, the margin's included."""
        return self.stride * (self.height + 2 * MARGIN)

    @property
    def most_moves(self) -> int:
        return 8

    def cell(self, position: tuple[int, int]) -> int:
        """Number the cell at (x, y), as `cell_at` does in kernels."""
        return (position[1] + MARGIN) * self.stride + position[0] + MARGIN

    def zeros(self, dtype: DTypeLike) -> NDArray[Any]:
        """Make an array with an entry for each cell. Only the pages that get used cost time or memory."""
        return lazy_zeros(self.size, dtype)

    def open_distances(self, position: tuple[int, int]) -> NDArray[np.float64]:
        """Return each cell's distance to (x, y) on an empty map, indexed [y, x]."""
        dx = np.abs(np.arange(self.width) - position[0])
        dy = np.abs(np.arange(self.height) - position[1])[:, None]
        units: NDArray[np.int64] = np.minimum(dx, dy) * self.diagonal + np.abs(dx - dy) * self.straight
        return units / self.straight

    def as_map(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """View an array with an entry for each cell as one indexed [y, x]."""
        return np.asarray(values).reshape(-1, self.stride)[MARGIN:-MARGIN, MARGIN:-MARGIN]


@kernel
def cell_at(grid: Lattice, x: int, y: int) -> int:
    """Return the number of the cell at (x, y)."""
    return unsigned((y + MARGIN) * grid.stride + x + MARGIN)


@kernel
def position_of(grid: Lattice, cell: int) -> tuple[int, int]:
    """Return the cell's (x, y)."""
    row = unsigned(unsigned(cell) // unsigned(grid.stride))
    return cell - row * grid.stride - MARGIN, row - MARGIN


@space.neighbour.on(Lattice)
def neighbour(grid: Lattice, cell: int, move: int) -> int:
    """Return the cell that a move leads to."""
    dx, dy = step_of(move)
    return unsigned(cell + dy * grid.stride + dx)


@kernel
def move_cost(grid: Lattice, move: int) -> int:
    """Return the cost of a move on a plain grid, in units."""
    return choose(move & 1, grid.diagonal, grid.straight)


@space.open_distance.on(Lattice)
def open_distance(grid: Lattice, cell: int, other: int) -> int:
    """Return the cost between two cells on an empty map. Towards the goal, this is h0."""
    x, y = position_of(grid, cell)
    other_x, other_y = position_of(grid, other)
    return octile(grid.straight, grid.diagonal, x - other_x, y - other_y)


@space.move_count.on(Lattice)
def move_count(grid: Lattice, cell: int) -> int:
    return 8


@space.edge_cost.on(Lattice)
def _edge_cost(grid: Lattice, cell: int, move: int) -> int:
    return move_cost(grid, move)


@space.move_back.on(Lattice)
def move_back(grid: Lattice, cell: int, move: int) -> int:
    return opposite(move)


@space.unit_of.on(Lattice)
def _unit_of(grid: Lattice) -> int:
    return grid.straight


@space.world_move.on(Lattice)
def _world_move(grid: Lattice, cell: int, move: int) -> int:
    return move if 0 <= move < 8 and has_move(grid.moves, move) else -1


@space.least_through.on(Lattice)
def _least_through(grid: Lattice, values: NDArray[np.int64], cell: int, moves: int) -> int:
    """Take the least value across straight moves and across diagonals, and only then add their two costs."""
    straight = diagonal = INFINITY
    for move in range(0, 8, 2):
        beside = values[neighbour(grid, cell, move)]
        across = values[neighbour(grid, cell, move + 1)]
        straight = min(straight, beside if has_move(moves, move) else INFINITY)
        diagonal = min(diagonal, across if has_move(moves, move + 1) else INFINITY)
    return min(straight + grid.straight, diagonal + grid.diagonal)
