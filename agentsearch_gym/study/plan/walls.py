"""The wall that a study with `then` puts up or takes away. It depends on the problem alone, so all agents share it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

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
    optimum, second_best = problem.search_task(settings.movement).cheapest_units(), None
    for wall in dict.fromkeys(_candidates(problem, settings)):
        if (detour := optimum_with(wall)) > optimum:
            shorter = (0, -1) if wall[0] == wall[2] else (-1, 0)
            if optimum_with(wall, 1, 1) != detour and optimum_with(wall, *shorter) < detour:
                return wall
            second_best = second_best or wall
    return second_best


def _candidates(problem: GridProblem, settings: RunSettings) -> Iterator[Wall]:
    """Yield walls across an optimal path: from its middle outwards, and at each place the longest first.

    On each side a wall ends before an obstacle, the start or the goal, and within a quarter of the path's length.
    """
    env = RunSettings(None, False, settings.diagonal_cost, settings.connectivity).env_for(problem)
    path = run_trials(env, make_agent("astar"), max_trials=1, record=True).path()
    stops, moves = problem.map.blocked.copy(), len(path) - 1
    stops[path[[0, -1], 1], path[[0, -1], 0]] = True
    for place in sorted(range(1, moves, 1 + moves // _MOST_PLACES_TRIED), key=lambda place: abs(2 * place - moves)):
        (x, y), (across, down) = path[place].tolist(), abs(path[place + 1] - path[place - 1])
        line, at = (stops[:, x], y) if across >= down else (stops[y], x)
        before, after = (int(np.append(side, True).argmax()) - 1 for side in (line[at::-1], line[at:]))
        for halvings in range(2, moves.bit_length() + 2):
            first, last = at - min(before, moves >> halvings), at + min(after, moves >> halvings)
            yield (x, first, x, last) if across >= down else (first, y, last, y)


def _optimum_with(problem: GridProblem, movement: Movement | None, wall: Wall, dx: int = 0, dy: int = 0) -> int:
    """Return the optimal cost in units, with the wall grown by `dx` and `dy` on each side. With no path it is -1."""
    (left, top, right, bottom), blocked = wall, problem.map.blocked.copy()
    blocked[max(0, top - dy) : bottom + dy + 1, max(0, left - dx) : right + dx + 1] = True
    walled = GridProblem(GridMap(blocked, costs=problem.map.costs), problem.start, problem.goal, None, None, None)
    return walled.search_task(movement).cheapest_units()
