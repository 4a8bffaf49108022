"""The grid with terrain, as a search space. A move costs its length times the mean of its two cells' costs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from agentsearch_gym.core import space
from agentsearch_gym.core.space import Scalar
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid import moves, sensing
from agentsearch_gym.grid.lattice import Lattice, cell_at, move_back, move_cost, move_count
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.jit import unsigned, wide

_DEAREST_PATH = 2**59  # the most units that a path may cost, as on graphs


def check_exact(grid_map: GridMap, movement: moves.Movement) -> None:
    """Refuse terrain on which a path without loops could cost more units than the searches can add up."""
    most = _DEAREST_PATH // (2 * movement.diagonal)
    if grid_map.costs is not None and grid_map.total_cost > most:
        raise InputError(
            f"{grid_map.name}: its cells cost {grid_map.total_cost:,} in all, and above {most:,} exact costs could "
            "overflow with √2 diagonals; use lower costs, or diagonal_cost=1.414"
        )


class Terrain(NamedTuple):
    """A grid and the costs of its cells, as far as they are known.

    Costs here are in units of half the size of the plain grid's, so that the mean of two cells' costs is whole.
    """

    grid: Lattice
    surcharge: NDArray[np.uint8]  # by cell: its cost less 1, and so 0 until it is sensed
    looked_from: NDArray[np.bool_]  # by cell; it is empty if all the costs are known, and `surcharge` is then read-only

    @classmethod
    def known(cls, grid: Lattice, surcharge: NDArray[np.uint8]) -> "Terrain":
        return cls(grid=grid, surcharge=surcharge, looked_from=np.zeros(0, np.bool_))

    @property
    def size(self) -> int:
        return self.grid.size

    @property
    def most_moves(self) -> int:
        return self.grid.most_moves

    def zeros(self, dtype: DTypeLike) -> NDArray[Any]:
        return self.grid.zeros(dtype)

    def as_map(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        return self.grid.as_map(values)


class TerrainView(NamedTuple):
    """A view, and the costs in its window. Those of cells that the window does not show as free are never read."""

    view: sensing.View
    costs: NDArray[np.uint8]

    @property
    def cell(self) -> int:
        return self.view.cell


space.move_count.on(Terrain)(move_count)
space.move_back.on(Terrain)(move_back)


@space.neighbour.on(Terrain)
def _neighbour(terrain: Terrain, cell: int, move: int) -> int:
    return space.neighbour(terrain.grid, cell, move)


@space.edge_cost.on(Terrain)
def _edge_cost(terrain: Terrain, cell: int, move: int) -> int:
    here = terrain.surcharge[unsigned(cell)]
    there = terrain.surcharge[space.neighbour(terrain.grid, cell, move)]
    return move_cost(terrain.grid, move) * (2 + wide(here) + wide(there))


@space.open_distance.on(Terrain)
def _open_distance(terrain: Terrain, cell: int, other: int) -> int:
    return 2 * space.open_distance(terrain.grid, cell, other)


@space.unit_of.on(Terrain)
def _unit_of(terrain: Terrain) -> int:
    return 2 * terrain.grid.straight


@space.world_move.on(Terrain)
def _world_move(terrain: Terrain, cell: int, move: int) -> int:
    return space.world_move(terrain.grid, cell, move)


@space.take_in.on(Terrain)
def _take_in(terrain: Terrain, sensed: TerrainView) -> sensing.View:
    grid = terrain.grid
    view, costs = sensed
    if len(terrain.looked_from) and not terrain.looked_from[view.cell]:
        terrain.looked_from[view.cell] = True
        rows, columns = view.window.shape
        for y in range(max(view.top, 0), min(view.top + rows, grid.height)):
            for x in range(max(view.left, 0), min(view.left + columns, grid.width)):
                if view.window[y - view.top, x - view.left] == sensing.FREE:
                    terrain.surcharge[cell_at(grid, x, y)] = max(costs[y - view.top, x - view.left], 1) - 1
    return view
