"""How a step limit gets from `gym.make` to an environment.

`gym.make` gives `max_episode_steps` to a TimeLimit and not to the environment, which needs it too: to fit its usual
limit to its size, and to share a limit among trials. So each id lists `apply_step_limit` in `additional_wrappers`.
"""

from copy import copy
from typing import Any, cast

import gymnasium as gym
from gymnasium.core import ActType, ObsType
from gymnasium.envs.registration import EnvSpec, WrapperSpec
from gymnasium.wrappers import TimeLimit


class UsualLimit(int):
    """An id's limit under its default settings. The type tells it from the same number given by a user."""


class _ForMakeOnly(tuple[WrapperSpec, ...]):
    """Wrappers that `gym.make` applies, and that do not count against the compiled batch.

    `gym.make_vec` refuses a vector entry point if `additional_wrappers` has a length, since it could not apply them.
    It need not apply this one: it passes `max_episode_steps` to the batch itself. So this tuple's length is 0. If
    Gymnasium changes that check, `make_vec` raises, and the tests of step limits show it.
    """

    def __len__(self) -> int:
        return 0


def limit_arguments(usual: int | None = None) -> dict[str, Any]:
    """Return the arguments of `gym.register` that leave the step limit to the environment.

    Without them, `gym.make` follows Gymnasium's rule under an id of your own: the limit is the one that you pass or
    register, and otherwise there is none. Only a registered limit is then shared among repeated trials, and it cannot
    be raised.

    A spec that has been through JSON loses two distinctions. That of a single environment makes a batch only with
    `vectorization_mode="sync"` or `"async"`. In that of the registry or of those two modes, a limit equal to the
    registered one is taken for the default, and grows with `size`.

    Args:
        usual: The environment's limit under its default settings, if it has one.
    """
    marked = None if usual is None else UsualLimit(usual)
    wrapper = WrapperSpec("StepLimit", f"{__name__}:{apply_step_limit.__name__}", {"usual": marked})
    return {"max_episode_steps": marked, "additional_wrappers": _ForMakeOnly([wrapper])}


def apply_step_limit(env: gym.Env[ObsType, ActType], usual: int | None) -> gym.Env[ObsType, ActType]:
    """Tell an environment the limit that `gym.make` has just put on it, and show the outcome in its spec."""
    base: Any = env.unwrapped
    limit: int | None = -1
    if isinstance(env, TimeLimit):
        limit = limit_of(env)
        is_default = type(limit) is type(usual) and limit == usual  # in a spec read from JSON, neither is a UsualLimit
        if is_default:  # the user asked for no limit, so the environment fits its own, and the TimeLimit comes off
            limit = base.spec.kwargs.get("max_episode_steps")
            env = env.env
    base.limit_steps(limit)
    show_limit(base.spec, base.max_episode_steps, base.source.step_limit)
    base.spec.additional_wrappers = limit_arguments()["additional_wrappers"]
    return env


def show_limit(spec: EnvSpec, max_episode_steps: int | None, usual: int | None) -> None:
    """Write a limit into a spec, so that whatever is made from the spec has it too."""
    spec.max_episode_steps = max_episode_steps
    spec.kwargs.pop("max_episode_steps", None)
    if usual and not max_episode_steps:  # a batch that was told nothing would take its usual limit
        spec.kwargs["max_episode_steps"] = -1


def limit_of(wrapper: TimeLimit[ObsType, ActType]) -> int:
    """Read a TimeLimit's limit, which it shows only in a copy of the spec beneath it.

    That spec may be missing, or hold large maps, so a copy of the wrapper is put round a blank environment.
    """
    probe = copy(wrapper)
    probe.env = gym.Env()
    probe.env.spec = EnvSpec("Blank-v0")
    return cast(int, cast(EnvSpec, probe.spec).max_episode_steps)
