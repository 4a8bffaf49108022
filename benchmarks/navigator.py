"""What a `Navigator` costs a game: the time of a tick, and the memory of a team. `python benchmarks/navigator.py`."""

import time
import tracemalloc
from collections.abc import Iterator

import gymnasium as gym
import numpy as np
from ratios import Ratio, best_cpu_seconds, show

from agentsearch_gym import Navigator, Problem, load_scenario

AGENTS = ["lrta", "lss-lrta", "flrta", "ribs", "sector-lrta", "tbaa", "dstar-lite"]
RADIUS, TICKS, TEAM = 5, 3000, 100


def cartpole_seconds() -> float:
    """Return the time of one step of CartPole-v1, without its resets."""
    env = gym.make("CartPole-v1")

    def balance() -> None:
        observation, _ = env.reset(seed=0)
        for _ in range(400):
            observation = env.step(int(observation[2] + observation[3] > 0))[0]

    return best_cpu_seconds(balance, repeats=7) / 400


def tick(unit: Navigator, padded: np.ndarray, x: int, y: int) -> tuple[int, int]:
    unit.see(padded[y : y + 2 * RADIUS + 1, x : x + 2 * RADIUS + 1], corner=(x - RADIUS, y - RADIUS))
    return unit.step((x, y))


def tick_seconds(agent: str, problem: Problem) -> list[float]:
    """Return the time of each tick of one journey."""
    unit, at, times = Navigator(agent, problem.map.shape, problem.goal), problem.start, []
    padded = np.pad(problem.map.blocked, RADIUS, constant_values=True).astype(np.int8)
    while at != problem.goal and len(times) < TICKS:
        began = time.perf_counter()
        at = tick(unit, padded, *at)
        times.append(time.perf_counter() - began)
    return times


def team_bytes(problems: list[Problem], count: int) -> int:
    """Return the memory that a team has asked for, after each has walked for 200 ticks from a start of its own."""
    padded = np.pad(problems[0].map.blocked, RADIUS, constant_values=True)
    tracemalloc.start()
    leader = Navigator("lss-lrta", problems[0].map.shape, problems[-1].goal)
    units = [leader, *(leader.teammate() for _ in range(count - 1))]
    places = {unit: problems[number % len(problems)].start for number, unit in enumerate(units)}
    for _ in range(200):
        places = {unit: tick(unit, padded, *at) for unit, at in places.items()}
    in_use = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return in_use


def measure() -> Iterator[Ratio]:
    problems = list(load_scenario("rooms-512"))
    for agent in AGENTS:
        journeys = [tick_seconds(agent, problem) for problem in problems[-5:]]
        mean, first = np.mean(np.concatenate(journeys)), max(times[0] for times in journeys)
        detail = f"{mean * 1e6:.0f} µs; the slowest first tick took {first * 1e3:.2f} ms"
        yield Ratio(f"A tick of {agent} against a step of CartPole", mean / cartpole_seconds(), 5, True, detail=detail)
    alone, together = team_bytes(problems, 1), team_bytes(problems, TEAM)
    detail = f"{together / 2**20:.1f} MiB against {alone / 2**20:.1f}"
    yield Ratio(f"The memory of {TEAM} lss-lrta teammates against one", together / alone, 3, True, detail=detail)


if __name__ == "__main__":
    show(measure())
