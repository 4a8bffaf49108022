"""What a picture of a run is drawn on: the part of a grid or of a graph that matters, in the map's own coordinates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.core.space import GRAPH, GRID, TERRAIN
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.graph_env import GraphEnv
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.graph.problem import GraphProblem
from agentsearch_gym.graph.rendering import GraphScene
from agentsearch_gym.grid import picture
from agentsearch_gym.grid.lattice import MARGIN
from agentsearch_gym.grid.problem import GridProblem
from agentsearch_gym.grid.rendering import Scene

Part: TypeAlias = tuple[slice, slice] | NDArray[np.bool_]
"""What is shown of a map: a rectangle of a grid, or a mask of a graph's nodes."""
Places: TypeAlias = NDArray[np.int64]
"""Rows of (x, y), or nodes' numbers."""

COLOURS = picture.COLOURS / 255
# A grid with more cells a side than this, or a graph with more nodes than its square, is cropped to the part walked.
_SHOWN_WHOLE = 128
_LEAST_MARGIN = 12  # cells
_MOST_PIXELS = 1024  # a side, for the map
_MOST_PAINTED = 400  # a side, for what is painted on it, so that a trail one cell wide stays in view
_MOST_VECTOR_EDGES = 50_000  # a PDF or an SVG holds more than these as pixels
_MARKS: dict[int, dict[str, Any]] = {
    picture.START: {"marker": "o", "ms": 8, "label": "start"},
    picture.GOAL: {"marker": "*", "ms": 15, "label": "goal"},
    picture.AGENT: {"marker": "D", "ms": 8, "label": "agent"},
}


class Backdrop(ABC):
    """Part of a map. An array that has an entry for each place is cut to it by indexing with `part`.

    Attributes:
        marks: Where to draw the start and the goal, and the agent if the backdrop is of one moment.
        free: Which places of the part are not walls or shut doors.
        spans: The width and the height.
        pitch: The usual distance between two places.
        keys: Its entries in the legend.
        door_keys: The further entries that `draw_doors` calls for.
    """

    noun: ClassVar[str]  # for its places
    shows_borders: ClassVar[bool]  # whether it can show the borders of sectors

    part: Part
    marks: dict[int, NDArray[Any]]
    free: NDArray[np.bool_]
    spans: NDArray[Any]
    pitch: float
    keys: list[Patch]
    door_keys: Sequence[Patch] = ()

    @abstractmethod
    def __init__(self, problem: Any, part: Any, ink: int = picture.WALL) -> None:
        """Show the map as it is at all times, with its walls or edges in the colour `ink`."""

    @abstractmethod
    def show_as_met(self, env: Any) -> None:
        """Show this moment in an environment: where the agent is, and fog on what it has not sensed."""

    @staticmethod
    @abstractmethod
    def places_of(problem: Any, cells: NDArray[np.integer]) -> Places:
        """Return the places of the cells that have these numbers in the search space."""

    @staticmethod
    @abstractmethod
    def part_around(problem: Any, walked: Sequence[Places]) -> Part:
        """Return the part to show, which holds the start, the goal and these places."""

    @abstractmethod
    def places_where(self, mask: NDArray[np.bool_]) -> Places:
        """Return the places that a mask of the part picks, in the order in which indexing with it gives them."""

    @abstractmethod
    def points(self, places: Places) -> NDArray[Any]:
        """Return the (x, y) at which each place is drawn."""

    @abstractmethod
    def draw(self, axes: Axes) -> None:
        """Draw the map. Its doors are neither open nor shut, since they open and shut in the course of a walk."""

    def draw_doors(self, axes: Axes) -> None:  # noqa: B027 (only a grid has doors)
        """Draw each door open or shut, as it is at the backdrop's moment."""

    @abstractmethod
    def paint(self, axes: Axes, places: Places, values: NDArray[Any], colours: Colormap, scale: Normalize) -> None:
        """Colour some places by their values."""

    def fill(self, axes: Axes, places: Places, colour: Any) -> None:
        """Paint some places in one colour."""
        self.paint(axes, places, np.zeros(len(places)), ListedColormap([colour]), Normalize(0, 1))

    def new_marks(self) -> list[Line2D]:
        """Make the marks of the start, the goal and any agent that is not on the goal, for a panel or a legend."""
        marks = []
        for kind, (x, y) in self.marks.items():
            if kind == picture.AGENT and (x, y) == tuple(self.marks[picture.GOAL]):
                continue
            looks = {"color": COLOURS[kind], "mec": "white", "ls": "", "clip_on": False, "zorder": 5} | _MARKS[kind]
            marks.append(Line2D([x], [y], **looks))
        return marks

    def draw_marks(self, axes: Axes) -> list[Line2D]:
        return [axes.add_line(mark) for mark in self.new_marks()]

    @property
    def tallness(self) -> float:
        """The height over the width, kept within what makes a good panel."""
        width, height = self.spans
        return float(np.clip(height / width, 0.4, 1.4))


