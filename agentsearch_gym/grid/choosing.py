"""Problems for a map that comes without any."""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.problem import Problem


def problem_on(grid_map: GridMap, start: Position | None = None, goal: Position | None = None) -> Problem:
    """Return the problem with these ends or, given neither, one from end to end of the largest open region."""
    if start is not None and goal is not None:
        return Problem(grid_map, start, goal)
    if start is not None or goal is not None:
        raise InputError("give both a start and a goal, or neither")
    cells = _largest_region(grid_map)
    return _between(grid_map, cells[0], cells[-1])


def random_problems(grid_map: GridMap, count: int, seed: int) -> list[Problem]:
    """Draw problems within the largest open region."""
    cells = _largest_region(grid_map)
    random = np.random.RandomState(seed)  # its sequence is frozen for good
    firsts = random.randint(len(cells), size=count)
    seconds = (firsts + 1 + random.randint(max(1, len(cells) - 1), size=count)) % len(cells)
    return [_between(grid_map, start, goal) for start, goal in zip(cells[firsts], cells[seconds], strict=True)]


def _largest_region(grid_map: GridMap) -> NDArray[np.intp]:
    if grid_map.blocked.all():
        raise InputError(f"{grid_map.name}: every cell is blocked")
    labels = grid_map.components().ravel()
    return np.flatnonzero(labels == 1 + np.bincount(labels)[1:].argmax())


def _between(grid_map: GridMap, start: int, goal: int) -> Problem:
    width = grid_map.width
    return Problem(grid_map, (start % width, start // width), (goal % width, goal // width))
