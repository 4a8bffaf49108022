"""The wall that a study with `then` puts up or takes away. It depends on the problem alone, so all agents share it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseProblem, Movement
from agentsearch_gym.core.registry import make_agent
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.problem import GridProblem
from agentsearch_gym.study.plan.run_settings import RunSettings
from agentsearch_gym.trials import run_trials

_MOST_PLACES_TRIED = 64

Wall = tuple[int, int, int, int]
"""The left, top, right and bottom cells of a straight wall."""


class Change(NamedTuple):
    """What happens to a problem once its agent has converged. The fields are columns of the results."""

    then: str  # "block" puts the wall up, and "shortcut" takes it away
    wall_left: int
    wall_top: int
    wall_right: int
    wall_bottom: int

    def cells(self) -> list[tuple[int, int]]:
        """List the wall's cells, each as (x, y)."""
        columns = range(self.wall_left, self.wall_right + 1)
        rows = range(self.wall_top, self.wall_bottom + 1)
        return [(x, y) for x in columns for y in rows]


def wall_across(problem: BaseProblem, settings: RunSettings) -> Wall | None:
    """Find a wall that raises the optimal cost and leaves the goal reachable, or return None.

    An agent can tell that a wall has gone only if it comes near, and gains only if what it sees opens a shorter way.
    So a wall is preferred if every cheapest detour passes close by, which is so if a thicker wall changes the optimal
    cost again, and if taking away its two end cells already makes the path shorter.
    """
    if not isinstance(problem, GridProblem):
        raise InputError("then applies only to grids, since graphs do not change")
    optimum_with = partial(_optimum_with, problem, settings.movement)
    optimum = problem.search_task(settings.movement).cheapest_units()
    second_best = None
    for wall in dict.fromkeys(_candidates(problem, settings)):
        detour = optimum_with(wall)
        if detour <= optimum:
            continue
        left, _, right, _ = wall
        without_ends = {"dy": -1} if left == right else {"dx": -1}
        passes_close_by = optimum_with(wall, dx=1, dy=1) != detour
        if passes_close_by and optimum_with(wall, **without_ends) < detour:
            return wall
        second_best = second_best or wall
    return second_best


def _candidates(problem: GridProblem, settings: RunSettings) -> Iterator[Wall]:
    """Yield walls across an optimal path: from its middle outwards, and at each place the longest first.

    On each side a wall ends before an obstacle, the start or the goal, and within a quarter of the path's length.
    """
    knowing = RunSettings(sensing_radius=None, diagonal_cost=settings.diagonal_cost, connectivity=settings.connectivity)
    path = run_trials(knowing.env_for(problem), make_agent("astar"), max_trials=1, record=True).path()
    moves = len(path) - 1
    stops = problem.map.blocked.copy()
    for x, y in (problem.start, problem.goal):
        stops[y, x] = True
    places = range(1, moves, 1 + moves // _MOST_PLACES_TRIED)
    for place in sorted(places, key=lambda place: abs(2 * place - moves)):
        x, y = path[place].tolist()
        across, down = abs(path[place + 1] - path[place - 1])
        if across >= down:  # The path runs sideways here, so the wall is upright.
            for top, bottom in _spans(stops[:, x], y, moves):
                yield x, top, x, bottom
        else:
            for left, right in _spans(stops[y], x, moves):
                yield left, y, right, y


def _spans(stops: NDArray[np.bool_], at: int, moves: int) -> Iterator[tuple[int, int]]:
    """Yield the ends of ever shorter walls through one place of a row or a column, for a path of this many moves."""
    room_before = _cells_until_stop(stops[at::-1])
    room_after = _cells_until_stop(stops[at:])
    for halvings in range(2, moves.bit_length() + 2):
        reach = moves >> halvings
        yield at - min(room_before, reach), at + min(room_after, reach)


def _cells_until_stop(stops: NDArray[np.bool_]) -> int:
    """Count the cells that follow the first, up to a stop or the map's edge."""
    return int(np.append(stops, True).argmax()) - 1


def _optimum_with(problem: GridProblem, movement: Movement | None, wall: Wall, dx: int = 0, dy: int = 0) -> int:
    """Return the optimal cost in units, with the wall grown by `dx` and `dy` on each side. With no path it is -1."""
    left, top, right, bottom = wall
    blocked = problem.map.blocked.copy()
    blocked[max(0, top - dy) : bottom + dy + 1, max(0, left - dx) : right + dx + 1] = True
    walled = GridProblem(
        map=GridMap(blocked, costs=problem.map.costs),
        start=problem.start,
        goal=problem.goal,
        bucket=None,
        listed_cost=None,
        index=None,
    )
    return walled.search_task(movement).cheapest_units()
