"""Stable-Baselines3's `VecEnv` over the compiled batch. It needs the `learn` extra."""

import time
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from agentsearch_gym.core.reprs import counted
from agentsearch_gym.envs.aids import features
from agentsearch_gym.envs.aids.vector_wrapper import VectorLearningAids
from agentsearch_gym.envs.base import Info
from agentsearch_gym.envs.provenance import TrainingMaps, note_steps
from agentsearch_gym.errors import InputError, whole_number


def make_sb3_env(
    ids: str | list[str], num_envs: int = 64, aids: Mapping[str, float | None] | bool = True, **settings: Any
) -> "SB3VecEnv":
    """Make a compiled batch for Stable-Baselines3 to train on, with the learning aids and action masks.

    It is `SB3VecEnv(with_aids(gym.make_vec(id, n, autoreset_mode="SameStep")))`, with one batch for each id.

    Args:
        ids: An environment's id, or several, which then share the batch evenly.
        num_envs: The number of environments in all.
        aids: Arguments for `with_aids`, or False for the environment's own observation and reward.
        **settings: Arguments for `gym.make_vec`, such as `threads`.

    Returns:
        The environments, as one `VecEnv`.
    """
    names = [ids] if isinstance(ids, str) else list(ids)
    whole_number("num_envs", num_envs, lowest=len(names))
    batches = []
    for index, name in enumerate(names):
        share = (num_envs + index) // len(names)  # these sum to num_envs, and differ by at most one
        batch = gym.make_vec(name, share, autoreset_mode="SameStep", **settings)
        if aids is True:
            batch = VectorLearningAids(batch)
        elif aids is not False:
            batch = VectorLearningAids(batch, **aids)
        batches.append(batch)
    return SB3VecEnv(*batches)


