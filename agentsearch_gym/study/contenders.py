"""From a study's `agents` and its sweeps to the list of what is run on each problem."""

import inspect
import math
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from agentsearch_gym.errors import InputError, unknown_name
from agentsearch_gym.registry import parse_agent
from agentsearch_gym.study.conditions import SETTINGS, Conditions
from agentsearch_gym.study.portable import PortableAgent
from agentsearch_gym.study.runs import Contender
from agentsearch_gym.study.study_file import StudyKeys, as_list

MOST_CONTENDERS = 1000
_ENTRY_KEYS = ("agent", "label")


def contenders(keys: StudyKeys, folder: Path) -> list[Contender]:
    """Expand every sweep, and make each agent once, so that a fault in any stops the study before it starts."""
    settings = keys.model_extra or {}
    count = sum(math.prod(len(as_list(values)) for values in (settings | entry).values()) for entry in keys.agents)
    if count > MOST_CONTENDERS:
        raise InputError(f"the sweeps give {count:,} combinations of agent and settings, over {MOST_CONTENDERS:,}")
    found: dict[tuple[str, Conditions], Contender] = {}
    for entry in keys.agents:
        overrides = {key: values for key, values in entry.items() if key in SETTINGS}
        for label, agent in _agents_of(entry, folder):
            for written in _sweep(settings | overrides):
                contender = Contender.of(label, agent, Conditions.checked(written))
                if found.setdefault((label, contender.conditions), contender) != contender:
                    raise InputError(f"two different agents have the label {label!r}")
    return list(found.values())


def _agents_of(entry: Mapping[str, Any], folder: Path) -> Iterator[tuple[str, PortableAgent]]:
    """Yield an entry's agents with their labels. Its keys other than settings are the agent's parameters."""
    spec, label = entry.get("agent"), entry.get("label")
    if not isinstance(spec, str) or not isinstance(label, str | None):
        raise InputError(
            f'an agent\'s table needs agent = "NAME", and any label as text, but it is {dict(entry)!r:.80}'
        )
    name, in_spec = parse_agent(spec)
    bare = PortableAgent.named(name, folder)
    in_table = {key: values for key, values in entry.items() if key not in (*_ENTRY_KEYS, *SETTINGS)}
    _check_keys(name, bare, in_spec, in_table)
    for chosen in _sweep(in_table):
        agent = bare.given(in_spec | chosen, folder)
        try:
            agent.make()
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"{name}: {cause.removeprefix(f'{agent.entry_point}: ')}") from error
        if label:
            yield _written(label, {key: chosen[key] for key in chosen if len(as_list(in_table[key])) > 1}), agent
        else:
            yield _written(name, agent.parameters) if chosen else spec.strip(), agent


def _check_keys(name: str, agent: PortableAgent, in_spec: Mapping[str, Any], in_table: Mapping[str, Any]) -> None:
    accepted = inspect.signature(agent.factory()).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
    for key in (*in_spec, *in_table):
        if key in in_spec and key in in_table:
            raise InputError(f"{name}: {key} is given twice")
        if key in SETTINGS and key not in accepted:
            raise InputError(f'{key} is a setting, so write it beside the agent: {{ agent = "{name}", {key} = ... }}')
        if key not in accepted and not takes_any:
            raise unknown_name(f"key for {name}", key, [*accepted, *SETTINGS, "label"])
    for key, values in in_table.items():
        if not all(isinstance(value, str | int | float | None) for value in as_list(values)):
            raise InputError(f"{name}: {key} must be a number, text, true or false, or a list of these to sweep")


def _sweep(keys: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    lists = {key: as_list(values) for key, values in keys.items()}
    for key in lists:
        if not lists[key]:
            raise InputError(f"{key} is an empty list")
    return (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))


def _written(name: str, parameters: Mapping[str, Any]) -> str:
    values = {key: value if isinstance(value, str) else str(value).lower() for key, value in parameters.items()}
    return f"{name}:{','.join(f'{key}={value}' for key, value in values.items())}" if values else name
