"""Recording histories in the compiled loop, against recording demonstrations through `env.step`."""

import sys

import gymnasium as gym
from ratios import Ratio, best_cpu_seconds, show

from agentsearch_gym import load_scenario, make_agent
from agentsearch_gym.learning import record_demonstrations, record_histories

STEPS = 100_000


def measure() -> list[Ratio]:
    """Both record f-LRTA* on suite-v1, and the demonstrations stay on a problem for as many trials as a history has."""
    problems = load_scenario("suite-v1")
    histories = record_histories(problems, "flrta")
    moves, trials = len(histories.actions), round(histories.terminated.sum() / len(problems))
    del histories
    env = gym.make("AgentSearch/Grid-v0", scenario=problems, trials_per_problem=trials)
    stepped = best_cpu_seconds(lambda: record_demonstrations(env, make_agent("flrta"), STEPS, seed=0), 2) / STEPS
    compiled = best_cpu_seconds(lambda: record_histories(problems, "flrta"), 2) / moves
    detail = f"{1e6 * compiled:.2f} µs a move against {1e6 * stepped:.1f}; {moves:,} moves"
    return [Ratio("Recording histories, against record_demonstrations", stepped / compiled, 10, detail=detail)]


if __name__ == "__main__":
    sys.exit(not show(measure()))
