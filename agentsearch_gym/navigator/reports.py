"""Checking what a user's simulator reports, and the kernels that add it to a team's sightings."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.space import possible_moves
from agentsearch_gym.core.watch import is_due
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.briefing import Briefing, observed_costs, observed_walls
from agentsearch_gym.grid.lattice import Lattice, cell_at
from agentsearch_gym.grid.map import GridMap, Position, check_size
from agentsearch_gym.grid.problem import position_on
from agentsearch_gym.grid.sightings import (
    EASED,
    NO_COSTS,
    SAME_COST,
    SEEN_BLOCKED,
    SEEN_FREE,
    Sightings,
    forget_wall,
    see_free,
    see_wall,
)
from agentsearch_gym.jit import Record, kernel

Cells = Iterable[Position] | ArrayLike
MOST_TIMES_FORGOTTEN = 3


def checked_shape(shape: object, prior: GridMap | None) -> tuple[int, int]:
    if shape is None and prior is not None:
        return prior.shape
    try:
        height, width = (whole_number("shape", side) for side in shape)  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        raise InputError(f"Navigator needs shape=(height, width) or a map, not shape={shape!r}") from None
    check_size(width, height, "Navigator")
    if prior is not None and prior.shape != (height, width):
        raise InputError(f"shape is {(height, width)}, but the map's height and width are {prior.shape}")
    return height, width


def checked_cells(grid: Lattice, blocked: Cells, free: Cells) -> tuple[list[int], list[int]]:
    """Check the cells that a user has listed as (x, y), and return their numbers."""
    walls, floor = _positions(grid, "blocked", blocked), _positions(grid, "free", free)
    for position in set(walls).intersection(floor):
        raise InputError(f"the cell {position} is reported as both blocked and free")
    return list(map(grid.cell, walls)), list(map(grid.cell, floor))


def _positions(grid: Lattice, role: str, cells: Cells) -> list[Position]:
    if isinstance(cells, np.ndarray) and cells.size and (cells.dtype == bool or cells.shape[1:] != (2,)):
        raise InputError("an array of what is seen needs corner=(x, y), the cell at its top left")
    if not isinstance(cells, Iterable):
        raise InputError(f"{role} must be a list of cells, each as (x, y), not {cells!r}")
    role = f"a {role} cell"
    return [checked_position(grid, role, cell) for cell in cells]


def checked_window(
    briefing: Briefing, blocked: Any, corner: Any, free: Cells, visible: ArrayLike | None, costs: ArrayLike | None
) -> tuple[NDArray[np.int8], int, int, NDArray[np.uint8]]:
    """Check an array that a user has reported, and return what `see_window` takes."""
    if not isinstance(free, tuple) or free:
        raise InputError("report an array with its corner, or lists of cells, but not both in one call")
    try:
        left, top = map(operator.index, corner)
        window = observed_walls(blocked, visible)
        rows, columns = window.shape
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"expected an array [y, x] and two whole numbers (x, y) as its corner, {corner!r}") from None
    if not (-columns < left < briefing.shape[1] and -rows < top < briefing.shape[0]):
        raise InputError(f"no cell of the array with the corner ({left}, {top}) is on the map")
    if costs is not None and not briefing.terrain:
        raise InputError("costs can be reported only on terrain, so give the Navigator `costs` to begin from")
    return window, left, top, NO_COSTS if costs is None else observed_costs({"costs": np.asarray(costs)}, window.shape)


def checked_position(grid: Lattice, role: str, given: object) -> Position:
    """Return the user's (x, y), or refuse it. The usual case is tested first, since this runs at every tick."""
    if type(given) is tuple and len(given) == 2:
        x, y = given
        if type(x) is type(y) is int and 0 <= x < grid.width and 0 <= y < grid.height:
            return x, y
    return position_on((grid.height, grid.width), "Navigator", role, given)


@kernel
def see_cells(sightings: Sightings, blocked: NDArray[np.int64], free: NDArray[np.int64]) -> None:
    for cell in blocked:
        see_wall(sightings, cell)
    for cell in free:
        see_free(sightings, cell, SAME_COST)


@kernel
def forget_walls(
    sightings: Sightings, lasting: NDArray[np.bool_], times: NDArray[np.uint8], cells: NDArray[np.int64], latest: int
) -> None:
    """Forget those of the cells that are walls not seen since the tick `latest`, other than the `lasting` ones.

    `times` counts how often each wall has been forgotten in a row. One that is always found again is kept in the end,
    since a planner could otherwise walk to and fro between two such walls for ever.
    """
    for cell in cells:
        if sightings.seen[cell] & SEEN_FREE:
            times[cell] = 0
        elif not lasting[cell] and times[cell] < MOST_TIMES_FORGOTTEN:
            times[cell] += forget_wall(sightings, cell, latest)


@kernel
def look_around(
    sightings: Sightings,
    lasting: NDArray[np.bool_],
    state: Record,
    x: int,
    y: int,
    goal: int,
    last_step: int,
    window: NDArray[np.int8],
    costs: NDArray[np.uint8],
) -> tuple[int, int, int, int, bool, bool]:
    """Settle what the 3×3 cells round a unit are, and fill in what its agent is to be shown.

    An unknown one is taken to be free, unless it is a forgotten wall that the unit must not walk into: one of the map
    that it was given, or one that was reported after its last step and that a teammate has doubted since.

    Returns:
        The window's left and top, the unit's cell and its legal moves; whether its watch, whose record is `state`, has
        cause to reconsider; and whether its cell or its goal is believed to be blocked.
    """
    grid, seen, radius = sightings.grid, sightings.seen, len(window) // 2
    for row in range(max(y - 1, 0), min(y + 2, grid.height)):
        for column in range(max(x - 1, 0), min(x + 2, grid.width)):
            cell = cell_at(grid, column, row)
            if not seen[cell] & SEEN_FREE:
                if lasting[cell] or (seen[cell] == EASED and sightings.seen_at[cell] > last_step):
                    see_wall(sightings, cell)
                elif not seen[cell] & SEEN_BLOCKED:
                    see_free(sightings, cell, SAME_COST)
    for row in range(len(window)):
        for column in range(len(window)):
            at_x, at_y = x - radius + column, y - radius + row
            is_free = (
                0 <= at_x < grid.width
                and 0 <= at_y < grid.height
                and not seen[cell_at(grid, at_x, at_y)] & SEEN_BLOCKED
            )
            window[row, column] = not is_free
            if len(sightings.surcharge):
                costs[row, column] = 1 + sightings.surcharge[cell_at(grid, at_x, at_y)] if is_free else 0
    here = cell_at(grid, x, y)
    needs_thought, is_occupied = (
        is_due(state, here, sightings.journal.state.surprises),
        (seen[here] | seen[goal]) & SEEN_BLOCKED,
    )
    return x - radius, y - radius, here, possible_moves(sightings, here), needs_thought, is_occupied != 0
