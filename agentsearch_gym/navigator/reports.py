"""Checking what a user's simulator reports."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.briefing import Briefing, observed_walls
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.map import DEAREST_CELL, GridMap, Position, check_size
from agentsearch_gym.grid.problem import position_on
from agentsearch_gym.grid.sensing import BLOCKED, FREE
from agentsearch_gym.grid.sightings import NO_COSTS

Cells = Iterable[Position] | ArrayLike

_FLOATS = (float, np.floating)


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
    both = set(walls).intersection(floor)
    if both:
        raise InputError(f"the cell {min(both)} is reported as both blocked and free")
    return list(map(grid.cell, walls)), list(map(grid.cell, floor))


def _positions(grid: Lattice, role: str, cells: Cells) -> list[Position]:
    listed = list(cells) if isinstance(cells, Iterable) else [cells]
    if listed and (np.shape(listed[0]) != (2,) or np.asarray(listed[0]).dtype == bool):
        raise InputError(f"{role} must be a list of cells, each as (x, y); an array of walls needs corner=(x, y)")
    role = f"a {role} cell"
    return [checked_position(grid, role, cell) for cell in listed]


def checked_window(
    briefing: Briefing, blocked: Any, corner: object, free: Cells, visible: ArrayLike | None, costs: ArrayLike | None
) -> tuple[NDArray[np.int8], int, int, NDArray[np.uint8]]:
    """Check an array that a user has reported, and return what `see_window` takes."""
    if not isinstance(free, (tuple, list)) or free:
        raise InputError("report an array with its corner, or lists of cells, but not both in one call")
    left, top = _checked_corner(corner)
    window = _checked_walls(blocked, visible)
    _check_place(window.shape, left, top, briefing.shape)
    if costs is None:
        return window, left, top, NO_COSTS
    if not briefing.terrain:
        raise InputError("costs can be reported only on terrain, so give the Navigator `costs` to begin from")
    window, checked_costs = _with_costs(window, costs, left, top, briefing.shape)
    return window, left, top, checked_costs


def _checked_corner(corner: Any) -> Position:
    if type(corner) is tuple and len(corner) == 2 and type(corner[0]) is type(corner[1]) is int:  # the usual case
        return corner
    try:
        left, top = map(operator.index, _without_whole_floats(corner))
    except (TypeError, ValueError):
        raise InputError(f"a corner must be two whole numbers (x, y), not {corner!r:.40}") from None
    return left, top


def _checked_walls(blocked: Any, visible: ArrayLike | None) -> NDArray[np.int8]:
    """Return the array as a window, with HIDDEN for each cell that is not visible, whatever that cell holds."""
    if visible is None and type(blocked) is np.ndarray and blocked.ndim == 2:  # the usual case
        return observed_walls(blocked, None)
    walls = _array("the walls", blocked)
    if visible is not None:
        is_visible = _array("visible", visible)
        if np.ma.is_masked(is_visible):
            raise InputError("visible may hold only 0 and 1, so fill its masked cells")
        if is_visible.shape == walls.shape:  # `observed_walls` refuses any other shape
            walls = _only_where(is_visible != 0, walls)
    if isinstance(walls, np.ma.MaskedArray) and (visible is None or np.ma.is_masked(walls)):
        message = "a masked cell could be a wall or unseen, so fill the array, and give `visible` for those unseen"
        raise InputError(message)
    return observed_walls(walls, visible)


def _array(name: str, given: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asanyarray(given)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array [y, x], whose rows all have the same length") from None
    if array.ndim != 2:
        raise InputError(f"with a corner, {name} must be an array [y, x], not of shape {array.shape}")
    return array


def _only_where(matters: NDArray[np.bool_], values: NDArray[Any]) -> NDArray[Any]:
    """Return a copy with 0 in each cell that does not matter. If only those held None, it is an array of numbers."""
    cleared = values.copy()
    cleared[~matters] = 0
    if cleared.dtype == object:
        return np.array(cleared.tolist())
    return cleared


def _check_place(window_shape: tuple[int, ...], left: int, top: int, map_shape: tuple[int, int]) -> None:
    """Refuse an array that is off the map, or that is the whole map turned over, with or without a border."""
    rows, columns = window_shape
    height, width = map_shape
    if not (-columns < left < width and -rows < top < height):
        raise InputError(f"no cell of the array with the corner ({left}, {top}) is on the map")
    if left == top <= 0 and height != width and (rows + 2 * top, columns + 2 * left) == (width, height):
        raise InputError(
            f"the map is {width} wide and {height} high, so an array of shape {window_shape} seems to be indexed "
            "[x, y]; give its transpose, array.T"
        )


def _with_costs(
    window: NDArray[np.int8], given: ArrayLike, left: int, top: int, map_shape: tuple[int, int]
) -> tuple[NDArray[np.int8], NDArray[np.uint8]]:
    """Check the costs of the window's free cells on the map. As in `load_map`, a masked or infinite one is a wall."""
    costs = _array("costs", given)
    if costs.shape != window.shape:
        raise InputError(f"costs must have the shape of the walls, {window.shape}, not {costs.shape}")
    height, width = map_shape
    on_map = slice(max(-top, 0), height - top), slice(max(-left, 0), width - left)
    is_free = np.zeros(window.shape, bool)
    is_free[on_map] = window[on_map] == FREE

    costs = _only_where(is_free, costs)
    if costs.dtype.kind not in "iuf":
        raise InputError(f"the costs of free cells must be numbers, not {costs.dtype} values")
    values = np.ma.getdata(costs)
    is_wall = np.ma.getmaskarray(costs) | np.isinf(values)
    is_free &= ~is_wall
    is_wrong = is_free & ~((values >= 1) & (values <= DEAREST_CELL) & (values == values.round()))
    if is_wrong.any():
        row, column = np.argwhere(is_wrong)[0]
        raise InputError(
            f"a free cell's cost must be a whole number from 1 to {DEAREST_CELL}, but ({left + column}, {top + row}) "
            f"costs {values[row, column]}; report a wall as blocked, or give it the cost inf"
        )
    walls = np.where(is_wall, np.int8(BLOCKED), window)
    return walls, np.ascontiguousarray(np.where(is_free, values, 0), np.uint8)


def checked_position(grid: Lattice, role: str, given: object) -> Position:
    """Return the user's (x, y), or refuse it. The usual case is tested first, since this runs at every tick."""
    if type(given) is tuple and len(given) == 2:
        x, y = given
        if type(x) is type(y) is int and 0 <= x < grid.width and 0 <= y < grid.height:
            return x, y
    return position_on((grid.height, grid.width), "Navigator", role, _without_whole_floats(given))


def _without_whole_floats(given: Any) -> Any:
    """Turn a pair of whole numbers that are held as floats, as in pygame's vectors, into ints. Leave anything else."""
    try:
        x, y = given
    except (TypeError, ValueError):
        return given
    return _int_if_whole(x), _int_if_whole(y)


def _int_if_whole(value: object) -> object:
    if isinstance(value, _FLOATS) and float(value).is_integer():
        return int(value)
    return value
