"""Many walkers stepped together, by the rules in `grid/world.py` and `episodes.py`.

A kernel that takes `first` and `stop` works on that range of the rows, while other threads work on other ranges.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.world import leave_footprint
from agentsearch_gym.envs.base import Observation
from agentsearch_gym.envs.episodes import Flags, Ints, Reals, Records, Rows, answer_step, end_trial
from agentsearch_gym.envs.observations import cut_window
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.grid import lattice, sensing, world
from agentsearch_gym.grid.hazards import Hazards, show_doors
from agentsearch_gym.jit import Record, kernel, unsigned


class Batch(NamedTuple):
    """The state of play. The first two arrays have an entry for each environment."""

    walkers: Records
    episodes: Records
    walls: NDArray[np.int8]  # the maps, end to end, each with a border of blocked cells that is `radius` wide
    legal_moves: NDArray[np.uint8]  # the maps' legal moves by cell, end to end
    footprints: NDArray[np.uint32]  # each environment's `World.last_trial`; it is empty unless the batch renders
    costs: NDArray[np.uint8] | None  # on terrain, laid out as the walls
    hazards: Hazards | None
    radius: int  # 0 if the window is the whole map
    connectivity: int


class Outcome(NamedTuple):
    """What a step did to each environment."""

    rewards: Reals
    terminated: Flags  # this and `truncated` are about the trial, until `end_trials` has run
    truncated: Flags


class Observed(NamedTuple):
    """The observations and the information, with an entry for each of the rows that were looked at."""

    windows: NDArray[np.int8]
    flat_windows: NDArray[np.int8]  # a view of those
    flat_costs: NDArray[np.uint8] | None  # on terrain, the costs in the windows
    positions: Ints
    goals: Ints
    masks: NDArray[np.int8]
    distances: Reals


def room_to_observe(settings: Settings, count: int, shape: tuple[int, int]) -> tuple[Observation, Observed]:
    """Make `count` blank observations with windows of this shape, and the same arrays as the kernels take them."""
    windows = np.empty((count, *shape), np.int8)
    positions = np.empty((count, 2), np.int64)
    goals = np.empty((count, 2), np.int64)
    flat_costs = None
    observations: Observation = {"goal": goals, "position": positions, "window": windows}
    if settings.terrain:
        flat_costs = np.empty(windows.size, np.uint8)
        observations["costs"] = flat_costs.reshape(windows.shape)
    flat_windows = windows.ravel()
    masks = np.empty((count, settings.movement.connectivity), np.int8)
    distances = np.empty(count)
    # This is made at every step, and keywords would slow that of a small batch.
    return observations, Observed(windows, flat_windows, flat_costs, positions, goals, masks, distances)


@kernel
def set_ends(batch: Batch, row: int, start: tuple[int, int], goal: tuple[int, int]) -> None:
    """Give a row its new start and goal. Its walker must already have the new map's width."""
    walker = batch.walkers[row]
    walker.stride = walker.width + 2 * lattice.MARGIN
    walker.trial = 0
    walker.steps = 0
    walker.played = 0
    walker.luck = batch.episodes[row].luck
    walker.start_x, walker.start_y = start
    walker.goal_x, walker.goal_y = goal
    walker.start = (start[1] + lattice.MARGIN) * walker.stride + start[0] + lattice.MARGIN
    walker.goal = (goal[1] + lattice.MARGIN) * walker.stride + goal[0] + lattice.MARGIN
    batch.episodes[row].is_new = False
    if len(batch.footprints):
        batch.footprints[row, :] = 0


@kernel
def _ground_of(batch: Batch, walker: Record) -> world.GridGround:
    legal_moves = batch.legal_moves[walker.moves_at :]
    return world.GridGround(legal_moves=legal_moves, costs=batch.costs, border=batch.radius, hazards=batch.hazards)


@kernel
def begin_trial(batch: Batch, row: int) -> None:
    """Put a row's walker on the start."""
    world.restart(batch.walkers[row])
    if len(batch.footprints):
        leave_footprint(batch.walkers[row], batch.footprints[row])


@kernel
def advance(first: int, stop: int, batch: Batch, actions: Ints, outcome: Outcome) -> int:
    """Move every walker whose episode has not ended, and return the number of trials that this ends.

    If an action does not exist, even outside the range, move nobody and return -1.
    """
    for row in range(len(actions)):
        if not (0 <= actions[row] < batch.connectivity or batch.episodes[row].ended):
            return -1
    moves_an_action = 8 // batch.connectivity  # with four actions, only every second move has one
    endings = 0
    for row in range(first, stop):
        walker = batch.walkers[row]
        episode = batch.episodes[row]
        reward = 0.0
        terminated = truncated = False
        if not episode.ended:
            move = actions[row] * moves_an_action
            reward, terminated, truncated = answer_step(_ground_of(batch, walker), walker, move, episode.step_limit)
            if len(batch.footprints):
                leave_footprint(walker, batch.footprints[row])
        outcome.rewards[row] = reward
        outcome.terminated[row] = terminated
        outcome.truncated[row] = truncated
        endings += terminated | truncated
    return endings


@kernel
def end_trials(batch: Batch, rows: Rows, trials: int, outcome: Outcome, costs: Reals) -> None:
    """Note each row's cost. If its episode has more of its `trials` left, put the walker back on the start."""
    for row in rows:
        walker = batch.walkers[row]
        costs[row] = world.distance_of(walker)
        if not end_trial(batch.episodes[row], walker.steps, trials):
            outcome.terminated[row] = outcome.truncated[row] = False
            begin_trial(batch, row)


@kernel
def observe(first: int, stop: int, batch: Batch, rows: Rows, out: Observed) -> None:
    """Fill in what the rows see."""
    for index in range(first, stop):
        walker = batch.walkers[unsigned(rows[index])]
        observe_one(walker, _ground_of(batch, walker), batch.walls, out, index)


@kernel
def observe_one(walker: Record, ground: world.GridGround, walls: NDArray[np.int8], out: Observed, index: int) -> None:
    """Fill in one entry with what a walker sees."""
    _, height, width = out.windows.shape
    at = index * height * width
    cut_window(walker, walls, ground.border, (height, width), out.flat_windows, at, sensing.BLOCKED)
    cut_window(walker, ground.costs, ground.border, (height, width), out.flat_costs, at, 0)
    show_doors(ground.hazards, walker, ground.border, out.windows[index])
    out.positions[index, 0], out.positions[index, 1] = walker.x, walker.y
    out.goals[index, 0], out.goals[index, 1] = walker.goal_x, walker.goal_y
    out.distances[index] = world.distance_of(walker)
    legal = world.legal_now(ground, walker)
    actions = out.masks.shape[1]
    for action in range(actions):
        move = action if actions == 8 else 2 * action
        out.masks[index, action] = (legal >> move) & 1
