"""What Minari's `DataCollector` needs of an environment. Collected datasets name the class, so it keeps its path."""

import math
from typing import Any, SupportsFloat

import gymnasium as gym

from agentsearch_gym.envs.base import Info, SearchEnv
from agentsearch_gym.errors import InputError


class SameInfoKeys(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives every reset and step the same keys in its info, as Minari's `DataCollector(record_infos=True)` needs.

    Where the environment leaves them out, `optimal_cost` and `trial_cost` are NaN, and `trial_solved` is False.
    The last two are there only under `trials_per_episode`.

    Args:
        env: A single environment, on a grid or a graph, under any wrappers.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        base = getattr(env, "unwrapped", None)
        if not isinstance(base, SearchEnv):
            raise InputError(f"SameInfoKeys needs one AgentSearch environment from gym.make, not {env}")
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._blanks: Info = {"optimal_cost": math.nan}
        if base.settings.trials_per_episode > 1:
            self._blanks |= {"trial_cost": math.nan, "trial_solved": False}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._blanks | info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._blanks | info
