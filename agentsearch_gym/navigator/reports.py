"""Checking what a user's simulator reports."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.briefing import Briefing, observed_costs, observed_walls
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.map import GridMap, Position, check_size
from agentsearch_gym.grid.problem import position_on
from agentsearch_gym.grid.sightings import NO_COSTS

Cells = Iterable[Position] | ArrayLike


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
    briefing: Briefing, blocked: Any, corner: Any, free: Cells, visible: ArrayLike | None, costs: ArrayLike | None
) -> tuple[NDArray[np.int8], int, int, NDArray[np.uint8]]:
    """Check an array that a user has reported, and return what `see_window` takes."""
    if not isinstance(free, (tuple, list)) or free:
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
    if costs is None:
        return window, left, top, NO_COSTS
    return window, left, top, observed_costs({"costs": np.asarray(costs)}, window.shape)


def checked_position(grid: Lattice, role: str, given: object) -> Position:
    """Return the user's (x, y), or refuse it. The usual case is tested first, since this runs at every tick."""
    if type(given) is tuple and len(given) == 2:
        x, y = given
        if type(x) is type(y) is int and 0 <= x < grid.width and 0 <= y < grid.height:
            return x, y
    return position_on((grid.height, grid.width), "Navigator", role, given)
