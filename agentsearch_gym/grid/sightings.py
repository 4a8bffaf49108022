"""The latest sighting of each cell of a grid that may change. Agents' beliefs are then views of these.

A *surprise* is a cell that is seen otherwise than it was before, or a wall that is forgotten. It is an *easing* if a
wall went or a cost fell. Every cell that is learned or revised goes into a journal, so that each agent that shares the
sightings can catch up with them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core import estimate, paths, space, watch
from agentsearch_gym.grid.lattice import Lattice, cell_at, move_cost, neighbour, open_distance, position_of
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.moves import ALL_MOVES, DX, DY, STRAIGHT_MOVES, legal_among
from agentsearch_gym.grid.sensing import BLOCKED, FREE, HIDDEN, View
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.jit import Record, generic, kernel, new_record, unsigned, wide

# The bits of `seen`. A cell with neither of the first two is unknown, so EASED alone marks a forgotten wall.
SEEN_FREE, SEEN_BLOCKED, EASED = 1, 2, 8
SAME_COST = -1
LASTING = 2**62
"""The `seen_at` of a wall that is never forgotten."""
NO_COSTS = np.zeros((0, 0), np.uint8)
_FIRST_BUDGET = 64
_TIMES_FREELY_FORGOTTEN = 3


class Journal(NamedTuple):
    ring: NDArray[np.uint32]  # the cells that were learned or revised; its length is a power of two
    state: Record  # how many cells were `written`, and how many of those were `surprises` and `easings`

    @classmethod
    def of_length(cls, length: int) -> "Journal":
        return cls(space.lazy_zeros(length, np.uint32), new_record(written=0, surprises=0, easings=0))


class Sightings(NamedTuple):
    grid: Lattice
    seen: NDArray[np.uint8]  # by cell
    moves: NDArray[np.uint16]  # by cell; see `believed_moves`
    surcharge: NDArray[np.uint8]  # by cell on terrain, and otherwise empty
    seen_at: NDArray[np.int64]  # by cell: the time at which it was last seen to be a wall, or LASTING
    times_forgotten: NDArray[np.uint8]  # by cell, since it was last seen to be free
    journal: Journal
    fresh: NDArray[np.uint32]  # working space, into which a belief copies its news from the journal
    clock: Record  # the time that it is `now`; it stands still if every view has `all_in_sight`

    @classmethod
    def blank(cls, grid: Lattice, terrain: bool, all_in_sight: bool) -> "Sightings":
        layers = grid.zeros(np.uint8), grid.zeros(np.uint16), space.lazy_zeros(terrain * grid.size, np.uint8)
        length, clock = 1 << grid.size.bit_length(), new_record(now=0, all_in_sight=all_in_sight)
        journal, fresh = Journal.of_length(length), space.lazy_zeros(length, np.uint32)
        return cls(grid, *layers, grid.zeros(np.int64), grid.zeros(np.uint8), journal, fresh, clock)

    def believed_map(self) -> NDArray[np.int8]:
        seen = self.grid.as_map(self.seen)
        return np.select([seen & SEEN_FREE > 0, seen & SEEN_BLOCKED > 0], [FREE, BLOCKED], HIDDEN).astype(np.int8)

    def take_for_granted(self, grid_map: GridMap) -> None:
        """Begin from a whole map, without any surprise."""
        self.grid.as_map(self.seen)[:] = np.where(grid_map.blocked, np.uint8(SEEN_BLOCKED), np.uint8(SEEN_FREE))
        if grid_map.costs is not None:
            self.surcharge[:] = grid_map.surcharge

    def position(self, cell: int) -> Position:
        return position_of(self.grid, cell)

    def doubt(self, search: paths.PathSearch, here: int, goal: int, time_in_sight: int, limit: int) -> bool:
        return _doubt(self, search, here, goal, self.clock.now - time_in_sight, limit)

    def idle_move(self, here: int, goal: int) -> int:
        return _idle_move(self, here, goal)


@kernel
def believed_moves(grid: Lattice, seen: NDArray[np.uint8], moves: NDArray[np.uint16], cell: int) -> int:
    """Return a cell's possible moves in the low byte, and its certain ones in the next. `moves` caches the result."""
    both: int = moves[unsigned(cell)]
    if both == 0:
        both = moves[unsigned(cell)] = _work_out_moves(grid, seen, cell)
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
    certain = legal_among(free) if seen[cell] & SEEN_FREE else 0
    return legal_among(~blocked & ALL_MOVES) & grid.moves | (certain & grid.moves) << 8


@space.possible_moves.on(Sightings)
def _possible_moves(sightings: Sightings, cell: int) -> int:
    return believed_moves(sightings.grid, sightings.seen, sightings.moves, cell) & ALL_MOVES


@kernel
def see_wall(sightings: Sightings, cell: int) -> None:
    sightings.seen_at[cell] = max(sightings.seen_at[cell], sightings.clock.now)
    if not sightings.seen[cell] & SEEN_BLOCKED:
        _revise(sightings, cell, SEEN_BLOCKED, sightings.seen[cell] & SEEN_FREE != 0, False)


