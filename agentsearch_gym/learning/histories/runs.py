"""Playing an agent for its moves alone, and making those moves again to see what the environment shows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.world import put_on_start, take_move
from agentsearch_gym.envs.base import ILLEGAL_ACTION, Observation
from agentsearch_gym.envs.episodes import UNLIMITED
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.envs.observations import add_optional_parts, cut_window
from agentsearch_gym.grid.hazards import show_doors
from agentsearch_gym.grid.sensing import BLOCKED
from agentsearch_gym.grid.world import GridWorld, legal_now
from agentsearch_gym.jit import kernel, wide
from agentsearch_gym.trials.run import run_trials


class Run(NamedTuple):
    """Some trials in a row on one problem."""

    problem: int
    seed: int | None  # of the reset that began them, or None if they carry on from the run before
    moves: NDArray[np.uint8]
    lengths: NDArray[np.int64]  # each trial's number of moves


class Steps(NamedTuple):
    """What some runs showed. Observations and masks have a row for each move, and then one for each trial's end."""

    observations: Observation
    action_masks: NDArray[np.bool_]
    actions: NDArray[np.int64]
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


def play(
    env: GridEnv, agent: Agent, problem: int, seed: int, max_trials: int | None, progress: Callable[[int, int], object]
) -> Run:
    """Play a problem from an empty memory. One that starts on its goal has no moves, and is given no trials."""
    env.reset(seed=seed, options={"problem": problem})
    vars(agent).pop("briefing", None)  # so that it forgets the problem even if it has just played it
    trials = run_trials(env, agent, max_trials=max_trials, record=True, progress=progress)
    assert trials.recorded_moves is not None
    return Run(problem, seed, trials.recorded_moves, trials.moves[trials.moves > 0])


def bytes_a_row(env: GridEnv) -> int:
    """Return the memory that a move takes, with 64 bytes for all but its observation."""
    return 64 + sum(part.low.nbytes for part in env.observation_space.values())  # type: ignore[attr-defined]


def replay(env: GridEnv, runs: Sequence[Run]) -> Steps:
    """Make the runs' moves again in the environment's own world."""
    moves, lengths = np.concatenate([run.moves for run in runs]), np.concatenate([run.lengths for run in runs])
    rows, row, end_row = len(moves) + len(lengths), 0, len(moves)
    shown = {name: np.empty((rows, *part.shape), part.dtype) for name, part in env.observation_space.items()}  # type: ignore[misc]
    legal, rewards = np.empty((rows, 1), np.uint8), np.empty(len(moves))
    columns = _Columns(shown["window"], shown.get("costs"), shown["position"], shown["goal"], legal, rewards)
    for run in runs:
        if run.seed is not None:
            env.reset(seed=run.seed, options={"problem": run.problem})
        _replay(env.world, run.moves, run.lengths, columns, row, end_row)
        row, end_row = row + len(run.moves), end_row + len(run.lengths)
    add_optional_parts(shown, env.settings, 0)
    stride = 8 // env.movement.connectivity  # with four actions, they stand for every second move
    masks = np.unpackbits(legal, axis=1, bitorder="little").view(bool)[:, ::stride]
    actions = np.where(moves < 8, moves // stride, ILLEGAL_ACTION).astype(np.int64)
    arrived, last_moves = (shown["position"][row:] == shown["goal"][row:]).all(axis=1), np.cumsum(lengths) - 1
    terminated, truncated = np.zeros((2, len(moves)), bool)
    terminated[last_moves], truncated[last_moves] = arrived, ~arrived | (lengths >= (env.step_limit or UNLIMITED))
    return Steps(shown, masks, actions, rewards, terminated, truncated)


class _Columns(NamedTuple):
    windows: NDArray[np.int8]
    costs: NDArray[np.uint8] | None
    positions: NDArray[np.int64]
    goals: NDArray[np.int64]
    legal: NDArray[np.uint8]
    rewards: NDArray[np.float64]


@kernel
def _replay(
    world: GridWorld, moves: NDArray[np.uint8], lengths: NDArray[np.int64], out: _Columns, row: int, end_row: int
) -> None:
    """Write a row for each move from `row` on, and one for each trial's end from `end_row` on."""
    taken = 0
    for trial, length in enumerate(lengths):
        put_on_start(world)
        for index in range(taken, taken + length):
            _observe(world, out, out.costs, row + index)
            out.rewards[row + index] = -take_move(world.ground, world.walkers[0], wide(moves[index]))
        _observe(world, out, out.costs, end_row + trial)
        taken += length


@kernel
def _observe(world: GridWorld, out: _Columns, costs: NDArray[np.uint8] | None, row: int) -> None:
    walker, ground, walls, window = world.walkers[0], world.ground, world.senses.walls, out.windows[row]
    cut_window(walker, walls.reshape(walls.size), ground.border, window.shape, window.reshape(window.size), 0, BLOCKED)
    show_doors(ground.hazards, walker, ground.border, window)
    if costs is not None:
        cut_window(walker, ground.costs, ground.border, window.shape, costs[row].reshape(window.size), 0, 0)  # type: ignore[arg-type]
    out.positions[row, 0], out.positions[row, 1], out.legal[row, 0] = walker.x, walker.y, legal_now(ground, walker)
    out.goals[row, 0], out.goals[row, 1] = walker.goal_x, walker.goal_y
