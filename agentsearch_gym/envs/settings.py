"""The settings that the environments share, checked in one place."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from numbers import Real
from types import NoneType
from typing import Any

from agentsearch_gym.envs.step_limits import UsualLimit
from agentsearch_gym.errors import InputError, true_or_false, unknown_name, whole_number
from agentsearch_gym.grid import moves, sensing
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.problem import GridProblem

RENDER_MODES = ["rgb_array", "ansi"]
_PLAIN_VALUES = (int, float, str, NoneType)

altered = lru_cache(typed=True)(replace)
"""`replace` for settings, which spares checking them again for each environment that is made."""


class UnknownSettingError(InputError, TypeError):
    """The error for a setting that does not exist.

    Some libraries try a keyword to see whether it is accepted, so this is also a TypeError with Python's usual words.
    """


def check_names(given: Iterable[str], others: Iterable[str]) -> None:
    """Refuse a name that is neither one of the `EpisodeSettings` nor among an environment's `others`."""
    known = [*others, *(each.name for each in fields(EpisodeSettings))]
    unknown = set(given).difference(known)
    if unknown:
        name = unknown.pop()
        raise UnknownSettingError(f"{unknown_name('setting', name, known)} (unexpected keyword argument {name!r})")


@dataclass(frozen=True)
class EpisodeSettings:
    """The settings that every environment has. `GridEnv` says what each means."""

    sensing_radius: int | None = 5
    trials_per_problem: int | None = None
    trials_per_episode: int = 1
    max_episode_steps: int | None = None  # -1 for no limit, None for the problems' own
    render_mode: str | None = None

    def __post_init__(self) -> None:
        vars(self).update(sensing_radius=sensing.check_radius(self.sensing_radius))
        if self.render_mode is not None and self.render_mode not in RENDER_MODES:
            raise unknown_name("render_mode", self.render_mode, RENDER_MODES)
        trials = whole_number("trials_per_episode", self.trials_per_episode)
        limit = self.max_episode_steps
        if isinstance(limit, UsualLimit):
            limit = None
        elif limit not in (None, -1):
            limit = whole_number("max_episode_steps", limit, lowest=trials)
        each = self.trials_per_problem
        if each is not None:
            each = whole_number("trials_per_problem", each)
        # The class is frozen, so the checked values cannot be assigned in the usual way.
        vars(self).update(trials_per_problem=each, trials_per_episode=trials, max_episode_steps=limit)

    def step_limit(self, usual: int | None) -> int | None:
        """Return the limit on each trial, given the problems' own. An episode's trials share `max_episode_steps`."""
        if self.max_episode_steps is None:
            return usual
        if self.max_episode_steps == -1:
            return None
        return self.max_episode_steps // self.trials_per_episode

    def episode_limit(self, usual: int | None) -> int | None:
        """Return the limit on a whole episode."""
        trial_limit = self.step_limit(usual)
        if trial_limit is None:
            return None
        if self.max_episode_steps is None:
            return trial_limit * self.trials_per_episode
        return self.max_episode_steps


@dataclass(frozen=True, kw_only=True)
class Settings(EpisodeSettings):
    """The settings of a grid environment. `GridEnv` says what each means."""

    movement: moves.Movement
    line_of_sight: bool = False
    changing: bool = False
    slip: float = 0.0
    terrain: bool = False  # whether the maps have costs; the environment sets this and the next, not the user
    doors: bool = False

    @classmethod
    def checked(cls, diagonal_cost: float | str = "sqrt2", connectivity: int = 8, **others: Any) -> "Settings":
        """Check the user's settings, and fill in the defaults."""
        given = {"diagonal_cost": diagonal_cost, "connectivity": connectivity, **others}
        if all(isinstance(value, _PLAIN_VALUES) for value in given.values()):
            return _remembered_settings(**given)
        return _new_settings(**given)

    def __post_init__(self) -> None:
        super().__post_init__()
        is_number = isinstance(self.slip, Real) and not isinstance(self.slip, bool)
        if not is_number or not 0 <= self.slip <= 1:
            raise InputError(f"slip must be a chance from 0 to 1, not {self.slip!r}")
        vars(self).update(
            line_of_sight=true_or_false("line_of_sight", self.line_of_sight),
            changing=true_or_false("changing", self.changing),
            slip=float(self.slip),
        )

    @property
    def can_converge(self) -> bool:
        """Whether trials can settle on one path. Under doors or slips they cannot."""
        return not (self.doors or self.slip)

    @property
    def may_change(self) -> bool:
        """Whether a cell may be seen otherwise than it was before."""
        return self.changing or self.doors

    @property
    def has_optional_parts(self) -> bool:
        """Whether an observation has more than the window, the position and the goal."""
        return self.terrain or self.line_of_sight or self.trials_per_episode > 1

    def briefing_on(self, problem: GridProblem) -> Briefing:
        """Return what an agent may know before its first move on a problem."""
        return Briefing.of(
            problem,
            self.movement,
            self.sensing_radius,
            self.line_of_sight,
            changing=self.may_change,
            slippery=self.slip > 0,
        )

    def window_shape(self, largest: tuple[int, int]) -> tuple[int, int]:
        """Return the window's shape on maps that fit in `largest`."""
        radius = self.sensing_radius
        return largest if radius is None else (2 * radius + 1, 2 * radius + 1)


def _new_settings(diagonal_cost: float | str, connectivity: int, **others: Any) -> Settings:
    check_names(others, ["line_of_sight", "diagonal_cost", "connectivity", "changing", "slip"])
    return Settings(movement=moves.make_movement(diagonal_cost, connectivity), **others)


_remembered_settings = lru_cache(typed=True)(_new_settings)  # A study asks for the same settings for each problem.
