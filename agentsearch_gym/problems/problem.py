"""`Problem`: a problem on a grid, made from anything that stands for a map, and the choice of its ends."""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.problem import GridProblem, position_on, unplayable_hint
from agentsearch_gym.problems.costs import CostSource
from agentsearch_gym.problems.maps import MapSource, load_map


class Problem(GridProblem):
    """A start and a goal on free cells of a grid.

    An end that is not given is taken from the S or the G of a drawing. If no end is given or drawn, the problem runs
    from the first cell of the largest open region to its last, in reading order. A map with no two connected free
    cells has no such problem, and is refused.

    Args:
        map: Anything that `load_map` takes.
        start: The start, as (x, y).
        goal: The goal, as (x, y).
        bucket: The bucket that a problem file lists for it.
        listed_cost: The optimal cost that a problem file lists for it, which is not always right.
        index: Its place in the whole scenario that it came from.
        costs: The cells' costs, as `load_map` takes them.
    """

    def __init__(
        self,
        map: MapSource | None = None,
        start: Position | None = None,
        goal: Position | None = None,
        bucket: int | None = None,
        listed_cost: float | None = None,
        index: int | None = None,
        costs: CostSource = None,
    ) -> None:
        grid_map = load_map(map, costs)
        start, goal = _both_ends(grid_map, start, goal)
        super().__init__(
            map=grid_map,
            start=_free_cell(grid_map, "start", start),
            goal=_free_cell(grid_map, "goal", goal),
            bucket=bucket,
            listed_cost=listed_cost,
            index=index,
        )


def random_problems(grid_map: GridMap, count: int, seed: int) -> list[Problem]:
    """Draw problems within the largest open region."""
    cells = _largest_region(grid_map)
    random = np.random.RandomState(seed)  # NumPy promises never to change this sequence
    firsts = random.randint(len(cells), size=count)
    seconds = (firsts + 1 + random.randint(len(cells) - 1, size=count)) % len(cells)
    return [
        Problem(grid_map, position_of(start, grid_map), position_of(goal, grid_map))
        for start, goal in zip(cells[firsts], cells[seconds], strict=True)
    ]


def position_of(cell: int, grid_map: GridMap) -> Position:
    return cell % grid_map.width, cell // grid_map.width


def _free_cell(grid_map: GridMap, role: str, given: Position) -> Position:
    x, y = position_on(grid_map.shape, grid_map.name, role, given)
    if grid_map.blocked[y, x]:
        raise InputError(f"{grid_map.name}: {role} ({x}, {y}) is on a blocked cell{unplayable_hint(grid_map)}")
    return x, y


def _both_ends(grid_map: GridMap, start: Position | None, goal: Position | None) -> tuple[Position, Position]:
    """Take what is not given from a drawing's S and G. With no end at all, cross the largest open region."""
    start = _marked(grid_map, "start") if start is None else start
    goal = _marked(grid_map, "goal") if goal is None else goal
    if start is not None and goal is not None:
        return start, goal
    if start is None and goal is None:
        cells = _largest_region(grid_map)
        return position_of(cells[0], grid_map), position_of(cells[-1], grid_map)
    role = "start" if start is None else "goal"
    if any(grid_map.marks.values()):
        raise InputError(f"{grid_map.name}: the drawing has no {role[0].upper()}; draw one, or give a {role}")
    raise InputError("give both a start and a goal, or neither")


def _largest_region(grid_map: GridMap) -> NDArray[np.intp]:
    """Return the cells of the largest open region, numbered row by row. A map with no move on it is refused."""
    if hint := unplayable_hint(grid_map):
        raise InputError(f"{grid_map.name}: there is nothing to play{hint}")
    labels = grid_map.components().ravel()
    sizes = np.bincount(labels)
    largest = 1 + sizes[1:].argmax()  # the label 0 is that of the walls
    return np.flatnonzero(labels == largest)


def _marked(grid_map: GridMap, role: str) -> Position | None:
    marks = grid_map.marks.get(role, [])
    if len(marks) > 1:
        raise InputError(
            f"{grid_map.name}: the drawing has more than one {role[0].upper()}, at {marks[0]} and {marks[1]}; "
            f"keep one, or give a {role}"
        )
    return marks[0] if marks else None
