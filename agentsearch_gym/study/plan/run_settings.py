"""The settings of a run, each of which a study may sweep or an agent's entry may override."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.errors import InputError, true_or_false, whole_number
from agentsearch_gym.grid.moves import Movement, make_movement
from agentsearch_gym.study.store.columns import Value
from agentsearch_gym.trials.run import AUTO, LONGEST_TRIAL, USUAL_TRIALS, usual_step_limit

GRID_SETTINGS = ("line_of_sight", "diagonal_cost", "connectivity", "slip")
_WORLD = ("sensing_radius", *GRID_SETTINGS)
_LIMITS = ("max_episode_steps", "max_trials", "max_moves", "trials", "work_per_move")
NO_STEP_LIMIT = -1


@dataclass(frozen=True)
class RunSettings:
    """The settings under which an agent plays.

    Attributes:
        sensing_radius: None if the whole map is known.
        line_of_sight: None once the settings are fitted to a graph. So are the other `GRID_SETTINGS`.
        max_episode_steps: The most moves in one trial, or `AUTO`, or `NO_STEP_LIMIT`. For an agent that makes no claim
            to converge, `NO_STEP_LIMIT` means a million moves, since it may walk in a circle.
        max_moves: The most moves in the whole run.
        trials: Play exactly this many trials, converged or not.
        work_per_move: For game time, the work that fits in the time of one move.
        keep: Whether one agent plays all of a map's problems, in order.
    """

    sensing_radius: int | None = 5
    line_of_sight: bool | None = False
    diagonal_cost: float | str | None = "sqrt2"
    connectivity: int | None = 8
    slip: float | None = 0.0
    max_episode_steps: int | str | None = None
    max_trials: int | None = None
    max_moves: int | None = None
    trials: int | None = None
    work_per_move: int | None = None
    keep: bool = False

    @classmethod
    def checked(cls, written: Mapping[str, Any]) -> "RunSettings":
        """Check settings as a study file has them, where "none" lifts a limit."""
        given = asdict(cls()) | dict(written)
        world = Settings.checked(**{name: given[name] for name in _WORLD})
        limits = {name: _limit(name, given[name]) for name in _LIMITS}
        if limits["trials"] and limits["max_trials"] and limits["trials"] > limits["max_trials"]:
            raise InputError(f"trials = {limits['trials']} is more than max_trials = {limits['max_trials']}")
        is_root_two = make_movement(given["diagonal_cost"]) == make_movement()
        return cls(
            sensing_radius=world.sensing_radius,
            line_of_sight=world.line_of_sight,
            diagonal_cost="sqrt2" if is_root_two else float(given["diagonal_cost"]),
            connectivity=world.movement.connectivity,
            slip=world.slip,
            keep=true_or_false("keep", given["keep"]),
            **limits,
        )

    @classmethod
    def of_columns(cls, columns: Mapping[str, Value]) -> "RunSettings":
        """Undo `columns`, for the settings that a manifest has."""
        written = dict(columns)
        written["trials"] = written.pop("fixed_trials")
        if written["diagonal_cost"] == 2**0.5:
            written["diagonal_cost"] = "sqrt2"
        return cls.checked(written)

    def for_agent(self, converges: bool) -> "RunSettings":
        """Fill in the limits without which an agent that never converges would never stop. With slips, none does."""
        steps = self.max_episode_steps
        if steps is None and not converges:
            steps = AUTO
        elif steps == NO_STEP_LIMIT:
            steps = None if converges else LONGEST_TRIAL
        own = self if converges and not self.slip else self._with_fixed_trials()
        return replace(own, max_episode_steps=steps)

    def _with_fixed_trials(self) -> "RunSettings":
        return replace(self, trials=self.trials or self.max_trials or USUAL_TRIALS)

    def on(self, problem: BaseProblem) -> "RunSettings":
        """Fit the settings to a problem: a step limit of AUTO becomes a number, and on a graph any radius is 1.

        Nothing converges among doors, so there the number of trials is fixed.
        """
        own = self._with_fixed_trials() if problem.has_doors else self
        if fixed := problem.fixed_settings(self.sensing_radius):
            own = replace(own, **fixed)  # type: ignore[arg-type]
        if self.max_episode_steps != AUTO:
            return own
        return replace(own, max_episode_steps=usual_step_limit(problem, own.movement))

    @property
    def movement(self) -> Movement | None:
        """None in a run on a graph."""
        if self.diagonal_cost is None or self.connectivity is None:
            return None
        return make_movement(self.diagonal_cost, self.connectivity)

    def env_for(self, problem: BaseProblem, changing: bool = False) -> SearchEnv:
        # Every result needs the optimal cost. Once it is known, the environment need not check that a path exists.
        problem.optimal_cost_under(self.movement)
        arguments = self.on(problem).for_env()
        if changing:
            arguments["changing"] = True
        return env_for(problem, **arguments)

    def for_env(self) -> dict[str, Any]:
        """Return the arguments for the environment."""
        names = _WORLD if self.connectivity else ["sensing_radius"]  # A graph has none of the `GRID_SETTINGS`.
        world = {name: getattr(self, name) for name in names}
        return world | {"max_episode_steps": self.max_episode_steps or NO_STEP_LIMIT}

    def for_run_trials(self) -> dict[str, Any]:
        """Return the arguments for `run_trials`."""
        return {
            "max_trials": self.trials or self.max_trials,
            "max_moves": self.max_moves,
            "until_converged": self.trials is None,
            "work_per_move": self.work_per_move,
            "keep": self.keep,
        }

    def columns(self) -> dict[str, Value]:
        """Return the settings as the results have them. There `trials` counts those played, so this one is renamed."""
        row = vars(self) | {"diagonal_cost": 2**0.5 if self.diagonal_cost == "sqrt2" else self.diagonal_cost}
        row["fixed_trials"] = row.pop("trials")
        return row


def _limit(name: str, value: object) -> Any:
    if name == "max_episode_steps" and value in (AUTO, NO_STEP_LIMIT):
        return value
    return None if value in (None, "none") else whole_number(name, value)


SETTINGS = tuple(field.name for field in fields(RunSettings))
