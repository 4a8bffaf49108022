"""Finding one of a study's agents from what the user calls it."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from agentsearch_gym.errors import InputError, unknown_name
from agentsearch_gym.registry import parse_agent


def find_label(name: str, labels: Collection[str]) -> str:
    """Take a label as it stands, or any part of its parameters that only one agent has, such as `flrta`."""
    if name in labels:
        return name
    agent, parameters = _parsed(name)
    known = {label: _parsed(label) for label in labels}
    matches = [label for label, (other, its) in known.items() if other == agent and parameters.items() <= its.items()]
    if len(matches) != 1:
        raise unknown_name("agent of this study", name, matches or known)
    return matches[0]


def _parsed(label: str) -> tuple[str, dict[str, Any]]:
    with suppress(InputError):
        return parse_agent(label)
    return label, {}
