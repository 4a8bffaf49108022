"""The latest sighting of each cell of a grid that may change. Agents' beliefs are then views of these.

A *surprise* is a cell that is seen otherwise than it was before, or a wall that is forgotten. It is an *easing* if a
wall went or a cost fell. Every cell that is learned or revised goes into a journal, so that each agent that shares the
sightings can catch up with them.

A wall that is out of sight may be forgotten, unless it is *lasting*. The cell is then unknown, and so taken for free.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core import paths, space
from agentsearch_gym.core.driver.turns import record_sensed
from agentsearch_gym.core.estimate import OpenDistance
from agentsearch_gym.grid.lattice import Lattice, cell_at, move_cost, neighbour, open_distance, position_of
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.moves import ALL_MOVES, DX, DY, STRAIGHT_MOVES, legal_among
from agentsearch_gym.grid.sensing import BLOCKED, FREE, HIDDEN, View
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.jit import Record, generic, kernel, new_record, record_type, unsigned, wide
from agentsearch_gym.jit.direct import machine_code
from agentsearch_gym.jit.zeros import lazy_zeros

# The bits of `seen`. A cell with neither of the first two is unknown.
SEEN_FREE = 1
SEEN_BLOCKED = 2
EASED = 8
FORGOTTEN = EASED  # the whole `seen` of a wall that was forgotten, and has not been seen since

SAME_COST = -1
NO_COSTS = np.zeros((0, 0), np.uint8)

_FIRST_BUDGET = 64  # the expansions of doubt's first search
_SHORT_WAY = 64  # the most expansions in the search for a short way
_TIMES_FREELY_FORGOTTEN = 3
_NO_MOVE = -1

_PAST = record_type(
    is_lasting=np.bool_,  # whether a wall here is never forgotten, however often the cell is seen to be free
    has_changed=np.bool_,  # whether it was ever seen both free and blocked
    times_forgotten=np.uint8,  # since it was last seen to be free
)


class Journal(NamedTuple):
    ring: NDArray[np.uint32]  # the cells that were learned or revised; its length is a power of two
    state: Record  # how many cells were `written`, and how many of those were `surprises` and `easings`

    @classmethod
    def of_length(cls, length: int) -> "Journal":
        return cls(lazy_zeros(length, np.uint32), new_record(written=0, surprises=0, easings=0))


class Sightings(NamedTuple):
    grid: Lattice
    seen: NDArray[np.uint8]  # by cell
    moves: NDArray[np.uint16]  # by cell; see `believed_moves`
    surcharge: NDArray[np.uint8]  # by cell on terrain, and otherwise empty
    seen_at: NDArray[np.int64]  # by cell: the time at which it was last seen to be a wall
    past: NDArray[np.void]  # by cell; see _PAST
    changed: NDArray[np.uint32]  # lists the cells that were ever seen to change
    journal: Journal
    fresh: NDArray[np.uint32]  # working space, into which a belief copies its news from the journal
    state: Record  # see `blank`

    @classmethod
    def blank(cls, grid: Lattice, terrain: bool, all_in_sight: bool) -> "Sightings":
        journal_length = 1 << grid.size.bit_length()
        state = new_record(
            now=0,  # the time
            in_sight_since=0,  # a wall that was seen at this time or later is in sight
            all_in_sight=all_in_sight,  # whether every view shows the whole map; time then stands still
            changed=0,  # how many cells `changed` lists
            has_doors=False,  # whether any cell was seen to change twice
        )
        return cls(
            grid=grid,
            seen=grid.zeros(np.uint8),
            moves=grid.zeros(np.uint16),
            surcharge=lazy_zeros(grid.size if terrain else 0, np.uint8),
            seen_at=grid.zeros(np.int64),
            past=grid.zeros(_PAST),
            changed=grid.zeros(np.uint32),
            journal=Journal.of_length(journal_length),
            fresh=lazy_zeros(journal_length, np.uint32),
            state=state,
        )

    @property
    def written(self) -> int:
        return int(self.journal.state["written"])

    @property
    def surprises(self) -> int:
        return int(self.journal.state["surprises"])

    @property
    def easings(self) -> int:
        return int(self.journal.state["easings"])

    def has_lost_news(self, since: int) -> bool:
        """Tell whether the journal has overwritten any cell that came after the first `since`."""
        return self.written - since > len(self.journal.ring)

    def believed_map(self) -> NDArray[np.int8]:
        seen = self.grid.as_map(self.seen)
        return np.select([seen & SEEN_FREE > 0, seen & SEEN_BLOCKED > 0], [FREE, BLOCKED], HIDDEN).astype(np.int8)

    def take_for_granted(self, grid_map: GridMap, lasting: bool) -> None:
        """Begin from a whole map, without any surprise. Its walls may be `lasting`."""
        self.grid.as_map(self.seen)[:] = np.where(grid_map.blocked, np.uint8(SEEN_BLOCKED), np.uint8(SEEN_FREE))
        if lasting:
            self.grid.as_map(self.past["is_lasting"])[grid_map.blocked] = True
        if grid_map.costs is not None:
            self.surcharge[:] = grid_map.surcharge

    def position(self, cell: int) -> Position:
        return position_of(self.grid, cell)

    def forget_doors(self) -> None:
        """Forget the walls that were ever seen to change, and are out of sight, if this is a world with doors.

        A cell that has changed once may be a wall that was put up for good. So none is taken for a door until some
        cell has changed twice. One that is found shut three times in a row is left so, until it is seen open.
        """
        if self.state.has_doors:
            _forget_doors(self)

    def doubt(self, search: paths.PathSearch, here: int, goal: int, limit: int) -> bool:
        """While either cell is shut in, forget those of the enclosing walls that are out of sight.

        Return whether one is still shut in. An enclosure of more than `limit` cells may go unnoticed.
        """
        return _doubt(self, search, here, goal, limit)

    def idle_move(self, here: int, goal: int) -> int:
        """Return the legal move that keeps nearest the goal. With none, push against a wall, which is to wait."""
        return _idle_move(self, here, goal)

    def short_way(self, search: paths.PathSearch, here: int, there: int) -> int | None:
        """Return the first move of a cheapest way between two cells, or None if a short search finds no way."""
        move = _short_way(self, search, here, there)
        return None if move == _NO_MOVE else move

    def load_kernels(self, search: paths.PathSearch) -> None:
        """Compile or load the kernels of these methods, so that no later call has to."""
        machine_code(position_of, self.grid, 0)
        machine_code(_forget_doors, self)
        machine_code(_doubt, self, search, 0, 0, 0)
        machine_code(_idle_move, self, 0, 0)
        machine_code(_short_way, self, search, 0, 0)


@kernel
def believed_moves(grid: Lattice, seen: NDArray[np.uint8], moves: NDArray[np.uint16], cell: int) -> int:
    """Return a cell's possible moves in the low byte, and its certain ones in the next. `moves` caches the result."""
    both: int = moves[unsigned(cell)]
    if both == 0:
        both = _work_out_moves(grid, seen, cell)
        moves[unsigned(cell)] = both
    return both


