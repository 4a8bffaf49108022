"""The trial loop through `env.reset` and `env.step`, for any agent under any wrappers."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.world import at_goal, cost_so_far
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.episodes import UNLIMITED
from agentsearch_gym.errors import InputError
from agentsearch_gym.trials.log import RUNNING, TrialLog, enter_move, enter_trial

NEXT_TRIAL = {"same_problem": True, "minari_autoseed": False}
"""The options of a reset between trials. A seed, which Minari's collector would add, begins a problem afresh."""

_STEPS_A_YIELD = 4096


def play_plain(
    agent: Agent, env: gym.Env[Any, Any], base: SearchEnv, observation: Any, log: TrialLog, step_limit: int | None
) -> Iterator[NDArray[np.uint8]]:
    """Play a begun trial and those after it. Yield as `play_compiled` does.

    `step_limit` applies as well as the environment's own limit.
    Moves, distances and arrival come from the world, so wrappers that alter actions or rewards cannot bend them.
    """
    state, world = log.state, base.world
    walker = world.walker
    first_trial, stood_on = int(walker.trial), set[int]()
    base.move_log = moves = list[int]()
    try:
        yield _emptied(moves)
        while True:
            steps, altered, allowed = 0, False, min(int(state.moves_left), step_limit or UNLIMITED)
            ended = at_goal(walker)
            while not ended and steps < allowed:
                logged = len(moves)
                action = agent.act(observation)
                observation, _, terminated, truncated, _ = env.step(action)
                enter_move.entry(state, walker, agent.tally)
                stood_on.add(walker["cell"])
                ended, steps = terminated or truncated or state["circling"], steps + 1
                altered |= moves[logged:] != [base.moves.get(int(action))]
                if steps % _STEPS_A_YIELD == 0:
                    yield _emptied(moves)
            reached, state.new_cells = at_goal(walker), len(stood_on)
            agent.tally.changed |= altered
            agent.end_trial(reached)
            if altered:  # a wrapper changed a move, so this trial says nothing about convergence
                state.repeats = False
                agent.record_verdict(False)
            enter_trial(log, walker, agent.tally, cost_so_far(world), reached, agent.converged)
            yield _emptied(moves)
            if state.stop != RUNNING:
                break
            observation, _ = env.reset(options=dict(NEXT_TRIAL))
            if base.world is not world:
                raise InputError(
                    "a wrapper changed the problem between trials; its reset must pass `options` on, and add no seed"
                )
            agent.begin_trial(agent.briefing)
    finally:
        base.move_log = None
    state.new_cells = np.count_nonzero(world.last_trial >= first_trial) - 1


def _emptied(moves: list[int]) -> NDArray[np.uint8]:
    taken = np.array(moves, np.uint8)
    moves.clear()
    return taken
