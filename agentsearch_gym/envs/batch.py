"""Many walkers stepped together, by the rules in `world.py`. `rows` says which of them a kernel is to work on."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.envs.problem_sources import draw_key
from agentsearch_gym.envs.world import (
    at_goal,
    distance_walked,
    leave_footprint,
    legal_here,
    new_walker,
    restart,
    take_move,
)
from agentsearch_gym.grid.lattice import MARGIN, Lattice
from agentsearch_gym.grid.moves import Movement
from agentsearch_gym.grid.sensing import BLOCKED
from agentsearch_gym.jit import copy_word, kernel, new_record, unsigned

Rows: TypeAlias = NDArray[np.intp]

NO_KEY = -1

SEAT = new_record(
    walls_at=0,  # where its map begins in `Batch.walls`
    moves_at=0,  # and in `Batch.legal_moves`
    width=0,
    height=0,
    goal_x=0,
    goal_y=0,
    ended=False,  # its episode has, and it has not been reset
    is_new=False,  # its problem has been chosen and has yet to be laid out
    key=NO_KEY,
    chosen=NO_KEY,  # through the options of `reset`
    finished_episodes=0,  # on this problem
    finished_trials=0,  # in this episode
)


class Batch(NamedTuple):
    """The state of play. The first three arrays have an entry for each environment."""

    walkers: NDArray[np.void]
    seats: NDArray[np.void]  # like SEAT: all else that is known of an environment
    streams: NDArray[np.uint64]  # for drawing problems
    walls: NDArray[np.int8]  # the maps, end to end, each inside `radius` blocked cells
    legal_moves: NDArray[np.uint8]  # the maps' legal moves by cell, end to end
    footprints: NDArray[np.uint32]  # [environment, cell] as `World.last_trial`; no rows unless it is to be rendered
    radius: int  # 0 if the window is the whole map

    @classmethod
    def seated(
        cls,
        count: int,
        movement: Movement,
        walls: NDArray[np.int8],
        legal_moves: NDArray[np.uint8],
        footprints: NDArray[np.uint32],
        radius: int,
    ) -> "Batch":
        walker = new_walker(Lattice.of((1, 1), movement), (0, 0), (0, 0))
        walkers, seats = np.full(count, walker, walker.dtype), np.full(count, SEAT, SEAT.dtype)
        return cls(walkers, seats, np.zeros(count, np.uint64), walls, legal_moves, footprints, radius)


class Rules(NamedTuple):
    connectivity: int
    diagonal_cost: float
    step_limit: int  # for each trial
    trials: int  # in each episode


class Outcome(NamedTuple):
    """What a step did to each environment."""

    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]  # these two are about the trial
    truncated: NDArray[np.bool_]


class Sight(NamedTuple):
    """The observations and the information, with an entry for each of the rows that were looked at."""

    windows: NDArray[np.int8]  # flat
    positions: NDArray[np.int64]
    goals: NDArray[np.int64]
    masks: NDArray[np.int8]
    distances: NDArray[np.float64]


@kernel
def choose_problems(batch: Batch, rows: Rows, count: int, episodes_each: int, same_problem: bool) -> None:
    """Decide which of the `count` problems each row plays next, as `GridEnv.reset` does."""
    for row in rows:
        seat = batch.seats[row]
        is_due = count > 1 and seat.finished_episodes >= episodes_each and not same_problem
        if seat.chosen != NO_KEY:
            seat.key, seat.is_new = seat.chosen, seat.chosen != seat.key
        elif seat.key == NO_KEY or is_due:
            seat.key, seat.is_new = draw_key(batch.streams[row : row + 1], count), True


@kernel
def set_ends(batch: Batch, row: int, start: tuple[int, int], goal: tuple[int, int]) -> None:
    """Give a row the ends of its new problem, once its seat knows the map."""
    walker, seat = batch.walkers[row], batch.seats[row]
    walker.stride, walker.trial = seat.width + 2 * MARGIN, 0
    walker.start_x, walker.start_y = start
    seat.goal_x, seat.goal_y = goal
    walker.start = (start[1] + MARGIN) * walker.stride + start[0] + MARGIN
    walker.goal = (goal[1] + MARGIN) * walker.stride + goal[0] + MARGIN
    seat.is_new, seat.finished_episodes = False, 0
    if len(batch.footprints):
        batch.footprints[row, :] = 0


@kernel
def begin_episode(batch: Batch, row: int) -> None:
    batch.seats[row].ended, batch.seats[row].finished_trials = False, 0
    _begin_trial(batch, row)


@kernel
def _begin_trial(batch: Batch, row: int) -> None:
    restart(batch.walkers[row])
    if len(batch.footprints):
        leave_footprint(batch.walkers[row], batch.footprints[row])


@kernel
def advance(batch: Batch, rules: Rules, actions: NDArray[np.int64], outcome: Outcome) -> int:
    """Move every walker whose episode has not ended, and return the number of trials that this ends.

    If an action does not exist, move nobody and return -1.
    """
    for row in range(len(actions)):
        if not (0 <= actions[row] < rules.connectivity or batch.seats[row].ended):
            return -1
    moves_an_action, endings = 8 // rules.connectivity, 0
    for row in range(len(actions)):
        walker, seat = batch.walkers[row], batch.seats[row]
        steps, diagonals = walker.steps, walker.diagonals
        arrived = cut_off = False
        if not seat.ended:
            if not at_goal(walker):
                take_move(walker, batch.legal_moves[seat.moves_at :], actions[row] * moves_an_action)
            if len(batch.footprints):
                leave_footprint(walker, batch.footprints[row])
            arrived, cut_off = at_goal(walker), walker.steps >= rules.step_limit
        outcome.rewards[row] = distance_walked(steps - walker.steps, diagonals - walker.diagonals, rules.diagonal_cost)
        outcome.terminated[row], outcome.truncated[row] = arrived, cut_off
        endings += arrived | cut_off
    return endings


@kernel
def end_trials(batch: Batch, rules: Rules, rows: Rows, outcome: Outcome, costs: NDArray[np.float64]) -> None:
    """Note each row's cost. End its episode or, if that has trials left, put the walker back on the start."""
    for row in rows:
        walker, seat = batch.walkers[row], batch.seats[row]
        costs[row] = distance_walked(walker.steps, walker.diagonals, rules.diagonal_cost)
        seat.finished_trials += 1
        if seat.finished_trials < rules.trials:
            outcome.terminated[row] = outcome.truncated[row] = False
            _begin_trial(batch, row)
        else:
            seat.ended = True
            seat.finished_episodes += 1