@kernel
def outdate_moves(grid: Lattice, moves: NDArray[np.uint16], cell: int) -> None:
    """Clear the cached moves that depend on a cell."""
    moves[cell] = 0
    for move in range(8):
        moves[neighbour(grid, cell, move)] = 0


@kernel(inline=False)
def _work_out_moves(grid: Lattice, seen: NDArray[np.uint8], cell: int) -> int:
    x, y = position_of(grid, cell)
    if seen[cell] & SEEN_BLOCKED or not (0 <= x < grid.width and 0 <= y < grid.height):
        return 0
    free = blocked = 0
    for move in range(8):
        there = seen[neighbour(grid, cell, move)]
        free |= (there & SEEN_FREE != 0) << move
        blocked |= (there & SEEN_BLOCKED != 0) << move
    if not (0 < x < grid.width - 1 and 0 < y < grid.height - 1):
        for move in range(8):
            blocked |= (not (0 <= x + DX[move] < grid.width and 0 <= y + DY[move] < grid.height)) << move
    possible = legal_among(~blocked & ALL_MOVES) & grid.moves
    certain = legal_among(free) & grid.moves if seen[cell] & SEEN_FREE else 0
    return possible | certain << 8


@space.possible_moves.on(Sightings)
def _possible_moves(sightings: Sightings, cell: int) -> int:
    return believed_moves(sightings.grid, sightings.seen, sightings.moves, cell) & ALL_MOVES


