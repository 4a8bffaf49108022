"""`check_agent`: the contract that every agent should keep, as Gymnasium's `check_env` is for environments."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from agentsearch_gym.core.agent import Agent, CompiledAgent
from agentsearch_gym.core.registry import make_agent
from agentsearch_gym.core.space import ALL_SPACES, GRID
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.errors import InputError, unknown_name, whole_number
from agentsearch_gym.testing import checks
from agentsearch_gym.testing.worlds import check_world
from agentsearch_gym.trials.relay import Relay


class AgentCheckError(AssertionError):
    """An agent broke the contract. The message says how, and on which problem."""


def check_agent(
    factory: Callable[[], Agent] | str,
    *,
    problems: int = 12,
    max_moves: int = 200_000,
    settings: dict[str, Any] | None = None,
    spaces: Sequence[str] | None = None,
    changes: bool | None = None,
) -> None:
    """Play an agent on small generated problems, and raise `AgentCheckError` at the first thing that it does wrong.

    It is held to reaching the goal and converging unless its `converges` is false, and to an optimal path if its
    `optimal` is true. If its `real_time` is true, its work for one move must be counted, and may no more than double
    on a map with sixteen times the cells. A lookahead over about 30,000 fails that, since the maps do not use it up.

    Args:
        factory: Makes a fresh agent: a class, a function, or text such as "flrta:lookahead=3".
        problems: How many to try in each space. They go through several radii, costs and kinds of sensing in turn.
        max_moves: The budget within which it must converge on each.
        settings: The one set of environment settings to use, for an agent that supports no others. On a graph,
            it decides only whether the graph is known.
        spaces: Which to check it in. By default all that its `spaces` declares. Worlds on terrain or graphs that the
            agent refuses with an `InputError` before its first move are skipped.
        changes: Whether to check it on grids whose walls come and go. By default a `CompiledAgent` is, since the
            toolkit lets it cope with that, except where it would be given the whole map of a fixed world.

    Raises:
        AgentCheckError: With what is wrong, and the problem that shows it.
    """
    if isinstance(factory, Agent):
        raise InputError("check_agent needs fresh agents: give it the class, or a function that makes one")
    new_agent = partial(make_agent, factory)
    agent = new_agent()  # made outside the checks, so that a wrong call is not reported as the agent's fault
    if Settings.checked(**settings or {}).max_episode_steps is not None:
        raise InputError("check_agent sets the step limits itself, so leave max_episode_steps out of the settings")
    if spaces is None:
        spaces = agent.spaces
    elif isinstance(spaces, str):
        spaces = [spaces]
    for space in spaces:
        if space not in ALL_SPACES:
            raise unknown_name("space", space, ALL_SPACES)
        agent.check_space(space)
        cases = []
        for number in range(whole_number("problems", problems)):
            recipe, problem, own_settings = check_world(space, number, settings)
            cases.append(checks.Case(new_agent, recipe, problem, own_settings, max_moves))
        _check_space(agent, space, cases, changes)


def _check_space(agent: Agent, space: str, cases: Sequence[checks.Case], changes: bool | None) -> None:
    """Check the cases that the agent accepts. If it refuses them all, the first refusal is reported as its fault."""
    accepted = [case for case in cases if space == GRID or not case.is_refused()]
    for case in accepted or cases:
        _run(case, checks.USUAL)
        usually_copes = isinstance(agent, CompiledAgent | Relay) and case.env().briefing.known_map is None
        if changes or (changes is None and usually_copes):
            _run(case, [checks.changes])
    if agent.real_time:
        known = [case for case in accepted if case.shows_everything]
        unknown = [case for case in accepted if not case.shows_everything]
        for case in known[:1] + unknown[:1]:
            _run(replace(case, recipe=f"ever larger {space} worlds"), [checks.bounded_work])


def _run(case: checks.Case, chosen: Sequence[checks.Check]) -> None:
    """Raise an error for the first fault that any of these checks finds."""
    for check in chosen:
        cause = None
        try:
            fault = next(check(case), None)
        except Exception as error:
            fault = f"it raised {type(error).__name__}: {error}"
            cause = error
        if fault:
            name = check.__name__.replace("_", " ")
            raise AgentCheckError(f"{name}: {fault}. On {case.recipe} with {case.settings}.") from cause
