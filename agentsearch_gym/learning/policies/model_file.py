"""Reading the network out of a file that Stable-Baselines3 saved, without running anything from the file.

Its settings are pickles, which may call any function. Here each is read into a record of the calls that it asks for.
Arrays and spaces are then made afresh from the numbers in that record, and the only classes taken are the stock ones.
"""

import base64
import importlib
import io
import json
import pickle
import re
import zipfile
from collections.abc import Iterable
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from agentsearch_gym.envs.aids.features import LABEL
from agentsearch_gym.envs.provenance import MAPS_LABEL

# The classes that a file may name: those in each of these modules that derive from the class beside it.
_STOCK: dict[str, type] = {
    "stable_baselines3.common.policies": BasePolicy,
    "stable_baselines3.dqn.policies": BasePolicy,
    "sb3_contrib.common.maskable.policies": BasePolicy,
    "sb3_contrib.common.recurrent.policies": BasePolicy,
    "sb3_contrib.qrdqn.policies": BasePolicy,
    "stable_baselines3.common.torch_layers": BaseFeaturesExtractor,
    "agentsearch_gym.learning.network": BasePolicy,
    "torch.nn.modules.activation": torch.nn.Module,
    "torch.nn.modules.linear": torch.nn.Identity,
}
_SETTINGS = ("policy_class", "policy_kwargs", "observation_space", "action_space", "_last_obs")
_ONLY_FOR_TRAINING = ("optimizer_class", "optimizer_kwargs")


class NeedsTrustError(Exception):
    """Part of a file can be read only by running code that it holds. The message says which part."""


def read_policy(content: bytes, trust: bool) -> tuple[BasePolicy, dict[str, Any]]:
    """Rebuild a saved model's network, and return it with the model's attributes.

    Only the attributes that playing needs are unpickled. With `trust`, that is done as Stable-Baselines3 would do it.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        attributes = {"_last_obs": None} | json.loads(archive.read("data"))
        weights = archive.read("policy.pth")
    for name in _SETTINGS:
        attributes[name] = _setting(name, attributes[name], trust)
    try:
        tensors = torch.load(io.BytesIO(weights), map_location="cpu", weights_only=not trust)
    except pickle.UnpicklingError:
        if trust:
            raise
        raise NeedsTrustError("its policy.pth holds something other than plain weights") from None
    policy = attributes["policy_class"](
        attributes["observation_space"],
        attributes["action_space"],
        lambda _: 0,  # the schedule of the learning rate
        **attributes["policy_kwargs"],
    )
    policy.load_state_dict(tensors)
    return policy, attributes


def _setting(name: str, stored: object, trust: bool) -> Any:
    if not (isinstance(stored, dict) and ":serialized:" in stored):
        return stored
    pickled = base64.b64decode(stored[":serialized:"])
    if trust:
        return pickle.loads(pickled)
    record = _Recorder(io.BytesIO(pickled)).load()
    if name == "policy_kwargs" and isinstance(record, dict):
        record = {key: value for key, value in record.items() if key not in _ONLY_FOR_TRAINING}
    return _rebuilt(record, name)


class _Call:
    """The record of a call that a pickle asked for, and of what the pickle then put into the result.

    Each function or class that the pickle names becomes a subclass. The methods are those that unpickling calls.
    """

    module: ClassVar[str]
    name: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any
    items: dict[object, object]

    def __new__(cls, *arguments: object, **_: object) -> "_Call":
        call = super().__new__(cls)
        call.arguments = arguments
        call.state = None
        call.items = {}
        return call

    def __call__(self, *_: object) -> "_Call":
        return self

    def __setstate__(self, state: object) -> None:
        self.state = state

    def __setitem__(self, key: object, value: object) -> None:
        self.items[key] = value

    def extend(self, values: Iterable[object]) -> None:
        self.items.update(enumerate(values, len(self.items)))


class _Recorder(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Call]:
        """Return a stand-in, and import nothing. This method is a pickle's only way to reach code."""
        return type("Call", (_Call,), {"module": module, "name": name})


