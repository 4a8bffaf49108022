"""The settings that all the environments share, checked in one place."""

import inspect
from copy import copy
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from agentsearch_gym.errors import true_or_false, unknown_name, whole_number
from agentsearch_gym.grid.moves import Movement, make_movement
from agentsearch_gym.grid.sensing import check_radius

RENDER_MODES = ["rgb_array", "ansi"]


@dataclass(frozen=True)
class Settings:
    """See `GridEnv` for what each means."""

    movement: Movement
    sensing_radius: int | None
    line_of_sight: bool
    trials_per_problem: int | None
    trials_per_episode: int
    max_episode_steps: int | None  # -1 for no limit, None for the problems' own
    render_mode: str | None

    @classmethod
    def checked(
        cls,
        sensing_radius: int | str | None = 5,
        line_of_sight: bool = False,
        diagonal_cost: float | str = "sqrt2",
        connectivity: int = 8,
        trials_per_problem: int | None = None,
        trials_per_episode: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **unknown: object,
    ) -> "Settings":
        for name in unknown:
            raise unknown_name("setting", name, list(inspect.signature(cls.checked).parameters)[:-1])
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise unknown_name("render_mode", render_mode, RENDER_MODES)
        if trials_per_problem is not None:
            trials_per_problem = whole_number("trials_per_problem", trials_per_problem)
        trials_per_episode = whole_number("trials_per_episode", trials_per_episode)
        if max_episode_steps is None:
            max_episode_steps = _limit_given_to_make()
        if max_episode_steps not in (None, -1):
            max_episode_steps = whole_number("max_episode_steps", max_episode_steps, lowest=trials_per_episode)
        return cls(
            make_movement(diagonal_cost, connectivity),
            check_radius(sensing_radius),
            true_or_false("line_of_sight", line_of_sight),
            trials_per_problem,
            trials_per_episode,
            max_episode_steps,
            render_mode,
        )

    def step_limit(self, usual: int | None) -> int | None:
        """Return the limit on each trial, given the problems' own. An episode's trials share `max_episode_steps`."""
        if self.max_episode_steps is None:
            return usual
        return None if self.max_episode_steps == -1 else self.max_episode_steps // self.trials_per_episode

    def observation_space(self, shape: tuple[int, int]) -> spaces.Space[Any]:
        """Return the space of observations on maps that fit in `shape`."""
        radius = self.sensing_radius
        window = list(shape) if radius is None else [2 * radius + 1] * 2
        # A Box with equal bounds is warned about, so a map one cell wide is given room for two.
        highest = np.maximum(np.array(shape[::-1]) - 1, 1)
        cell = spaces.Box(0, highest, (2,), np.int64)
        parts: dict[str, spaces.Space[Any]] = {
            "window": spaces.MultiBinary(window),
            "position": cell,
            "goal": copy(cell),
        }
        if self.line_of_sight:
            parts["visible"] = spaces.MultiBinary(window)
        if self.trials_per_episode > 1:
            parts["new_trial"] = spaces.MultiBinary(1)
        return spaces.Dict(parts)


def _limit_given_to_make() -> int | None:
    """Find `max_episode_steps` in the `gym.make` call that is building this environment, if there is one.

    `gym.make` keeps that argument for a TimeLimit wrapper and does not pass it on. The environment needs it too:
    to lift or replace a limit that grows with the size, and to know that a cut-off episode has ended.
    """
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not gym.make.__code__:
        frame = frame.f_back
    if frame is None:
        return None
    spec = frame.f_locals["env_spec"]
    if not str(spec.entry_point).startswith("agentsearch_gym."):  # someone's own environment, built on ours
        return None
    limit: int | None = frame.f_locals["max_episode_steps"]
    return spec.max_episode_steps if limit is None else limit
