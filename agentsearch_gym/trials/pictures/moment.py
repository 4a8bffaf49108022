"""The moments of a run that pictures show. They are captured by playing the run again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, SupportsIndex

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.digits import written
from agentsearch_gym.core.estimate import Estimate, OpenDistance, first_estimate
from agentsearch_gym.core.space import Space, unit_of
from agentsearch_gym.core.world import cost_so_far
from agentsearch_gym.envs.base import Observation, SearchEnv, Step
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.sensing import BLOCKED, FREE
from agentsearch_gym.jit import kernel
from agentsearch_gym.trials import Trials, log, run_trials
from agentsearch_gym.trials.pictures.backdrops import BACKDROPS, GraphBackdrop, GridBackdrop, Part


@dataclass(frozen=True)
class Moment:
    """The state of a run after some move. The arrays are cut to the part that is shown."""

    trial: int
    distance: float  # walked so far in this trial
    backdrop: GridBackdrop | GraphBackdrop
    visits: NDArray[np.int64]  # how often each place has been stood on in this trial
    rise: NDArray[np.float64] | None  # how far h has risen above its first estimate
    dead: NDArray[np.bool_] | None
    sectors: NDArray[np.int64] | None  # a number for each part of a sector, and 0 elsewhere
    wrong: NDArray[np.bool_] | None  # where a free cell is believed to be blocked, or a blocked one free
    heading: str = ""  # if given, it is shown in place of the trial and the distance

    @classmethod
    def now(cls, env: SearchEnv, agent: Agent, trial: int, part: Part) -> "Moment":
        """Capture the present state, except for the visits, which `with_visits` adds."""
        learned, backdrop = agent.learned(), BACKDROPS[env.problem.space](env, part)
        rise = learned["h"] - _first_distances(agent.briefing) if "h" in learned else None
        arrays = rise, learned.get("dead"), learned.get("sectors") if backdrop.shows_borders else None
        cut: Any = [None if values is None else values[part].copy() for values in arrays]
        believed = agent.believed_map() if env.briefing.changing else None
        cut.append(None if believed is None else believed[part] == np.where(backdrop.free, BLOCKED, FREE))
        return cls(trial, cost_so_far(env.world), backdrop, np.zeros(0, np.int64), *cut)

    def with_visits(self, places: NDArray[np.int64], agent: Agent, part: Part) -> "Moment":
        visits = np.zeros(agent.briefing.extent, np.int64)
        np.add.at(visits, places if places.ndim == 1 else (places[:, 1], places[:, 0]), 1)
        return replace(self, visits=visits[part].copy())

    @property
    def walked(self) -> str:
        return f"walked {written(self.distance, ',.0f')}"


@dataclass(frozen=True)
class Runner:
    """A finished run, and what it takes to play it again. The agent must be deterministic."""

    name: str
    env: SearchEnv  # it has just one problem, and is as the run left it
    new_agent: Callable[[], Agent]
    result: Trials

    def ends(self, timed: bool) -> NDArray[np.float64 | np.int64]:
        """The game time, or else the move, at which each trial ended."""
        times = self.result.game_times if timed else None
        return np.cumsum(self.result.moves if times is None else times)

    def replay(self, shown: dict[int, list[float]], part: Part, timed: bool) -> list[Moment]:
        """Play the run again. `shown` has, by trial, the game times or else the moves at which to capture it."""
        agent, result, played, moments = self.new_agent(), self.result, 0, list[Moment]()
        for trial, times in sorted(shown.items()):
            how: dict[str, Any] = {"work_per_move": result.work_per_move, "seed": None if played else 0}
            if trial - played > 1:
                run_trials(self.env, agent, max_trials=trial - played - 1, until_converged=False, **how)
                how["seed"] = None
            camera, moves = _Camera(self, agent, trial, part, times, timed), result.moves[trial - 1]
            if not timed and trial == max(shown):  # nothing after the last moment need be played
                moves = int(min(moves, times[-1]))
            env = camera if timed or times[0] < moves else self.env  # without the camera, the compiled loop can run
            walk = run_trials(env, agent, max_trials=1, max_moves=max(1, moves), record=True, **how)
            same = (getattr(walk, key)[0] == getattr(result, key)[trial - 1] for key in ("costs", "cells", "reached"))
            if moves == result.moves[trial - 1] and not all(same):
                fault = f"replayed, the agent took other moves in trial {trial}"
                raise InputError(f"no picture was saved: {fault}; seed it")
            camera.shoot_until(np.inf)
            places, played = walk.places(), trial
            moments += [shot.with_visits(places[: steps + 1], agent, part) for steps, shot in camera.shots]
        return moments


class _Camera(gym.Wrapper[Observation, SupportsIndex, Observation, SupportsIndex]):
    """A wrapper that captures a `Moment` at given times within one trial. A move that is under way is shown as made."""

    def __init__(self, runner: Runner, agent: Agent, trial: int, part: Part, times: list[float], timed: bool) -> None:
        super().__init__(runner.env)
        self.shots: list[tuple[int, Moment]] = []  # each moment, with the number of moves made by then
        self._base, self._agent, self._trial, self._part, self._times = runner.env, agent, trial, part, list(times)
        self._timed, self._wait_cost = timed, runner.result.problem.step_cost
        self._clock = log.TrialLog.open(1, None, False, runner.result.work_per_move).state

    def step(self, action: SupportsIndex) -> Step:
        world = self._base.world
        if self._timed:
            log.enter_move(self._clock, world.walker, self._agent.tally)
            self.shoot_until(cost_so_far(world) + self._clock.waits * self._wait_cost)
        else:
            self.shoot_until(world.walker.steps)
        return self._base.step(action)

    def shoot_until(self, now: float) -> None:
        while self._times and self._times[0] <= now:
            del self._times[0]
            moment = Moment.now(self._base, self._agent, self._trial, self._part)
            self.shots.append((self._base.world.walker.steps, moment))


def _first_distances(briefing: BaseBriefing) -> NDArray[np.float64]:
    space, units = briefing.space, briefing.space.zeros(np.int64)
    _fill_with_estimates(units, briefing.estimate or OpenDistance(briefing.goal_cell), space)
    return np.asarray(space.as_map(units) / unit_of(space))


@kernel
def _fill_with_estimates(units: NDArray[np.int64], estimate: Estimate, space: Space) -> None:
    for cell in range(len(units)):
        units[cell] = first_estimate(estimate, space, cell)