def _rebuilt(record: object, place: str) -> Any:
    """Make the value that a record stands for. `place` names the setting, for messages."""
    if isinstance(record, dict):
        return {_rebuilt(key, place): _rebuilt(value, f"{place}[{key!r:.40}]") for key, value in record.items()}
    if isinstance(record, list | tuple | set | frozenset):
        return type(record)(_rebuilt(each, place) for each in record)
    if isinstance(record, _Call):
        return _result(record, place)
    if isinstance(record, type) and issubclass(record, _Call):
        return _stock_class(record, place)
    return record


def _stock_class(named: type[_Call], place: str) -> type:
    if named.module in _STOCK:
        found = vars(importlib.import_module(named.module)).get(named.name)
        if isinstance(found, type) and issubclass(found, _STOCK[named.module]):
            return found
    raise _not_stock(named, place)


def _result(call: _Call, place: str) -> object:
    """Make what a call would have made. Private module paths are left out, since they differ between versions."""
    match call.module.partition(".")[0]:
        case "collections" if call.name == "OrderedDict":
            return _rebuilt(call.items, place)
        case "numpy":
            return _numpy_result(call, place)
        case "gymnasium":
            return _space(call, place)
    raise _not_stock(call, place)


def _numpy_result(call: _Call, place: str) -> object:
    match call.name:
        case "scalar":
            dtype, buffer = call.arguments
            return _array(buffer, dtype, (), "C", place).item()
        case "_frombuffer":
            buffer, dtype, shape, order = call.arguments
            return _array(buffer, dtype, shape, order, place)
        case "_reconstruct":
            _, shape, dtype, is_fortran, buffer = call.state
            return _array(buffer, dtype, shape, "F" if is_fortran else "C", place)
    raise _not_stock(call, place)


def _space(call: _Call, place: str) -> object:
    state = call.state
    match call.name:
        case "Box":
            low, high = _rebuilt((state["low"], state["high"]), place)
            box = spaces.Box(low, high, dtype=_dtype(state["dtype"], place).type)
            return _labelled(box, state, place)
        case "Discrete":
            return spaces.Discrete(_rebuilt(state["n"], place), start=_rebuilt(state.get("start", 0), place))
        case "MultiBinary":
            return spaces.MultiBinary(_rebuilt(state["n"], place))
        case "MultiDiscrete":
            return spaces.MultiDiscrete(_rebuilt(state["nvec"], place))
        case "Dict":
            # Pairs are not sorted again, as a dict would be. Their order is that of the network's inputs.
            pairs = list(_rebuilt(state["spaces"], place).items())
            return _labelled(spaces.Dict(pairs), state, place)
    raise _not_stock(call, place)


def _labelled(space: spaces.Space[object], state: dict[str, object], place: str) -> spaces.Space[object]:
    """Give a rebuilt space the labels that the saved one had: its features, and its training maps."""
    for label in (LABEL, MAPS_LABEL):
        setattr(space, label, _rebuilt(state.get(label, {}), place))
    return space


def _array(
    buffer: bytes, dtype: _Call, shape: tuple[int, ...], order: Literal["C", "F"], place: str
) -> NDArray[np.generic]:
    return np.frombuffer(buffer, _dtype(dtype, place)).reshape(shape, order=order)


def _dtype(call: _Call, place: str) -> np.dtype[Any]:
    if call.name != "dtype" or not re.fullmatch(r"[biuf]\d+", call.arguments[0]):
        raise NeedsTrustError(f"its {place} holds an array of something other than numbers")
    return np.dtype(str(call.arguments[0])).newbyteorder(call.state[1])


def _not_stock(named: _Call | type[_Call], place: str) -> NeedsTrustError:
    if named.module.startswith("cloudpickle"):
        return NeedsTrustError(f"its {place} is a class or function whose code is stored in the file")
    name = f"{named.module}.{named.name}"
    return NeedsTrustError(f"its {place} uses {name!r:.80}, which is no part of a stock Stable-Baselines3 network")
