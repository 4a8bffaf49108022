"""Agents by name. The package knows each only as a `module:Class` string, so an outside agent is as good as ours."""

import importlib
import inspect
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache, partial
from importlib import metadata
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeAlias

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.errors import InputError, unknown_name

ENTRY_POINT_GROUP = "agentsearch_gym.agents"
SAVED_POLICY = "agentsearch_gym.learning:SavedPolicy"
FUNCTION_POLICY = "agentsearch_gym.learning:FunctionPolicy"
BACKED_POLICY = "agentsearch_gym.learning:BackedPolicy"
PAIRING = ("backup", "patience")
"""The parameters that every policy takes, besides its own."""

AgentFactory: TypeAlias = Callable[..., Agent]

_registered = {
    "lrta": "agentsearch_gym.agents.lrta:LRTAStar",
    "lss-lrta": "agentsearch_gym.agents.lss_lrta:LSSLRTAStar",
    "ribs": "agentsearch_gym.agents.ribs:RIBS",
    "flrta": "agentsearch_gym.agents.flrta:FLRTAStar",
    "falcons": "agentsearch_gym.agents.falcons:FALCONS",
    "rtaa": "agentsearch_gym.agents.rtaa:RTAAStar",
    "dalss-lrta": "agentsearch_gym.agents.dalss_lrta:DaLSSLRTAStar",
    "sector-lrta": "agentsearch_gym.agents.sector_lrta:SectorLRTAStar",
    "learned-lrta": "agentsearch_gym.agents.learned_lrta:LearnedLRTAStar",
    "wlss-lrta": "agentsearch_gym.agents.wlss_lrta:WeightedLSSLRTAStar",
    "lrts": "agentsearch_gym.agents.lrts:LRTS",
    "tbaa": "agentsearch_gym.agents.tbaa:TBAAStar",
    "dstar-lite": "agentsearch_gym.agents.dstar_lite:DStarLite",
    "hpa": "agentsearch_gym.agents.hpa:HPAStar",
    "astar": "agentsearch_gym.agents.astar:AStar",
    "pra": "agentsearch_gym.agents.pra:PRAStar",
    "random": "agentsearch_gym.agents.baselines:RandomWalk",
    "greedy": "agentsearch_gym.agents.baselines:Greedy",
    "least-visited": "agentsearch_gym.agents.baselines:LeastVisited",
    "q-learning": "agentsearch_gym.agents.q_learning:QLearning",
    "neural": "agentsearch_gym.learning:NeuralPolicy",
    "policy": SAVED_POLICY,
}
_signature_of_class: Callable[[type], inspect.Signature] = lru_cache(maxsize=64)(inspect.signature)
_WORDS = {"true": True, "false": False, "none": None}
_ENTRY_POINT = re.compile(r"[\w.]+:[\w.]+")
_ZIP_AND_PARAMETERS = re.compile(r"(?i)(?P<file>(?:(?!:\s*[\w-]+\s*=).)+\.zip)(?P<parameters>:.*)?")
_COLON_BEFORE_PARAMETER = re.compile(r":(?=\s*[\w-]+\s*=)")


def register_agent(name: str, entry_point: str) -> None:
    """Give an agent a name, in this process.

    Args:
        name: The name for `make_agent` and studies, made of letters, digits, hyphens and underscores.
        entry_point: Where the agent is, as `module:Class`.
    """
    if not re.fullmatch(r"[\w-]+", name) or not _ENTRY_POINT.fullmatch(entry_point):
        raise InputError(f"expected a plain name and 'module:Class', not {name!r} and {entry_point!r}")
    if _registered.setdefault(name, entry_point) != entry_point:
        raise InputError(f"the agent name {name!r} is already taken by {_registered[name]}")


def agent_entry_points() -> dict[str, str]:
    """Return every agent's `module:Class` by name: ours, then those that installed packages declare."""
    declared = metadata.entry_points(group=ENTRY_POINT_GROUP)
    return _registered | {point.name: point.value for point in declared if point.name not in _registered}


