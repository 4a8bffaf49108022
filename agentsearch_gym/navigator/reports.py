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
from agentsearch_gym.grid.sightings import EASED, NO_COSTS, SAME_COST, SEEN_BLOCKED, Sightings, see_free, see_wall
from agentsearch_gym.jit import Record, kernel

Cells = Iterable[Position] | ArrayLike
Turn = tuple[int, int, int, int]
"""A unit's x and y, its goal's cell, and the time of its last step."""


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
    listed = list(cells) if isinstance(cells, Iterable) else [cells]
    if listed and (np.shape(listed[0]) != (2,) or np.asarray(listed[0]).dtype == bool):
        raise InputError(f"{role} must be a list of cells, each as (x, y); an array of walls needs corner=(x, y)")
    role = f"a {role} cell"
    return [checked_position(grid, role, cell) for cell in listed]


def checked_window(
    briefing: Briefing, blocked: Any, corner: Any, free: Cells, visible: ArrayLike | None, costs: ArrayLike | None
) -> tuple[NDArray[np.int8], int, int, NDArray[np.uint8]]:
    """Check an array that a user has reported, and return what `see_window` takes."""
    if not isinstance(free, tuple | list) or free:
        raise InputError("report an array with its corner, or lists of cells, but not both in one call")
    if isinstance(blocked, np.ma.MaskedArray):
        message = "a masked cell could be a wall or unseen, so fill the array, and give `visible` for those unseen"
        raise InputError(message)
    try:
        left, top = map(operator.index, corner)
        window = observed_walls(blocked, visible)
        rows, columns = window.shape
    except InputError:
        raise
    except (TypeError, ValueError):
        message = f"a corner goes with an array [y, x], and is two whole numbers (x, y), not {corner!r:.40}"
        raise InputError(message) from None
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
def look_around(
    sightings: Sightings, state: Record, turn: Turn, window: NDArray[np.int8], costs: NDArray[np.uint8]
) -> tuple[tuple[int, ...], bool, bool]:
    """Settle what the 3×3 cells round a unit are, and fill in the window and the costs that its agent is to be shown.

    An unknown one is taken to be free, unless it is a wall that was reported after the unit's last step, and that a
    teammate has doubted since.

    Returns:
        The rest of its `View`; whether its watch, whose record is `state`, has cause to reconsider; and whether its
        cell or its goal is believed to be blocked.
    """
    grid, seen, radius, (x, y, goal, last_step) = sightings.grid, sightings.seen, len(window) // 2, turn
    for row in range(max(y - 1, 0), min(y + 2, grid.height)):
        for column in range(max(x - 1, 0), min(x + 2, grid.width)):
            cell = cell_at(grid, column, row)
            if seen[cell] == EASED and sightings.seen_at[cell] > last_step:
                see_wall(sightings, cell)
            elif not seen[cell] & SEEN_BLOCKED:
                see_free(sightings, cell, SAME_COST)
    for row in range(len(window)):
        for column in range(len(window)):
            at_x, at_y = x - radius + column, y - radius + row
            is_on_map, cell = 0 <= at_x < grid.width and 0 <= at_y < grid.height, cell_at(grid, at_x, at_y)
            window[row, column] = not is_on_map or seen[cell] & SEEN_BLOCKED != 0
            if len(sightings.surcharge):
                costs[row, column] = 0 if window[row, column] else 1 + sightings.surcharge[cell]
    here = cell_at(grid, x, y)
    view = x - radius, y - radius, x, y, here, possible_moves(sightings, here)
    return view, is_due(state, here, sightings.journal.state.surprises), (seen[here] | seen[goal]) & SEEN_BLOCKED != 0
