"""Cells as single numbers, which index flat arrays.

The numbers run in cell order (by y, then x) over the map and a margin round it, so that a kernel can look at
the cells near any cell of the map without checking bounds.
"""

import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agentsearch_gym.grid.moves import Movement, octile, step_of
from agentsearch_gym.jit import choose, kernel, unsigned

MARGIN = 2


def lazy_zeros(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Make an array of which only the pages that get used cost time or memory.

    A large `np.zeros` would not do: it asks for 2 MiB pages, and may be given used memory, which it clears whole.
    """
    size = length * np.dtype(dtype).itemsize
    if size < 2**23:
        return np.zeros(length, dtype)
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype)


class Lattice(NamedTuple):
    """A map's size and the movement rules: all that holds whatever the walls are."""

    width: int
    height: int
    stride: int  # from a cell's number to that of the cell below it
    straight: int  # this and the next two as in `Movement`
    diagonal: int
    moves: int

    @classmethod
    def of(cls, shape: tuple[int, int], movement: Movement) -> "Lattice":
        height, width = shape
        return cls(width, height, width + 2 * MARGIN, *movement)

    @property
    def size(self) -> int:
        """How many cell numbers there are, the margin's included."""
        return self.stride * (self.height + 2 * MARGIN)

    def cell(self, position: tuple[int, int]) -> int:
        """Number the cell at (x, y), as `cell_at` does in kernels."""
        return (position[1] + MARGIN) * self.stride + position[0] + MARGIN

    def zeros(self, dtype: DTypeLike) -> NDArray[Any]:
        """Make an array with an entry for each cell. Only the pages that get used cost time or memory."""
        return lazy_zeros(self.size, dtype)

    def open_distances(self, position: tuple[int, int]) -> NDArray[np.float64]:
        """Return each cell's distance to (x, y) on an empty map, indexed [y, x]."""
        dx, dy = np.abs(np.arange(self.width) - position[0]), np.abs(np.arange(self.height) - position[1])[:, None]
        units: NDArray[np.int64] = np.minimum(dx, dy) * self.diagonal + np.abs(dx - dy) * self.straight
        return units / self.straight

    def as_map(self, values: NDArray[Any]) -> NDArray[Any]:
        """View an array with an entry for each cell as one indexed [y, x]."""
        return values.reshape(-1, self.stride)[MARGIN:-MARGIN, MARGIN:-MARGIN]


@kernel
def cell_at(grid: Lattice, x: int, y: int) -> int:
    return unsigned((y + MARGIN) * grid.stride + x + MARGIN)


@kernel
def position_of(grid: Lattice, cell: int) -> tuple[int, int]:
    """Return the cell's (x, y)."""
    row = unsigned(unsigned(cell) // unsigned(grid.stride))
    return cell - row * grid.stride - MARGIN, row - MARGIN


@kernel
def neighbour(grid: Lattice, cell: int, move: int) -> int:
    """Return the cell that a move leads to."""
    dx, dy = step_of(move)
    return unsigned(cell + dy * grid.stride + dx)


@kernel
def move_cost(grid: Lattice, move: int) -> int:
    return choose(move & 1, grid.diagonal, grid.straight)


@kernel
def open_distance(grid: Lattice, cell: int, other: int) -> int:
    """Return the cost between two cells on an empty map. Towards the goal, this is h0."""
    x, y = position_of(grid, cell)
    other_x, other_y = position_of(grid, other)
    return octile(grid.straight, grid.diagonal, x - other_x, y - other_y)
