"""Where a run went, read from the world when it ends, so that the trial loops need not note it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.space import Space, move_count, neighbour
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.jit import kernel


class Footprints(NamedTuple):
    """The cells that a run stood on, each once and by its number in the space. Their order is not the walk's."""

    cells: NDArray[np.uint32]  # the start comes first
    trials: NDArray[np.uint32]  # for each, the world's number for the latest trial that stood there
    end: int  # the cell on which the last trial ended

    @classmethod
    def left_in(cls, env: SearchEnv, first_trial: int, count: int) -> "Footprints":
        """Find the `count` cells that have been stood on since the world's trial of this number began."""
        world = env.world
        task = env.problem.search_task(env.movement)
        cells = np.empty(count, np.uint32)
        trials = np.empty(count, np.uint32)
        found = _follow.entry(task.space, world.last_trial, task.start, first_trial, cells, trials)
        return cls(cells=cells[:found], trials=trials[:found], end=int(world.walkers["cell"][0]))

    @property
    def in_last_trial(self) -> NDArray[np.bool_]:
        """Which of the cells the last trial stood on, as it did on the start."""
        return np.asarray(self.trials == self.trials[0])


@kernel
def _follow(
    space: Space,
    last_trial: NDArray[np.uint32],
    start: int,
    first_trial: int,
    cells: NDArray[np.uint32],
    trials: NDArray[np.uint32],
) -> int:
    """Fill in the cells that were stood on, and the latest trial of each. Return how many there are.

    They are all joined to the start, so spreading from there takes time for them alone, however large the map is.
    A cell's footprint is lifted once it is found, so that it is found only once, and all are put back at the end.
    """
    cells[0] = start
    trials[0] = last_trial[start]
    last_trial[start] = 0
    found = 1
    done = 0  # how many of the found cells have been spread from
    while done < found < len(cells):
        cell = cells[done]
        for move in range(move_count(space, cell)):
            beside = neighbour(space, cell, move)
            if last_trial[beside] >= first_trial and found < len(cells):
                cells[found] = beside
                trials[found] = last_trial[beside]
                last_trial[beside] = 0
                found += 1
        done += 1
    for index in range(found):
        last_trial[cells[index]] = trials[index]
    return found
