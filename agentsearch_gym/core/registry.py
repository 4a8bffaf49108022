"""Agents by name. The package knows each only as a `module:Class` string, so an outside agent is as good as ours."""

import importlib
import inspect
import os
import re
from collections.abc import Callable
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


def register_agent(name: str, entry_point: str) -> None:
    """Give an agent a name, in this process.

    Args:
        name: The name for `make_agent` and studies, made of letters, digits, hyphens and underscores.
        entry_point: Where the agent is, as `module:Class`.
    """
    if not re.fullmatch(r"[\w-]+", name) or not re.fullmatch(r"[\w.]+:[\w.]+", entry_point):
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
            of one of those.
        **parameters: The agent's parameters. They override those written in `spec`.

    Returns:
        A new agent that has learned nothing yet.

    Raises:
        InputError: If the name, a parameter or a value is wrong.
    """
    if callable(spec) or _is_model(spec):
        name, written = getattr(spec, "__name__", type(spec).__name__), dict[str, Any]()
        factory = as_factory(spec, name)
    else:
        name, written = ("policy", {"path": spec}) if isinstance(spec, os.PathLike) else parse_agent(spec)
        factory = load_factory(name)
    parameters = written | parameters
    _check_parameters(name, factory, parameters)
    try:
        agent = factory(**parameters)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if not isinstance(agent, Agent):
        raise InputError(f"{name} made a {type(agent).__name__}, which is not an agentsearch_gym.Agent")
    return agent


def parse_agent(spec: str, folder: Path = Path()) -> tuple[str, dict[str, Any]]:
    """Split `name:key=value,...` or `module:Class:key=value,...` into the name and the parameters.

    `FILE.zip` is short for `policy:path=FILE.zip`. So is the name that `model.save` was given for a file in `folder`,
    unless it is an agent's.
    """
    if not isinstance(spec, str):
        raise InputError(f"an agent is named by text such as 'flrta:lookahead=10', not by {spec!r}")
    if saved := re.fullmatch(r"(?i)((?:(?!:\s*[\w-]+\s*=).)+\.zip)(:.*)?", spec.strip()):
        return "policy", {"path": saved[1]} | _split(f"policy{saved[2] or ''}")[1]
    name, *listed = re.split(r":(?=\s*[\w-]+\s*=)", spec.strip(), maxsplit=1)
    is_agent = (name in _registered and name != "policy") or re.fullmatch(r"[\w.]+:[\w.]+", name)
    file = None if is_agent else saved_model(name, folder)
    if file and (name == "policy" or name not in agent_entry_points()):  # "policy" needs a path, so it may be a file
        return "policy", {"path": file} | _split(":".join(["policy", *listed]))[1]
    return _split(spec)


def saved_model(name: str, folder: Path = Path()) -> str | None:
    """Return the name of the file that `model.save(name)` wrote, if there is one. It may have added .zip."""
    path = folder / os.path.expanduser(name)  # noqa: PTH111 (unlike Path's methods, these take any text)
    return next((name + end for end in ("", ".zip") if os.path.isfile(f"{path}{end}")), None)  # noqa: PTH113


def _split(spec: str) -> tuple[str, dict[str, Any]]:
    first = re.search(r"[:,]\s*[\w-]*\s*=", spec)
    name, listed = (spec[: first.start()], spec[first.start() + 1 :]) if first else (spec, "")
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


def as_factory(found: object, name: str) -> AgentFactory:
    """Return a function that makes agents from a class, a function, a model, or an agent that is to be copied."""
    if isinstance(found, Agent):
        return lambda: deepcopy(found)
    if _is_model(found):
        return partial(load_factory(SAVED_POLICY), found)
    if not callable(found):
        raise InputError(f"{name!r} is a {type(found).__name__}, not an agent's class or a policy")
    factory: AgentFactory = found
    first = None if inspect.isclass(found) else next(iter(inspect.signature(found).parameters.values()), None)
    if first is None or first.default is not first.empty or first.kind in (first.KEYWORD_ONLY, first.VAR_KEYWORD):
        return factory

    def make(**parameters: object) -> Agent:
        """Call the function if its first argument is among the parameters. If not, it is a policy, so wrap it."""
        # A policy's argument may well be named for what it asks to be shown.
        is_shown = first.name == "features" or (first.name == "text" and parameters.get("text") is True)
        is_factory = first.name in parameters and not is_shown
        chosen = factory if is_factory else partial(load_factory(FUNCTION_POLICY), found)
        _check_parameters("function", chosen, parameters)
        return chosen(**parameters)

    make.__doc__ = found.__doc__
    return make


def _is_model(found: object) -> bool:
    return any(kind.__module__ == "stable_baselines3.common.base_class" for kind in type(found).__mro__)


def _check_parameters(name: str, factory: AgentFactory, parameters: dict[str, object]) -> None:
    signature = _signature_of_class(factory) if inspect.isclass(factory) else inspect.signature(factory)
    if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
        for key in parameters.keys() - signature.parameters.keys():
            raise unknown_name(f"{name} parameter", key, signature.parameters)
    try:
        signature.bind(**parameters)
    except TypeError as error:
        raise InputError(f"{name}: {error}") from None