@kernel
def observe(batch: Batch, rules: Rules, rows: Rows, shape: tuple[int, int], sight: Sight) -> None:
    """Fill in what the rows see, through windows of this shape."""
    moves_an_action, (height, width) = 8 // rules.connectivity, shape
    for index in range(len(rows)):
        walker, seat = batch.walkers[unsigned(rows[index])], batch.seats[unsigned(rows[index])]
        window_at, pitch = index * height * width, seat.width + 2 * batch.radius
        if batch.radius:
            corner = seat.walls_at + walker.y * pitch + walker.x
            copy_block(sight.windows, window_at, width, batch.walls, corner, pitch, shape)
        else:
            sight.windows[window_at : window_at + height * width] = BLOCKED
            copy_block(sight.windows, window_at, width, batch.walls, seat.walls_at, pitch, (seat.height, seat.width))
        sight.positions[index, 0], sight.positions[index, 1] = walker.x, walker.y
        sight.goals[index, 0], sight.goals[index, 1] = seat.goal_x, seat.goal_y
        sight.distances[index] = distance_walked(walker.steps, walker.diagonals, rules.diagonal_cost)
        legal = legal_here(walker, batch.legal_moves[seat.moves_at :])
        for action in range(rules.connectivity):
            sight.masks[index, action] = legal >> (action * moves_an_action) & 1


@kernel
def copy_block(
    target: NDArray[np.int8],
    to: int,
    target_pitch: int,
    source: NDArray[np.int8],
    start: int,
    source_pitch: int,
    shape: tuple[int, int],
) -> None:
    """Copy a rectangle between flat arrays. A pitch is the distance from one of its lines to the next."""
    height, width = shape
    # A line's last word overlaps the one before it, so nothing beyond the line is read or written.
    for column in range(0, width if width >= 8 else 0, 8):
        across = min(column, width - 8)
        for line in range(height):
            copy_word(target, to + line * target_pitch + across, source, start + line * source_pitch + across)
    for column in range(width if width < 8 else 0):
        for line in range(height):
            target[to + line * target_pitch + column] = source[start + line * source_pitch + column]
