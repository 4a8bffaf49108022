"""The colours of pictures, and a map's cells as pixels. It works on plain arrays, so a map can draw itself with it."""

import io
import math
from collections.abc import Mapping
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
FRAME_SIDE = 512  # in pixels
_PREVIEW_SIDE = 384  # in pixels, for a map that has fewer cells a side
_LARGEST_CELL = 32  # in pixels
_MARK_RADIUS = 7  # in pixels


class Layers(NamedTuple):
    """The arrays of a `GridMap`, or the same rectangle of each."""

    blocked: NDArray[np.bool_]
    costs: NDArray[np.uint8] | None
    doors: NDArray[np.uint16] | None
    dearest: int  # the cost that is shaded darkest

    def cut(self, part: tuple[slice, slice]) -> "Layers":
        costs = None if self.costs is None else self.costs[part]
        doors = None if self.doors is None else self.doors[part]
        return Layers(blocked=self.blocked[part], costs=costs, doors=doors, dearest=self.dearest)

    def pixels(self, block: int, wall: int = WALL) -> NDArray[np.uint8]:
        """Return an RGB pixel for each square of `block` cells a side, which mixes the colours of its cells."""
        walls = block_means(self.blocked, block)
        colours = np.broadcast_to(COLOURS[FLOOR].astype(float), (*walls.shape, 3))
        if self.costs is not None:
            share_free = np.maximum(1 - walls, 1 / block**2)  # never 0, since it divides
            cost_of_free = block_means(self.costs, block) / share_free
            colours = floor_colours(np.maximum(cost_of_free, 1), self.dearest)
        if self.doors is not None:
            colours = mixed(colours, COLOURS[DOOR], block_means(self.doors, block, as_flags=True))
        return mixed(colours, COLOURS[wall], walls).round().astype(np.uint8)

    def png(self, marks: Mapping[int, tuple[int, int]]) -> bytes:
        """Return a picture at most FRAME_SIDE pixels a side, with a disc of each mark's colour on its (x, y)."""
        block = block_for(self.blocked.shape, FRAME_SIDE)
        scale = int(np.clip(_PREVIEW_SIDE // max(self.blocked.shape), 1, _LARGEST_CELL))
        pixels = self.pixels(block).repeat(scale, axis=0).repeat(scale, axis=1)
        centres = {kind: (np.array(cell) + 0.5) * scale / block for kind, cell in marks.items()}
        return marked_png(pixels, centres)


def marked_png(pixels: NDArray[np.uint8], centres: Mapping[int, NDArray[Any]]) -> bytes:
    """Encode RGB pixels with a disc for each mark. A clear border leaves room for a disc at the picture's edge."""
    from PIL import Image, ImageDraw, ImageOps

    image = ImageOps.expand(Image.fromarray(pixels).convert("RGBA"), _MARK_RADIUS, fill=(0, 0, 0, 0))
    pen = ImageDraw.Draw(image)
    for kind, centre in centres.items():
        pen.circle((centre + _MARK_RADIUS).tolist(), _MARK_RADIUS, tuple(COLOURS[kind].tolist()), outline="white")
    file = io.BytesIO()
    image.save(file, "png")
    return file.getvalue()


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
        sums = np.add.reduceat(strip.sum(axis=0, dtype=np.uint32), lefts)
        rows.append(sums / (len(strip) * widths))
    return np.array(rows)


def floor_colours(costs: NDArray[Any], dearest: int) -> NDArray[np.float64]:
    """Shade the floor by the logarithm of its cost."""
    return mixed(COLOURS[FLOOR], DEAREST_FLOOR, np.log(costs.astype(float)) / np.log(dearest))


def mixed(colours: NDArray[Any], other: NDArray[Any], share: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return RGB colours, each with its share of another mixed in."""
    return np.asarray((1 - share[..., None]) * colours + share[..., None] * other)
