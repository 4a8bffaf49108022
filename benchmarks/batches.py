"""The compiled vector environment against CartPole-v1's native batch and Minigrid: `python benchmarks/batches.py`.

Those ratios are of CPU time on one thread. The last two, of two threads against one, are of wall time and need two idle
cores; `--threads` measures them alone.
"""

import sys
import time
from typing import Any

import gymnasium as gym
import numpy as np
from ratios import Ratio, best_cpu_seconds, show

from agentsearch_gym import Problem, generate_problem
from agentsearch_gym.learning import Expert, with_aids
from agentsearch_gym.problems.generators.workshop import FAMILIES

BATCH, LARGE_BATCH = 1024, 4096
MINIGRID = "minigrid:MiniGrid-FourRooms-v0"


def steps_a_second(name: str, steps: int, count: int = BATCH, belief: bool = False, **arguments: Any) -> float:
    """Step a batch with random actions, drawn beforehand. Autoresets are part of the time."""
    env = gym.make_vec(name, count, **arguments, **({"threads": 1} if name.startswith("AgentSearch") else {}))
    env = with_aids(env, belief=True) if belief else env
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=(steps, count))

    def play() -> None:
        for action in actions:
            env.step(action)

    return count * steps / best_cpu_seconds(play)


def purposeful_steps_a_second(name: str, steps: int) -> float:
    """Step a batch with the belief, four moves in five being the expert's. It meets more new cells and new problems."""
    env, random = with_aids(gym.make_vec(name, BATCH, threads=1), belief=True), np.random.default_rng(0)
    env.reset(seed=0)
    expert, actions = Expert(env), random.integers(env.single_action_space.n, size=(steps, BATCH))
    for action in actions:
        np.copyto(action, expert.advise().actions, where=random.random(BATCH) < 0.8)
        env.step(action)

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            env.step(action)

    return BATCH * steps / best_cpu_seconds(replay)


def second_thread(steps: int, belief: bool, repeats: int = 7) -> Ratio:
    """Time the same steps on one thread and on two, by turns. Autoresets and their new maps are part of the time."""
    envs = [gym.make_vec("AgentSearch/Rooms-v0", LARGE_BATCH, threads=threads) for threads in (1, 2)]
    envs = [with_aids(env, belief=True) if belief else env for env in envs]
    actions = np.random.default_rng(0).integers(8, size=(steps, LARGE_BATCH))

    def seconds(env: gym.vector.VectorEnv) -> float:
        env.reset(seed=0)
        began = time.perf_counter()
        for action in actions:
            env.step(action)
        return time.perf_counter() - began

    one, two = actions.size / np.min([[seconds(env) for env in envs] for _ in range(repeats)], axis=0)
    work = f"Batch of {LARGE_BATCH} on Rooms{' with the belief' * belief}, on two threads against one"
    return Ratio(work, two / one, 1.6, detail=f"{two:,.0f} steps a second against {one:,.0f}")


def measure_threads(steps: int = 2050) -> list[Ratio]:
    return [second_thread(steps, belief=False), second_thread(steps // 4, belief=True, repeats=3)]


def measure(steps: int = 2050) -> list[Ratio]:
    """Take `steps` steps of each batch. The default spans two episodes in a maze, and eight in other families."""
    cartpole = steps_a_second("CartPole-v1", steps)
    minigrid = steps_a_second(MINIGRID, steps // 10, 16, vectorization_mode="sync", agent_view_size=11)

    def ratio(work: str, ours: float, theirs: float, target: float | None) -> Ratio:
        return Ratio(work, ours / theirs, target, detail=f"{ours:,.0f} steps a second against {theirs:,.0f}")

    fixed = steps_a_second("AgentSearch/Grid-v0", steps)
    ratios = [
        ratio(f"Batch of {BATCH} on a fixed map, against CartPole-v1's", fixed, cartpole, 1.3),
        ratio(f"Batch of {BATCH} on a fixed map, against Minigrid's SyncVectorEnv", fixed, minigrid, 500),
    ]
    for family in map(str.capitalize, FAMILIES):
        generated = steps_a_second(f"AgentSearch/{family}-v0", steps)
        ratios.append(ratio(f"Batch of {BATCH} on 32×32 {family}, against CartPole-v1's", generated, cartpole, 0.25))
    small, large = (
        steps_a_second("AgentSearch/Grid-v0", steps // 10, belief=True, scenario=_rooms(size)) for size in (64, 2048)
    )
    fresh = steps_a_second("AgentSearch/Rooms-v0", steps // 4, belief=True)
    purposeful = purposeful_steps_a_second("AgentSearch/Rooms-v0", steps // 4)
    return [
        *ratios,
        ratio(
            f"Batch of {BATCH} with the belief on 32×32 Rooms, against Minigrid's SyncVectorEnv", fresh, minigrid, 50
        ),
        ratio("The same, heading for the goal", purposeful, minigrid, None),
        ratio(f"Batch of {BATCH} with the belief on a 2048×2048 map, against a 64×64 one", large, small, 0.8),
        *measure_threads(steps),
    ]


def _rooms(size: int) -> list[Problem]:
    return [generate_problem("rooms", size)]


if __name__ == "__main__":
    raise SystemExit(not show(measure_threads() if "--threads" in sys.argv else measure()))
