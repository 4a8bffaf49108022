"""A graph's nodes and edges as pixels. It works on plain arrays, so a network can draw itself with it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from agentsearch_gym.grid.picture import COLOURS, FLOOR, FOGGY_WALL, FRAME_SIDE, marked_png

_BORDER = 8  # pixels


def pixels_of(xy: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return the pixel of each node, in a square of FRAME_SIDE whose y runs downwards."""
    extent = np.ptp(xy, axis=0).max() or 1  # the nodes may all lie at one place
    points = (xy - xy.min(axis=0)) * (FRAME_SIDE - 2 * _BORDER) / extent
    return np.asarray(np.rint(points * (1, -1) + (_BORDER, FRAME_SIDE - _BORDER)), np.int64)


def image_of(lines: NDArray[np.int64]) -> Image.Image:
    """Draw edges, each given as its two ends' pixels, in a square of FRAME_SIDE."""
    image = Image.new("RGB", (FRAME_SIDE, FRAME_SIDE), tuple(COLOURS[FLOOR].tolist()))
    pen = ImageDraw.Draw(image)
    colour = tuple(COLOURS[FOGGY_WALL].tolist())
    for line in lines.reshape(-1, 4).tolist():
        pen.line(line, colour)
    return image


def png_of(xy: NDArray[np.float64], ends: NDArray[np.int64], marks: Mapping[int, int]) -> bytes:
    """Return a picture of these edges, each a row of two nodes, with a disc of each mark's colour on its node."""
    points = pixels_of(xy)
    left, top = points.min(axis=0) - _BORDER
    right, bottom = points.max(axis=0) + _BORDER
    pixels = np.asarray(image_of(points[ends]))[top:bottom, left:right]
    return marked_png(pixels, {kind: points[node] - (left, top) for kind, node in marks.items()})
