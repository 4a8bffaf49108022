"""What a study adds to its runs."""

import sys
import tempfile
import time
from pathlib import Path

from ratios import Ratio, show

from agentsearch_gym import load_results, run_study
from agentsearch_gym.study.study_file import StudySource

SMALL_PROBLEMS = {"scenario": "rooms", "size": 16, "sample": 10_000, "agents": ["flrta"]}


def measure() -> list[Ratio]:
    """Count as overhead all but the time in the trials: making the maps, starting a worker, storing and reporting."""
    _timed(SMALL_PROBLEMS | {"sample": 2}, workers=1)  # compiles
    elapsed, in_trials, runs = _timed(SMALL_PROBLEMS, workers=1)
    detail = f"{runs:,} runs on one worker: {elapsed:.1f} s in all, {in_trials:.1f} s in trials"
    return [Ratio("A study's overhead for a run", 1000 * (elapsed - in_trials) / runs, 2, True, " ms", detail)]


def _timed(study: StudySource, workers: int) -> tuple[float, float, int]:
    """Return the seconds by the clock, the seconds within trials, and the number of runs."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        run_study(study, Path(folder), workers=workers)
        elapsed = time.perf_counter() - began
        runs = load_results(folder)
    if runs["error"].count():
        raise RuntimeError(f"runs failed: {runs['error'].drop_nulls()[0]}")
    return elapsed, float(runs["seconds"].sum()), len(runs)


if __name__ == "__main__":
    sys.exit(not show(measure()))
