"""What a picture of a run is drawn on: the part of a grid or of a graph that matters, as the agent has met it."""

from typing import Any, TypeAlias, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, Normalize
from matplotlib.patches import Patch
from numpy.typing import NDArray

from agentsearch_gym.core.space import GRAPH, GRID, TERRAIN
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.graph_env import GraphEnv
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.graph.rendering import GraphScene
from agentsearch_gym.grid import rendering

Part: TypeAlias = tuple[slice, slice] | NDArray[np.bool_]
"""What is shown of a map: a rectangle of a grid, or a mask of a graph's nodes."""

# A grid with more cells a side than this, or a graph with more nodes than its square, is cropped to the part walked.
_SHOWN_WHOLE = 128
_COLOURS = rendering.COLOURS / 255
_DOORS = {rendering.OPEN_DOOR: "open door", rendering.SHUT_DOOR: "shut door"}


class GridBackdrop:
    """A rectangle of a grid. The values that are painted on it must be cut to the same rectangle.

    Attributes:
        marks: Where to draw the start, the goal and the agent.
        free: Which cells are not blocked.
        keys: Its entries in the legend.
    """

    noun, shows_borders = "cells", True

    def __init__(self, env: GridEnv, part: tuple[slice, slice]) -> None:
        scene = rendering.Scene(env.present_problem, env.world)
        without_trail = np.where(scene.kinds == rendering.TRAIL, rendering.FLOOR, scene.kinds)
        self._pixels = scene.colours(without_trail)[part].copy()
        self.marks = {kind: (x - part[1].start, y - part[0].start) for kind, (x, y) in scene.marks.items()}
        self.free = ~scene.blocked[part]
        self.tallness = self.free.shape[0] / self.free.shape[1]
        self.keys = [Patch(color=_COLOURS[rendering.FOGGY_FLOOR], label="not sensed")]
        if scene.costs is not None:
            self.keys.append(Patch(color=tuple(rendering.DEAREST_FLOOR / 255), label=f"cost {scene.dearest}"))
        if env.problem.has_doors:
            self.keys += [Patch(color=_COLOURS[kind], label=label) for kind, label in _DOORS.items()]
        self._shut = scene.kinds[part] == rendering.SHUT_DOOR

    @staticmethod
    def part_walked(*envs: GridEnv) -> tuple[slice, slice]:
        env = envs[0]
        height, width = env.problem.map.shape
        if max(height, width) <= _SHOWN_WHOLE:
            return slice(0, height), slice(0, width)
        walked = (np.argwhere(env.briefing.grid.as_map(each.world.last_trial)) for each in envs)
        cells = np.vstack([*walked, env.problem.goal[::-1]])
        (top, left), (bottom, right) = np.maximum(cells.min(axis=0) - 12, 0), cells.max(axis=0) + 13
        return slice(top, bottom), slice(left, right)

    def draw(self, axes: Axes) -> None:
        axes.imshow(self._pixels, interpolation="nearest")

    def paint(self, axes: Axes, values: NDArray[np.generic], colours: Colormap, scale: Normalize | None) -> None:
        """Colour the places whose values are not masked. A shut door stays in view."""
        axes.imshow(np.ma.masked_where(self._shut, values), cmap=colours, norm=scale, interpolation="nearest")


class GraphBackdrop:
    """Some of a graph's nodes and the edges between them, with the same members as `GridBackdrop`."""

    noun, shows_borders = "nodes", False

    def __init__(self, env: GraphEnv, part: NDArray[np.bool_]) -> None:
        scene, xy = GraphScene(env.problem, env.world, env.settings.sensing_radius), env.network.xy
        assert xy is not None
        ends, sensed = scene.edges()
        shown = part[ends].all(axis=1)
        self._xy, self._lines, self._sensed = xy[part], xy[ends[shown]], sensed[shown]
        self.marks = {kind: tuple(xy[node]) for kind, node in scene.marks.items()}
        self.free = np.ones(len(self._xy), bool)
        width, height = np.ptp(self._xy, axis=0)
        self.tallness = height / width if width else 1
        self.keys = [Patch(color=_COLOURS[rendering.FOGGY_FLOOR], alpha=0.5, label="not sensed")]

    @staticmethod
    def part_walked(*envs: GraphEnv) -> NDArray[np.bool_]:
        xy, goal = envs[0].network.xy, envs[0].problem.goal_node
        assert xy is not None
        stood_on = (xy[env.world.last_trial > 0] for env in envs)
        walked = xy if len(xy) <= _SHOWN_WHOLE**2 else np.vstack([*stood_on, xy[goal]])
        margin = np.ptp(walked, axis=0).max() / 5
        low, high = walked.min(axis=0) - margin, walked.max(axis=0) + margin
        return np.asarray(((xy >= low) & (xy <= high)).all(axis=1))

    def draw(self, axes: Axes) -> None:
        for sensed, colour, alpha in ((False, rendering.FOGGY_FLOOR, 0.5), (True, rendering.WALL, 1)):
            lines = list(self._lines[self._sensed == sensed])
            axes.add_collection(LineCollection(lines, color=_COLOURS[colour], alpha=alpha, linewidth=0.5, zorder=1))
        axes.set_aspect("equal")
        axes.autoscale_view()

    def paint(self, axes: Axes, values: NDArray[np.generic], colours: Colormap, scale: Normalize | None) -> None:
        shown, size = ~np.ma.getmaskarray(values), np.clip(25_000 / len(self._xy), 2, 50)
        x, y = self._xy[shown].T
        axes.scatter(x, y, size, np.asarray(values, float)[shown], cmap=colours, norm=scale, linewidths=0, zorder=2)


BACKDROPS: dict[str, Any] = {GRID: GridBackdrop, TERRAIN: GridBackdrop, GRAPH: GraphBackdrop}


def part_walked(*envs: SearchEnv) -> Part:
    """Return the part to show of a problem that has been played in these environments."""
    envs[0].problem.check_drawable()
    return cast(Part, BACKDROPS[envs[0].problem.space].part_walked(*envs))
