"""The view of a belief that a policy gets: planes of blocks round the agent at several scales, and then some vectors.

The docstring of `with_aids` lists its parts. A `level` is an index into `SCALES`. The planes are kept from one move
to the next and only patched, because a move changes few blocks, and because a batch's tiles lie so far apart in
memory that reading them all would take most of a step.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.envs.episodes import Reals, Records, Rows
from agentsearch_gym.jit import Record, kernel, unsigned, wide

SCALES = (1, 3, 9)
"""The cells along the side of a block. Blocks are fixed to the map, so that a move changes few of them."""

LAYERS = ("walls", "unknown", "visits", "recency", "route")
WALLS, UNKNOWN, VISITS, RECENCY, ROUTE = range(len(LAYERS))

HEADING_RATES = (1.0, 0.25, 0.03)
VECTORS = 1 + len(SCALES) + len(HEADING_RATES) + len(SCALES[1:])
"""The number of (x, y) pairs that follow the planes. The first is the direction of the goal."""

_NEVER = np.float32(-np.inf)  # as the distance at a visit, it fades to a recency of 0
_SMALLEST_IMAGE = 36  # pixels a side, for the convolutions of Stable-Baselines3's CnnPolicy


class Canvas(NamedTuple):
    """The blocks in each agent's view. They lie in ring buffers, so a block keeps its place while the agent moves.

    The layers of recency and of the route change with every move, so the canvas holds each block's `walked` and
    `to_go` instead, and `write_views` works the layers out from those.
    """

    planes: NDArray[np.float32]  # [agent, level, place]: one ring buffer for all the layers but the route
    routes: NDArray[np.float32]  # [agent, level, place]: the route's, which is unused until a trial has arrived
    radius: int
    all_known: bool  # the first observation shows the whole map, so whatever is not free is a wall

    @classmethod
    def empty(cls, count: int, radius: int, all_known: bool) -> "Canvas":
        planes = np.zeros((count, len(SCALES), ROUTE * (2 * radius + 1) ** 2), np.float32)
        routes = np.zeros((count, len(SCALES), (2 * radius + 1) ** 2), np.float32)
        return cls(planes=planes, routes=routes, radius=radius, all_known=all_known)


def view_size(radius: int) -> int:
    return len(SCALES) * len(LAYERS) * (2 * radius + 1) ** 2 + 2 * VECTORS


@kernel
def _place_of(ring: NDArray[np.float32], radius: int, x: int, y: int) -> int:
    """Return where a block lies on a ring. The blocks of any view follow each other there in reading order."""
    return unsigned((y + radius) * (2 * radius + 1) + x + radius) % unsigned(len(ring))


@kernel
def draw_block(canvas: Canvas, row: int, level: int, x: int, y: int, counts: Record, distances: Record) -> None:
    """Draw all but the route of a block that is in view."""
    scale = SCALES[level]
    ring = canvas.planes[row, level]
    cells = scale * scale
    share = np.float32(1 / scale**2)  # of one cell in the block
    visits = np.float32(counts.visits)
    walls = cells - counts.free if canvas.all_known else counts.walls
    layers = (
        np.float32(walls) * share,
        np.float32(cells - counts.free - walls) * share,
        visits / (visits + np.float32(2 * scale)),
        distances.walked if counts.visits else _NEVER,
    )
    place = wide(_place_of(ring, canvas.radius, x, y))
    for value in layers:
        ring[unsigned(place)] = value
        place += (2 * canvas.radius + 1) ** 2
        if place >= len(ring):
            place -= len(ring)


@kernel
def draw_route(canvas: Canvas, row: int, level: int, x: int, y: int, distances: Record) -> None:
    ring = canvas.routes[row, level]
    ring[_place_of(ring, canvas.radius, x, y)] = distances.to_go


@kernel
def write_views(canvas: Canvas, walks: Records, headings: Reals, rows: Rows, views: NDArray[np.float32]) -> None:
    """Write each row's flat features: the planes, indexed [level, layer, y, x], and then the vectors."""
    radius = canvas.radius
    plane = (2 * radius + 1) ** 2
    for index, row in enumerate(rows):
        walk = walks[row]
        view = views[index]
        for level, scale in enumerate(SCALES):
            left, top = walk.x // scale - radius, walk.y // scale - radius
            planes = view[level * len(LAYERS) * plane :]
            recency = planes[RECENCY * plane :][:plane]
            route = planes[ROUTE * plane :][:plane]
            _unroll(canvas.planes[row, level], radius, left, top, planes)
            _fade(recency, walk.walked, scale)
            if walk.has_arrived:
                _unroll(canvas.routes[row, level], radius, left, top, route)
                _rank_route(route, scale)
            else:
                route[:] = 0
        _write_vectors(walk, headings[row], radius, view[len(view) - 2 * VECTORS :])