def make_agent(spec: Any, /, **parameters: object) -> Agent:
    """Make an agent from a name or a `module:Class`, with parameters as keywords or written after a colon.

    `make_agent("flrta", lookahead=10)` and `make_agent("flrta:lookahead=10")` are the same.

    Args:
        spec: The agent's name, its class, or a function that makes it. Any policy will do as well: a saved model's
            file, a Stable-Baselines3 model, a function from an observation to an action, or the `module:attribute`
            of one of those. An agent that is already made is copied.
        **parameters: The agent's parameters. They override those written in `spec`. Any policy also takes `backup`
            and `patience`, which make it a `BackedPolicy`.

    Returns:
        A new agent. Unless it is a copy, it has learned nothing yet.

    Raises:
        InputError: If the name, a parameter or a value is wrong.
    """
    written: dict[str, object] = {}
    if callable(spec) or _is_model(spec) or isinstance(spec, Agent):
        name = getattr(spec, "__name__", type(spec).__name__)
        factory = as_factory(spec, name)
    elif isinstance(spec, os.PathLike):
        name = "policy"
        written = {"path": spec}
        factory = load_factory(name)
    else:
        name, written = parse_agent(spec)
        factory = load_factory(name)
    parameters = written | parameters
    pairing = pairing_among(parameters, factory)
    own = {key: value for key, value in parameters.items() if key not in pairing}
    _check_parameters(name, factory, own)
    try:
        agent = factory(**own)
        if isinstance(agent, Agent):
            return paired(agent, pairing)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    raise InputError(f"{name} made a {type(agent).__name__}, which is not an agentsearch_gym.Agent")


def pairing_among(parameters: Mapping[str, object], factory: AgentFactory) -> dict[str, object]:
    """Pick out the `backup` and its `patience`. A parameter of either name that the factory itself takes is its own."""
    pairing = {key: parameters[key] for key in PAIRING if key in parameters}
    if not pairing:
        return pairing
    declared = inspect.signature(factory.function if isinstance(factory, _FromFunction) else factory).parameters
    pairing = {key: value for key, value in pairing.items() if key not in declared}
    if "backup" not in pairing and any(each.kind is each.VAR_KEYWORD for each in declared.values()):
        return {}
    return pairing


def paired(agent: Agent, pairing: Mapping[str, object]) -> Agent:
    """Return the agent with the backup that `pairing_among` found, or alone if that is missing or None."""
    if pairing.get("backup") is not None:
        return load_factory(BACKED_POLICY)(agent, **pairing)
    if pairing and "backup" not in pairing:
        raise InputError("patience is for a policy with a backup, as in neural:backup=sector-lrta,patience=4")
    return agent


def without_brackets(spec: str) -> str:
    """Turn `(flrta:lookahead=3,weight=2)`, which is how one agent is written as another's parameter, into its name."""
    is_bracketed = spec.startswith("(") and spec.endswith(")")
    return spec[1:-1] if is_bracketed else spec


def parse_agent(spec: str, folder: Path = Path()) -> tuple[str, dict[str, Any]]:
    """Split `name:key=value,...` or `module:Class:key=value,...` into the name and the parameters.

    `FILE.zip` is short for `policy:path=FILE.zip`. So is the name that `model.save` was given for a file in `folder`,
    unless it is an agent's.
    """
    if not isinstance(spec, str):
        raise InputError(f"an agent is named by text such as 'flrta:lookahead=10', not by {spec!r}")
    if saved := _ZIP_AND_PARAMETERS.fullmatch(spec.strip()):
        _, parameters = _split(f"policy{saved['parameters'] or ''}")
        return "policy", {"path": saved["file"]} | parameters
    name, *listed = _COLON_BEFORE_PARAMETER.split(spec.strip(), maxsplit=1)
    file = _model_named(name, folder)
    if file:
        _, parameters = _split(":".join(["policy", *listed]))
        return "policy", {"path": file} | parameters
    return _split(spec)


def with_parameter(spec: str, key: str, value: str) -> str:
    """Write one more parameter after an agent's name, and after any that it has."""
    separator = "," if _COLON_BEFORE_PARAMETER.search(spec) else ":"
    return f"{spec.strip().rstrip(':,')}{separator}{key}={value}"


def _model_named(name: str, folder: Path) -> str | None:
    """Return the file of the saved model that has this name, unless an agent has it too."""
    if name == "policy":  # that agent needs a path, so its name alone may be a file's
        return saved_model(name, folder)
    if name in _registered or _ENTRY_POINT.fullmatch(name):
        return None
    file = saved_model(name, folder)
    if file and name not in agent_entry_points():  # asked last, since it looks through the installed packages
        return file
    return None


def saved_model(name: str, folder: Path = Path()) -> str | None:
    """Return the name of the file that `model.save(name)` wrote, if there is one. It may have added .zip."""
    path = folder / os.path.expanduser(name)  # noqa: PTH111 (unlike Path's methods, these take any text)
    for suffix in ("", ".zip"):
        if os.path.isfile(f"{path}{suffix}"):  # noqa: PTH113
            return name + suffix
    return None


def _split(spec: str) -> tuple[str, dict[str, Any]]:
    """Split a spec at its first parameter, and read the parameters."""
    first = re.search(r"[:,]\s*[\w-]*\s*=", spec)
    name = spec[: first.start()] if first else spec
    listed = spec[first.start() + 1 :] if first else ""
    parameters: dict[str, Any] = {}
    for item in filter(str.strip, re.split(r",(?![^()]*\))", listed)):  # a comma within brackets is the value's
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if not (key and equals and value):
            raise InputError(f"{spec!r}: expected parameter=value, not {item.strip()!r}")
        if key in parameters:
            raise InputError(f"{spec!r}: {key} is given twice")
        parameters[key] = parse_value(value)
    return name.strip().removesuffix(":"), parameters


