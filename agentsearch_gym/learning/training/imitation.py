"""Recording what an agent saw and did, as examples for a policy."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import create_empty_array
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.reprs import counted
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.envs.vector_env import check_memory
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.learning.aids.wrappers import LearningAids
from agentsearch_gym.trials.run import step_limit_of, usual_step_limit, wrappers_of


class Demonstrations(NamedTuple):
    """An agent's moves, with an entry in each array for each move. The last episode may be unfinished.

    Attributes:
        observations: What was shown before the move: an array, or a dict of arrays where the observation is a dict.
        actions: What the agent did.
        action_masks: The actions that were legal.
        rewards: What the move earned.
        episode_starts: Whether the move was the first of an episode.
    """

    observations: Any
    actions: NDArray[np.int64]
    action_masks: NDArray[np.bool_]
    rewards: NDArray[np.float64]
    episode_starts: NDArray[np.bool_]

    def __repr__(self) -> str:
        episodes = int(np.count_nonzero(self.episode_starts))
        return f"Demonstrations({counted(len(self.actions), 'move')} in {counted(episodes, 'episode')})"


def record_demonstrations(env: gym.Env[Any, int], agent: Agent, steps: int, seed: int | None = None) -> Demonstrations:
    """Record an agent's moves, episode after episode, as examples to imitate.

    Args:
        env: A single environment on a grid. What it shows through all its wrappers is recorded, such as the features
            of `with_aids`.
        agent: Any agent. It gets the observation from beneath the aids, and keeps its memory while the problem stays
            the same. Like the aids, it begins an episode of several trials with an empty memory.
        steps: How many moves to record.
        seed: The seed of the first reset.

    Returns:
        The recorded moves.
    """
    if not isinstance(getattr(env, "unwrapped", None), GridEnv) or not isinstance(agent, Agent):
        raise InputError("record_demonstrations needs one AgentSearch environment and an agent from make_agent")
    space = env.observation_space
    steps = whole_number("steps", steps)
    check_memory(steps * gym.spaces.flatdim(space) * 4, f"{steps:,} observations")
    recorded = Demonstrations(
        observations=create_empty_array(space, steps),
        actions=np.zeros(steps, np.int64),
        action_masks=np.zeros((steps, gym.spaces.flatdim(env.action_space)), bool),
        rewards=np.zeros(steps),
        episode_starts=np.zeros(steps, bool),
    )
    for index, move in enumerate(islice(_moves(env, agent, seed), steps)):
        for column, value in zip(recorded, move, strict=True):
            if isinstance(column, dict):
                for key in column:
                    column[key][index] = value[key]
            else:
                column[index] = value
    return recorded


def _moves(env: gym.Env[Any, int], agent: Agent, seed: int | None) -> Iterator[tuple[Any, ...]]:
    """Play for ever, and yield an entry of `Demonstrations` for each move."""
    base: Any = env.unwrapped
    aids = next((layer for layer in wrappers_of(env) if isinstance(layer, LearningAids)), None)
    while True:
        shown, info = env.reset(seed=seed)
        if base.settings.trials_per_episode > 1:
            agent.forget_problem()
        agent.begin_trial(base.briefing)
        seed = None  # only the first reset is seeded
        is_start = True
        ended = False
        endless = not agent.converges and step_limit_of(env, base) is None
        limit = usual_step_limit(base.problem, base.settings.movement) if endless else None
        while not ended and base.world.walker.steps != limit:
            before = shown
            mask = info["action_mask"]
            action = agent.act(aids.sensed if aids else shown)
            shown, reward, terminated, truncated, info = env.step(action)
            ended = terminated or truncated
            if ended or base.world.walker.steps == 0:  # it is back on the start for the episode's next trial
                agent.end_trial(info.get("trial_solved", terminated))
                if not ended:
                    agent.begin_trial(base.briefing)
            yield before, action, mask, reward, is_start
            is_start = False
