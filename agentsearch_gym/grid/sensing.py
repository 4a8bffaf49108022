"""What an agent can see from where it stands."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import whole_number
from agentsearch_gym.jit import cut_out, kernel

LARGEST_RADIUS = 1024

# What a window shows of a cell.
FREE, BLOCKED, HIDDEN = 0, 1, 2


class View(NamedTuple):
    """All that a compiled agent is told before a move."""

    window: NDArray[np.int8]  # FREE, BLOCKED or HIDDEN, indexed [y − top, x − left]; do not write to it
    left: int
    top: int
    x: int
    y: int
    cell: int  # the `Lattice` number of (x, y)
    legal: int  # the set of legal moves from here; the 3×3 cells round the agent are enough to tell them


class Senses(NamedTuple):
    """A map and the way in which it is sensed."""

    walls: NDArray[np.int8]  # the map, with a border of blocked cells that is `radius` wide
    radius: int  # 0 if the window is the whole map
    line_of_sight: bool
    pane: NDArray[np.int8]  # has the window's shape; with line of sight, `look` writes the window into it
    costs: NDArray[np.uint8] | None = None  # on terrain, the cells' costs, laid out as the walls


def check_radius(radius: object) -> int | None:
    """Return a sensing radius, or None for the whole map, which files and commands write as "all"."""
    if radius is None or (isinstance(radius, str) and radius == "all"):
        return None
    return whole_number("sensing_radius", radius, highest=LARGEST_RADIUS)


@kernel
def look(senses: Senses, x: int, y: int, cell: int, legal: int) -> View:
    """Cut the window out of the map. Without line of sight nothing is copied."""
    column, row = (x, y) if senses.radius else (0, 0)
    left, top = column - senses.radius, row - senses.radius
    window = cut_out(senses.walls, row, column, senses.pane.shape)
    if senses.line_of_sight:
        hide_behind_walls(window, x - left, y - top, senses.pane)
        window = senses.pane
    return View(window, left, top, x, y, np.int64(cell), np.int64(legal))  # type: ignore[arg-type]


@kernel(inline=False)
def hide_behind_walls(walls: NDArray[np.int8], x: int, y: int, seen: NDArray[np.int8]) -> None:
    """Copy `walls` to `seen`, with HIDDEN for what cannot be seen from (x, y). The 3×3 is always seen."""
    for row in range(walls.shape[0]):
        for column in range(walls.shape[1]):
            near = abs(column - x) <= 1 and abs(row - y) <= 1
            seen[row, column] = walls[row, column] if near or in_sight(walls, x, y, column, row) else HIDDEN


@kernel
def hide_unseen(windows: NDArray[np.int8], places: NDArray[np.int64], radius: int, visible: NDArray[np.int8]) -> None:
    """Apply line of sight to a batch of observed windows: fill in `visible`, and set the other cells to 0."""
    for index in range(len(windows)):
        window, seen = windows[index], visible[index]
        agent_x = radius if radius else places[index, 0]  # a window is centred on the agent, or is the whole map
        agent_y = radius if radius else places[index, 1]
        hide_behind_walls(window, agent_x, agent_y, seen)
        for y in range(window.shape[0]):
            for x in range(window.shape[1]):
                shown = seen[y, x]
                window[y, x] = shown == BLOCKED
                seen[y, x] = shown != HIDDEN


@kernel
def in_sight(walls: NDArray[np.int8], x: int, y: int, to_x: int, to_y: int) -> bool:
    """Tell whether the line between two cells' centres is clear.

    It must cross no blocked cell between them, nor pass between two blocked cells that meet at a corner.
    The rule reads the same from either end, and under the eight symmetries of the grid.
    """
    across, down = abs(to_x - x), abs(to_y - y)
    step_x = 1 if to_x > x else -1
    step_y = 1 if to_y > y else -1
    lead = across - down  # positive if the line leaves this cell sideways, 0 if by a corner
    while True:
        sideways, upright = lead >= 0, lead <= 0
        if sideways and upright and walls[y, x + step_x] and walls[y + step_y, x]:
            return False
        if sideways:
            x += step_x
            lead -= 2 * down
        if upright:
            y += step_y
            lead += 2 * across
        if x == to_x and y == to_y:
            return True
        if walls[y, x]:
            return False
