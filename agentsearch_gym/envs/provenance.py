"""Which maps an environment draws from, written on its observation space, where a saved model keeps it.

A model keeps the space of its first environment, whichever it is given later. So the environment also counts its steps
there, and the record is taken for the whole of a model's training only if it accounts for the model's own steps.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseMap
from agentsearch_gym.core.reprs import counted
from agentsearch_gym.envs.problem_sources import GeneratedProblems
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.problems.generators.workshop import workshop_name_of

MAPS_LABEL = "agentsearch_maps"


@dataclass(frozen=True)
class TrainingMaps:
    """The maps that an agent was trained on, so that a report can tell which problems were not new to it.

    A model trained through `with_aids` or `make_sb3_env` records the maps that its environments could draw. The record
    is whole if the file is from `agentsearch train`, or if the model's first environment took just as many steps as
    the model counts, the last of them in its latest `learn`. It is therefore not whole for a model that learned after
    `set_env` or `load`, or in several single environments. Weights that were copied into a model, or fitted outside
    `learn`, leave no trace in it.

    A report says "yes" for a map in the record, "no" for any other if the record is whole, and otherwise
    "not recorded". It also says that for a function, and for a `heuristic` table or function.

    Attributes:
        families: Generated families, such as "rooms-32-train", with which the names of their maps begin.
        maps: The names of other maps, by digest. For crops, these are the maps that they are cut from.
        is_whole: Whether it is known that there were no others.
    """

    families: frozenset[str] = frozenset()
    maps: dict[str, str] = field(default_factory=dict)
    is_whole: bool = True

    def __repr__(self) -> str:
        parts = [*sorted(self.families), counted(len(self.maps), "named map")]
        if not self.is_whole:
            parts.append("perhaps others")
        return f"TrainingMaps({', '.join(parts)})"

    @classmethod
    def of(cls, *envs: object) -> Self:
        """Return the maps that these single or vector environments can draw."""
        families: set[str] = set()
        maps: dict[str, str] = {}
        is_whole = True
        for env in envs:
            distinct_sources = {id(source): source for source in attribute_of_each(env, "source")}
            for source in distinct_sources.values():
                if isinstance(source, GeneratedProblems):
                    families.add(source.workshop.name)
                elif source.maps:
                    maps |= {each.digest: each.name for each in source.maps}
                else:  # a generator that does not say which maps it draws from
                    is_whole = False
        return cls(families=frozenset(families), maps=maps, is_whole=is_whole)

    @classmethod
    def of_model(cls, space: spaces.Space[object], steps: int, began_at: float) -> "TrainingMaps":
        """Read what `mark` wrote on a model's observation space. A space without a mark says nothing.

        Args:
            space: The model's observation space.
            steps: The steps that the model has been trained for.
            began_at: When its latest training began, by `time.time_ns`.
        """
        label = getattr(space, MAPS_LABEL, None)
        if not label:
            return UNKNOWN_MAPS
        took_every_step = steps > 0 and label.get("steps") == steps
        is_accounted_for = took_every_step and began_at < label["stepped_at"]
        is_whole = label["is_whole"] and is_accounted_for
        return cls(families=frozenset(label["families"]), maps=label["maps"], is_whole=is_whole)

    def mark(self, space: spaces.Space[object]) -> None:
        """Write this record on an observation space."""
        setattr(space, MAPS_LABEL, {"families": sorted(self.families), "maps": self.maps, "is_whole": self.is_whole})

    def can_tell(self, maps: Iterable[BaseMap]) -> bool:
        """Tell whether `names_among` misses none of these maps. Training on graphs is not recorded."""
        return self.is_whole and all(isinstance(each, GridMap) for each in maps)

    def names_among(self, maps: Iterable[BaseMap]) -> set[str]:
        """Name those of the maps that training could draw, in any orientation.

        A map with the same file name counts too, since data sets hold one map at several sizes.
        """
        file_names = {name for name in self.maps.values() if name.endswith(".map")}
        grids = [each for each in maps if isinstance(each, GridMap)]
        return {each.name for each in grids if each.name in file_names or self._could_draw(each)}

    def _could_draw(self, grid_map: GridMap) -> bool:
        if workshop_name_of(grid_map) in self.families:
            return True
        if not self.maps:  # there is then no need to turn the map
            return False
        return any(twin.digest in self.maps for twin in _orientations(grid_map))


UNKNOWN_MAPS = TrainingMaps(is_whole=False)


def attribute_of_each(env: Any, name: str) -> list[Any]:
    """Return an attribute of the environment beneath any wrappers, or of each one in a vector environment."""
    base = env.unwrapped
    return list(base.get_attr(name)) if hasattr(base, "get_attr") else [getattr(base, name)]


def note_steps(space: spaces.Space[object], steps: int) -> None:
    """Write on a marked space how many steps its environment has taken so far, and when it took the latest."""
    getattr(space, MAPS_LABEL).update(steps=steps, stepped_at=time.time_ns())


def _orientations(grid_map: GridMap) -> Iterator[GridMap]:
    """Yield the map in each of its eight rotations and reflections."""
    for is_mirrored, turns in product((False, True), range(4)):
        blocked = _turned(grid_map.blocked, is_mirrored, turns)
        costs = None if grid_map.costs is None else _turned(grid_map.costs, is_mirrored, turns)
        yield GridMap(blocked, costs=costs)


def _turned(layer: NDArray[Any], is_mirrored: bool, turns: int) -> NDArray[Any]:
    return np.rot90(layer.T if is_mirrored else layer, turns)
