"""What new goals cost a team, and how large its pickle is. `python benchmarks/orders.py`."""

import pickle
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import psutil
from ratios import Ratio, show

from agentsearch_gym import Team, load_map

PLANNER, REAL_TIME = "dstar-lite", "sector-lrta"
UNITS, ORDERS, TICKS_PER_ORDER, RUNS = 200, 5, 50, 3


class Costs(NamedTuple):
    order_seconds: float  # the median over the ticks on which every unit gets a new goal
    resident_bytes: int
    pickled_bytes: int
    loaded_bytes: int  # the resident memory of the unpickled team


def play(agent: str) -> Costs:
    """Send each unit to one random cell after another, on a map that the team knows."""
    walls = load_map("dao/den520d").blocked
    cells = [(x, y) for y, x in np.argwhere(~walls).tolist()]
    rng, process = np.random.default_rng(0), psutil.Process()

    def draw() -> list[tuple[int, int]]:
        return [cells[index] for index in rng.choice(len(cells), UNITS, replace=False)]

    team = Team(agent, map=walls)
    team.step({team.add(cells[0]): cells[-1]})  # so that the compiled code is not counted
    before = process.memory_info().rss
    places = {team.add(cell): cell for cell in draw()}
    seconds = []
    for _ in range(ORDERS):
        goals = draw()
        began = time.process_time()
        for unit, goal in zip(places, goals, strict=True):
            unit.order(goal)
        places = team.step(places)
        seconds.append(time.process_time() - began)
        for _ in range(TICKS_PER_ORDER - 1):
            places = team.step(places)
    resident = process.memory_info().rss - before

    saved = pickle.dumps((team, places))
    before = process.memory_info().rss
    loaded_team, loaded_places = pickle.loads(saved)
    loaded = process.memory_info().rss - before
    assert list(loaded_team.step(loaded_places).values()) == list(team.step(places).values())
    return Costs(
        order_seconds=float(np.median(seconds)),
        resident_bytes=resident,
        pickled_bytes=len(saved),
        loaded_bytes=loaded,
    )


def measure() -> Iterator[Ratio]:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh_processes:
        runs = list(fresh_processes.map(play, RUNS * [PLANNER, REAL_TIME]))
    planner, real_time = min(runs[::2]), min(runs[1::2])
    yield Ratio(
        f"New goals for {UNITS} units of {REAL_TIME} against {PLANNER}",
        real_time.order_seconds / planner.order_seconds,
        target=1,
        at_most=True,
        detail=f"{real_time.order_seconds * 1e3:.0f} ms against {planner.order_seconds * 1e3:.0f}",
    )
    for agent, costs in (PLANNER, planner), (REAL_TIME, real_time):
        yield Ratio(
            f"The pickle of {UNITS} units of {agent}",
            costs.pickled_bytes / 1e6,
            target=150,
            at_most=True,
            unit=" MB",
            detail=f"they take {costs.resident_bytes / 1e6:.0f} MB, and {costs.loaded_bytes / 1e6:.0f} once loaded",
        )


if __name__ == "__main__":
    show(measure())
