"""What a `Navigator` costs a game: the time of a tick, and the memory of a team. `python benchmarks/navigator.py`."""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import numpy as np
import psutil
from ratios import Ratio, best_cpu_seconds, show

from agentsearch_gym import Navigator, Problem, load_scenario

AGENTS = ["lrta", "lss-lrta", "flrta", "ribs", "sector-lrta", "tbaa", "dstar-lite"]
RADIUS, TICKS, TEAM = 5, 3000, 100


def cartpole_seconds() -> float:
    """Return the time of one step of CartPole-v1."""
    env = gym.make("CartPole-v1")

    observation, actions = env.reset(seed=0)[0], []
    for _ in range(400):
        actions.append(int(observation @ (0.1, 0.5, 10, 1) > 0))  # this keeps the pole up
        observation = env.step(actions[-1])[0]
    return best_cpu_seconds(lambda: [env.reset(seed=0), *map(env.step, actions)], repeats=7) / len(actions)


def tick(unit: Navigator, padded: np.ndarray, x: int, y: int) -> tuple[int, int]:
    unit.see(padded[y : y + 2 * RADIUS + 1, x : x + 2 * RADIUS + 1], corner=(x - RADIUS, y - RADIUS))
    return unit.step((x, y))


def journey(agent: str, problem: Problem) -> tuple[float, float, int]:
    """Return the time of a journey's first tick, that of all its ticks, and their number."""
    unit, ticks = Navigator(agent, problem.map.shape, problem.goal), 1
    padded = np.pad(problem.map.blocked, RADIUS, constant_values=True).astype(np.int8)
    began = time.process_time()
    at = tick(unit, padded, *problem.start)
    first = time.process_time() - began
    while at != problem.goal and ticks < TICKS:
        at, ticks = tick(unit, padded, *at), ticks + 1
    return first, time.process_time() - began, ticks


def team_bytes(count: int) -> int:
    """Return the resident memory that a team takes, after each unit has walked to one goal from a start of its own."""
    problems, process = load_scenario("rooms-512"), psutil.Process()
    padded, goal = np.pad(problems[0].map.blocked, RADIUS, constant_values=True), problems[-1].goal
    Navigator("lss-lrta", (2, 2), (1, 1)).step((0, 0))  # so that the compiled code is not counted
    before, leader = process.memory_info().rss, Navigator("lss-lrta", problems[0].map.shape, goal)
    units = [leader, *(leader.teammate() for _ in range(count - 1))]
    places = {unit: problems[-1 - number % len(problems)].start for number, unit in enumerate(units)}
    while places := {unit: tick(unit, padded, *at) for unit, at in places.items() if at != goal}:
        pass
    return process.memory_info().rss - before


def measure() -> Iterator[Ratio]:
    problems = list(load_scenario("rooms-512"))
    for agent in AGENTS:
        firsts, seconds, ticks = np.min([[journey(agent, each) for each in problems[-5:]] for _ in range(3)], 0).T
        mean, first = seconds.sum() / ticks.sum(), firsts.max()
        detail = f"{mean * 1e6:.0f} µs; the slowest first tick took {first * 1e3:.2f} ms"
        yield Ratio(f"A tick of {agent} against a step of CartPole", mean / cartpole_seconds(), 5, True, detail=detail)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        alone, together = fresh_processes.map(team_bytes, [1, TEAM])
    detail = f"{together / 2**20:.1f} MiB against {alone / 2**20:.1f}"
    yield Ratio(f"The memory of {TEAM} lss-lrta teammates against one", together / alone, 3, True, detail=detail)


if __name__ == "__main__":
    show(measure())