class GridBackdrop(Backdrop):
    """A rectangle of a grid."""

    noun = "cells"
    shows_borders = True
    pitch = 1.0

    def __init__(self, problem: GridProblem, part: tuple[slice, slice], ink: int = picture.WALL) -> None:
        self.part = part
        self._layers = problem.map.layers().cut(part)
        self.marks = {picture.START: np.array(problem.start), picture.GOAL: np.array(problem.goal)}
        self.free = ~self._layers.blocked
        self.spans = np.array(self.free.shape[::-1])
        self._corner = np.array([part[1].start, part[0].start])
        self._block = picture.block_for(self.free.shape, _MOST_PIXELS)
        self._pixels = self._layers.pixels(self._block, ink)
        self._doors: dict[int, Places] = {}
        self.keys = []
        if problem.map.costs is not None:
            self.keys.append(
                Patch(color=tuple(picture.DEAREST_FLOOR / 255), label=f"ground of cost {self._layers.dearest}")
            )
        if problem.has_doors:
            self.keys.append(Patch(color=COLOURS[picture.DOOR], label="door"))

    def show_as_met(self, env: GridEnv) -> None:
        scene = Scene(env.present_problem, env.world)
        self.marks[picture.AGENT] = np.array(scene.marks[picture.AGENT])
        self.free = ~scene.blocked[self.part]
        unsensed = ~scene.sensed[self.part]
        for kind, cells in ((picture.FOGGY_FLOOR, unsensed), (picture.FOGGY_WALL, unsensed & self._layers.blocked)):
            fogged = picture.mixed(self._pixels, picture.COLOURS[kind], picture.block_means(cells, self._block))
            self._pixels = fogged.round().astype(np.uint8)
        if unsensed.any():
            self.keys.append(Patch(color=COLOURS[picture.FOGGY_FLOOR], label="not sensed"))
        if env.problem.has_doors:
            labels = {picture.OPEN_DOOR: "door open now", picture.SHUT_DOOR: "door shut now"}
            self._doors = {kind: self.places_where(scene.kinds[self.part] == kind) for kind in labels}
            self.door_keys = [Patch(color=COLOURS[kind], label=label) for kind, label in labels.items()]

    @staticmethod
    def places_of(problem: GridProblem, cells: NDArray[np.integer]) -> Places:
        rows, columns = np.divmod(cells.astype(np.int64), problem.map.width + 2 * MARGIN)
        return np.asarray(np.column_stack([columns, rows]) - MARGIN)

    @staticmethod
    def part_around(problem: GridProblem, walked: Sequence[Places]) -> tuple[slice, slice]:
        height, width = problem.map.shape
        if max(height, width) <= _SHOWN_WHOLE:
            return slice(0, height), slice(0, width)
        places = np.vstack([problem.start, problem.goal, *walked])
        margin = np.maximum(_LEAST_MARGIN, _margins(np.ptp(places, axis=0), 0.04)).astype(int)
        left, top = np.maximum(places.min(axis=0) - margin, 0)
        right, bottom = places.max(axis=0) + margin + 1
        return slice(top, bottom), slice(left, right)

    def places_where(self, mask: NDArray[np.bool_]) -> Places:
        return np.asarray(np.argwhere(mask)[:, ::-1] + self._corner)

    def points(self, places: Places) -> NDArray[Any]:
        return places

    def draw(self, axes: Axes) -> None:
        self._show(axes, self._pixels, self._block)
        left, top = self._corner - 0.5
        width, height = self.spans
        axes.set(xlim=(left, left + width), ylim=(top + height, top), xticks=[], yticks=[])

    def draw_doors(self, axes: Axes) -> None:
        for kind, places in self._doors.items():
            self.fill(axes, places, COLOURS[kind])

    def paint(self, axes: Axes, places: Places, values: NDArray[Any], colours: Colormap, scale: Normalize) -> None:
        """Where several cells share a pixel, it shows the highest of their values."""
        block = picture.block_for(self.free.shape, _MOST_PAINTED)
        highest = np.full(np.ceil(self.spans[::-1] / block).astype(int), np.nan)
        columns, rows = ((places - self._corner) // block).T
        np.fmax.at(highest, (rows, columns), values.astype(float))
        self._show(axes, np.ma.masked_invalid(highest), block, cmap=colours, norm=scale, interpolation="nearest")

    def _show(self, axes: Axes, image: NDArray[Any], block: int, **looks: Any) -> None:
        left, top = self._corner - 0.5
        axes.imshow(
            image, extent=(left, left + block * image.shape[1], top + block * len(image), top), origin="upper", **looks
        )


class GraphBackdrop(Backdrop):
    """Some of a graph's nodes, and their edges."""

    noun = "nodes"
    shows_borders = False

    def __init__(self, problem: GraphProblem, part: NDArray[np.bool_], ink: int = picture.WALL) -> None:
        xy = problem.network.xy
        ends = problem.network.edges.ends()
        assert xy is not None
        self.part = part
        self._xy = xy
        self._nodes = np.flatnonzero(part)
        self.marks = {picture.START: xy[problem.start_node], picture.GOAL: xy[problem.goal_node]}
        self.free = np.ones(len(self._nodes), bool)
        spans = np.ptp(xy[part], axis=0)
        margin = _margins(spans, 0.04) if spans.any() else np.ones(2)
        self._corner = xy[part].min(axis=0) - margin
        self.spans = spans + 2 * margin
        self.pitch = self.spans.max() / max(40, 1.5 * np.sqrt(len(self._nodes)))
        self._ends = ends[part[ends].any(axis=1)]
        self._ink = ink
        self._sensed = np.ones(len(self._ends), bool)
        self.keys = []

    def show_as_met(self, env: GraphEnv) -> None:
        scene = GraphScene(env.problem, env.world, env.settings.sensing_radius)
        self.marks[picture.AGENT] = self._xy[scene.marks[picture.AGENT]]
        self._sensed = np.asarray(scene.sensed[self._ends].any(axis=1))
        if not self._sensed.all():
            self.keys.append(Patch(color=COLOURS[picture.FOGGY_FLOOR], alpha=0.5, label="not sensed"))

    @staticmethod
    def places_of(problem: GraphProblem, cells: NDArray[np.integer]) -> Places:
        return cells.astype(np.int64)

    @staticmethod
    def part_around(problem: GraphProblem, walked: Sequence[Places]) -> NDArray[np.bool_]:
        xy = problem.network.xy
        assert xy is not None
        if len(xy) <= _SHOWN_WHOLE**2:
            return np.ones(len(xy), bool)
        points = xy[np.concatenate([[problem.start_node, problem.goal_node], *walked])]
        margin = _margins(np.ptp(points, axis=0), 0.2)
        lowest = points.min(axis=0) - margin
        highest = points.max(axis=0) + margin
        return np.asarray(((lowest <= xy) & (xy <= highest)).all(axis=1))

    def places_where(self, mask: NDArray[np.bool_]) -> Places:
        return self._nodes[mask]

    def points(self, places: Places) -> NDArray[Any]:
        return self._xy[places]

    def draw(self, axes: Axes) -> None:
        looks = {"linewidth": 0.4, "zorder": 1, "rasterized": len(self._ends) > _MOST_VECTOR_EDGES}
        for sensed, colour, alpha in ((False, picture.FOGGY_FLOOR, 0.5), (True, self._ink, 1)):
            lines: Any = self._xy[self._ends[self._sensed == sensed]]
            axes.add_collection(LineCollection(lines, color=COLOURS[colour], alpha=alpha, **looks))
        left, bottom = self._corner
        width, height = self.spans
        axes.set(xlim=(left, left + width), ylim=(bottom, bottom + height), xticks=[], yticks=[], aspect="equal")

    def paint(self, axes: Axes, places: Places, values: NDArray[Any], colours: Colormap, scale: Normalize) -> None:
        x, y = self._xy[places].T
        size = np.clip(25_000 / len(self._nodes), 2, 50)
        axes.scatter(x, y, size, values.astype(float), cmap=colours, norm=scale, linewidths=0, zorder=2)


_BACKDROPS: dict[str, type[Backdrop]] = {GRID: GridBackdrop, TERRAIN: GridBackdrop, GRAPH: GraphBackdrop}


def kind_of_backdrop(problem: BaseProblem) -> type[Backdrop]:
    """Return the class that draws a problem's map, or raise `InputError` if it cannot be drawn."""
    problem.check_drawable()
    return _BACKDROPS[problem.space]


def part_walked(*envs: SearchEnv) -> Part:
    """Return the part to show of a problem that has been played in these environments."""
    problem = envs[0].problem
    kind = kind_of_backdrop(problem)
    return kind.part_around(problem, [kind.places_of(problem, np.flatnonzero(env.world.last_trial)) for env in envs])


def _margins(spans: NDArray[Any], share: float) -> NDArray[np.float64]:
    """Return a margin for each axis: a share of the longer span, and enough that the shorter is half as long."""
    return np.asarray(share * spans.max() + np.maximum(spans.max() / 2 - spans, 0) / 2)
