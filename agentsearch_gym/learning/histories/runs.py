"""Playing an agent for its moves alone, and making those moves again to see what the environment shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.world import put_on_start, take_move
from agentsearch_gym.envs.base import ILLEGAL_ACTION, Observation
from agentsearch_gym.envs.batch import Observed, observe_one, room_to_observe
from agentsearch_gym.envs.episodes import UNLIMITED, Flags, Ints, Reals
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.envs.observations import add_optional_parts
from agentsearch_gym.grid.world import GridWorld
from agentsearch_gym.jit import kernel, wide
from agentsearch_gym.trials.following import Progress
from agentsearch_gym.trials.run import run_trials


class Run(NamedTuple):
    """Some trials in a row on one problem."""

    problem: int
    seed: int | None  # of the reset that began them, or None if they carry on from the run before
    moves: NDArray[np.uint8]
    lengths: Ints  # each trial's number of moves


@dataclass(frozen=True, repr=False, eq=False)
class Steps:
    """What some runs showed. Observations and masks have a row for each move, and then one for each trial's end."""

    observations: Observation
    action_masks: Flags
    actions: Ints
    rewards: Reals
    terminated: Flags
    truncated: Flags


def play(env: GridEnv, agent: Agent, problem: int, seed: int, max_trials: int | None, progress: Progress) -> Run:
    """Play a problem from an empty memory. One that starts on its goal has no moves, and is given no trials."""
    env.reset(seed=seed, options={"problem": problem})
    agent.forget_problem()
    trials = run_trials(env, agent, max_trials=max_trials, record=True, progress=progress)
    assert trials.recorded_moves is not None
    return Run(problem=problem, seed=seed, moves=trials.recorded_moves, lengths=trials.moves[trials.moves > 0])


def bytes_a_row(env: GridEnv) -> int:
    """Return the memory that a move takes, with 64 bytes for all but its observation."""
    return 64 + sum(part.low.nbytes for part in env.observation_space.values())  # type: ignore[attr-defined]


def replay(env: GridEnv, runs: Sequence[Run]) -> Steps:
    """Make the runs' moves again in the environment's own world."""
    moves = np.concatenate([run.moves for run in runs])
    lengths = np.concatenate([run.lengths for run in runs])
    rows = len(moves) + len(lengths)
    shown, observed = room_to_observe(env.settings, rows, env.settings.window_shape(env.source.shape))
    rewards = np.empty(len(moves))
    row = 0
    end_row = len(moves)
    for run in runs:
        if run.seed is not None:
            env.reset(seed=run.seed, options={"problem": run.problem})
        _replay(env.world, run.moves, run.lengths, observed, rewards, row, end_row)
        row += len(run.moves)
        end_row += len(run.lengths)
    add_optional_parts(shown, env.settings, 0)

    trial_ends = slice(len(moves), None)
    arrived = (shown["position"][trial_ends] == shown["goal"][trial_ends]).all(axis=1)
    met_the_limit = lengths >= (env.step_limit or UNLIMITED)
    last_moves = np.cumsum(lengths) - 1
    terminated = np.zeros(len(moves), bool)
    terminated[last_moves] = arrived
    truncated = np.zeros(len(moves), bool)
    truncated[last_moves] = ~arrived | met_the_limit
    stride = 8 // env.movement.connectivity  # with four actions, they stand for every second move
    return Steps(
        observations=shown,
        action_masks=observed.masks.view(bool),
        actions=np.where(moves < 8, moves // stride, ILLEGAL_ACTION).astype(np.int64),
        rewards=rewards,
        terminated=terminated,
        truncated=truncated,
    )


@kernel
def _replay(
    world: GridWorld, moves: NDArray[np.uint8], lengths: Ints, out: Observed, rewards: Reals, row: int, end_row: int
) -> None:
    """Write a row for each move from `row` on, and one for each trial's end from `end_row` on."""
    walker = world.walkers[0]
    walls = world.senses.walls.reshape(world.senses.walls.size)
    taken = 0
    for trial, length in enumerate(lengths):
        put_on_start(world)
        for index in range(taken, taken + length):
            observe_one(walker, world.ground, walls, out, row + index)
            rewards[row + index] = -take_move(world.ground, walker, wide(moves[index]))
        observe_one(walker, world.ground, walls, out, end_row + trial)
        taken += length
