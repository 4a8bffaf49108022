"""Pictures of a hierarchy's levels and of a query. Each is a Matplotlib figure: save it with `.savefig(path)`."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction.hierarchy import Hierarchy
from agentsearch_gym.agents.abstraction.plane import coordinates_of
from agentsearch_gym.errors import InputError, UnreachableGoalError
from agentsearch_gym.graph.network import Network

WALL = "#2b2d33"
GROUND = "#fafafa"
STREET = "#e2e2e2"
EXPANDED = "#f5b041"
PATH = "#c0152f"
MOST_PANELS = 6
MOST_NODES_DRAWN = 600
MOST_CORRIDORS_DRAWN = 4
MOST_STREETS_DRAWN = 30_000


def draw_levels(hierarchy: Hierarchy, levels: Sequence[int] | None = None) -> Figure:
    """Draw each level's groups over the map, and its nodes and edges where they are few enough to tell apart.

    Args:
        hierarchy: What to draw.
        levels: The levels' numbers. By default up to six, from level 1 to the last that has a handful of nodes.

    Returns:
        A figure with a panel for each level.
    """
    chosen = list(_representative_levels(hierarchy.level_sizes) if levels is None else levels)
    if not chosen:
        raise InputError("levels must name at least one level")
    columns = min(len(chosen), 3)
    rows = math.ceil(len(chosen) / columns)
    figure = _figure(hierarchy, 4, rows, columns)
    figure.suptitle(f"{hierarchy.variant} on {hierarchy.map_name}", parse_math=False)
    darkest, lightest = (0.35, 0.9) if hierarchy.network else (0.5, 1)  # thin streets need stronger colours
    for panel, number in enumerate(chosen, start=1):
        axes = figure.add_subplot(rows, columns, panel)
        level = hierarchy.level(number)
        axes.set_title(f"Level {number}: {len(level.positions):,} nodes", fontsize=10)
        colours = np.random.default_rng(0).uniform(darkest, lightest, (len(level.positions), 3))
        image = _ground(hierarchy)
        covered = level.labels >= 0
        image[covered] = colours[level.labels[covered]]
        _show(axes, hierarchy, image)
        if len(level.positions) <= MOST_NODES_DRAWN:
            axes.add_collection(LineCollection(list(level.positions[level.edges]), colors=PATH, linewidths=0.6))
            axes.plot(*level.positions.T, "o", color=PATH, markersize=2)
    return figure


def draw_query(hierarchy: Hierarchy, start: Hashable, goal: Hashable, **settings: Any) -> Figure:
    """Draw one plan: its corridors, the nodes that it expanded, and its path.

    Args:
        hierarchy: The hierarchy to plan on.
        start: A free cell as (x, y), or the id of a graph's node.
        goal: The other end, given in the same way.
        **settings: `refinement`, `k` and `ties`, as for `find_path`.

    Returns:
        The figure.
    """
    found = hierarchy.footprint(start, goal, **settings)
    if found is None:
        raise UnreachableGoalError(f"{hierarchy.map_name}: goal {goal} is unreachable from start {start}")
    image = _ground(hierarchy)
    key: list[Artist] = []
    for level, corridor in reversed(list(enumerate(found.corridors[:MOST_CORRIDORS_DRAWN]))):
        shade = colormaps["Blues"](0.6 - 0.14 * level)[:3]
        image[corridor] = shade
        key.append(Patch(color=shade, label=f"corridor on level {level}"))
    image[found.expanded] = to_rgb(EXPANDED)
    key.append(Patch(color=EXPANDED, label="expanded nodes" if hierarchy.network else "expanded cells"))
    figure = _figure(hierarchy, 8, 1, 1)
    axes = figure.add_subplot()
    _show(axes, hierarchy, image)
    network = hierarchy.network
    path = coordinates_of(network)[found.route.cells] if network else found.route.cells
    aim = coordinates_of(network)[network.node_of(goal)] if network else np.array(goal)
    key += axes.plot(*path.T, color=PATH, linewidth=1.2, label="path")
    key += axes.plot(*path[0], "o", color="#1e9e4a", markeredgecolor="white", markersize=9, label="start")
    key += axes.plot(*aim, "*", color=PATH, markeredgecolor="white", markersize=15, label="goal")
    result = f"length {found.route.cost:,.1f}, {found.route.expansions:,} expansions"
    axes.set_title(f"{hierarchy.variant} on {hierarchy.map_name}: {result}", parse_math=False)
    figure.legend(handles=key, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _representative_levels(sizes: list[int]) -> list[int]:
    """Choose levels whose sizes fall by about equal factors, since a deep hierarchy's top hardly changes."""
    if len(sizes) == 1:
        return [0]
    if len(sizes) <= MOST_PANELS + 1:
        return list(range(1, len(sizes)))
    wanted = np.geomspace(sizes[1], min(8, sizes[MOST_PANELS]), MOST_PANELS)
    abstract_sizes = np.array(sizes[1:])
    nearest = {1 + int(np.abs(np.log(abstract_sizes / size)).argmin()) for size in wanted}
    return sorted(nearest)


def _figure(hierarchy: Hierarchy, inches: float, rows: int, columns: int) -> Figure:
    if hierarchy.network:
        width, height = np.ptp(coordinates_of(hierarchy.network), axis=0)
    else:
        height, width = hierarchy.blocked.shape
    aspect = height / (width or 1)
    panel_height = inches * min(max(aspect, 0.2), 1.5)
    return Figure(figsize=(inches * columns, (panel_height + 0.3) * rows + 0.6), dpi=130, layout="constrained")


def _ground(hierarchy: Hierarchy) -> NDArray[np.float32]:
    """Return a colour for each cell as [y, x], or for each node of a network."""
    if hierarchy.network:
        return np.full((hierarchy.network.size, 3), to_rgb(STREET), np.float32)
    return np.array([to_rgb(GROUND), to_rgb(WALL)], np.float32)[hierarchy.blocked.view(np.uint8)]


def _show(axes: Axes, hierarchy: Hierarchy, image: NDArray[np.float32]) -> None:
    if hierarchy.network:
        _draw_streets(axes, hierarchy.network, image)
    else:
        axes.imshow(image, interpolation="nearest")
    axes.set_axis_off()


def _draw_streets(axes: Axes, network: Network, colours: NDArray[np.float32]) -> None:
    """Draw each half of an edge in the colour of its node. Where edges are too many to see, draw only the nodes."""
    xy = coordinates_of(network)
    sources, targets = network.edges.sources(), network.edges.targets
    if len(targets) <= 2 * MOST_STREETS_DRAWN:
        halves = np.stack([xy[sources], (xy[sources] + xy[targets]) / 2], axis=1)
        width = min(2.5, 90 / math.sqrt(network.size))
        axes.add_collection(LineCollection(list(halves), colors=colours[sources], linewidths=width))
    else:
        every = math.ceil(network.size / (10 * MOST_STREETS_DRAWN))
        axes.scatter(xy[::every, 0], xy[::every, 1], s=1.5, c=colours[::every], linewidths=0, rasterized=True)
    axes.autoscale()
    axes.set_aspect("equal")
