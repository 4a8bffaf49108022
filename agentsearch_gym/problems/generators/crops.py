"""`Crops`: endless problems on pieces of other maps, enlarged or shrunk."""

import math
import os
from collections.abc import Iterable
from numbers import Real
from typing import cast

import numpy as np

from agentsearch_gym.core.reprs import counted
from agentsearch_gym.errors import InputError, true_or_false, whole_number
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.problems.generators.workshop import LARGEST_SIZE, SMALLEST_SIZE, is_held_out
from agentsearch_gym.problems.maps import MapSource, is_drawing, load_map
from agentsearch_gym.problems.problem import Problem, position_of

_CROPS_TRIED = 1000
_ENDS_TRIED = 16  # on each crop
_MOST_SCALE = 64
Range = tuple[float, float]


class Crops:
    """A `generator` for Grid-v0. Each problem's ends are connected, and at least a third of the crop apart.

    Args:
        maps: Anything that `load_map` takes, or a list of maps or their names. Terrain's costs are left out.
        size: The cells along a crop's side. What lies beyond the map is blocked.
        scale: How many cells one of the map's becomes along each side, or a range to draw from. Below 1 it shrinks,
            and thin walls may vanish.
        rotate: Turn each crop by any angle.
    """

    def __init__(
        self, maps: MapSource | Iterable[MapSource], size: int = 64, scale: float | Range = 1, rotate: bool = False
    ) -> None:
        self.maps = [load_map(each) for each in _as_list(maps)]
        if not self.maps:
            raise InputError("crops need at least one map")
        self.size = whole_number("size", size, SMALLEST_SIZE, LARGEST_SIZE)
        self.rotate = true_or_false("rotate", rotate)
        ends = scale if isinstance(scale, list | tuple) else (scale, scale)
        in_range = all(isinstance(end, Real) and 1 / _MOST_SCALE <= end <= _MOST_SCALE for end in ends)
        if len(ends) != 2 or not in_range:
            raise InputError(f"scale must be one or two numbers from 1/{_MOST_SCALE} to {_MOST_SCALE}, not {scale!r}")
        self.scale = min(ends), max(ends)

    def __repr__(self) -> str:
        return f"Crops({counted(len(self.maps), 'map')}, size={self.size}, scale={self.scale}, rotate={self.rotate})"

    def __call__(self, random: np.random.Generator) -> Problem:
        for _ in range(_CROPS_TRIED):
            source = self.maps[random.integers(len(self.maps))]
            crop = self._crop(source, random)
            if is_held_out(crop, source):
                continue
            problem = self._problem_on(crop, random)
            if problem is not None:
                return problem
        message = f"these maps have no open region that spans a third of {self.size} cells; lower size or raise scale"
        raise InputError(message)

    def _problem_on(self, crop: GridMap, random: np.random.Generator) -> Problem | None:
        """Try a few pairs of ends, and return the first that are connected and far enough apart."""
        free = np.flatnonzero(~crop.blocked)
        if len(free) == 0:
            return None
        regions = crop.components().ravel()
        for first, second in random.choice(free, (_ENDS_TRIED, 2)):
            start, goal = position_of(first, crop), position_of(second, crop)
            apart = np.abs(np.subtract(start, goal)).max()
            if regions[first] == regions[second] and 3 * apart >= self.size:
                return Problem(crop, start, goal)
        return None

    def _crop(self, source: GridMap, random: np.random.Generator) -> GridMap:
        from scipy import ndimage

        scale = math.exp(random.uniform(*np.log(self.scale)))
        angle = random.uniform(0, 2 * math.pi) if self.rotate else 0
        to_source = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) / scale
        slack = np.array(source.shape) - self.size / scale
        anywhere = random.uniform(0, np.maximum(slack, 0) + 1)
        corner = np.floor(np.where(slack < 0, slack / 2, anywhere))  # a map that is too small lies in the middle
        middle = corner + (self.size / scale - 1) / 2
        offset = middle - to_source @ np.full(2, (self.size - 1) / 2)
        blocked = source.blocked.view(np.uint8)
        shape = (self.size, self.size)
        walls = ndimage.affine_transform(
            blocked, to_source, offset, shape, output=np.float32, order=1, mode="grid-constant", cval=1
        )
        return GridMap(walls >= 0.5, f"a crop of {source.name}")


def _as_list(maps: MapSource | Iterable[MapSource]) -> list[MapSource]:
    """Return a list of maps as it is, and one map, which may itself be a list of rows, as a list of one."""
    if isinstance(maps, list | tuple) and all(map(_is_whole_map, maps)):
        return list(maps)
    return [cast(MapSource, maps)]


def _is_whole_map(item: object) -> bool:
    """Tell an item of a list of maps from a row of one map."""
    if isinstance(item, str):
        return "\n" in item or not (is_drawing(item) or set(item) <= {"."})
    return isinstance(item, GridMap | os.PathLike) or getattr(item, "ndim", 0) == 2
