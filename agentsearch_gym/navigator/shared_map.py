"""The map as a `Navigator` and its teammates believe it to be, and what each of them is shown of it."""

from collections import deque
from threading import Lock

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
from agentsearch_gym.jit import kernel
from agentsearch_gym.jit.direct import DirectCalls

_NO_CELLS = np.zeros(0, np.int64)


class SharedMap:
    """The sightings of one team, and the clock by which they age. It knows nothing of agents.

    Attributes:
        briefing: The world, with any start and goal.
        now: The time, which goes up by one at each step of any unit.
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
        self.lock = Lock()
        self.now = 0
        self.pass_time()

        side = 2 * (briefing.sensing_radius or 0) + 1
        self._window = np.zeros((side, side), np.int8)
        self._costs = np.zeros((side, side), np.uint8)
        self._reported = deque[tuple[int, NDArray[np.int64]]]()  # the walls that may expire, by their time
        self._kernels = DirectCalls()
        self._load_kernels()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.lock = Lock()

    def _load_kernels(self) -> None:
        """Compile or load each kernel that a tick may need."""
        load, sightings = self._kernels.load, self.sightings
        load(see_window, sightings, self._window, 0, 0, NO_COSTS)
        load(_see_cells, sightings, _NO_CELLS, _NO_CELLS)
        load(forget_walls, sightings, _NO_CELLS, 0)
        load(_look_around, sightings, 0, 0, self._window, self._costs)
        load(_nearest_open, sightings, 0, 0)
        load(open_distance, self.grid, 0, 0)
        sightings.load_kernels(self.search)

    def pass_time(self) -> None:
        self.now += 1
        self.sightings.state.now = self.now

    def count_as_in_sight(self, after: int) -> None:
        """Take the walls that were reported after this time, and no others, to be in sight."""
        self.sightings.state.in_sight_since = after + 1

    def forget_until(self, latest: int) -> None:
        """Forget the walls that have not been reported since the time `latest`."""
        while self._reported and self._reported[0][0] <= latest:
            time, walls = self._reported.popleft()
            self._kernels.call(forget_walls, self.sightings, walls, time)

    def see_window(self, window: NDArray[np.int8], left: int, top: int, costs: NDArray[np.uint8]) -> None:
        self._kernels.call(see_window, self.sightings, window, left, top, costs)
        if self.forget_after:
            x, y = max(left, 0), max(top, 0)
            on_map = window[y - top : self.grid.height - top, x - left : self.grid.width - left]
            rows, columns = np.array((on_map == BLOCKED).nonzero(), np.int64)
            self._may_expire(self.grid.cell((x, y)) + rows * self.grid.stride + columns)

    def see_cells(self, blocked: list[int], free: list[int]) -> None:
        walls = np.array(blocked, np.int64)
        self._kernels.call(_see_cells, self.sightings, walls, np.array(free, np.int64))
        if self.forget_after and blocked:
            self._may_expire(walls)

    def _may_expire(self, walls: NDArray[np.int64]) -> None:
        if self._reported and self._reported[-1][0] == self.now:  # so that the list does not grow in a paused game
            _, earlier = self._reported.pop()
            walls = np.union1d(walls, earlier)
        self._reported.append((self.now, walls))

    def is_wall(self, position: Position) -> bool:
        return bool(self.sightings.seen.item(self.grid.cell(position)) & SEEN_BLOCKED)

    def is_sure_wall(self, position: Position) -> bool:
        """Tell whether a wall is lasting or in sight."""
        sightings, cell = self.sightings, self.grid.cell(position)
        return bool(sightings.past[cell].is_lasting or sightings.seen_at[cell] >= sightings.state.in_sight_since)

    def nearest_open(self, goal: Position, here: Position) -> Position:
        """Return the cell nearest the goal that is not a wall. Ties go to the one nearest `here`, which is none."""
        x, y = self._kernels.call(_nearest_open, self.sightings, self.grid.cell(goal), self.grid.cell(here))
        return x, y

    def distance(self, one: Position, other: Position) -> float:
        """Return the distance between two cells on an empty map."""
        units: int = self._kernels.call(open_distance, self.grid, self.grid.cell(one), self.grid.cell(other))
        return units / self.grid.straight

    def look(self, x: int, y: int) -> View | TerrainView:
        """Return what a unit at (x, y) senses of the belief. The next call overwrites its arrays."""
        cell, legal = self._kernels.call(_look_around, self.sightings, x, y, self._window, self._costs)
        radius = len(self._window) // 2
        return self._sensed(View(self._window, x - radius, y - radius, x, y, cell, legal))

    def blank_view(self) -> View | TerrainView:
        """Return something of the types that `look` gives, without looking."""
        return self._sensed(View(self._window, left=0, top=0, x=0, y=0, cell=0, legal=0))

    def _sensed(self, view: View) -> View | TerrainView:
        return TerrainView(view, self._costs) if self.briefing.terrain else view


@kernel
def _see_cells(sightings: Sightings, blocked: NDArray[np.int64], free: NDArray[np.int64]) -> None:
    for cell in blocked:
        see_wall(sightings, cell)
    for cell in free:
        see_free(sightings, cell, SAME_COST)


@kernel
def _look_around(
    sightings: Sightings, x: int, y: int, window: NDArray[np.int8], costs: NDArray[np.uint8]
) -> tuple[int, int]:
    """Fill in the window and the costs that a unit is to be shown. Return its cell, and its legal moves."""
    _settle_neighbours(sightings, x, y)
    grid, radius = sightings.grid, len(window) // 2
    for row in range(len(window)):
        for column in range(len(window)):
            at_x, at_y = x - radius + column, y - radius + row
            cell = cell_at(grid, at_x, at_y)
            is_on_map = 0 <= at_x < grid.width and 0 <= at_y < grid.height
            is_wall = not is_on_map or sightings.seen[cell] & SEEN_BLOCKED != 0
            window[row, column] = is_wall
            if len(sightings.surcharge):
                costs[row, column] = 0 if is_wall else 1 + sightings.surcharge[cell]
    here = cell_at(grid, x, y)
    return here, possible_moves(sightings, here)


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
