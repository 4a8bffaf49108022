"""`agentsearch agents`: the list of agents."""

import inspect
from collections.abc import Callable
from typing import Any

from rich.padding import Padding

from agentsearch_gym.cli import options, output
from agentsearch_gym.errors import InputError


def agents(json: options.Json = False) -> None:
    """List the agents, with their parameters, guarantees and papers."""
    from agentsearch_gym.core.registry import agent_entry_points, load_factory

    listed: list[dict[str, Any]] = []
    for name, entry_point in agent_entry_points().items():
        try:
            about = _describe(load_factory(name))
        except InputError as error:  # one broken plug-in must not hide the others
            about = {"error": str(error)}
        listed.append({"name": name, "entry_point": entry_point} | about)
    if json:
        output.print_json(listed)
        return
    for each in listed:
        _print_agent(each)
    output.console().print(
        "The values shown are the defaults, and the guarantees are for worlds that do not change. "
        "Your own agent is module:Class, or module:Class:parameter=value. "
        "Any policy also takes a backup, as in neural:backup=sector-lrta."
    )


def _print_agent(about: dict[str, Any]) -> None:
    if "error" in about:
        lines = [f"Error: {about['error']}"]
    else:
        lines = [about["summary"], f"Kind: {_kind(about)}", f"Guarantee: {about['guarantee']}"]
        if about["paper"]:
            lines.append(f"Paper: {about['paper']}")
    out = output.console()
    parameters = ",".join(f"{key}={default}" for key, default in about.get("parameters", {}).items())
    out.print(f"{about['name']}:{parameters}".removesuffix(":"), style="bold", soft_wrap=True)
    for line in filter(None, lines):
        out.print(Padding(line, (0, 0, 0, 4), expand=False))
    out.print()


def _describe(factory: Callable[..., object]) -> dict[str, Any]:
    named = [each for each in inspect.signature(factory).parameters.values() if each.kind is not each.VAR_KEYWORD]
    return {
        "summary": (factory.__doc__ or "").strip().partition("\n")[0],
        "parameters": {each.name: _as_written(each.default) for each in named},
        "guarantee": getattr(factory, "guarantee", "") or "None stated.",
        "paper": getattr(factory, "paper", ""),
        **{claim: getattr(factory, claim, None) for claim in ("real_time", "agent_centered", "spaces")},
    }


def _kind(about: dict[str, Any]) -> str:
    words = {True: "{}", False: "not {}", None: "{} not stated"}
    claims = [words[about[claim]].format(claim.replace("_", "-")) for claim in ("real_time", "agent_centered")]
    kind = ", ".join(claims)
    if about["spaces"]:
        kind += f"; plays on {', '.join(about['spaces'])}"
    return f"{kind}."


def _as_written(default: object) -> str:
    if default is inspect.Parameter.empty:
        return "(required)"
    return str(default).lower() if default is None or isinstance(default, bool) else str(default)
