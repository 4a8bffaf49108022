"""The real-time agents against HOG2, the authors' C++ library, and at radius 5 against the known map."""

import csv
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import gymnasium as gym
from ratios import Ratio, best_cpu_seconds, show, yardstick_seconds

from agentsearch_gym import GridMap, load_map, make_agent, run_trials

# HOG2 (commit 70842df4, g++ -O3) on the twenty problems to convergence, in yardsticks, with each problem's set-up.
HOG2_YARDSTICKS = {
    "ribs": 40,
    "lss-lrta:lookahead=1": 2418,
    "lss-lrta:lookahead=10": 656,
    "lss-lrta:lookahead=100": 218,
    "flrta:lookahead=1,weight=10": 295,
    "flrta:lookahead=10,weight=10": 142,
    "flrta:lookahead=100,weight=10": 59,
}


class Case(NamedTuple):
    map: GridMap
    start: tuple[int, int]
    goal: tuple[int, int]


def read_cases(problems: Path) -> list[Case]:
    with problems.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    ends = [[(int(row[f"{end}_x"]), int(row[f"{end}_y"])) for end in ("start", "goal")] for row in rows]
    return [Case(load_map(f"dao/{row['map']}"), *pair) for row, pair in zip(rows, ends, strict=True)]


def converge(cases: list[Case], agent: str, radius: int | None, expansions: list[int]) -> None:
    """Do all that a user's run does but read the maps. A copy of each map keeps no work from an earlier repeat."""
    expansions.clear()
    for grid_map, start, goal in cases:
        settings = {"start": start, "goal": goal, "sensing_radius": radius, "diagonal_cost": 1.5}
        env = gym.make("AgentSearch/Grid-v0", map=grid_map.blocked, **settings)
        result = run_trials(env, make_agent(agent))
        assert result.converged
        expansions.append(int(result.expansions.sum()))


def timed(cases: list[Case], agent: str, radius: int | None) -> tuple[float, float]:
    """Return the seconds in all, and for one expansion."""
    expansions: list[int] = []
    seconds = best_cpu_seconds(partial(converge, cases, agent, radius, expansions))
    return seconds, seconds / sum(expansions)


def measure(problems: Path) -> list[Ratio]:
    cases = read_cases(problems)
    against_hog2, against_known = [], []
    for agent, yardsticks in HOG2_YARDSTICKS.items():
        known, limited = timed(cases, agent, None), timed(cases, agent, 5)
        seconds, each = timed(cases, agent, 1) if agent == "ribs" else known
        detail = f"{seconds:.3f} s, {each * 1e9:.1f} ns an expansion"
        against_hog2.append(
            Ratio(f"{agent} against HOG2", yardsticks * yardstick_seconds() / seconds, 10, detail=detail)
        )
        against_known.append(Ratio(f"{agent}: an expansion at radius 5", limited[1] / known[1], 1.3, at_most=True))
    mean = Ratio("their geometric mean", geometric_mean(ratio.value for ratio in against_hog2), 15)
    return [*against_hog2, mean, *against_known]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: realtime.py SPEED_PROBLEMS.csv")
    sys.exit(not show(measure(Path(sys.argv[1]))))