def parse_value(text: str) -> Any:
    """Read a number, true, false or none. Anything else stays text."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


def entry_point_of(name: str) -> str:
    """Return the `module:attribute` that a name stands for."""
    base, colon, rest = name.partition(":")
    if colon:
        if base in _registered and not rest.replace(".", "_").isidentifier():
            raise InputError(f"{name!r}: expected parameter=value, not {rest!r}")
        if base.endswith(".py"):
            raise InputError(f"{name!r}: name a module without .py, as in {Path(base).stem}:{rest}, from its folder")
        return name
    known = _registered if name in _registered else agent_entry_points()
    if name not in known:
        raise unknown_name("agent", name, known)
    return known[name]


def load_attribute(name: str, role: str) -> Any:
    """Import what a name or a `module:attribute` stands for."""
    module_name, _, attribute = entry_point_of(name).partition(":")
    try:
        return attrgetter(attribute)(importlib.import_module(module_name))
    except (ImportError, AttributeError, ValueError, TypeError, SyntaxError) as error:
        hint = f"; parameters of {module_name} are written parameter=value" if module_name in _registered else ""
        raise InputError(f"cannot load the {role} {name!r}: {error}{hint}") from error


def load_factory(name: str) -> AgentFactory:
    """Import the class or function that makes the agent of this name."""
    found = load_attribute(name, "agent")
    if inspect.isabstract(found):
        raise InputError(f"the agent {name!r} must define {' and '.join(sorted(found.__abstractmethods__))}")
    return as_factory(found, name)


def copy_of_agent(agent: Agent, advice: str) -> Agent:
    """Return a deep copy, or else refuse with some advice, which follows the word "so"."""
    try:
        return deepcopy(agent)
    except Exception as error:  # each library refuses to be copied with an error of its own
        reason = " ".join(str(error).split())
        raise InputError(f"this {type(agent).__name__} cannot be copied ({reason:.80}), so {advice}") from error


def as_factory(found: object, name: str) -> AgentFactory:
    """Return a function that makes agents from a class, a function, a model, or an agent that is to be copied."""
    if isinstance(found, Agent):
        return lambda: copy_of_agent(found, advice=f"{name!r} must be its class, or a function that makes one")
    if _is_model(found):
        return partial(load_factory(SAVED_POLICY), found)
    if not callable(found):
        raise InputError(f"{name!r} is a {type(found).__name__}, not an agent's class or a policy")
    factory: AgentFactory = found
    first = _required_first_parameter(factory)
    return factory if first is None else _FromFunction(factory, first.name)


class _FromFunction:
    """Makes agents from a function that needs a first argument, and so may be either a factory or a policy."""

    def __init__(self, function: AgentFactory, first: str) -> None:
        self.function = function
        self._first = first
        self.__doc__ = function.__doc__

    def __call__(self, /, **parameters: object) -> Agent:
        """Call the function if its first argument is among the parameters. If not, it is a policy, so wrap it."""
        # A policy's argument may well be named for what it asks to be shown.
        is_shown = self._first == "features" or (self._first == "text" and parameters.get("text") is True)
        is_factory = self._first in parameters and not is_shown
        chosen = self.function if is_factory else partial(load_factory(FUNCTION_POLICY), self.function)
        _check_parameters("function", chosen, parameters)
        return chosen(**parameters)


def _required_first_parameter(factory: AgentFactory) -> inspect.Parameter | None:
    """Return a function's first parameter, if it must be given and may be given by position, as an observation is."""
    if inspect.isclass(factory):
        return None
    first = next(iter(inspect.signature(factory).parameters.values()), None)
    if first is None or first.default is not first.empty or first.kind in (first.KEYWORD_ONLY, first.VAR_KEYWORD):
        return None
    return first


def _is_model(found: object) -> bool:
    """Tell whether it is a Stable-Baselines3 model, without importing that library."""
    return any(kind.__module__ == "stable_baselines3.common.base_class" for kind in type(found).__mro__)


def _check_parameters(name: str, factory: AgentFactory, parameters: dict[str, object]) -> None:
    signature = _signature_of_class(factory) if inspect.isclass(factory) else inspect.signature(factory)
    takes_any_keyword = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    unknown = [key for key in parameters if key not in signature.parameters]
    if unknown and not takes_any_keyword:
        raise unknown_name(f"{name} parameter", unknown[0], signature.parameters)
    try:
        signature.bind(**parameters)
    except TypeError as error:
        raise InputError(f"{name}: {error}") from None
