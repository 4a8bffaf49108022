"""Print the milliseconds that f-LRTA* spends on a problem of suite-v1 outside its trials, for `release.py`.

It uses only what the release has too. There a trial is timed by the clock, so this needs an idle machine.
"""

import tempfile
import time
from collections.abc import Callable

import gymnasium as gym

from agentsearch_gym import load_results, load_scenario, make_agent, run_study, run_trials

PROBLEMS = load_scenario("suite-v1")
CHOSEN = range(0, len(PROBLEMS), 5)


def with_new_environments() -> float:
    """Each of the three ways plays, and returns the seconds that it spent in trials."""
    envs = (gym.make("AgentSearch/Grid-v0", scenario=[PROBLEMS[index]]) for index in CHOSEN)
    return sum(run_trials(env, make_agent("flrta")).seconds for env in envs)


def with_one_environment(env: gym.Env) -> float:
    agent, seconds = make_agent("flrta"), 0.0
    for index in CHOSEN:
        env.reset(options={"problem": index})
        seconds += run_trials(env, agent).seconds
    return seconds


def in_a_study() -> float:
    with tempfile.TemporaryDirectory() as folder:
        run_study({"scenario": "suite-v1", "agents": ["flrta"]}, folder, workers=0, report=False)
        return load_results(folder)["seconds"].sum()


def milliseconds_outside(play: Callable[[], float], problems: int, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        in_trials = play()
        times.append(time.perf_counter() - began - in_trials)
    return 1000 * min(times) / problems


if __name__ == "__main__":
    shared = gym.make("AgentSearch/Grid-v0", scenario=PROBLEMS)
    new = milliseconds_outside(with_new_environments, len(CHOSEN), 5)
    reused = milliseconds_outside(lambda: with_one_environment(shared), len(CHOSEN), 5)
    print([new, reused, milliseconds_outside(in_a_study, len(PROBLEMS), 2)])
