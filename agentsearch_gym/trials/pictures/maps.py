"""The part of a grid or of a graph that a picture shows, and its start and goal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.core.space import GRAPH, GRID, TERRAIN
from agentsearch_gym.graph.problem import GraphProblem
from agentsearch_gym.grid import picture
from agentsearch_gym.grid.problem import GridProblem

# A grid with more cells a side than this, or a graph with more nodes than its square, is cropped to the part walked.
_SHOWN_WHOLE = 128
_MARGIN = 12  # the cells that are shown around a walk
_MOST_PIXELS = 1024  # a side
COLOURS = picture.COLOURS / 255


class GridSheet:
    """The rectangle of a grid that holds the start, the goal and some places. It is drawn in the map's own (x, y)."""

    def __init__(self, problem: GridProblem, walked: Sequence[NDArray[np.int64]]) -> None:
        grid_map = problem.map
        self.start, self.goal = np.array(problem.start), np.array(problem.goal)
        low, high = np.zeros(2, int), np.array(grid_map.shape[::-1])
        if max(grid_map.shape) > _SHOWN_WHOLE:
            places = np.vstack([self.start, self.goal, *walked])
            margin = np.maximum(_MARGIN, _padding(np.ptp(places, axis=0), 0.04)).astype(int)
            low = np.maximum(places.min(axis=0) - margin, low)
            high = np.minimum(places.max(axis=0) + margin + 1, high)
        self.part = slice(low[1], high[1]), slice(low[0], high[0])
        self._low, self._high = low, high
        self._layers = picture.Layers(grid_map.blocked, grid_map.costs, grid_map.doors).cut(self.part)
        self._block = picture.block_for(self._layers.blocked.shape, _MOST_PIXELS)

    def points(self, places: NDArray[np.int64]) -> NDArray[Any]:
        """Return where these places are drawn."""
        return places

    def draw(self, axes: Axes) -> None:
        """Draw the map with pale walls, against which lines of any colour stand out."""
        pixels = self._layers.pixels(self._block, self._layers.dearest(), wall=picture.FOGGY_FLOOR)
        left, top = self._low - 0.5
        right, bottom = self._high - 0.5
        axes.imshow(pixels, extent=(left, right, bottom, top))
        axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[])


class GraphSheet:
    """The nodes of a graph that lie around the start, the goal and some others, with the members of `GridSheet`."""

    def __init__(self, problem: GraphProblem, walked: Sequence[NDArray[np.int64]]) -> None:
        network, xy = problem.network, problem.network.xy
        assert xy is not None
        self._xy, self.start, self.goal = xy, xy[problem.start_node], xy[problem.goal_node]
        points = xy
        if network.size > _SHOWN_WHOLE**2:
            points = np.vstack([self.start, self.goal, *(xy[nodes] for nodes in walked)])
        margin = _padding(np.ptp(points, axis=0), 0.04 if points is xy else 0.2)
        margin[margin == 0] = 1
        self._low, self._high = points.min(axis=0) - margin, points.max(axis=0) + margin
        self.part = ((xy >= self._low) & (xy <= self._high)).all(axis=1)
        ends = np.column_stack([network.edges.sources(), network.edges.targets])
        self._ends = ends[(ends[:, 0] < ends[:, 1]) & self.part[ends].any(axis=1)]

    def points(self, places: NDArray[np.int64]) -> NDArray[Any]:
        return self._xy[places]

    def draw(self, axes: Axes) -> None:
        lines = list(self._xy[self._ends])
        axes.add_collection(LineCollection(lines, color=COLOURS[picture.FOGGY_FLOOR], linewidth=0.4, zorder=1))
        (left, bottom), (right, top) = self._low, self._high
        axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], aspect="equal")


Sheet = GridSheet | GraphSheet
_SHEETS: dict[str, Any] = {GRID: GridSheet, TERRAIN: GridSheet, GRAPH: GraphSheet}


def sheet_for(problem: BaseProblem, walked: Sequence[NDArray[np.int64]]) -> Sheet:
    """Return the part of a problem's map to show, given some arrays of places that must be in it."""
    problem.check_drawable()
    sheet: Sheet = _SHEETS[problem.space](problem, walked)
    return sheet


def _padding(spans: NDArray[Any], share: float) -> NDArray[np.float64]:
    """Return a margin for each axis: a share of the longer span, and enough that the shorter is half as long."""
    return np.asarray(share * spans.max() + np.maximum(spans.max() / 2 - spans, 0) / 2)
