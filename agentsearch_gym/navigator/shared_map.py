"""The map as a `Navigator` and its teammates believe it to be, and what each of them is shown of it."""

from collections import deque
from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.paths import PathSearch
from agentsearch_gym.core.space import INFINITY, possible_moves
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import cell_at, open_distance, position_of
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.sensing import BLOCKED, View
from agentsearch_gym.grid.sightings import (
    FORGOTTEN,
    NO_COSTS,
    SAME_COST,
    SEEN_BLOCKED,
    Sightings,
    forget_walls,
    see_free,
    see_wall,
    see_window,
)
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.jit import kernel, unsigned
from agentsearch_gym.jit.direct import machine_code

_NO_CELLS = np.zeros(0, np.int64)


class _MachineCode(NamedTuple):
    see_window: Callable[..., None]
    see_cells: Callable[..., None]
    forget_walls: Callable[..., None]
    look_around: Callable[..., tuple[int, int, int]]
    nearest_open: Callable[..., Position]
    open_distance: Callable[..., int]


class SharedMap:
    """The sightings of one team, and the clock by which they age. It knows nothing of agents.

    Attributes:
        briefing: The world, with any start and goal.
        now: The time, which goes up by one at each step of any unit.
        in_sight_since: For the unit that is stepping, a wall that was reported at this time or later is in sight.
        search: Working memory for searches of the sightings.
        lock: Lets one thread at a time work on the team.
    """

    def __init__(self, briefing: Briefing, prior: GridMap | None, forget_after: int | None) -> None:
        self.briefing = briefing
        self.grid = briefing.grid
        self.forget_after = forget_after
        self.sightings = briefing.new_sightings()
        if prior is not None:
            self.sightings.take_for_granted(prior, lasting=True)
        self.search = PathSearch.on(self.grid)
        self.now = 1
        self.in_sight_since = 0

        self._radius = briefing.sensing_radius or 0
        side = 2 * self._radius + 1
        self._window = np.zeros((side, side), np.int8)
        self._costs = np.zeros((side, side), np.uint8)
        self._reported = deque[tuple[int, NDArray[np.int64]]]()  # the walls that may expire, by their time
        self._set_up_for_process()

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("lock", "_seen", "_code")}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._set_up_for_process()

    def _set_up_for_process(self) -> None:
        """Make what a pickle cannot hold, which includes the machine code of each kernel that a tick may need."""
        sightings = self.sightings
        self.lock = Lock()
        self._seen = self.grid.as_map(sightings.seen)
        self._code = _MachineCode(
            see_window=machine_code(_see_window, sightings, 0, self._window, 0, 0, NO_COSTS),
            see_cells=machine_code(_see_cells, sightings, 0, _NO_CELLS, _NO_CELLS),
            forget_walls=machine_code(forget_walls, sightings, _NO_CELLS, 0),
            look_around=machine_code(_look_around, sightings, 0, 0, 0, 0, self._window, self._costs),
            nearest_open=machine_code(_nearest_open, sightings, 0, 0),
            open_distance=machine_code(open_distance, self.grid, 0, 0),
        )
        sightings.load_kernels(self.search)

    def forget_until(self, latest: int) -> None:
        """Forget the walls that have not been reported since the time `latest`."""
        while self._reported and self._reported[0][0] <= latest:
            time, walls = self._reported.popleft()
            self._code.forget_walls(self.sightings, walls, time)

    def see_window(self, window: NDArray[np.int8], left: int, top: int, costs: NDArray[np.uint8]) -> None:
        self._code.see_window(self.sightings, self.now, window, left, top, costs)
        if self.forget_after:
            x, y = max(left, 0), max(top, 0)
            on_map = window[y - top : self.grid.height - top, x - left : self.grid.width - left]
            rows, columns = np.array((on_map == BLOCKED).nonzero(), np.int64)
            self._may_expire(self.grid.cell((x, y)) + rows * self.grid.stride + columns)

    def see_cells(self, blocked: list[int], free: list[int]) -> None:
        walls = np.array(blocked, np.int64)
        self._code.see_cells(self.sightings, self.now, walls, np.array(free, np.int64))
        if self.forget_after and blocked:
            self._may_expire(walls)

    def _may_expire(self, walls: NDArray[np.int64]) -> None:
        if self._reported and self._reported[-1][0] == self.now:  # so that the list does not grow in a paused game
            _, earlier = self._reported.pop()
            walls = np.union1d(walls, earlier)
        self._reported.append((self.now, walls))

    def is_wall(self, position: Position) -> bool:
        x, y = position
        return self._seen.item(y, x) == SEEN_BLOCKED

    def is_sure_wall(self, position: Position) -> bool:
        """Tell whether a wall is lasting or in sight."""
        sightings, cell = self.sightings, self.grid.cell(position)
        return bool(sightings.past[cell].is_lasting or sightings.seen_at[cell] >= self.in_sight_since)

    def nearest_open(self, goal: Position, here: Position) -> Position:
        """Return the cell nearest the goal that is not a wall. Ties go to the one nearest `here`, which is none."""
        x, y = self._code.nearest_open(self.sightings, self.grid.cell(goal), self.grid.cell(here))
        return x, y

    def distance(self, one: Position, other: Position) -> float:
        """Return the distance between two cells on an empty map."""
        units = self._code.open_distance(self.grid, self.grid.cell(one), self.grid.cell(other))
        return units / self.grid.straight

    def look(self, x: int, y: int) -> tuple[View | TerrainView, int]:
        """Return what a unit at (x, y) senses of the belief, and the sightings' count of surprises.

        The next call overwrites the arrays of the view.
        """
        cell, legal, surprises = self._code.look_around(
            self.sightings, self.now, self.in_sight_since, x, y, self._window, self._costs
        )
        view = View(self._window, x - self._radius, y - self._radius, x, y, cell, legal)
        return TerrainView(view, self._costs) if self.briefing.terrain else view, surprises

    def blank_view(self) -> View | TerrainView:
        """Return a view of the types that `look` gives, without looking."""
        view = View(self._window, left=0, top=0, x=0, y=0, cell=0, legal=0)
        return TerrainView(view, self._costs) if self.briefing.terrain else view


