"""The learning aids round a vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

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
        self._ended, self._everyone = np.zeros(self.num_envs, bool), np.arange(self.num_envs)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Features, Info]:
        mask = (options or {}).get("reset_mask")  # read first, since Gymnasium's batches take it out
        observations, info = self.env.reset(seed=seed, options=options)
        rows = self._everyone if mask is None else np.flatnonzero(mask)
        if seed is not None:
            self.aids.forget(rows[[seed[row] is not None for row in rows]] if np.ndim(seed) else rows)
        self.aids.begin(pick(observations, rows), rows)
        self._masks[rows], self._ended[rows] = info["action_mask"][rows], False
        return self.aids.encoder.view(self._everyone), info

    def step(self, actions: ArrayLike) -> tuple[Features, Reals, Flags, Flags, Info]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        ended, arrived = terminated | truncated, terminated | info.get("trial_solved", False)
        rewards, same_step = np.array(rewards, float), self._mode is AutoresetMode.SAME_STEP
        fresh = ended if same_step else self._ended
        if same_step and len(rows := np.flatnonzero(ended)):
            last = {key: np.stack([each[key] for each in info["final_obs"][rows]]) for key in observations}
            rewards[rows] = self.aids.follow(last, rows, rewards[rows], arrived[rows])
            for row, final in zip(rows, self.aids.encoder.view(rows), strict=True):
                info["final_obs"][row] = final
        rows = np.flatnonzero(~fresh)
        rewards[rows] = self.aids.follow(pick(observations, rows), rows, rewards[rows], arrived[rows])
        if len(rows := np.flatnonzero(fresh)):
            self.aids.begin(pick(observations, rows), rows)
        self._masks[:], self._ended = info["action_mask"], ended
        return self.aids.encoder.view(self._everyone), rewards, terminated, truncated, info

    def action_masks(self) -> Flags:
        """Mark the legal actions, indexed [environment, action]."""
        return self._masks.copy()


def batch_of_one(observation: Observation) -> Observation:
    """Make a batch that holds one observation."""
    return {key: np.asarray(value)[None] for key, value in observation.items()}


def pick(observations: Observation, rows: Rows) -> Observation:
    """Return the rows' part of a batch of observations."""
    return {key: value.take(rows, axis=0) for key, value in observations.items()}
