"""Fitting a policy to the senses that a problem gives it."""

from collections.abc import Mapping, Sequence
from typing import Any

from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.envs.aids.features import FeatureSettings
from agentsearch_gym.errors import InputError


def features_for(briefings: Sequence[BaseBriefing], **aids: Any) -> FeatureSettings:
    """Describe the features that a `Policy` wants, for its `begin_problems` to return.

    Args:
        briefings: Those that `begin_problems` got. They must be of a grid.
        **aids: `radius`, `visits`, `belief` and `image`, as for `with_aids`; and `repeated_trials`, which a policy
            whose attribute of that name is true need not give.

    Returns:
        The settings of the features that `with_aids` gives with these arguments.
    """
    senses = briefings[0].senses()
    if not senses:
        raise InputError("features and the belief are for grids; on a graph, a policy takes the observation as it is")
    return FeatureSettings.checked(**(senses | aids))


def check_senses(name: str, trained: Mapping[str, object], senses: Mapping[str, object]) -> None:
    """Refuse to let a network play with other senses than those of its training."""
    differing = [key for key in trained if key in senses and trained[key] != senses[key]]
    if differing:
        then = ", ".join(f"{key}={trained[key]}" for key in differing)
        now = ", ".join(f"{key}={senses[key]}" for key in differing)
        raise InputError(
            f"{name} was trained with {then}, and cannot play with {now}; use the settings of its training"
        )
