"""The moments of a run that pictures show. They are captured by playing the run again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, SupportsIndex

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.digits import written
from agentsearch_gym.core.world import cost_so_far
from agentsearch_gym.envs.base import Observation, SearchEnv, Step
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.sensing import BLOCKED, FREE
from agentsearch_gym.trials import Trials, log, run_trials
from agentsearch_gym.trials.pictures.backdrops import Backdrop, Part, kind_of_backdrop
from agentsearch_gym.trials.pictures.learned import Learned


@dataclass(frozen=True)
class Moment:
    """The state of a run after some move. The arrays are cut to the part that is shown."""

    trial: int
    distance: float  # walked so far in this trial
    backdrop: Backdrop
    visits: NDArray[np.int64]  # how often each place has been stood on in this trial
    learned: Learned
    wrong: NDArray[np.bool_] | None  # where a free cell is believed to be blocked, or a blocked one free
    is_cut_off: bool = False  # whether the trial has ended here, short of the goal
    heading: str = ""  # if given, it is shown in place of the trial and the distance

    @classmethod
    def now(cls, env: SearchEnv, agent: Agent, trial: int, part: Part) -> "Moment":
        """Capture the present state, except for the visits, which `with_visits` adds."""
        backdrop = kind_of_backdrop(env.problem)(env.present_problem, part)
        backdrop.show_as_met(env)
        believed = agent.believed_map() if env.briefing.changing else None
        return cls(
            trial=trial,
            distance=cost_so_far(env.world),
            backdrop=backdrop,
            visits=np.zeros(0, np.int64),
            learned=Learned.by(agent, backdrop),
            wrong=None if believed is None else believed[part] == np.where(backdrop.free, BLOCKED, FREE),
        )

    def with_visits(self, places: NDArray[np.int64], agent: Agent, part: Part) -> "Moment":
        visits = np.zeros(agent.briefing.extent, np.int64)
        np.add.at(visits, places if places.ndim == 1 else (places[:, 1], places[:, 0]), 1)
        return replace(self, visits=visits[part].copy())

    @property
    def walked(self) -> str:
        distance = written(self.distance, ",.0f")
        return f"cut off after walking {distance}" if self.is_cut_off else f"walked {distance}"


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
        agent = self.new_agent()
        moments: list[Moment] = []
        played = 0
        for trial, times in sorted(shown.items()):
            if trial > played + 1:
                self._play(self.env, agent, played, max_trials=trial - played - 1, until_converged=False)
            moves = int(self.result.moves[trial - 1])
            if not timed and trial == max(shown):  # Nothing after the last moment need be played.
                moves = int(min(moves, times[-1]))
            camera = _Camera(self, agent, trial, part, times, timed)
            shoots_on_the_way = timed or times[0] < moves
            env = camera if shoots_on_the_way else self.env  # Without the camera, the compiled loop can run.
            walk = self._play(env, agent, trial - 1, max_trials=1, max_moves=max(1, moves), record=True)
            if moves == self.result.moves[trial - 1]:
                self._check_same(walk, trial)
            camera.shoot_until(np.inf)
            places = walk.places()
            for steps, shot in camera.shots:
                is_cut_off = steps == self.result.moves[trial - 1] and not self.result.reached[trial - 1]
                moments.append(replace(shot, is_cut_off=is_cut_off).with_visits(places[: steps + 1], agent, part))
            played = trial
        return moments

    def _play(self, env: gym.Env[Any, Any], agent: Agent, played: int, **limits: Any) -> Trials:
        """Play on after some trials. Before the first, a seed puts doors and slips back as they were at the start."""
        seed = None if played else 0
        return run_trials(env, agent, work_per_move=self.result.work_per_move, seed=seed, **limits)

    def _check_same(self, walk: Trials, trial: int) -> None:
        for name in ("costs", "cells", "reached"):
            if getattr(walk, name)[0] != getattr(self.result, name)[trial - 1]:
                fault = f"replayed, the agent took other moves in trial {trial}"
                raise InputError(f"no picture was saved: {fault}; seed it")


class _Camera(gym.Wrapper[Observation, SupportsIndex, Observation, SupportsIndex]):
    """A wrapper that captures a `Moment` at given times within one trial. A move that is under way is shown as made."""

    def __init__(self, runner: Runner, agent: Agent, trial: int, part: Part, times: list[float], timed: bool) -> None:
        super().__init__(runner.env)
        self.shots: list[tuple[int, Moment]] = []  # each moment, with the number of moves made by then
        self._base = runner.env
        self._agent = agent
        self._trial = trial
        self._part = part
        self._times = list(times)
        self._timed = timed
        self._wait_cost = runner.result.problem.step_cost
        game_log = log.TrialLog.open(
            max_trials=1, max_moves=None, until_converged=False, work_per_move=runner.result.work_per_move
        )
        self._clock = game_log.state  # It counts the waits.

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