# The kernels that note sightings are given the time, since they can write it into a record faster than Python can.


@kernel
def _see_window(
    sightings: Sightings, now: int, window: NDArray[np.int8], left: int, top: int, costs: NDArray[np.uint8]
) -> None:
    sightings.state.now = now
    see_window(sightings, window, left, top, costs)


@kernel
def _see_cells(sightings: Sightings, now: int, blocked: NDArray[np.int64], free: NDArray[np.int64]) -> None:
    sightings.state.now = now
    for cell in blocked:
        see_wall(sightings, cell)
    for cell in free:
        see_free(sightings, cell, SAME_COST)


@kernel
def _look_around(
    sightings: Sightings,
    now: int,
    in_sight_since: int,
    x: int,
    y: int,
    window: NDArray[np.int8],
    costs: NDArray[np.uint8],
) -> tuple[int, int, int]:
    """Fill in the window and the costs for a unit. Return its cell, its legal moves and the count of surprises."""
    sightings.state.now = now
    sightings.state.in_sight_since = in_sight_since
    _settle_neighbours(sightings, x, y)
    grid, side = sightings.grid, len(window)
    left, top = x - side // 2, y - side // 2
    first, last = max(-left, 0), min(side, grid.width - left)
    window[:] = BLOCKED  # as what is off the map stays
    costs[:] = 0
    for row in range(max(-top, 0), min(side, grid.height - top)):
        for column in range(first, last):
            cell = unsigned(cell_at(grid, left + column, top + row))
            is_wall = sightings.seen[cell] & SEEN_BLOCKED != 0
            window[unsigned(row), unsigned(column)] = is_wall
            if len(sightings.surcharge) and not is_wall:
                costs[row, column] = 1 + sightings.surcharge[cell]
    here = cell_at(grid, x, y)
    return here, possible_moves(sightings, here), sightings.journal.state.surprises


@kernel
def _settle_neighbours(sightings: Sightings, x: int, y: int) -> None:
    """Settle what the 3×3 cells round a unit are, since an agent must be sure of them.

    An unknown one is taken to be free, unless it is a wall in this unit's sight that a teammate has doubted.
    """
    grid, seen = sightings.grid, sightings.seen
    for row in range(max(y - 1, 0), min(y + 2, grid.height)):
        for column in range(max(x - 1, 0), min(x + 2, grid.width)):
            cell = cell_at(grid, column, row)
            if seen[cell] == FORGOTTEN and sightings.seen_at[cell] >= sightings.state.in_sight_since:
                see_wall(sightings, cell)
            elif not seen[cell] & SEEN_BLOCKED:
                see_free(sightings, cell, SAME_COST)


@kernel
def _nearest_open(sightings: Sightings, goal: int, here: int) -> Position:
    """Try ever larger squares round the goal, until none of their cells can be as near as the best."""
    grid = sightings.grid
    goal_x, goal_y = position_of(grid, goal)
    best, best_rank = here, (INFINITY, INFINITY)
    for radius in range(1, max(grid.width, grid.height)):
        if radius * grid.straight > best_rank[0]:
            break
        for y in range(max(goal_y - radius, 0), min(goal_y + radius + 1, grid.height)):
            is_whole_row = abs(y - goal_y) == radius
            for x in range(goal_x - radius, goal_x + radius + 1, 1 if is_whole_row else 2 * radius):
                cell = cell_at(grid, x, y)
                if 0 <= x < grid.width and not sightings.seen[cell] & SEEN_BLOCKED:
                    rank = open_distance(grid, cell, goal), open_distance(grid, cell, here)
                    if rank < best_rank:
                        best, best_rank = cell, rank
    return position_of(grid, best)
