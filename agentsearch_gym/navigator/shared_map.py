"""The map as a `Navigator` and its teammates believe it to be, and what each of them is shown of it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from threading import Lock
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.paths import NO_LIMIT, PathSearch
from agentsearch_gym.core.space import possible_moves
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import cell_at
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.moves import DX, DY
from agentsearch_gym.grid.sensing import BLOCKED, View
from agentsearch_gym.grid.sightings import (
    FORGOTTEN,
    NO_COSTS,
    SAME_COST,
    SEEN_BLOCKED,
    Sightings,
    forget_wall,
    forget_walls,
    see_free,
    see_wall,
    see_window,
)
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.jit import kernel, unsigned
from agentsearch_gym.jit.direct import machine_code
from agentsearch_gym.navigator import searches

NO_CELLS = np.zeros(0, np.int64)
STEPS = list(zip(DX.tolist(), DY.tolist(), strict=True))
_STEPS_OF_MOVES = [[step for move, step in enumerate(STEPS) if moves >> move & 1] for moves in range(256)]
_MOST_ROUNDS = 1024  # that are kept
_EXPIRED = -1  # the `seen_at` of a wall that `forget_after` has cleared, unlike one that is only doubted


class _MachineCode(NamedTuple):
    see_window: Callable[..., None]
    see_cells: Callable[..., None]
    forget_walls: Callable[..., None]
    look_around: Callable[..., tuple[int, int, int]]
    expire: Callable[..., None]
    legal_moves: Callable[..., int]
    nearest_open: Callable[..., int]
    nearest_reached: Callable[..., int]
    spread: Callable[..., None]
    has_way_round: Callable[..., bool]
    next_on_way: Callable[..., int]


class SharedMap:
    """The sightings of one team, and the clock by which they age. It knows nothing of agents.

    Attributes:
        briefing: The world, with any start and goal.
        now: The time, which goes up by one at each step of a team, or of a unit by itself.
        latest_report: The time at which anything was last reported.
        in_sight_since: For the unit that is stepping, a wall that was reported at this time or later is not doubted.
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
        self.latest_report = 0
        self.in_sight_since = 0

        self._radius = briefing.sensing_radius or 0
        side = 2 * self._radius + 1
        self._window = np.zeros((side, side), np.int8)
        self._costs = np.zeros((side, side), np.uint8)
        self._reported = deque[tuple[int, NDArray[np.int64]]]()  # the walls that may expire, by their time
        self._reported_at = self.grid.zeros(np.int64) if forget_after else NO_CELLS  # by cell, for those walls
        self._rounds: dict[tuple[Position, int], dict[Position, int]] = {}  # what `cells_round` has returned
        self._rounds_are_of = 0  # the length of the sightings' journal when it did
        self._own_easings = 0  # those that `standing_on_wall` has made and undone
        self._set_up_for_process()

    def __getstate__(self) -> dict[str, object]:
        of_this_process = ("lock", "_seen", "_avoided", "_code")
        return {name: value for name, value in vars(self).items() if name not in of_this_process}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._set_up_for_process()

    def _set_up_for_process(self) -> None:
        """Make what a pickle cannot hold, which includes the machine code of each kernel that a tick may need."""
        sightings = self.sightings
        self.lock = Lock()
        self._seen = self.grid.as_map(sightings.seen)
        self._avoided = self.grid.zeros(np.bool_)  # by cell; it is all False between searches
        self._code = _MachineCode(
            see_window=machine_code(_see_window, sightings, 0, self._window, 0, 0, NO_COSTS),
            see_cells=machine_code(_see_cells, sightings, 0, NO_CELLS, NO_CELLS),
            forget_walls=machine_code(forget_walls, sightings, NO_CELLS, 0),
            look_around=machine_code(_look_around, sightings, 0, 0, 0, 0, self._window, self._costs),
            expire=machine_code(_expire, sightings, self._reported_at, NO_CELLS, 0),
            legal_moves=machine_code(_legal_moves, sightings, 0, 0, 0),
            nearest_open=machine_code(searches.nearest_open, sightings, self._avoided, 0, 0),
            nearest_reached=machine_code(searches.nearest_reached, sightings, self.search, 0, 0),
            spread=machine_code(searches.spread, sightings, self.search, 0, 0),
            has_way_round=machine_code(searches.has_way_round, sightings, self.search, self._avoided, 0, 0),
            next_on_way=machine_code(searches.next_on_way, sightings, self.search, 0),
        )
        sightings.load_kernels(self.search)

    # Reports, and forgetting.

    def see_window(
        self, window: NDArray[np.int8], left: int, top: int, costs: NDArray[np.uint8], lasting: bool
    ) -> None:
        self._code.see_window(self.sightings, self.now, window, left, top, costs)
        self.latest_report = self.now
        if lasting or self.forget_after:
            x, y = max(left, 0), max(top, 0)
            on_map = window[y - top : self.grid.height - top, x - left : self.grid.width - left]
            rows, columns = np.array((on_map == BLOCKED).nonzero(), np.int64)
            self._set_lifetime(self.grid.cell((x, y)) + rows * self.grid.stride + columns, lasting)

    def see_cells(self, blocked: list[int], free: list[int], lasting: bool) -> None:
        walls = np.array(blocked, np.int64)
        self._code.see_cells(self.sightings, self.now, walls, np.array(free, np.int64))
        self.latest_report = self.now
        if blocked:
            self._set_lifetime(walls, lasting)

    def _set_lifetime(self, walls: NDArray[np.int64], lasting: bool) -> None:
        if lasting:
            self.sightings.past["is_lasting"][walls] = True
        elif self.forget_after:
            self._reported_at[walls] = self.now
            if self._reported and self._reported[-1][0] == self.now:  # so that a paused game's list does not grow
                _, earlier = self._reported.pop()
                walls = np.union1d(walls, earlier)
            self._reported.append((self.now, walls))

    def forget_until(self, latest: int) -> None:
        """Clear the walls that have not been reported since the time `latest`."""
        while self._reported and self._reported[0][0] <= latest:
            time, walls = self._reported.popleft()
            self._code.expire(self.sightings, self._reported_at, walls, time)

    def doubt_walls(self, walls: NDArray[np.int64], unseen_since: int) -> None:
        """Let units plan through those of some walls that have not been seen since a time, but not enter them."""
        self._code.forget_walls(self.sightings, walls, unseen_since - 1)

    @contextmanager
    def standing_on_wall(self, here: Position) -> Iterator[None]:
        """Free a unit's own cell while it chooses. Then it is a wall again, which teammates must keep out of."""
        cell = np.array([self.grid.cell(here)], np.int64)
        self._own_easings += self.is_wall(here)
        self._code.see_cells(self.sightings, self.now, NO_CELLS, cell)
        try:
            yield
        finally:
            self._code.see_cells(self.sightings, self.now, cell, NO_CELLS)

    # Questions that need no search.

    @property
    def openings(self) -> int:
        """How many times a wall has gone or been forgotten, or a cost has fallen."""
        return self.sightings.easings - self._own_easings

    def is_wall(self, position: Position) -> bool:
        x, y = position
        return self._seen.item(y, x) == SEEN_BLOCKED

    def was_reported_blocked(self, position: Position) -> bool:
        """Tell whether a cell is a wall, or is one that is doubted."""
        x, y = position
        seen = self._seen.item(y, x)
        if seen == FORGOTTEN:
            return self.sightings.seen_at.item(self.grid.cell(position)) != _EXPIRED
        return seen == SEEN_BLOCKED

    def distance(self, one: Position, other: Position) -> float:
        """Return the distance between two cells on an empty map."""
        shorter, longer = sorted((abs(one[0] - other[0]), abs(one[1] - other[1])))
        return longer - shorter + shorter * self.grid.diagonal / self.grid.straight

    def neighbours(self, here: Position) -> list[Position]:
        """Return the cells that a unit may move to."""
        x, y = here
        legal = self._code.legal_moves(self.sightings, self.now, x, y)
        return [(x + dx, y + dy) for dx, dy in _STEPS_OF_MOVES[legal]]

    # Searches.

    def nearest_open(self, goal: Position, here: Position) -> Position:
        """Return the cell nearest the goal that is not a wall. Ties go to the one nearest `here`, which is none."""
        cell = self._code.nearest_open(self.sightings, self._avoided, self.grid.cell(goal), self.grid.cell(here))
        return self.sightings.position(cell)

    def nearest_reachable(self, goal: Position, here: Position) -> tuple[Position, NDArray[np.int64]]:
        """Return the cell nearest the goal that has a route from `here`, and the doubtful walls that bar any nearer.

        It rules out one enclosure after another. Each search ends with the smaller side, so a goal in a building does
        not cost a search of the whole map.
        """
        sightings, search = self.sightings, self.search
        start, target = self.grid.cell(here), self.grid.cell(goal)
        ruled_out = NO_CELLS
        while True:
            with self._avoiding(ruled_out):
                nearest = self._code.nearest_open(sightings, self._avoided, target, start)
            if not self.is_shut_in(start, nearest, NO_LIMIT // 16):
                break
            enclosure = search.reached[: search.state.reached].astype(np.int64)
            ruled_out = np.concatenate([ruled_out, enclosure])
            if enclosure[0] == start:
                nearest = self._code.nearest_reached(sightings, search, target, start)
                break
        return sightings.position(nearest), searches.doubtful_walls_round(sightings, ruled_out)

    def is_shut_in(self, here: int, there: int, limit: int) -> bool:
        """Doubt the walls between two cells as `Sightings.doubt` does, and tell whether they are apart all the same."""
        self.sightings.state.in_sight_since = self.in_sight_since
        return self.sightings.doubt(self.search, here, there, limit)

    def cells_round(self, middle: Position, count: int) -> dict[Position, int]:
        """Return the `count` cells that are the shortest walk from one, and their neighbours, ranked by that walk."""
        written = self.sightings.written
        if written != self._rounds_are_of or len(self._rounds) > _MOST_ROUNDS:
            self._rounds.clear()
            self._rounds_are_of = written
        if (middle, count) not in self._rounds:
            self._rounds[middle, count] = self._spread(middle, count)
        return self._rounds[middle, count]

    def _spread(self, middle: Position, count: int) -> dict[Position, int]:
        search = self.search
        self._code.spread(self.sightings, search, self.grid.cell(middle), count)
        cells = search.reached[: search.state.reached].astype(np.int64)
        rows, columns = np.divmod(cells - self.grid.cell((0, 0)), self.grid.stride)
        positions = zip(columns.tolist(), rows.tolist(), strict=True)
        return dict(zip(positions, (search.labels[cells] >> 1).tolist(), strict=True))

    def way_round(self, strangers: Iterable[Position], here: Position, aim: Position) -> list[Position]:
        """Return a shortest way that avoids some cells, from the aim back to the first step. It is empty if none is."""
        self.neighbours(here)  # so that the first step is sure
        cell, end = self.grid.cell(here), self.grid.cell(aim)
        avoided = np.array([self.grid.cell(stranger) for stranger in strangers if stranger != here], np.int64)
        with self._avoiding(avoided):
            if not self._code.has_way_round(self.sightings, self.search, self._avoided, cell, end):
                return []
        way = []
        while cell != end:
            cell = self._code.next_on_way(self.sightings, self.search, cell)
            way.append(self.sightings.position(cell))
        return way[::-1]

    @contextmanager
    def _avoiding(self, cells: NDArray[np.int64]) -> Iterator[None]:
        self._avoided[cells] = True
        try:
            yield
        finally:
            self._avoided[cells] = False

    # What an agent is shown.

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


class Clock:
    """The ticks of a team, or of a unit that steps by itself, in the time of their shared map."""

    def __init__(self, shared: SharedMap) -> None:
        self._shared = shared
        self._ticks = deque([0], (shared.forget_after or 1) + 1)  # the time of each of the latest

    def for_teammate(self) -> Self:
        clock = copy(self)
        clock._ticks = copy(self._ticks)
        return clock

    def begin_tick(self) -> int:
        """Clear the walls that have expired, and return the time from which reports belong to this tick."""
        forget_after = self._shared.forget_after
        if forget_after and len(self._ticks) > forget_after:
            self._shared.forget_until(self._ticks[-forget_after])
        return self._ticks[-1] + 1

    def end_tick(self) -> None:
        self._ticks.append(self._shared.now)
        self._shared.now += 1


@kernel
def _expire(sightings: Sightings, reported_at: NDArray[np.int64], walls: NDArray[np.int64], time: int) -> None:
    """Clear those of the walls whose latest report was at this time, whether or not they have been doubted since."""
    for cell in walls:
        if reported_at[cell] == time:
            sightings.seen_at[cell] = time
            forget_wall(sightings, cell, time)
            if sightings.seen[cell] == FORGOTTEN:
                sightings.seen_at[cell] = _EXPIRED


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
def _legal_moves(sightings: Sightings, now: int, x: int, y: int) -> int:
    sightings.state.now = now
    _settle_neighbours(sightings, x, y)
    return possible_moves(sightings, cell_at(sightings.grid, x, y))


@kernel
def _settle_neighbours(sightings: Sightings, x: int, y: int) -> None:
    """Settle what the 3×3 cells round a unit are, since an agent must be sure of them.

    An unknown one is taken to be free. A wall that was only doubted is a wall again, since no report has freed it.
    """
    grid, seen = sightings.grid, sightings.seen
    for row in range(max(y - 1, 0), min(y + 2, grid.height)):
        for column in range(max(x - 1, 0), min(x + 2, grid.width)):
            cell = cell_at(grid, column, row)
            if seen[cell] == FORGOTTEN and sightings.seen_at[cell] != _EXPIRED:
                see_wall(sightings, cell)
            elif not seen[cell] & SEEN_BLOCKED:
                see_free(sightings, cell, SAME_COST)
