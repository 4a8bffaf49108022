"""The learning aids round a vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.agent import Observation
from agentsearch_gym.envs.aids.features import Features
from agentsearch_gym.envs.aids.rules import Aids
from agentsearch_gym.envs.base import Info
from agentsearch_gym.envs.episodes import Flags, Ints, Reals, Rows


class VectorLearningAids(VectorWrapper):  # VectorWrapper is not generic in Gymnasium 1.2
    """The wrapper that `with_aids` puts round a vector environment.

    It works in all three autoreset modes, on the compiled batch or on Gymnasium's own.
    """

    def __init__(self, env: VectorEnv[Observation, Ints, Any], **aids: float | None) -> None:
        super().__init__(env)
        self.aids = Aids(env, env.single_observation_space, self.num_envs, **aids)
        self.single_observation_space = self.aids.space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._mode = env.metadata["autoreset_mode"]
        self._masks = np.zeros((self.num_envs, self.aids.features.connectivity), bool)
        self._ended = np.zeros(self.num_envs, bool)  # by the latest step
        self._everyone = np.arange(self.num_envs)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Features, Info]:
        mask = (options or {}).get("reset_mask")  # read first, since Gymnasium's batches take it out
        observations, info = self.env.reset(seed=seed, options=options)
        rows = self._everyone if mask is None else np.flatnonzero(mask)
        if np.ndim(seed):  # a list, with a seed or None for each environment
            is_seeded = [seed[row] is not None for row in rows]
            self.aids.forget(rows[is_seeded])
        elif seed is not None:
            self.aids.forget(rows)
        self.aids.begin(pick(observations, rows), rows)
        self._masks[rows] = info["action_mask"][rows]
        self._ended[rows] = False
        return self.aids.encoder.view(self._everyone), info

    def step(self, actions: ArrayLike) -> tuple[Features, Reals, Flags, Flags, Info]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        rewards = np.array(rewards, float)
        ended = terminated | truncated
        arrived = terminated | info.get("trial_solved", False)
        if self._mode is AutoresetMode.SAME_STEP:
            was_reset = ended
            if ended.any():
                self._finish_episodes(np.flatnonzero(ended), info["final_obs"], rewards, arrived)
        else:
            was_reset = self._ended

        moved = np.flatnonzero(~was_reset)
        rewards[moved] = self.aids.follow(pick(observations, moved), moved, rewards[moved], arrived[moved])
        begun = np.flatnonzero(was_reset)
        if len(begun):
            self.aids.begin(pick(observations, begun), begun)
        self._masks[:] = info["action_mask"]
        self._ended = ended
        return self.aids.encoder.view(self._everyone), rewards, terminated, truncated, info

    def _finish_episodes(self, rows: Rows, finals: NDArray[np.object_], rewards: Reals, arrived: Flags) -> None:
        """Take in the last moves of episodes that were reset in the same step.

        Their `rewards` are shaped in place, and their final observations, in `finals`, are replaced by features.
        """
        last = {key: np.stack([each[key] for each in finals[rows]]) for key in finals[rows[0]]}
        rewards[rows] = self.aids.follow(last, rows, rewards[rows], arrived[rows])
        for row, features in zip(rows, self.aids.encoder.view(rows), strict=True):
            finals[row] = features

    def action_masks(self) -> Flags:
        """Mark the legal actions, indexed [environment, action]."""
        return self._masks.copy()


def batch_of_one(observation: Observation) -> Observation:
    """Make a batch that holds one observation."""
    return {key: np.asarray(value)[None] for key, value in observation.items()}


def pick(observations: Observation, rows: Rows) -> Observation:
    """Return the rows' part of a batch of observations."""
    return {key: value.take(rows, axis=0) for key, value in observations.items()}
