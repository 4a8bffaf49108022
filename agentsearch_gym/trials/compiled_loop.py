"""The trial loop as a kernel, for any world. The agent gets its memory and a view, and never the world."""

import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import CompiledAgent, M
from agentsearch_gym.core.briefing import AnySightings
from agentsearch_gym.core.driver.turns import Memory, end_course, record_sensed, restart_course
from agentsearch_gym.core.space import Sensed, Space
from agentsearch_gym.core.tally import clear_tally
from agentsearch_gym.core.world import (
    World,
    at_goal,
    cost_so_far,
    leave_footprint,
    put_on_start,
    sense_around,
    take_move,
)
from agentsearch_gym.envs.episodes import UNLIMITED, trial_outcome
from agentsearch_gym.jit import Kernel, Record, kernel, unsigned
from agentsearch_gym.trials.log import RUNNING, TrialLog, enter_move, enter_trial

# Python handles Ctrl-C only between calls, so each call is given work for about this long.
_SECONDS_A_CALL = 0.01
_LEAST_WORK = 2**4
_USUAL_FIRST_WORK = 2**14
_MOST_WORK = 2**22
_ALL_WELL = 0  # the outcome of a call in which every turn gave a move

# `CompiledAgent.bind` fills in these two, in its copy of `_play`.
take_turn: Kernel[[Memory, Space, Record | None, Sensed, int], tuple[int, int]]
review_kernel: Kernel[[Memory, bool], bool]

_loaded_versions: set[tuple[object, ...]] = set()  # each agent's loop, with the kinds of world that it has played


def play_compiled(
    agent: CompiledAgent[M], world: World, log: TrialLog, step_limit: int | None, record: bool
) -> Iterator[NDArray[np.uint8]]:
    """Play a begun trial and those after it. Yield now and then, with the moves since, if they are recorded.

    The first yield comes after any compiling and before any move, and another right after the first trial.
    """
    play = agent.bind(_play).entry
    driver = agent.driver
    sightings, course = driver.lend_to_loop()
    limit = step_limit or UNLIMITED
    moves = np.empty(_MOST_WORK if record else 0, np.uint8)
    first_trial = int(world.walker.trial)
    senses = agent.briefing.senses()
    is_slow_to_sense = sightings is not None or senses.get("line_of_sight") or senses.get("terrain")
    first_work = _LEAST_WORK if is_slow_to_sense else _USUAL_FIRST_WORK
    version = play, type(world), type(driver.space), type(sightings), course is None, log.page.dtype
    work = 0  # A call with no work only compiles or loads the loop.
    if version in _loaded_versions:
        work = first_work
        yield moves[:0].copy()
    while log.state.stop == RUNNING:
        began = time.perf_counter()
        taken, outcome, returned = play(
            agent.memory, driver.space, sightings, course, world, log, limit, first_trial, work, moves
        )
        if outcome != _ALL_WELL:
            driver.attend(agent, outcome, returned)
        if work == 0:
            _loaded_versions.add(version)
            work = first_work
        elif time.perf_counter() - began >= _SECONDS_A_CALL:
            work = max(work // 2, _LEAST_WORK)
        elif outcome == _ALL_WELL:  # a call that broke off early says nothing of the pace
            work = min(2 * work, _MOST_WORK)
        yield moves[:taken].copy()
    agent.record_verdict(log.state.converged)


@kernel
def _play(
    memory: Memory,
    space: Space,
    sightings: AnySightings | None,
    course: Record | None,
    world: World,
    log: TrialLog,
    step_limit: int,
    first_trial: int,
    work: int,
    moves: NDArray[np.uint8],
) -> tuple[int, int, int]:
    """Play until the run stops or `work` is used up, by one for each move and each unit of the agent's work.

    Return the number of moves and, if the last turn gave none, the two numbers that `Driver.attend` takes.
    """
    walker, tally, state = world.walkers[0], memory.tally, log.state
    taken = 0
    while work > 0:
        reached, cut_off = trial_outcome(at_goal(walker), walker.steps, min(step_limit, state.moves_left))
        if not (reached or cut_off or state.circling):
            sensed = sense_around(world)
            surprises = record_sensed(sightings, sensed)
            move, returned = take_turn(memory, space, course, sensed, surprises)  # noqa: F821
            if move < 0:
                return taken, move, returned
            take_move(world.ground, walker, move)
            state.new_cells += leave_footprint(walker, world.last_trial) < first_trial
            work -= 1 + max(enter_move(state, walker, tally), 0)
            if len(moves):
                moves[unsigned(taken)] = move
            taken += 1
            continue
        was_calm = end_course(course, tally, reached)
        converged = review_kernel(memory, reached) and reached and was_calm  # noqa: F821
        enter_trial(log, walker, tally, cost_so_far(world), reached, converged)
        if state.stop != RUNNING:
            break
        if walker.trial == first_trial or state.rows == len(log.page):
            work = 0
        put_on_start(world)
        clear_tally(tally)
        restart_course(course)
    return taken, _ALL_WELL, 0
