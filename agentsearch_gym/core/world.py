"""The world: one problem as it really is, with a walker in it. Agents never get it.

`grid/world.py` and `graph/world.py` implement the operations here. Every move is made by `take_move`, whether it comes
from `env.step`, a batch, the compiled trial loop or the replay of a recorded trial.

A *walker* is the record of an agent's body. In every world it has these fields:

- `cell`, `start` and `goal`: cells' numbers.
- `trial`: the number of the current trial, from 1.
- `steps`, `diagonals` and `cells`: the moves of this trial, illegal ones included, the diagonal ones among them, and
  the different cells that it has stood on.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.space import Sensed
from agentsearch_gym.jit import Record, generic, kernel, unsigned, wide

Ground = tuple[object, ...]
"""The arrays that decide where a move leads and what it costs: a `GridGround`, or a graph's `Edges`."""


class World(NamedTuple):
    """One problem being played. Its subclasses, `GridWorld` and `GraphWorld`, choose the operations' versions."""

    walkers: NDArray[np.void]  # the one walker, since a kernel is called much faster with an array than with a record
    ground: Ground
    last_trial: NDArray[np.uint32]  # for each cell, the latest trial in which the walker stood there, or 0
    senses: tuple[object, ...] | None = None  # what sensing needs besides the ground

    @property
    def walker(self) -> Record:
        return self.walkers[0]


@generic
def take_move(ground: Ground, walker: Record, move: int) -> float:
    """Make a move and return its cost. An illegal move leaves the walker where it is, and still has a cost."""
    raise NotImplementedError


@generic
def put_on_start(world: World) -> None:
    """Begin a trial."""
    raise NotImplementedError


@generic
def sense_around(world: World) -> Sensed:
    """Return what the walker senses, which `take_in` then adds to an agent's space."""
    raise NotImplementedError


@generic
def cost_so_far(world: World) -> float:
    """Return the cost of the trial so far."""
    raise NotImplementedError


@kernel
def at_goal(walker: Record) -> bool:
    return bool(walker.cell == walker.goal)


@kernel
def leave_footprint(walker: Record, last_trial: NDArray[np.uint32]) -> int:
    """Note that the walker stands on its cell. Return the trial in which it last did, or 0."""
    before: int = last_trial[unsigned(walker.cell)]
    last_trial[unsigned(walker.cell)] = walker.trial
    if before != unsigned(walker.trial):
        walker.cells += 1
    return before


@kernel
def replay(ground: Ground, walker: Record, moves: NDArray[np.uint8], cells: NDArray[np.int64]) -> None:
    """Make recorded moves again, and fill `cells` with those that the walker stands on, from where it is now."""
    cells[0] = walker.cell
    for index in range(len(moves)):
        take_move(ground, walker, wide(moves[index]))
        cells[index + 1] = walker.cell
