"""Training a policy with MaskablePPO, on settings that are known to learn. It needs the `learn` extra."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import Any

import torch
from gymnasium.spaces import flatdim
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

from agentsearch_gym.envs.sb3 import make_sb3_env
from agentsearch_gym.envs.vector_env import check_memory
from agentsearch_gym.errors import whole_number
from agentsearch_gym.learning.models import one_thread

USUAL_IDS = ["AgentSearch/Rooms-v0", "AgentSearch/Traps-v0"]
USUAL_STEPS = 2_000_000
ENVIRONMENTS, STEPS_A_ROLLOUT = 128, 32
LISTED_STEP_LIMIT = 1024  # Grid-v0 has none of its own, and an untrained policy would never end an episode


def new_model(ids: str | list[str] = USUAL_IDS, seed: int = 0, **settings: Any) -> MaskablePPO:
    """Make an untrained model with its environments. `settings` are for `make_sb3_env`."""
    seed = whole_number("seed", seed, 0, 2**24 - 1)
    if "Grid-v0" in str(ids) and settings.get("max_episode_steps") is None:
        settings["max_episode_steps"] = LISTED_STEP_LIMIT
    env = make_sb3_env(ids, ENVIRONMENTS, **settings)
    rollout_bytes = 4 * flatdim(env.observation_space) * ENVIRONMENTS * STEPS_A_ROLLOUT
    check_memory(3 * rollout_bytes, "training at this radius")  # it is copied for the updates, and the network is wide
    return MaskablePPO(
        "MlpPolicy",
        env,
        policy_kwargs={"net_arch": {"pi": [128, 128], "vf": [64, 64]}, "activation_fn": torch.nn.ReLU},
        learning_rate=LinearSchedule(2.5e-3, 0, end_fraction=1),
        n_steps=STEPS_A_ROLLOUT,
        batch_size=512,
        n_epochs=3,
        gamma=0.97,
        gae_lambda=0.9,
        ent_coef=0.01,
        seed=seed * ENVIRONMENTS,  # environment i gets this plus i, so two seeds share no sequence of maps
        device="cpu",
    )


def train(
    model: MaskablePPO, steps: int | None = None, progress: Callable[[int, int, float | None], object] | None = None
) -> MaskablePPO:
    """Train for a fixed number of steps, rounded up to whole rollouts, so that a seed gives one policy at any load.

    Args:
        progress: Called with the steps taken, the steps in all, and the share of the latest episodes solved.
    """
    rollout = model.n_steps * model.n_envs
    steps = USUAL_STEPS if steps is None else whole_number("steps", steps)
    rollouts = max(2, math.ceil(steps / rollout))  # the learning rate is 0 by the last, so one would teach nothing
    with one_thread():
        return model.learn(rollouts * rollout, callback=progress and _Progress(progress, rollouts * rollout))


class _Progress(BaseCallback):
    def __init__(self, show: Callable[[int, int, float | None], object], total: int) -> None:
        super().__init__()
        self._show, self._total = show, total

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        solved = self.model.ep_success_buffer
        self._show(self.num_timesteps, self._total, fmean(solved) if solved else None)
