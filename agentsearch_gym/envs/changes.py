"""Changes that a user makes to a map while it is being played."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.map import DEAREST_CELL, GridMap, Position
from agentsearch_gym.grid.problem import position_on
from agentsearch_gym.grid.terrain import check_exact
from agentsearch_gym.jit import Record
from agentsearch_gym.problems.problem import Problem

Cells: TypeAlias = Iterable[Position]
CellCosts: TypeAlias = Mapping[Position, int] | None


def changed(
    settings: Settings, first: Problem, present: GridMap, walker: Record, blocked: Cells, free: Cells, costs: CellCosts
) -> Problem:
    """Check a change as `GridEnv.change` takes it, and return the problem `first` with that change to `present`."""
    if not settings.changing:
        raise InputError("make the environment with changing=True, so that agents are told that it may change")
    if not isinstance(costs, Mapping | None) or (costs and present.costs is None):
        raise InputError("costs can be changed only on terrain, by a dict such as {(3, 4): 9}")
    kept_free = {first.start: "the start", first.goal: "the goal", (walker.x, walker.y): "the agent's cell"}
    walls = _new_walls(present, blocked, free, kept_free)
    cell_costs = _new_costs(first.map, present, walls, costs or {})
    new_map = GridMap(walls, present.name, costs=cell_costs, doors=present.doors)
    check_exact(new_map, settings.movement)
    return replace(first, map=new_map, listed_cost=None)


def _new_walls(present: GridMap, blocked: Cells, free: Cells, kept_free: Mapping[Position, str]) -> NDArray[np.bool_]:
    """Return the walls after a change. `kept_free` has the cells that may not be blocked, and what each of them is."""
    is_wall = dict.fromkeys(_cells(present, "free", free), False)
    for cell in _cells(present, "blocked", blocked):
        if cell in kept_free:
            raise InputError(f"{cell} cannot be blocked, since it is {kept_free[cell]}")
        if is_wall.get(cell) is False:
            raise InputError(f"{cell} cannot be blocked, since it is given as free too")
        is_wall[cell] = True
    walls = present.blocked.copy()
    for x, y in is_wall:
        if present.doors is not None and present.doors[y, x]:
            raise InputError(f"({x}, {y}) is a door, which keeps to its own schedule")
        walls[y, x] = is_wall[x, y]
    return walls


def _new_costs(
    first: GridMap, present: GridMap, walls: NDArray[np.bool_], costs: Mapping[Position, int]
) -> NDArray[np.uint8] | None:
    """Return the cells' costs after a change, or None on a plain grid."""
    if present.costs is None or first.costs is None:
        return None
    cost_if_freed = np.maximum(first.costs, 1)
    cell_costs = np.where(present.blocked, cost_if_freed, present.costs)
    for (x, y), cost in zip(_cells(present, "costs", costs), costs.values(), strict=True):
        if walls[y, x]:
            raise InputError(f"({x}, {y}) is blocked, so it can have no cost; give it as free too")
        cell_costs[y, x] = whole_number(f"the cost of ({x}, {y})", cost, 1, DEAREST_CELL)
    return cell_costs


def _cells(grid_map: GridMap, name: str, given: Cells) -> list[Position]:
    if not np.iterable(given):
        raise InputError(f"{name} must be a list of cells, such as [(3, 4)], not {given!r}")
    return [position_on(grid_map.shape, grid_map.name, f"in {name}, the cell", each) for each in given]
