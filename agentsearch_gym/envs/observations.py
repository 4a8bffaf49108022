"""What a grid environment shows, alone or in a batch."""

from copy import copy
from typing import TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from agentsearch_gym.envs.base import Observation
from agentsearch_gym.envs.episodes import Ints
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.grid.map import DEAREST_CELL
from agentsearch_gym.grid.sensing import hide_unseen
from agentsearch_gym.jit import Record, copy_word, kernel
from agentsearch_gym.jit.threads import count_parts, share_out

Bytes: TypeAlias = NDArray[np.int8 | np.uint8]

_LONG_LINE = 64  # for lines of this many bytes or more, a plain loop is faster than copying word by word
_LEAST_PICTURE = 32  # Minari takes a uint8 Box with sides this long for a photograph, and stores it as a lossy JPEG


def observation_space(settings: Settings, largest: tuple[int, int]) -> spaces.Dict:
    """Return the space of observations on maps that fit in `largest`."""
    window = spaces.Box(0, 1, settings.window_shape(largest), np.int8)
    # A Box with equal bounds is warned about, so a map one cell wide is given room for two.
    height, width = largest
    last_cell = np.maximum([width - 1, height - 1], 1)
    cell = spaces.Box(0, last_cell, (2,), np.int64)
    parts: dict[str, spaces.Space[object]] = {"window": window, "position": cell, "goal": copy(cell)}
    if settings.terrain:
        parts["costs"] = spaces.Box(0, DEAREST_CELL, window.shape, cost_type(window.shape))
    if settings.line_of_sight:
        parts["visible"] = copy(window)
    if settings.trials_per_episode > 1:
        parts["new_trial"] = spaces.Box(0, 1, (1,), np.int8)
    return spaces.Dict(parts)


def cost_type(shape: tuple[int, ...]) -> type[np.uint8 | np.int16]:
    """Return the type of the `costs` in a window of this shape, or in a batch of them."""
    return np.int16 if min(shape[-2:]) >= _LEAST_PICTURE else np.uint8


def add_optional_parts(shown: Observation, settings: Settings, steps: int | Ints, threads: int | None = 1) -> None:
    """Finish one observation or a batch: line of sight, the costs' type, and new trials, given each trial's steps."""
    if settings.line_of_sight:
        shown["visible"] = np.empty_like(shown["window"])
        _hide_unseen(shown["window"], shown["position"], settings.sensing_radius or 0, shown["visible"], threads)
        if settings.terrain:
            shown["costs"] *= shown["visible"].view(np.uint8)
    if settings.terrain:
        shown["costs"] = shown["costs"].astype(cost_type(shown["costs"].shape), copy=False)
    if settings.trials_per_episode > 1:
        shown["new_trial"] = np.array(steps == 0, np.int8)[..., None]


def _hide_unseen(
    windows: NDArray[np.int8], positions: Ints, radius: int, visible: NDArray[np.int8], threads: int | None
) -> None:
    """Blank what is out of sight in one window or in a batch of them, and mark the rest in `visible`."""
    if positions.ndim == 1:  # make it a batch of one
        windows = windows[None]
        positions = positions[None]
        visible = visible[None]
    count = len(windows)
    parts = count_parts(count, 10 * windows[0].size, threads)
    share_out(lambda part: hide_unseen.entry(windows[part], positions[part], radius, visible[part]), count, parts)


@kernel
def cut_window(
    walker: Record, layer: Bytes | None, radius: int, shape: tuple[int, int], out: Bytes | None, at: int, outside: int
) -> None:
    """Copy a walker's window into the flat array `out`, from index `at`. A plain grid gives None for its costs.

    `layer` has the walls or the costs, and is flat. The walker's map begins at its `walls_at`, with a border that is
    `radius` wide. If `radius` is 0 the window is the whole map, padded to `shape` with the value `outside`.
    """
    if layer is None or out is None:
        return
    pitch = walker.width + 2 * radius
    if radius:
        corner = walker.walls_at + walker.y * pitch + walker.x  # the border puts the window's corner at (x, y)
        copy_block(out, at, shape[1], layer, corner, pitch, shape)
        return
    if walker.height < shape[0] or walker.width < shape[1]:
        out[at : at + shape[0] * shape[1]] = outside
    copy_block(out, at, shape[1], layer, walker.walls_at, pitch, (walker.height, walker.width))


@kernel
def copy_block(
    target: Bytes, to: int, target_pitch: int, source: Bytes, start: int, source_pitch: int, shape: tuple[int, int]
) -> None:
    """Copy a rectangle between flat arrays. A pitch is the distance from one of its lines to the next."""
    height, width = shape
    if 8 <= width < _LONG_LINE:
        # A line's last word overlaps the one before it, so nothing beyond the line is read or written.
        for column in range(0, width, 8):
            across = min(column, width - 8)
            for line in range(height):
                copy_word(target, to + line * target_pitch + across, source, start + line * source_pitch + across)
    else:
        for line in range(height):
            into = target[to + line * target_pitch :]
            out_of = source[start + line * source_pitch :]
            for column in range(width):
                into[column] = out_of[column]
