"""Changes that a user makes to a map while it is being played."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.map import DEAREST_CELL, GridMap, Position
from agentsearch_gym.grid.problem import position_on
from agentsearch_gym.grid.world import GridWorld

Cells: TypeAlias = Iterable[Position]


def changed_map(
    present: GridMap, first: GridMap, blocked: Cells, free: Cells, costs: Mapping[Position, int]
) -> GridMap:
    """Check a change as `GridEnv.change` takes it, and return the new map. `first` is the map before any change."""
    if not isinstance(costs, Mapping) or (costs and present.costs is None):
        raise InputError("costs can be changed only on terrain, by a dict such as {(3, 4): 9}")
    walls, to_block, to_free = (
        present.blocked.copy(),
        _cells(present, "blocked", blocked),
        _cells(present, "free", free),
    )
    for x, y in to_block + to_free:
        if present.doors is not None and present.doors[y, x]:
            raise InputError(f"({x}, {y}) is a door, which keeps to its own schedule")
    for cell in set(to_block).intersection(to_free):
        raise InputError(f"{cell} is given as both blocked and free")
    for cells, is_wall in (to_block, True), (to_free, False):
        for x, y in cells:
            walls[y, x] = is_wall
    if present.costs is None or first.costs is None:
        return GridMap(walls, present.name, doors=present.doors)
    ground = np.where(present.blocked, np.maximum(first.costs, 1), present.costs)
    for (x, y), cost in zip(_cells(present, "costs", costs), costs.values(), strict=True):
        if walls[y, x]:
            raise InputError(f"({x}, {y}) is blocked, so it can have no cost; give it as free too")
        ground[y, x] = whole_number(f"the cost of ({x}, {y})", cost, 1, DEAREST_CELL)
    return GridMap(walls, present.name, costs=ground, doors=present.doors)


def _cells(grid_map: GridMap, name: str, given: Cells) -> list[Position]:
    if not np.iterable(given):
        raise InputError(f"{name} must be a list of cells, such as [(3, 4)], not {given!r}")
    return [position_on(grid_map.shape, grid_map.name, f"the {name} list's cell", each) for each in given]


def lay_map(world: GridWorld, grid_map: GridMap) -> None:
    """Write a map over the one in a world that was made to change. A trial loop that holds the world then has it."""
    border = world.senses.radius
    world.senses.walls[:], world.ground.legal_moves[:] = grid_map.walled(border), grid_map.legal_moves
    for costs in world.senses.costs, world.ground.costs:  # one is a view of the other, until the world is copied
        if costs is not None:
            costs[:] = grid_map.costs_within(border).reshape(costs.shape)
