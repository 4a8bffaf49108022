"""Draw the manual's animation of two groups passing through a doorway. `python benchmarks/doorway.py FILE.gif`."""

import itertools
import sys

import numpy as np
from PIL import Image, ImageDraw

from agentsearch_gym import Navigator, Team
from agentsearch_gym.grid.map import Position

CELL = 24  # pixels
FRAMES_PER_TICK = 3
FRAME_MS, PAUSE_MS = 60, 1200
MOST_TICKS = 200
FLOOR, WALL, FROM_WEST, FROM_EAST = "#f7f5f0", "#44474f", "#0072b2", "#e69f00"

Places = dict[Navigator, Position]


def play(walls: np.ndarray) -> list[Places]:
    """Play the manual's game loop, and return the units' places at each tick."""
    team = Team("dstar-lite", map=walls)
    places = {}
    for x in (1, 2, 3):
        for y in (3, 4, 5, 6, 7):
            places[team.add(goal=(x + 17, y))] = (x, y)
            places[team.add(goal=(x, y))] = (x + 17, y)
    history = [places]
    while not all(unit.status == "arrived" for unit in places):
        if len(history) > MOST_TICKS:
            raise RuntimeError("the groups did not get through")
        history.append(team.step(history[-1]))
    return history


def frame(walls: np.ndarray, before: Places, after: Places, progress: float) -> Image.Image:
    """Draw the units part of the way through a tick, and their goals as dots."""
    height, width = walls.shape
    image = Image.new("RGB", (width * CELL, height * CELL), FLOOR)
    draw = ImageDraw.Draw(image)
    for y, x in np.argwhere(walls):
        draw.rectangle([x * CELL, y * CELL, (x + 1) * CELL, (y + 1) * CELL], fill=WALL)

    def disc(unit: Navigator, cell: np.ndarray, radius: float) -> None:
        middle = (cell + 0.5) * CELL
        colour = FROM_WEST if unit.goal[0] > width / 2 else FROM_EAST
        draw.ellipse([*(middle - radius), *(middle + radius)], fill=colour)

    for unit in before:
        disc(unit, np.array(unit.goal), radius=0.1 * CELL)
    for unit, here in before.items():
        disc(unit, np.add(here, progress * np.subtract(after[unit], here)), radius=0.36 * CELL)
    return image


def main(path: str) -> None:
    walls = np.zeros((11, 22), bool)
    walls[:, 11] = True
    walls[5:7, 11] = False
    history = play(walls)
    frames = [
        frame(walls, before, after, part / FRAMES_PER_TICK)
        for before, after in itertools.pairwise(history)
        for part in range(FRAMES_PER_TICK)
    ]
    frames.append(frame(walls, history[-1], history[-1], 0))
    durations = [PAUSE_MS, *[FRAME_MS] * (len(frames) - 2), PAUSE_MS]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0, optimize=True)
    print(f"All arrived in {len(history) - 1} ticks.")


if __name__ == "__main__":
    main(sys.argv[1])