@kernel
def see_free(sightings: Sightings, cell: int, surcharge: int) -> None:
    """Note that a cell is free. On terrain `surcharge` is its cost less 1, or SAME_COST if that was not seen."""
    before, rise = sightings.seen[cell], 0
    if surcharge != SAME_COST:
        rise, sightings.surcharge[cell] = surcharge - wide(sightings.surcharge[cell]), surcharge
    if rise or not before & SEEN_FREE:
        if before:  # an unknown cell's entries are 0 already, and writing them would take up their pages
            sightings.seen_at[cell] = sightings.times_forgotten[cell] = 0
        eased = before & SEEN_BLOCKED != 0 or rise < 0
        _revise(sightings, cell, SEEN_FREE | before & EASED, eased or before & SEEN_FREE != 0, eased)


@kernel
def forget_wall(sightings: Sightings, cell: int, latest: int) -> bool:
    """Forget a wall that has not been seen since the time `latest`. Return whether the cell was such a wall.

    One that has often been forgotten and found again must have gone unseen for longer, twice as long each time.
    Otherwise a planner could walk to and fro between two of them, or a shut-in agent keep its teammates from learning.
    """
    times = wide(sightings.times_forgotten[cell])
    patience = 0 if times < _TIMES_FREELY_FORGOTTEN else 1 << times
    is_old = bool(sightings.seen[cell] & SEEN_BLOCKED and sightings.seen_at[cell] <= latest - patience)
    if is_old:
        sightings.times_forgotten[cell] += 1
        _revise(sightings, cell, 0, True, True)
    return is_old


@kernel
def forget_walls(sightings: Sightings, cells: NDArray[np.int64], latest: int) -> None:
    for cell in cells:
        forget_wall(sightings, cell, latest)


@kernel(inline=False)
def _revise(sightings: Sightings, cell: int, seen: int, is_surprise: bool, is_easing: bool) -> None:
    ring, state = sightings.journal
    sightings.seen[cell] = seen | EASED * is_easing
    outdate_moves(sightings.grid, sightings.moves, cell)
    ring[state.written & len(ring) - 1] = cell
    state.written += 1
    state.surprises += is_surprise
    state.easings += is_easing


@kernel(inline=False)
def see_window(sightings: Sightings, window: NDArray[np.int8], left: int, top: int, costs: NDArray[np.uint8]) -> None:
    """Take in the part of a window that lies on the map. `costs` has the window's shape, or else is empty."""
    grid, (rows, columns) = sightings.grid, window.shape
    first, last = max(-left, 0), min(columns, grid.width - left)
    for row in range(max(-top, 0), min(rows, grid.height - top)):
        begins = wide(cell_at(grid, left + first, top + row))
        if sightings.clock.all_in_sight and _is_as_seen(sightings, window, costs, row, begins):
            continue
        for column in range(first, last):
            cell, shown = begins + column - first, window[row, column]
            if shown == BLOCKED:
                see_wall(sightings, cell)
            elif shown == FREE:
                see_free(sightings, cell, max(wide(costs[row, column]), 1) - 1 if len(costs) else SAME_COST)


@kernel
def _is_as_seen(sightings: Sightings, window: NDArray[np.int8], costs: NDArray[np.uint8], row: int, cell: int) -> bool:
    """Compare a whole row of the map. These loops have no branches, so they take many cells at a time."""
    width, differences = sightings.grid.width, 0
    shown, seen = window[row], sightings.seen[cell:]
    for x in range(width):
        differences |= seen[x] & (SEEN_FREE | SEEN_BLOCKED) != shown[x] + SEEN_FREE
    if len(costs):
        shown_costs, surcharge = costs[row], sightings.surcharge[cell:]
        for x in range(width):
            differences |= (shown[x] == FREE) & (shown_costs[x] != surcharge[x] + 1)
    return not differences


@watch.record.on(Sightings)
def _record(sightings: Sightings, sensed: View | TerrainView) -> int:
    sightings.clock.now += not sightings.clock.all_in_sight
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
def _doubt(sightings: Sightings, search: paths.PathSearch, here: int, goal: int, latest: int, limit: int) -> bool:
    """While the agent or its goal is shut in, forget those of the enclosing walls that are out of sight."""
    while _is_shut_in(sightings, search, here, goal, limit):
        forgotten = 0
        for cell in search.reached[: search.state.reached]:
            for move in space.each_move(STRAIGHT_MOVES):
                forgotten += forget_wall(sightings, neighbour(sightings.grid, cell, move), latest)
        if not forgotten:
            return True
    return False


@kernel
def _is_shut_in(sightings: Sightings, search: paths.PathSearch, here: int, goal: int, limit: int) -> bool:
    """Search from each end by turns, ever further, so that the smaller enclosure is found. Give up past `limit`."""
    origin, target, budget = here, goal, _FIRST_BUDGET
    while budget <= 4 * limit:
        paths.begin(search, origin)
        outcome = paths.resume(search, sightings, estimate.OpenDistance(target), target, budget)
        if outcome != paths.PAUSED:
            return outcome == paths.NO_PATH
        origin, target, budget = target, origin, 2 * budget
    return False


@kernel
def _idle_move(sightings: Sightings, here: int, goal: int) -> int:
    """Return the legal move that keeps nearest the goal. With none, push against a wall, which is to wait."""
    grid, best = sightings.grid, (2**62, 0)
    for move in space.each_move(space.possible_moves(sightings, here)):
        rank = move_cost(grid, move) + open_distance(grid, neighbour(grid, here, move), goal), wide(move)
        if rank < best:
            best = rank
    return best[1]
