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
    world = base.world
    first_trial = int(world.walker.trial)
    player = _Player(agent, env, base, log, step_limit)
    base.move_log = player.moves
    try:
        yield _emptied(player.moves)
        while True:
            yield from player.play_trial(observation)
            if log.state.stop != RUNNING:
                break
            observation, _ = env.reset(options=dict(NEXT_TRIAL))
            if base.world is not world:
                raise InputError(
                    "a wrapper changed the problem between trials; its reset must pass `options` on, and add no seed"
                )
            agent.begin_trial(agent.briefing)
    finally:
        base.move_log = None
    log.state.new_cells = np.count_nonzero(world.last_trial >= first_trial) - 1


class _Player:
    """Plays the trials of one run.

    Attributes:
        moves: The moves that the environment has been asked to make since the latest yield.
    """

    def __init__(
        self, agent: Agent, env: gym.Env[Any, Any], base: SearchEnv, log: TrialLog, step_limit: int | None
    ) -> None:
        self.moves: list[int] = []
        self._agent = agent
        self._env = env
        self._base = base
        self._world = base.world
        self._log = log
        self._step_limit = step_limit or UNLIMITED
        self._stood_on: set[int] = set()

    def play_trial(self, observation: Any) -> Iterator[NDArray[np.uint8]]:
        """Play a begun trial and enter it in the log. Yield the moves now and then, and at the end."""
        agent, env, moves = self._agent, self._env, self.moves
        state = self._log.state
        walker = self._world.walker
        allowed = min(int(state.moves_left), self._step_limit)
        steps = 0
        was_altered = False  # whether a wrapper has changed one of the agent's moves
        ended = at_goal(walker)
        while not ended and steps < allowed:
            logged = len(moves)
            action = agent.act(observation)
            observation, _, terminated, truncated, _ = env.step(action)
            steps += 1
            enter_move.entry(state, walker, agent.tally)
            self._stood_on.add(walker["cell"])
            ended = terminated or truncated or state["circling"]
            was_altered |= moves[logged:] != [self._base.moves.get(int(action))]
            if steps % _STEPS_A_YIELD == 0:
                yield _emptied(moves)
        self._end_trial(was_altered)
        yield _emptied(moves)

    def _end_trial(self, was_altered: bool) -> None:
        agent = self._agent
        walker = self._world.walker
        reached = at_goal(walker)
        self._log.state.new_cells = len(self._stood_on)
        agent.tally.changed |= was_altered
        agent.end_trial(reached)
        if was_altered:  # Such a trial says nothing about convergence.
            self._log.state.repeats = False
            agent.record_verdict(False)
        enter_trial(self._log, walker, agent.tally, cost_so_far(self._world), reached, agent.converged)


def _emptied(moves: list[int]) -> NDArray[np.uint8]:
    taken = np.array(moves, np.uint8)
    moves.clear()
    return taken
