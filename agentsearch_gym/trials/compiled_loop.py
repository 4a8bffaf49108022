"""The trial loop as a kernel, for any world. The agent gets its memory and a view, and never the world."""

import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core import world as worlds
from agentsearch_gym.core.agent import CompiledAgent, M, Memory
from agentsearch_gym.core.space import AnyView, Space, take_in, world_move
from agentsearch_gym.core.tally import clear_tally
from agentsearch_gym.core.watch import NOT_IDLE, Lookout, approved, idle_move, needs_thought, was_calm, watch_new_trial
from agentsearch_gym.core.world import World
from agentsearch_gym.envs.episodes import UNLIMITED, trial_outcome
from agentsearch_gym.jit import Kernel, kernel, unsigned
from agentsearch_gym.trials.log import RUNNING, TrialLog, enter_move, enter_trial

# Python handles Ctrl-C only between calls, so each call is given work for about this long.
_SECONDS_A_CALL = 0.01
_LEAST_WORK, _MOST_WORK = 2**4, 2**22
_RECONSIDER = -3  # what `_play` returns in place of a move when the agent's watch must think

act_kernel: Kernel[[Memory, AnyView], int]  # `CompiledAgent.bind` fills in these two, in its copy of `_play`
review_kernel: Kernel[[Memory, bool], bool]


def play_compiled(
    agent: CompiledAgent[M], world: World, log: TrialLog, step_limit: int | None, record: bool
) -> Iterator[NDArray[np.uint8]]:
    """Play a begun trial and those after it. Yield now and then, with the moves since, if they are recorded.

    The first yield comes after any compiling and before any move, and another right after the first trial.
    """
    play, lookout, watch = agent.bind(_play).entry, agent.lookout_for_loop(), agent.watch
    space, limit = (watch.briefing if watch else agent.briefing).space, step_limit or UNLIMITED
    moves = np.empty(_MOST_WORK if record else 0, np.uint8)
    first_trial = int(world.walker.trial)
    is_slow_to_sense = bool(lookout) or any(map(agent.briefing.senses().get, ("line_of_sight", "terrain")))
    work = 0
    while log.state.stop == RUNNING:
        began = time.perf_counter()
        taken, fault = play(agent.memory, space, lookout, world, log, limit, first_trial, work, moves)
        if fault == _RECONSIDER and watch and not watch.state.considered:
            watch.reconsider(agent)
        elif fault is not None:
            agent.deal_with(fault)
        if work == 0:
            work = _LEAST_WORK if is_slow_to_sense else 2**14
        elif time.perf_counter() - began >= _SECONDS_A_CALL:
            work = max(work // 2, _LEAST_WORK)
        elif fault is None:  # a call that broke off early says nothing of the pace
            work = min(2 * work, _MOST_WORK)
        yield moves[:taken].copy()
    agent.record_verdict(log.state.converged)


@kernel
def _play(
    memory: Memory,
    space: Space,
    lookout: Lookout | None,
    world: World,
    log: TrialLog,
    step_limit: int,
    first_trial: int,
    work: int,
    moves: NDArray[np.uint8],
) -> tuple[int, int | None]:
    """Play until the run stops or `work` is used up, by one for each move and each unit of the agent's work.

    Return the number of moves, and what the agent gave in place of a move, if it did.
    """
    walker, tally, state = world.walkers[0], memory.tally, log.state
    taken = 0
    while work > 0:
        reached, cut_off = trial_outcome(worlds.at_goal(walker), walker.steps, min(step_limit, state.moves_left))
        if not (reached or cut_off or state.circling):
            sensed = worlds.sense_around(world)
            if needs_thought(lookout, sensed, walker.cell):
                return taken, _RECONSIDER
            view, chosen = take_in(space, sensed), idle_move(lookout)
            if chosen == NOT_IDLE:
                chosen = act_kernel(memory, view)  # noqa: F821
            chosen = approved(lookout, space, view, chosen)
            move = world_move(space, view.cell, chosen)
            if move < 0:
                return taken, chosen
            worlds.take_move(world.ground, walker, move)
            state.new_cells += worlds.leave_footprint(walker, world.last_trial) < first_trial
            work -= 1 + max(enter_move(state, walker, tally), 0)
            if len(moves):
                moves[unsigned(taken)] = move
            taken += 1
            continue
        is_calm = was_calm(lookout, tally, reached)
        converged = review_kernel(memory, reached) and reached and is_calm  # noqa: F821
        enter_trial(log, walker, tally, worlds.cost_so_far(world), reached, converged)
        if state.stop != RUNNING:
            break
        if walker.trial == first_trial or state.rows == len(log.page):
            work = 0
        worlds.put_on_start(world)
        clear_tally(tally)
        watch_new_trial(lookout)
    return taken, None
