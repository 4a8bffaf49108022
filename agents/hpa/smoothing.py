"""Cutting the detours out of a path across a grid, by straight lines of moves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.search.plan import begin_plan, plan_back
from agentsearch_gym.grid.moves import octile
from agentsearch_gym.jit import record_type, wide

_PLACE = record_type(cost=np.int64, cell=np.uint32, x=np.int32, y=np.int32)
_MOVE_BY_STEP = np.zeros((3, 3), np.int64)  # [dy + 1, dx + 1]
_MOVE_BY_STEP[tk.DY + 1, tk.DX + 1] = np.arange(len(tk.DX))


class Path(NamedTuple):
    """A path without loops, in which each cell is a neighbour of the one before."""

    grid: tk.Lattice
    places: NDArray[np.void]  # in order, each with its cost from the first
    index_of: NDArray[np.uint32]  # by cell: its index in `places`, which is valid only if that place has this cell
    state: tk.Record  # the index of the last place

    @classmethod
    def on(cls, grid: tk.Lattice) -> "Path":
        return cls(grid=grid, places=grid.zeros(_PLACE), index_of=grid.zeros(np.uint32), state=tk.new_record(last=0))


@tk.kernel
def begin_path(path: Path, cell: int) -> None:
    _end_with(path, 0, cell, 0)


@tk.kernel
def extend_path(path: Path, cell: int) -> None:
    """Add a neighbour of the last cell. If it is on the path already, the loop is cut out."""
    index = path.index_of[cell]
    last = path.places[path.state.last]
    if index <= path.state.last and path.places[index].cell == cell:
        path.state.last = index
    else:
        _end_with(path, path.state.last + 1, cell, last.cost + tk.open_distance(path.grid, last.cell, cell))


@tk.kernel
def _end_with(path: Path, index: int, cell: int, cost: int) -> None:
    place = path.places[index]
    place.cell = cell
    place.cost = cost
    place.x, place.y = tk.position_of(path.grid, cell)
    path.index_of[cell] = path.state.last = index


@tk.kernel(inline=False)
def plan_smoothed(plan: tk.Plan, path: Path, belief: tk.Belief, reach: int) -> None:
    """Plan the way from a path's last cell to its first.

    It goes through the path from the first. From each place, it goes in a straight line to the furthest of the next
    `reach` places for which that is a shortcut. If there is none, it goes on to the next place.
    """
    index = 0
    begin_plan(plan, wide(path.places[0].cell))
    while index < path.state.last:
        aim = _furthest_shortcut(path, belief, index, min(index + reach, path.state.last))
        here, there = path.places[index], path.places[aim]
        while plan.state.cell != there.cell:
            plan_back(plan, _move_along(there.x - here.x, there.y - here.y))
        index = aim


@tk.kernel
def _furthest_shortcut(path: Path, belief: tk.Belief, index: int, furthest: int) -> int:
    grid = path.grid
    here = path.places[index]
    if furthest > index + 1:
        tk.count_search(belief.tally, 1, 1 + furthest - index)
    for aim in range(furthest, index + 1, -1):
        there = path.places[aim]
        dx, dy = there.x - here.x, there.y - here.y
        is_in_line = dx == 0 or dy == 0 or abs(dx) == abs(dy)
        is_shorter = is_in_line and octile(grid.straight, grid.diagonal, dx, dy) < there.cost - here.cost
        if is_shorter and _is_clear(belief, wide(here.cell), _move_along(dx, dy), max(abs(dx), abs(dy))):
            return aim
    return index + 1


@tk.kernel
def _is_clear(belief: tk.Belief, cell: int, move: int, length: int) -> bool:
    for _ in range(length):
        tk.count_search(belief.tally, 1, 1)
        if not tk.has_move(tk.possible_moves(belief, cell), move):
            return False
        cell = wide(tk.neighbour(belief.grid, cell, move))
    return True


@tk.kernel
def _move_along(dx: int, dy: int) -> int:
    return int(_MOVE_BY_STEP[np.sign(dy) + 1, np.sign(dx) + 1])