@kernel
def see_wall(sightings: Sightings, cell: int) -> None:
    """Note that a cell is blocked. That is a surprise if it was last seen free, or is a door that was forgotten."""
    before = sightings.seen[cell]
    sightings.seen_at[cell] = sightings.state.now
    if before & SEEN_BLOCKED:
        return
    was_free = before & SEEN_FREE != 0
    if was_free:
        _note_change(sightings, cell)
    is_door = before == FORGOTTEN and sightings.state.has_doors and sightings.past[cell].has_changed
    _revise(sightings, cell, SEEN_BLOCKED, is_surprise=was_free or is_door, is_easing=False)


@kernel
def see_free(sightings: Sightings, cell: int, surcharge: int) -> None:
    """Note that a cell is free. On terrain `surcharge` is its cost less 1, or SAME_COST if that was not seen."""
    before = sightings.seen[cell]
    rise = 0
    if surcharge != SAME_COST:
        rise = surcharge - wide(sightings.surcharge[cell])
        sightings.surcharge[cell] = surcharge
    was_free = before & SEEN_FREE != 0
    if was_free and rise == 0:
        return
    was_blocked = before & SEEN_BLOCKED != 0
    if was_blocked or before == FORGOTTEN:
        _note_change(sightings, cell)
        sightings.past[cell].times_forgotten = 0
    is_easing = was_blocked or rise < 0
    _revise(sightings, cell, SEEN_FREE | before & EASED, is_surprise=is_easing or was_free, is_easing=is_easing)


@kernel
def _note_change(sightings: Sightings, cell: int) -> None:
    """Note that a cell was last seen free and is now blocked, or the other way round."""
    state = sightings.state
    if sightings.past[cell].has_changed:
        state.has_doors = True
    else:
        sightings.past[cell].has_changed = True
        sightings.changed[state.changed] = cell
        state.changed += 1


@kernel
def forget_wall(sightings: Sightings, cell: int, latest: int) -> bool:
    """Forget a wall that is not lasting, and was last seen at the time `latest` or before. Return whether it was so.

    One that has often been forgotten and found again must have gone unseen for longer, twice as long each time.
    Otherwise a planner could walk to and fro between two of them, or a shut-in agent keep its teammates from learning.
    """
    past = sightings.past[cell]
    if not sightings.seen[cell] & SEEN_BLOCKED or past.is_lasting:
        return False
    times = wide(past.times_forgotten)
    extra_age = 0 if times < _TIMES_FREELY_FORGOTTEN else 1 << times
    if sightings.seen_at[cell] > latest - extra_age:
        return False
    past.times_forgotten += 1
    _revise(sightings, cell, FORGOTTEN, is_surprise=True, is_easing=True)
    return True


@kernel
def _forget_if_out_of_sight(sightings: Sightings, cell: int) -> bool:
    return forget_wall(sightings, cell, sightings.state.in_sight_since - 1)


@kernel
def _forget_doors(sightings: Sightings) -> None:
    for cell in sightings.changed[: sightings.state.changed]:
        if sightings.past[cell].times_forgotten < _TIMES_FREELY_FORGOTTEN:
            _forget_if_out_of_sight(sightings, wide(cell))


@kernel
def forget_walls(sightings: Sightings, cells: NDArray[np.int64], latest: int) -> None:
    for cell in cells:
        forget_wall(sightings, cell, latest)


@kernel(inline=False)
def _revise(sightings: Sightings, cell: int, seen: int, is_surprise: bool, is_easing: bool) -> None:
    ring, state = sightings.journal
    sightings.seen[cell] = seen | EASED if is_easing else seen
    outdate_moves(sightings.grid, sightings.moves, cell)
    ring[state.written & len(ring) - 1] = cell
    state.written += 1
    state.surprises += is_surprise
    state.easings += is_easing


@kernel(inline=False)
def see_window(sightings: Sightings, window: NDArray[np.int8], left: int, top: int, costs: NDArray[np.uint8]) -> None:
    """Take in the part of a window that lies on the map. `costs` has the window's shape, or else is empty."""
    grid = sightings.grid
    rows, columns = window.shape
    first, last = max(-left, 0), min(columns, grid.width - left)
    for row in range(max(-top, 0), min(rows, grid.height - top)):
        begins = wide(cell_at(grid, left + first, top + row))
        if sightings.state.all_in_sight and _is_as_seen(sightings, window, costs, row, begins):
            continue
        for column in range(first, last):
            cell = begins + column - first
            shown = window[row, column]
            if shown == BLOCKED:
                see_wall(sightings, cell)
            elif shown == FREE:
                surcharge = max(wide(costs[row, column]), 1) - 1 if len(costs) else SAME_COST
                see_free(sightings, cell, surcharge)


