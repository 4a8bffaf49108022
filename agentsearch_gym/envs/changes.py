"""Changes that a user makes to a map while it is being played."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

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
    walls, ground, is_wall = present.blocked.copy(), None, dict.fromkeys(_cells(present, "free", free), False)
    kept_free = {first.start: "the start", first.goal: "the goal", (walker.x, walker.y): "the agent's cell"}
    for cell in _cells(present, "blocked", blocked):
        if cell in kept_free or not is_wall.setdefault(cell, True):
            raise InputError(f"{cell} cannot be blocked, since it is {kept_free.get(cell, 'given as free too')}")
    for x, y in is_wall:
        if present.doors is not None and present.doors[y, x]:
            raise InputError(f"({x}, {y}) is a door, which keeps to its own schedule")
        walls[y, x] = is_wall[x, y]
    if present.costs is not None and first.map.costs is not None:
        ground, costs = np.where(present.blocked, np.maximum(first.map.costs, 1), present.costs), costs or {}
        for (x, y), cost in zip(_cells(present, "costs", costs), costs.values(), strict=True):
            if walls[y, x]:
                raise InputError(f"({x}, {y}) is blocked, so it can have no cost; give it as free too")
            ground[y, x] = whole_number(f"the cost of ({x}, {y})", cost, 1, DEAREST_CELL)
    new_map = GridMap(walls, present.name, costs=ground, doors=present.doors)
    check_exact(new_map, settings.movement)
    return replace(first, map=new_map, listed_cost=None)


def _cells(grid_map: GridMap, name: str, given: Cells) -> list[Position]:
    if not np.iterable(given):
        raise InputError(f"{name} must be a list of cells, such as [(3, 4)], not {given!r}")
    return [position_on(grid_map.shape, grid_map.name, f"in {name}, the cell", each) for each in given]
