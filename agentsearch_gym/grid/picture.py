"""The colours of pictures, and a map's cells as pixels. It works on plain arrays, so a map can draw itself with it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FLOOR, WALL, FOGGY_FLOOR, FOGGY_WALL, TRAIL, START, GOAL, AGENT, OPEN_DOOR, SHUT_DOOR, DOOR = range(11)
_HEX = {
    FLOOR: "f8f6f0",
    WALL: "262a36",
    FOGGY_FLOOR: "a0a6b2",
    FOGGY_WALL: "7c8290",
    TRAIL: "fabe6e",
    START: "286edc",
    GOAL: "14a050",
    AGENT: "dc2828",
    OPEN_DOOR: "b0e2e4",
    SHUT_DOOR: "008694",
    DOOR: "62cdd2",  # neither open nor shut, for a picture of more than one moment
}
COLOURS = np.array([list(bytes.fromhex(_HEX[kind])) for kind in sorted(_HEX)], np.uint8)
DEAREST_FLOOR = np.array((70, 128, 96), np.uint8)
DEAREST_GROUND = 9  # the highest cost on generated terrain, and the least that a picture's scale of costs reaches
FRAME_SIDE = 512  # in pixels


class Layers(NamedTuple):
    """The arrays of a `GridMap`, or the same rectangle of each."""

    blocked: NDArray[np.bool_]
    costs: NDArray[np.uint8] | None
    doors: NDArray[np.uint16] | None

    def cut(self, part: tuple[slice, slice]) -> "Layers":
        costs = None if self.costs is None else self.costs[part]
        doors = None if self.doors is None else self.doors[part]
        return Layers(self.blocked[part], costs, doors)

    def dearest(self) -> int:
        """Return the cost that is shaded darkest. All generated terrain shares one scale."""
        return DEAREST_GROUND if self.costs is None else max(int(self.costs.max()), DEAREST_GROUND)

    def pixels(self, block: int, dearest: int, wall: int = WALL) -> NDArray[np.uint8]:
        """Return an RGB pixel for each square of `block` cells a side, which mixes the colours of its cells."""
        walls = block_means(self.blocked, block)
        colours = np.broadcast_to(COLOURS[FLOOR].astype(float), (*walls.shape, 3))
        if self.costs is not None:
            cost_of_free = block_means(self.costs, block) / np.maximum(1 - walls, 1 / block**2)
            colours = floor_colours(np.maximum(cost_of_free, 1), dearest)
        if self.doors is not None:
            colours = mixed(colours, COLOURS[DOOR], block_means(self.doors, block, as_flags=True))
        return mixed(colours, COLOURS[wall], walls).round().astype(np.uint8)


def block_for(shape: tuple[int, ...], pixels: int) -> int:
    """Return how many cells a side must share a pixel, for a map of this shape to fit in `pixels` a side."""
    return math.ceil(max(shape) / pixels)


def block_means(values: NDArray[Any], block: int, as_flags: bool = False) -> NDArray[np.float64]:
    """Return the mean of each square of `block` cells a side, or with `as_flags` the share of it that is not 0.

    It goes strip by strip, so a large map needs no large temporary array.
    """
    lefts = np.arange(0, values.shape[1], block)
    widths = np.diff(lefts, append=values.shape[1])
    rows = []
    for top in range(0, len(values), block):
        strip = values[top : top + block]
        if as_flags:
            strip = strip != 0
        rows.append(np.add.reduceat(strip.sum(axis=0, dtype=np.uint32), lefts) / (len(strip) * widths))
    return np.array(rows)


def floor_colours(costs: NDArray[Any], dearest: int) -> NDArray[np.float64]:
    """Shade the floor by the logarithm of its cost."""
    return mixed(COLOURS[FLOOR], DEAREST_FLOOR, np.log(costs.astype(float)) / np.log(dearest))


def mixed(colours: NDArray[Any], other: NDArray[Any], share: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return RGB colours, each with its share of another mixed in."""
    return np.asarray((1 - share[..., None]) * colours + share[..., None] * other)
