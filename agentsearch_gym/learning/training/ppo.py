"""The `ppo` recipe: MaskablePPO on the window's features, with settings that are known to learn.

It trains in 128 environments of Rooms and Traps for 2,000,000 steps. `new_model` lists the other settings, all of
which are plain Stable-Baselines3. It needs the `learn` extra.
"""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

from agentsearch_gym.envs.sb3 import make_sb3_env
from agentsearch_gym.envs.vector_env import check_memory
from agentsearch_gym.learning.policies.models import one_thread
from agentsearch_gym.learning.training.checkpoints import Progress, Score, score

USUAL_IDS = ["AgentSearch/Rooms-v0", "AgentSearch/Traps-v0"]
USUAL_STEPS = 2_000_000
ENVIRONMENTS = 128
STEPS_A_ROLLOUT = 32
LISTED_STEP_LIMIT = 1024  # Grid-v0 has none of its own, and an untrained policy would never end an episode


def new_model(ids: str | list[str] | None = None, seed: int = 0, device: str = "cpu", **settings: Any) -> MaskablePPO:
    """Make an untrained model with its environments. `settings` are for `make_sb3_env`."""
    if "Grid-v0" in str(ids) and settings.get("max_episode_steps") is None:
        settings["max_episode_steps"] = LISTED_STEP_LIMIT
    env = make_sb3_env(ids or USUAL_IDS, ENVIRONMENTS, **settings)
    rollout_bytes = 4 * flatdim(env.observation_space) * ENVIRONMENTS * STEPS_A_ROLLOUT
    check_memory(3 * rollout_bytes, "training at this radius")  # the updates copy it, and the network grows too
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
        seed=seed,
        device=device,
    )


def train(model: MaskablePPO, steps: int, progress: Progress | None = None) -> MaskablePPO:
    """Go on to a fixed number of steps, rounded up to whole rollouts, so that a seed gives one policy at any load."""
    rollout = model.n_steps * model.n_envs
    total = rollout * max(2, math.ceil(steps / rollout))  # the last rollout has a learning rate of 0
    taken = model.num_timesteps // rollout * rollout
    if taken:  # it is resumed, and must not meet the same maps again
        new_seed = np.random.SeedSequence([model.seed or 0, taken]).generate_state(1)[0]
        model.set_random_seed(int(new_seed) >> 1)
    model.num_timesteps = taken
    scores: list[Score] = []

    def after_step(variables: dict[str, Any], _: object) -> bool:
        for row in np.flatnonzero(variables["dones"]):
            info = variables["infos"][row]
            scores.append(score(info["is_success"], info["distance"], info["optimal_cost"]))
        if progress and model.num_timesteps % rollout == 0:
            progress(model.num_timesteps, total, scores.copy())
            scores.clear()
        return True

    with one_thread():
        return model.learn(total - taken, after_step, reset_num_timesteps=not taken)
