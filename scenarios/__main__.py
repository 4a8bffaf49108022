"""Redraw the bundled maps and problems: `python -m agentsearch_gym.scenarios FOLDER`."""

from pathlib import Path

import numpy as np
import typer

from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.problems.formats.map_file import save_map
from agentsearch_gym.problems.formats.scen_file import save_scenario
from agentsearch_gym.problems.generators.shapes import corner_trap
from agentsearch_gym.problems.generators.workshop import generate_problem
from agentsearch_gym.problems.problem import random_problems

PROBLEMS_A_MAP = 20


def dungeon(size: int, seed: int) -> GridMap:
    """Dig halls that do not touch, and join each to the nearest earlier one by a corridor with one bend."""
    random = np.random.RandomState(seed)
    blocked = np.ones((size, size), bool)
    centres: list[tuple[int, int]] = []
    for _ in range(4 * size):
        width, height = random.randint(7, 20, size=2)
        left = random.randint(2, size - width - 1)
        top = random.randint(2, size - height - 1)
        if not blocked[top - 2 : top + height + 2, left - 2 : left + width + 2].all():
            continue
        blocked[top : top + height, left : left + width] = False
        x, y = int(left + width // 2), int(top + height // 2)
        if centres:
            to_x, to_y = min(centres, key=lambda centre: abs(centre[0] - x) + abs(centre[1] - y))
            blocked[y : y + 2, min(x, to_x) : max(x, to_x) + 2] = False
            blocked[min(y, to_y) : max(y, to_y) + 2, to_x : to_x + 2] = False
        centres.append((x, y))
    return GridMap(blocked, f"dungeon-{size}.map")


def generated(family: str, size: int) -> GridMap:
    return GridMap(generate_problem(family, size, split="test").map.blocked, f"{family}-{size}.map")


def redraw(folder: Path) -> None:
    """Write the bundled .map and .scen files into FOLDER, with each map's problems shortest first."""
    folder.mkdir(parents=True, exist_ok=True)
    maps = [dungeon(96, seed=3), generated("caves", 128), generated("rooms", 512), generated("maze", 32)]
    problem_sets = [[corner_trap(48)]]
    problem_sets += [random_problems(each, PROBLEMS_A_MAP, seed=0) for each in maps]
    for problems in problem_sets:
        problems.sort(key=lambda problem: problem.optimal_cost)
        grid_map = problems[0].map
        save_map(grid_map, folder / grid_map.name)
        save_scenario(problems, folder / f"{grid_map.name}.scen")


if __name__ == "__main__":
    typer.run(redraw)