class SB3VecEnv(VecEnv):
    """One or more vector environments side by side, as a Stable-Baselines3 `VecEnv`.

    Its infos have `episode` and `is_success`, as `Monitor`'s do, so Stable-Baselines3 logs the share solved.

    Args:
        *batches: Vector environments with `autoreset_mode="SameStep"`, and the same observations and actions.
    """

    def __init__(self, *batches: VectorEnv[Any, NDArray[np.int64], Any]) -> None:
        if not batches or not all(isinstance(batch, VectorEnv) for batch in batches):
            raise InputError("SB3VecEnv needs one or more vector environments from gym.make_vec")
        if any(batch.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP for batch in batches):
            raise InputError('Stable-Baselines3 resets in the same step: give gym.make_vec autoreset_mode="SameStep"')
        if any(_interface_of(batch) != _interface_of(batches[0]) for batch in batches):
            raise InputError("environments that share a batch must have the same observations and actions")
        self.batches = batches
        self._shares: list[slice] = []  # each batch's part of the environments
        count = 0
        for batch in batches:
            self._shares.append(slice(count, count + batch.num_envs))
            count += batch.num_envs
        space = copy(batches[0].single_observation_space)
        TrainingMaps.of(*batches).mark(space)
        super().__init__(count, space, batches[0].single_action_space)
        self._returns = np.zeros(count)  # of the episodes under way
        self._lengths = np.zeros(count, np.int64)
        self._masks = np.zeros((count, 0), bool)
        self._began = time.perf_counter()
        self._steps = 0

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the environments, such that two seeds draw different maps.

        Environment i gets the seed plus i, so the seed is first multiplied by 2³². `gym.make_vec` and
        Stable-Baselines3's `make_vec_env` do not do that: with those, keep seeds at least `num_envs` apart.
        """
        return super().seed(None if seed is None else whole_number("seed", seed, 0) * 2**32)

    def __repr__(self) -> str:
        return f"SB3VecEnv({counted(self.num_envs, 'environment')})"

    def reset(self) -> Any:
        results = [
            batch.reset(seed=self._seeds[share], options=_merged(self._options[share]))  # type: ignore[arg-type]
            for batch, share in zip(self.batches, self._shares, strict=True)
        ]
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        self._lengths[:] = 0
        observations, infos = zip(*results, strict=True)
        self.reset_infos = [each for info in infos for each in _split(info)]
        self._masks = np.concatenate([info["action_mask"] for info in infos]).astype(bool)
        return _joined(observations)

    def step_async(self, actions: NDArray[np.int64]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        results = [batch.step(self._actions[share]) for batch, share in zip(self.batches, self._shares, strict=True)]
        *arrays, batch_infos = zip(*results, strict=True)
        observations, rewards, terminated, truncated = map(_joined, arrays)
        self._masks = np.concatenate([info["action_mask"] for info in batch_infos]).astype(bool)
        self._returns += rewards
        self._lengths += 1
        self._steps += self.num_envs
        note_steps(self.observation_space, self._steps)
        infos = [each for info in batch_infos for each in _split(info)]
        for info, cut_off in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_off
        for row in np.flatnonzero(terminated | truncated).tolist():
            infos[row] = self._ending(row, infos[row])
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def _ending(self, row: int, info: Info) -> Info:
        """Return the info of a finished episode. The batch gave that of the next one, with the old one nested in it."""
        seconds = time.perf_counter() - self._began
        ending: Info = info.pop("final_info")
        ending["terminal_observation"] = info.pop("final_obs")
        ending["TimeLimit.truncated"] = info.pop("TimeLimit.truncated")
        ending["episode"] = {"r": float(self._returns[row]), "l": int(self._lengths[row]), "t": seconds}
        self.reset_infos[row] = info
        self._returns[row] = 0
        self._lengths[row] = 0
        return ending

    def action_masks(self) -> NDArray[np.bool_]:
        """Mark the legal actions, indexed [environment, action]."""
        return self._masks.copy()

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "action_masks" or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        values = [value for batch in self.batches for value in batch.unwrapped.get_attr(attr_name)]  # type: ignore[attr-defined]
        return [values[index] for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"{attr_name!r} cannot be set: a compiled batch takes its settings when it is made")

    def env_method(self, method_name: str, *args: object, indices: VecEnvIndices = None, **kwargs: object) -> list[Any]:
        if method_name == "action_masks":
            return list(self._masks[list(self._get_indices(indices))])
        if method_name != "render":
            raise AttributeError(f"the environments of a compiled batch have no method {method_name!r}")
        return self.get_attr(method_name, indices)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[NDArray[np.uint8] | None]:
        return self.env_method("render")

    def close(self) -> None:
        for batch in self.batches:
            batch.close()


def _interface_of(batch: VectorEnv[Any, NDArray[np.int64], Any]) -> tuple[object, ...]:
    """Return a batch's spaces, and what its features mean, since equal spaces may hold different features."""
    observed = batch.single_observation_space
    return observed, batch.single_action_space, getattr(observed, features.LABEL, None)


def _joined(parts: tuple[Any, ...]) -> Any:
    """Join the batches' arrays, or their dicts of arrays."""
    if isinstance(parts[0], dict):
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    return np.concatenate(parts)


def _split(info: Info) -> list[Info]:
    """Turn a dict of masked arrays into a dict for each environment."""
    split: list[Info] = [{} for _ in info["_distance"]]
    for key, values in info.items():
        if key.startswith("_"):  # a mask, which marks the environments that have a value
            continue
        if isinstance(values, dict):
            listed = _split(values)
        elif values.ndim == 1:
            listed = values.tolist()
        else:
            listed = values
        for row in np.flatnonzero(info[f"_{key}"]).tolist():
            split[row][key] = listed[row]
    return split


def _merged(options: list[Info]) -> Info:
    """Turn each environment's options into the batch's, where only the problem can differ."""
    shared = [{key: value for key, value in each.items() if key != "problem"} for each in options]
    if any(each != shared[0] for each in shared):
        raise InputError("the environments of a batch can differ only in the option 'problem'")
    if any("problem" in each for each in options):
        return shared[0] | {"problem": [each.get("problem") for each in options]}
    return shared[0]