@kernel
def _unroll(ring: NDArray[np.float32], radius: int, left: int, top: int, out: NDArray[np.float32]) -> None:
    """Copy a ring buffer into `out`, beginning with the block at the view's top left."""
    first = _place_of(ring, radius, left, top)
    for part, target in ((ring[first:], out), (ring[:first], out[len(ring) - first :])):
        for at in range(len(part)):
            target[at] = part[at]


@kernel
def _fade(walked: NDArray[np.float32], now: float, scale: int) -> None:
    """Turn the distance at each block's latest visit into its recency."""
    fading = np.float32(8 * scale)
    for at in range(len(walked)):
        walked[at] = fading / (fading + (np.float32(now) - walked[at]))


@kernel
def _rank_route(to_go: NDArray[np.float32], scale: int) -> None:
    """Put 1 on the block in view from which the goal was nearest, and less on those from which it was further."""
    least = np.inf
    for value in to_go:
        if 0 < value < least:
            least = value
    for at in range(len(to_go)):
        if to_go[at]:
            to_go[at] = 6 * scale / (6 * scale + to_go[at] - least)


@kernel
def _write_vectors(walk: Record, headings: Reals, radius: int, out: NDArray[np.float32]) -> None:
    """Write the (x, y) pairs that follow the planes: first the x of each, and then the y."""
    length = max(np.hypot(walk.goal_x - walk.x, walk.goal_y - walk.y), 1.0)
    for axis, (here, goal) in enumerate(((walk.x, walk.goal_x), (walk.y, walk.goal_y))):
        out[axis] = (goal - here) / length
        at = axis + 2
        for scale in SCALES:
            offset = (goal - here) / (scale * (radius + 1))
            out[at] = min(max(offset, -1), 1)
            at += 2
        for heading in headings:
            out[at] = min(max(heading[axis], -1), 1)
            at += 2
        for scale in SCALES[1:]:
            out[at] = (here % scale) / (scale // 2) - 1  # the agent's place in its block
            at += 2


def image_shape(radius: int) -> tuple[int, int, int]:
    side = 2 * radius + 1
    pixels = side * math.ceil(_SMALLEST_IMAGE / side)
    return len(SCALES) * len(LAYERS) + 1, pixels, pixels


def as_images(views: NDArray[np.float32], radius: int) -> NDArray[np.uint8]:
    """Give each plane a channel, in which a block is a square of pixels. A last channel repeats the vectors."""
    channels, _, pixels = image_shape(radius)
    side = 2 * radius + 1
    planes, vectors = np.hsplit(views.astype(np.float64), [-2 * VECTORS])
    last_channel = (vectors[:, np.arange(side * side) % (2 * VECTORS)] + 1) / 2
    blocks: NDArray[np.uint8] = (255 * np.hstack([planes, last_channel]) + 0.5).astype(np.uint8)
    small = blocks.reshape(-1, channels, side, side)
    pixels_a_block = pixels // side
    return small.repeat(pixels_a_block, axis=3).repeat(pixels_a_block, axis=2)
