"""What each agent sees, keeps and was trained on, in the words of a report."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.problem import BaseMap
from agentsearch_gym.envs.provenance import TrainingMaps
from agentsearch_gym.learning.policies.backup import BackedPolicy

_WITHOUT_A_MAP = {  # This says what each such bundled agent keeps, by the name of its class.
    **dict.fromkeys(("LRTAStar", "FALCONS", "QLearning"), "learned values; no map"),
    **dict.fromkeys(("Greedy", "RandomWalk"), "nothing"),
    "LeastVisited": "its visits, within a trial; no map",
}


class Information(NamedTuple):
    """What an agent has to go on.

    Attributes:
        trained_on: The names of the study's maps that it was trained on, or None if it has no training.
        is_recorded: Whether all that it was trained on is known.
    """

    sees: str
    keeps: str
    trained_on: list[str] | None = None
    is_recorded: bool = True


def pooled_information(parts: list[Information | None]) -> Information | None:
    """Pool an agent's seeds or folders. It was trained on a map if any was, which is known only if it is for all."""
    trained = [each for each in parts if each and each.trained_on is not None]
    if not trained:
        return parts[0]
    trained_on = sorted({name for each in trained for name in each.trained_on or ()})
    is_recorded = len(trained) == len(parts) and all(each.is_recorded for each in trained)
    return trained[0]._replace(trained_on=trained_on, is_recorded=is_recorded)


def information_of(agent: Agent, maps: Iterable[BaseMap]) -> Information:
    """Describe an agent that will play on these maps. If it is a policy, it must have been prepared.

    A `heuristic` table or function may have been fitted to any map, so it counts as training that is not recorded.
    """
    if isinstance(agent, BackedPolicy):
        return _information_of_pair(agent, list(maps))
    sees, keeps = _sees_and_keeps(agent)
    heuristic = getattr(agent, "heuristic", None)
    may_be_fitted = callable(heuristic) or isinstance(heuristic, np.ndarray)
    trained = getattr(agent, "training_maps", None)
    if not isinstance(trained, TrainingMaps):
        return Information(sees, keeps, trained_on=[] if may_be_fitted else None, is_recorded=not may_be_fitted)
    maps = list(maps)
    is_recorded = not may_be_fitted and trained.can_tell(maps)
    return Information(sees, keeps, trained_on=sorted(trained.names_among(maps)), is_recorded=is_recorded)


def _information_of_pair(pair: BackedPolicy, maps: list[BaseMap]) -> Information:
    """A pair was trained on whatever either of the two was."""
    policy, backup = information_of(pair.policy, maps), information_of(pair.backup, maps)
    training = pooled_information([each for each in (policy, backup) if each.trained_on is not None] or [policy])
    assert training is not None
    return training._replace(
        sees=f"{policy.sees}; its backup, {backup.sees}", keeps=f"{policy.keeps}; its backup, {backup.keeps}"
    )


def _sees_and_keeps(agent: Agent) -> tuple[str, str]:
    """A user's agent may say so itself, with a method `information`."""
    own = getattr(agent, "information", None)
    if callable(own):
        sees, keeps = own()
        return str(sees), str(keeps)
    if not type(agent).__module__.startswith("agentsearch_gym."):
        return "what it senses", "not stated"
    if keeps := _WITHOUT_A_MAP.get(type(agent).__name__):
        return "its neighbours", keeps
    return "its own map", "a map of all that it senses, and its values or plans"