@kernel
def _is_as_seen(sightings: Sightings, window: NDArray[np.int8], costs: NDArray[np.uint8], row: int, cell: int) -> bool:
    """Compare a whole row of the map. These loops have no branches, so they take many cells at a time."""
    width = sightings.grid.width
    differences = 0
    shown, seen = window[row], sightings.seen[cell:]
    for x in range(width):
        differences |= seen[x] & (SEEN_FREE | SEEN_BLOCKED) != shown[x] + SEEN_FREE
    if len(costs):
        shown_costs, surcharge = costs[row], sightings.surcharge[cell:]
        for x in range(width):
            differences |= (shown[x] == FREE) & (shown_costs[x] != surcharge[x] + 1)
    return not differences


@record_sensed.on(Sightings)
def _record(sightings: Sightings, sensed: View | TerrainView) -> int:
    state = sightings.state
    if not state.all_in_sight:
        state.now += 1
        state.in_sight_since = state.now
    view, costs = _view_and_costs(sensed, NO_COSTS)
    see_window(sightings, view.window, view.left, view.top, costs)
    return int(sightings.journal.state.surprises)


@generic
def _view_and_costs(sensed: View | TerrainView, no_costs: NDArray[np.uint8]) -> tuple[View, NDArray[np.uint8]]:
    return sensed, no_costs  # type: ignore[return-value]


@_view_and_costs.on(TerrainView)
def _with_costs(sensed: TerrainView, no_costs: NDArray[np.uint8]) -> tuple[View, NDArray[np.uint8]]:
    return sensed[0], sensed.costs  # numba would take `sensed.view` for an array's method


@kernel
def _doubt(sightings: Sightings, search: paths.PathSearch, here: int, goal: int, limit: int) -> bool:
    while _is_shut_in(sightings, search, here, goal, limit):
        forgotten = 0
        for cell in search.reached[: search.state.reached]:
            for move in space.each_move(STRAIGHT_MOVES):
                forgotten += _forget_if_out_of_sight(sightings, neighbour(sightings.grid, cell, move))
        if not forgotten:
            return True
    return False


@kernel
def _is_shut_in(sightings: Sightings, search: paths.PathSearch, here: int, goal: int, limit: int) -> bool:
    """Search from each end by turns, ever further, so that the smaller enclosure is found. Give up past `limit`."""
    origin, target = here, goal
    budget = _FIRST_BUDGET
    while budget <= 4 * limit:
        outcome = _search(sightings, search, origin, target, budget)
        if outcome != paths.PAUSED:
            return outcome == paths.NO_PATH
        origin, target = target, origin
        budget *= 2
    return False


@kernel(inline=False)
def _search(sightings: Sightings, search: paths.PathSearch, origin: int, target: int, budget: int) -> int:
    paths.begin(search, origin)
    return paths.resume(search, sightings, OpenDistance(target), target, budget)


@kernel
def _idle_move(sightings: Sightings, here: int, goal: int) -> int:
    grid = sightings.grid
    best, least = 0, space.INFINITY
    for move in space.each_move(space.possible_moves(sightings, here)):
        cost = move_cost(grid, move) + open_distance(grid, neighbour(grid, here, move), goal)
        if cost < least:
            best, least = wide(move), cost
    return best


@kernel
def _short_way(sightings: Sightings, search: paths.PathSearch, here: int, there: int) -> int:
    """Search backwards, so that each of the agent's neighbours that was reached has its cost to `there`."""
    if _search(sightings, search, there, here, _SHORT_WAY) != here:
        return _NO_MOVE
    grid = sightings.grid
    best, least = _NO_MOVE, space.INFINITY
    for move in space.each_move(space.possible_moves(sightings, here)):
        cost = move_cost(grid, move) + paths.cost_to(search, neighbour(grid, here, move))
        if cost < least:
            best, least = wide(move), cost
    return best
