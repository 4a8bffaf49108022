"""The search space: all that an algorithm needs of its world. `Lattice`, `Terrain` and `Chart` implement it.

A *cell* is one number: a cell of a grid, or a node of a graph. A *move* is one of a cell's edges, numbered from 0,
and can be taken back at the same cost. Costs are whole units. A *set of moves* is one number too, which the kernels
at the end of this file make and read.

An agent's space holds only what the agent has sensed. `take_in` adds to it before each move.
"""

from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agentsearch_gym.jit import bits, choose, count_bits, generic, kernel, unsigned

INFINITY = 2**61
"""More than any path costs, and small enough that two of them can be added."""

GRID, TERRAIN, GRAPH = ALL_SPACES = ("grid", "terrain", "graph")

Scalar = TypeVar("Scalar", bound=np.generic)


class Space(Protocol):
    """What Python asks of a space. Kernels use the operations below."""

    @property
    def size(self) -> int:
        """How many cell numbers there are."""

    @property
    def most_moves(self) -> int:
        """The most moves that a cell can have."""

    def zeros(self, dtype: DTypeLike) -> NDArray[Any]:
        """Make an array with an entry for each cell. Only the pages that get used cost time or memory."""

    def as_map(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """View such an array as users index it: by [y, x], or by a graph's node numbers."""


class Sensed(Protocol):
    """What the world shows before a move: a `View`, a `TerrainView` or a `SensedEdges`."""

    @property
    def cell(self) -> int:
        """The cell that the agent stands on."""


class AnyView(Sensed, Protocol):
    """What a compiled agent is told before a move, in any space: a `View` on a grid, or a `GraphView`."""

    @property
    def legal(self) -> int:
        """The set of legal moves from its cell."""


@generic
def move_count(space: Space, cell: int) -> int:
    """Return how many moves a cell has, legal or not."""
    raise NotImplementedError


@generic
def neighbour(space: Space, cell: int, move: int) -> int:
    """Return the cell that a move leads to."""
    raise NotImplementedError


@generic
def edge_cost(space: Space, cell: int, move: int) -> int:
    """Return the cost of a move, in units. Terrain that has not been sensed is taken to be the cheapest."""
    raise NotImplementedError


@generic
def move_back(space: Space, cell: int, move: int) -> int:
    """Return the move that undoes this one, from the cell that it leads to."""
    raise NotImplementedError


@generic
def open_distance(space: Space, cell: int, other: int) -> int:
    """Return the space's own estimate of the cost between two cells, which is consistent.

    On a grid it is the cost on an empty map. Towards the goal it is h0, unless the user gives another.
    """
    raise NotImplementedError


@generic
def unit_of(space: Space) -> int:
    """Return the units in a distance of 1."""
    raise NotImplementedError


@generic
def take_in(space: Space, sensed: Sensed) -> AnyView:
    """Add the edges and costs that were sensed to an agent's space. Return the view that the agent is to get."""
    return sensed  # type: ignore[return-value]  # on a plain grid, what is sensed is already a view


@generic
def world_move(space: Space, cell: int, move: int) -> int:
    """Return the world's number for a move from where the agent stands, or -1 if the world has no such move."""
    raise NotImplementedError


@generic
def possible_moves(belief: Any, cell: int) -> int:
    """Return the set of moves that are not known to be illegal. Their targets are the cell's neighbours."""
    raise NotImplementedError


@generic
def can_expand(belief: Any, cell: int) -> bool:
    """Tell whether `possible_moves` has all of a cell's moves. On a graph, the agent must have stood there."""
    return True


@generic
def least_through(space: Space, values: NDArray[np.int64], cell: int, moves: int) -> int:
    """Return the least of a move's cost plus its target's value, over a set of moves, or INFINITY or more."""
    least = INFINITY
    for move in range(move_count(space, cell)):
        through = edge_cost(space, cell, move) + values[unsigned(neighbour(space, cell, move))]
        least = min(least, choose(has_move(moves, move), through, INFINITY))
    return least


NO_MOVES = 0


def move_set_type(space: Space) -> type[np.integer]:
    """Return the type of an array of sets of moves."""
    return np.uint8 if space.most_moves <= 8 else np.int64


each_move = bits
"""Yield the moves of a set, in order."""

count_moves = count_bits
"""Return how many moves a set has."""


@kernel
def has_move(moves: int, move: int) -> bool:
    """Tell whether a set has a move."""
    return ((moves >> move) & 1) != 0


@kernel
def with_move(moves: int, move: int) -> int:
    """Return a set with a move added."""
    return moves | (1 << move)


@kernel
def without_move(moves: int, move: int) -> int:
    """Return a set with a move taken out."""
    return moves & ~(1 << move)


@kernel
def with_move_if(moves: int, move: int, condition: bool) -> int:
    """Return a set with a move added if the condition holds. There is no branch for the processor to mispredict."""
    return moves | (condition << move)


@kernel
def without_move_if(moves: int, move: int, condition: bool) -> int:
    """Return a set with a move taken out if the condition holds, also without a branch."""
    return moves & ~(condition << move)


@kernel
def common_moves(moves: int, others: int) -> int:
    """Return the moves that are in both sets."""
    return moves & others
