"""Stable-Baselines3's models: loading one, checking that it suits an environment, and asking it for actions."""

import inspect
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from agentsearch_gym.core.agent import Observation
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.registry import saved_model
from agentsearch_gym.envs import episodes, provenance
from agentsearch_gym.envs.aids.features import Features, FeatureSettings
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.briefing import GraphBriefing
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.learning.policies import flattened
from agentsearch_gym.learning.policies.model_file import NeedsTrustError, read_policy
from agentsearch_gym.learning.policies.senses import check_senses
from agentsearch_gym.problems.datasets.catalog import zip_members

_OPTIONAL_KEYS = {"visible", "new_trial", "costs"}
_FEWEST_WALLS = 9  # flat features begin with at least this many values that are 0 or 1
_using_torch = threading.RLock()  # its settings are global, and a Dask worker runs tasks in threads


class LoadedModel:
    """A model's policy network, and what it was trained to see. It holds no state of play, so it can be shared.

    Args:
        policy: The network.
        name: What messages call the model.
        attributes: Those of the Stable-Baselines3 model, which tell how it was trained.

    Attributes:
        features: The settings of its features, or None if it takes the environment's own observations.
        draws: Whether its training found that drawing actions does better than taking the likeliest.
        may_be_scaled: Whether it may have been trained under VecNormalize, though its observations no longer show it.
    """

    def __init__(self, policy: BasePolicy, name: str, attributes: Mapping[str, Any]) -> None:
        self.policy = policy
        self.name = name
        space = policy.observation_space
        if not isinstance(policy.action_space, spaces.Discrete):
            raise _other_space(name, space)
        self.actions = int(policy.action_space.n)
        self.draws = getattr(policy, "draws", False) is True

        self.features = FeatureSettings.of_space(space, name)
        self._layout = flattened.layout_of(space, self.actions, name)
        self._parts = dict(space.spaces) if isinstance(space, spaces.Dict) else {}
        keys = set(self._layout.keys if self._layout else self._parts)
        self.is_for_graphs = keys - {"new_trial"} == GraphBriefing.observation_keys
        is_for_grids = keys - _OPTIONAL_KEYS == Briefing.observation_keys
        if not (self.features or is_for_grids or self.is_for_graphs):
            raise _other_space(name, space)
        self.repeated_trials = self.features.repeated_trials if self.features else "new_trial" in keys

        latest = attributes["_last_obs"]  # None once the model has been given another environment
        if latest is not None and self._is_scaled(latest):
            raise _other_input(name, "observations scaled by VecNormalize")
        # A model keeps the unscaled observations under VecNormalize, but one that learns off-policy always does.
        self.may_be_scaled = latest is None and attributes.get("_last_original_obs") is not None
        self.training_maps = provenance.TrainingMaps.of_model(
            space, steps=attributes.get("num_timesteps", 0), began_at=attributes.get("start_time", 0)
        )

    def _is_scaled(self, latest: Observation | Features) -> bool:
        """Tell from the model's latest observations whether they were scaled. The scales are not saved with it.

        VecNormalize makes float32 of all that it scales. Of our observations, only the features have that type anyway.
        """
        if isinstance(latest, Mapping):
            return any(part.dtype == np.float32 != self._parts[key].dtype for key, part in latest.items())
        if self._layout:
            return bool(latest.dtype == np.float32)
        walls = latest[..., :_FEWEST_WALLS]
        return bool((walls % 1).any())

    def check(self, briefing: BaseBriefing) -> None:
        """Refuse a problem on a grid that gives the model other senses than those of its training."""
        senses = briefing.senses()
        if not senses:
            return
        radius = senses["sensing_radius"]
        window = briefing.extent if radius is None else (2 * radius + 1, 2 * radius + 1)
        check_senses(self.name, self._trained_senses(), {**senses, "window": window})

    def _trained_senses(self) -> dict[str, object]:
        if self.features:
            return self.features._asdict()
        if self._layout:
            return self._layout.senses | {"connectivity": self.actions}
        return {
            "line_of_sight": "visible" in self._parts,
            "connectivity": self.actions,
            "terrain": "costs" in self._parts,
            "window": self._parts["window"].shape,
        }

    def as_trained_on(self, inputs: Observation | Features) -> Observation | NDArray[Any]:
        """Return a batch of observations or of features in the form that the network was trained on."""
        if self._layout and isinstance(inputs, Mapping):
            return flattened.flatten(inputs, self._layout)
        return inputs

    def new_player(self, count: int, seed: int | None) -> "Player":
        return Player(self.policy, count, seed)


