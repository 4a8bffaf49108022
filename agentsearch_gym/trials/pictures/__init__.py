"""Pictures and animations of runs: where an agent walked, and what it had learned by then."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.digits import written
from agentsearch_gym.trials.pictures.backdrops import Part, part_walked
from agentsearch_gym.trials.pictures.frames import save_frames
from agentsearch_gym.trials.pictures.moment import Moment, Runner
from agentsearch_gym.trials.pictures.whole_run import plot_run as plot_run
from agentsearch_gym.trials.result import Trials

_EVEN_FRAMES = 36
_QUICKENING_FRAMES = 10
_LATER_TRIALS = 12


def save_walk(path: Path, runner: Runner) -> None:
    """Save a run's first and last trials, or animate its first trial and show the ends of some later ones."""
    result = runner.result
    animated = path.suffix.lower() == ".gif"
    part = part_walked(runner.env)
    moments: list[Moment] = []
    if animated:
        stops = np.unique(np.linspace(max(1, result.moves[0]), 1, _EVEN_FRAMES).astype(int))
        for stop in stops[:-1].tolist():  # A compiled run for each frame is quicker than one plain run for all.
            moments += runner.replay({1: [stop]}, part, timed=False)
    later = np.geomspace(result.trials, 2, _LATER_TRIALS if animated else 1).round().astype(int).tolist()
    at_their_ends = {trial: [np.inf] for trial in [1, *later] if trial <= result.trials}
    moments += runner.replay(at_their_ends, part, timed=False)
    frames = [[moment] for moment in moments] if animated else [moments]
    titles = [f"{runner.name} on {result.problem.map.name}"] * len(frames)
    save_frames(path, frames, titles, [120 if frame[0].trial == 1 else 300 for frame in frames])


def save_race(path: Path, runners: Sequence[Runner]) -> None:
    """Save how several runs ended, side by side, or animate them in step by game time or, if one has none, by moves.

    The pace is even until the first run is over, and then quickens.
    """
    problem = runners[0].result.problem
    timed = all(runner.result.summary()["total_game_time"] is not None for runner in runners)
    ends = [runner.ends(timed)[-1] for runner in runners]
    tick = problem.step_cost if timed else 1
    times = np.array([max(ends)])
    if path.suffix.lower() == ".gif" and min(ends) > 0:
        even = np.linspace(0, min(ends), _EVEN_FRAMES + 1)[1:]
        quickening = np.geomspace(min(ends), max(ends), _QUICKENING_FRAMES + 1)
        times = np.unique(np.ceil(np.concatenate([even, quickening]) / tick)) * tick
        times[-1] = max(times[-1], *ends)  # Rounding must not put the last frame before the end of a run.
    part = part_walked(*(runner.env for runner in runners))
    by_runner = [moments_at(times, runner, part, timed) for runner in runners]
    frames = list(zip(*by_runner, strict=True))
    titles = [f"{problem.map.name}, {_at(time, timed)}" for time in times]
    durations = [200 if time < min(ends) else 500 for time in times]
    save_frames(path, frames, titles, durations, side_by_side=True)


def moments_at(times: NDArray[np.float64], runner: Runner, part: Part, timed: bool) -> list[Moment]:
    """Return a runner's moments at these times, which count from the start of its run."""
    ends = runner.ends(timed)
    trials = np.searchsorted(ends[:-1], times) + 1
    beginnings = np.r_[0, ends]
    shown = {trial: (times[trials == trial] - beginnings[trial - 1]).tolist() for trial in trials.tolist()}
    moments = []
    for time, moment in zip(times, runner.replay(shown, part, timed), strict=True):
        state = moment.walked if time < ends[-1] else f"{_ending(runner.result)} {_at(ends[-1], timed)}"
        moments.append(replace(moment, heading=f"{runner.name}, trial {moment.trial:,}\n{state}"))
    return moments


def _ending(result: Trials) -> str:
    if result.converged:
        return "converged"
    return "stopped" if result.reached[-1] else "cut off"


def _at(time: float, timed: bool) -> str:
    clock = "game time" if timed else "move"
    return f"at {clock} {written(time, ',.0f')}"
