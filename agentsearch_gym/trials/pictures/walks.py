"""Walks as lines on their map."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.grid import picture
from agentsearch_gym.trials.pictures.backdrops import COLOURS, Backdrop, kind_of_backdrop

_THINNEST = 1.1  # in points
_WIDENING = 1.7  # how much wider each line is than the next


class Walk(NamedTuple):
    """One trial's walk, and how to show it."""

    places: NDArray[np.int64]  # as `Trials.places` gives them
    label: str
    colour: ColorType


def draw_walks(axes: Axes, problem: BaseProblem, walks: Sequence[Walk]) -> None:
    """Draw a problem's map, its start and goal, and each walk as a line that is labelled for a legend.

    Each line is thinner than the one before and lies on it, so walks that overlap can all be seen. A walk that does
    not arrive ends in a cross. A large map is cropped to the walks. The marks are labelled "start" and "goal".

    Raises:
        InputError: If the map is a graph without coordinates.
    """
    kind = kind_of_backdrop(problem)
    part = kind.part_around(problem, [walk.places for walk in walks])
    backdrop = kind(problem, part, ink=picture.FOGGY_FLOOR)  # pale, so that lines of any colour stand out
    backdrop.draw(axes)
    for number, walk in enumerate(walks):
        later_walks = len(walks) - 1 - number
        _draw_walk(axes, backdrop, walk, _THINNEST + _WIDENING * later_walks)
    for mark in backdrop.draw_marks(axes):  # dark, since the colours are the walks'
        mark.set(color=COLOURS[picture.WALL], markersize=0.8 * mark.get_markersize())


def _draw_walk(axes: Axes, backdrop: Backdrop, walk: Walk, width: float) -> None:
    points = backdrop.points(walk.places)
    x, y = _each_step_once(points).T
    axes.plot(x, y, color=walk.colour, linewidth=width, solid_capstyle="round", label=walk.label, zorder=3)
    if (points[-1] != backdrop.marks[picture.GOAL]).any():
        axes.plot(*points[-1], "X", color=walk.colour, mec="white", ms=7 + width, clip_on=False, zorder=6)


def _each_step_once(points: NDArray[Any]) -> NDArray[np.float64]:
    """Return a line through these points that is broken, by NaN, wherever it would go over an earlier step.

    A walk of a million moves round one room is then as quick to draw, and as small to save, as one round of it.
    """
    places = points[:, 0] + 1j * points[:, 1]
    _, numbers = np.unique(places, return_inverse=True)
    steps = np.minimum(numbers[:-1], numbers[1:]) * len(points) + np.maximum(numbers[:-1], numbers[1:])
    is_new = np.zeros(len(steps), bool)
    is_new[np.unique(steps, return_index=True)[1]] = True
    kept = np.flatnonzero(np.r_[is_new, False] | np.r_[False, is_new])
    gaps = 1 + np.flatnonzero(~is_new[kept[:-1]])
    return np.insert(points[kept].astype(float), gaps, np.nan, axis=0)