class Player:
    """A network playing `count` problems: its recurrent state, and its random numbers unless `seed` is None."""

    def __init__(self, policy: BasePolicy, count: int, seed: int | None) -> None:
        self._policy = policy
        self._takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
        self._random = None if seed is None else torch.Generator().manual_seed(seed).get_state()
        self._state: list[NDArray[np.float32]] = []  # an LSTM's hidden and cell states, indexed [layer, problem, unit]
        state_shape = getattr(policy, "lstm_hidden_state_shape", None)
        if state_shape:
            layers, _, width = state_shape
            self._state = [np.zeros((layers, count, width), np.float32) for _ in range(2)]

    def predict(self, inputs: Any, masks: episodes.Flags, rows: episodes.Rows, fresh: bool) -> episodes.Ints:
        """Choose an action for each of the rows. The arguments are those of `Policy.choose`."""
        arguments: dict[str, Any] = {"episode_start": np.full(len(rows), fresh), "deterministic": self._random is None}
        if self._takes_masks:
            arguments["action_masks"] = masks
        if self._state:
            arguments["state"] = tuple(part[:, rows] for part in self._state)
        with one_thread(), self._own_random_numbers():
            actions, state = self._policy.predict(inputs, **arguments)
        if state is not None:
            for part, latest in zip(self._state, state, strict=True):
                part[:, rows] = latest
        return actions

    @contextmanager
    def _own_random_numbers(self) -> Iterator[None]:
        """Put this player's random state into PyTorch's one generator for a while, and then restore the caller's."""
        if self._random is None:
            yield
            return
        with torch.random.fork_rng(devices=[]):
            torch.set_rng_state(self._random)
            yield
            self._random = torch.get_rng_state()


@contextmanager
def one_thread() -> Iterator[None]:
    """Run PyTorch on one thread, which suits small networks.

    Sums then do not depend on the number of cores, and no thread waits for a busy one.
    """
    onednn: Any = torch.backends.mkldnn  # on ARM, oneDNN only slows layers of this size
    with _using_torch:
        threads = torch.get_num_threads()
        was_enabled = onednn.enabled
        torch.set_num_threads(1)
        onednn.enabled = False
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            onednn.enabled = was_enabled


def check_device(name: str) -> str:
    """Refuse a device that PyTorch cannot use here, where Stable-Baselines3 would silently take the CPU."""
    try:
        torch.zeros(1, device=name).tolist()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"PyTorch cannot use the device {name!r}: {str(error).splitlines()[0]:.120}") from None
    return name


def load_model(source: BaseAlgorithm | str | os.PathLike[str], trust: bool = False) -> LoadedModel:
    """Take a model, or the path of a saved one. Code in the file runs only with `trust`."""
    if isinstance(source, BaseAlgorithm):
        return LoadedModel(source.policy, "the model", vars(source))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"expected a Stable-Baselines3 model or the path of one, not {source!r}")
    path = Path(saved_model(os.fspath(source)) or source).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if not {"data", "policy.pth"} <= {member.name for member in zip_members(path)}:
        raise InputError(f"{path} is not a model saved by Stable-Baselines3")
    return _load(path.read_bytes(), str(path), trust)


@lru_cache(maxsize=4)
def _load(content: bytes, name: str, trust: bool) -> LoadedModel:
    """Load a file's content. The cache is by content, so a file that has changed is read again."""
    try:
        with one_thread(), torch.random.fork_rng(devices=[]):  # a new network draws its first weights
            policy, attributes = read_policy(content, trust)
        return LoadedModel(policy, name, attributes)
    except NeedsTrustError as reason:
        raise InputError(
            f"{name} was not loaded, because {reason}. If you would run its author's code, "
            f"give trust=true, as in {Path(name).name}:trust=true"
        ) from None
    except InputError:
        raise
    except Exception as error:  # a damaged file can raise anything
        raise InputError(f"{name} cannot be loaded: {type(error).__name__}: {' '.join(str(error).split())}") from error


def _other_space(name: str, space: spaces.Space[object]) -> InputError:
    looks_like_features = isinstance(space, spaces.Box) and space == spaces.Box(-1, 1, space.shape, np.float32)
    if looks_like_features and FeatureSettings.of_space(space, name) is None:
        return InputError(
            f"{name} was trained on {spaces.flatdim(space)} values that do not say what they mean; the features of "
            f"with_aids are flat already, so train on them without FlattenObservation, or {flattened.REMEDY}"
        )
    return _other_input(name, " ".join(str(space).split())[:80])


def _other_input(name: str, seen: str) -> InputError:
    return InputError(
        f"{name} was trained on {seen}, and not on an AgentSearch environment's own observation, flattened or not, "
        f"or that of with_aids; {flattened.REMEDY}"
    )
