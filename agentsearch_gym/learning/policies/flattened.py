"""Playing a model that was trained under Gymnasium's `FlattenObservation`.

That wrapper joins the parts of an observation in the order of their names, and a saved model keeps only the joined
space. Its bounds still tell the parts apart: a wall is at most 1, a cost at most 255, and a position lies on the map.
So the senses of the training are those whose observation has the same bounds.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from agentsearch_gym.core.briefing import Observation
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.briefing import GraphBriefing
from agentsearch_gym.grid.map import DEAREST_CELL

REMEDY = "wrap it in a function that makes its input"


class Layout(NamedTuple):
    """What a flat observation was made of.

    Attributes:
        keys: The names of its parts, in their order.
        senses: On a grid, the settings that give those parts. Where all is sensed, `window` is the map's shape.
    """

    keys: tuple[str, ...]
    senses: dict[str, object]


def layout_of(space: spaces.Space[object], actions: int, name: str) -> Layout | None:
    """Tell what a model's flat space was made of, or return None if it is not an observation of ours.

    Args:
        space: The model's observation space.
        actions: Its number of actions.
        name: What messages call the model.
    """
    if not isinstance(space, spaces.Box) or len(space.shape) != 1:
        return None
    layouts = [*_grid_layouts(space), *_graph_layouts(space, actions)]
    if len(layouts) > 1:
        first, second = (_in_words(layout) for layout in layouts[:2])
        raise InputError(
            f"{name} was trained on {space.shape[0]} flattened values, which could come from {first} or from "
            f"{second}; {REMEDY} with gymnasium.spaces.flatten"
        )
    return layouts[0] if layouts else None


def flatten(observations: Observation, layout: Layout) -> NDArray[Any]:
    """Return what `FlattenObservation` makes of each observation in a batch."""
    parts = [observations[key] for key in layout.keys]
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


def _grid_layouts(space: spaces.Box) -> Iterator[Layout]:
    """Yield each observation of a grid that flattens to this space."""
    if space.dtype != np.int64 or space.low.any():
        return
    highs = space.high.tolist()
    for terrain, line_of_sight, repeated_trials in product((False, True), repeat=3):
        planes = 1 + int(terrain) + int(line_of_sight)
        other_values = 5 if repeated_trials else 4  # the goal, the position and perhaps `new_trial`
        cells = (len(highs) - other_values) // planes
        if cells < 1:
            continue
        goal_at = cells if terrain else 0
        last_x, last_y = highs[goal_at : goal_at + 2]

        bounds = {"goal": [last_x, last_y], "position": [last_x, last_y], "window": [1] * cells}
        if terrain:
            bounds["costs"] = [DEAREST_CELL] * cells
        if line_of_sight:
            bounds["visible"] = [1] * cells
        if repeated_trials:
            bounds["new_trial"] = [1]
        keys = tuple(sorted(bounds))
        if highs == [high for key in keys for high in bounds[key]]:
            for reach in _reaches(cells, map_shape=(last_y + 1, last_x + 1)):
                yield Layout(keys=keys, senses=reach | {"line_of_sight": line_of_sight, "terrain": terrain})


def _reaches(cells: int, map_shape: tuple[int, int]) -> Iterator[dict[str, object]]:
    """Yield each way in which a window can have this many cells: round the agent, or as the whole map."""
    radius = math.isqrt(cells) // 2
    if radius > 0 and (2 * radius + 1) ** 2 == cells:
        yield {"sensing_radius": radius}
    if math.prod(map_shape) == cells:
        yield {"sensing_radius": None, "window": map_shape}


def _graph_layouts(space: spaces.Box, actions: int) -> Iterator[Layout]:
    """Yield the observation of a graph that flattens to this space, if there is one. Only a target can be negative."""
    if space.dtype != np.float64:
        return
    usual_keys = GraphBriefing.observation_keys
    for keys in (usual_keys, usual_keys | {"new_trial"}):
        single_values = len(keys - {"costs", "estimates", "targets"})
        lows = [0] * (2 * actions + single_values) + [-1] * actions
        if space.low.tolist() == lows:
            yield Layout(keys=tuple(sorted(keys)), senses={})


def _in_words(layout: Layout) -> str:
    sight = "with" if layout.senses["line_of_sight"] else "without"
    return f"sensing_radius={layout.senses['sensing_radius']} {sight} line of sight"
