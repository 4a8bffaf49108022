"""What an agent knows before it has sensed anything, in any space."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.paths import PathSearch
from agentsearch_gym.core.space import Sensed, Space
from agentsearch_gym.errors import InputError

Observation: TypeAlias = Mapping[str, NDArray[Any]]


class AnySightings(Protocol):
    """What the driver asks of the latest sighting of each cell. Only grids have them: see `grid/sightings.py`."""

    @property
    def grid(self) -> Space: ...
    @property
    def written(self) -> int: ...
    @property
    def surprises(self) -> int: ...
    @property
    def easings(self) -> int: ...
    def has_lost_news(self, since: int) -> bool: ...
    def believed_map(self) -> NDArray[np.int8]: ...
    def position(self, cell: int) -> Hashable: ...
    def forget_doors(self) -> None: ...
    def doubt(self, search: PathSearch, here: int, goal: int, limit: int) -> bool: ...
    def idle_move(self, here: int, goal: int) -> int: ...
    def short_way(self, search: PathSearch, here: int, there: int) -> int | None: ...


@dataclass(frozen=True, repr=False)
class BaseBriefing(ABC):
    """The size of the world, its rules, the start and the goal. An agent keeps its memory while these stay the same.

    Attributes:
        start: The start, as the user names it: (x, y), or a node's id.
        goal: The goal, named likewise.
        sensing_radius: How far the agent senses, or None if it is shown the whole map.
        map_id: Text that tells maps apart, and says nothing of what is on them.
        known_map: The map if the agent is given all of it, and otherwise None.
        estimate: The agent's own first estimate, h0, where `HeuristicAgent` has set one.
        changing: Whether walls and costs may change. It does not say when or where.
        slippery: Whether a move may go astray.
        sightings: In an agent's own copy, where cells may change, the latest sightings that its belief follows.
        kind: One of `ALL_SPACES`.
        extent: The shape of an array that has an entry for each place, as users index it.
        start_cell: The start's number in the space.
        goal_cell: The goal's number in the space.
    """

    start: Hashable
    goal: Hashable
    sensing_radius: int | None
    map_id: str
    known_map: Any
    estimate: Any = field(default=None, compare=False, kw_only=True)
    changing: bool = field(default=False, kw_only=True)
    slippery: bool = field(default=False, kw_only=True)
    sightings: Any = field(default=None, compare=False, repr=False, kw_only=True)
    kind: str = field(init=False, repr=False, compare=False)
    extent: tuple[int, ...] = field(init=False, repr=False, compare=False)
    start_cell: int = field(init=False, repr=False, compare=False)
    goal_cell: int = field(init=False, repr=False, compare=False)

    observation_keys: ClassVar[frozenset[str]]  # those that every observation has
    in_view: ClassVar[str]  # a few words for what one observation shows, for reports

    @cached_property
    @abstractmethod
    def space(self) -> Space:
        """The space that an agent searches, which at first holds nothing but what is known beforehand.

        Each agent has a copy of the briefing, and so a space of its own.
        """

    @abstractmethod
    def read(self, observation: Observation) -> Sensed:
        """Check an observation, since kernels trust their indices, and return it in the form that `take_in` takes."""

    @abstractmethod
    def starting_at(self, cell: int) -> Self:
        """Return the briefing of the problem that has the same goal, and starts at this cell."""

    def check_goal(self, observed: object, briefed: object) -> None:
        """Refuse an observation that is about another goal, which the agent would otherwise ignore."""
        if observed != briefed:
            raise InputError(
                f"the observed goal {observed} is not the briefing's, {briefed}; begin a trial with the new briefing, "
                "or on a grid use a Navigator, whose goal may move"
            )

    def new_sightings(self, seen: Iterable[NDArray[np.uint8]] = ()) -> AnySightings | None:
        """Make sightings of the known map, or of what some beliefs have `seen`. A graph cannot change, so has none."""
        return None

    def action_of(self, move: int) -> int:
        """Return the action for a move, which is numbered as `world_move` returns it."""
        return move

    @abstractmethod
    def legal_actions(self, observation: Observation) -> NDArray[np.bool_]:
        """Work out the action mask from an observation."""

    def senses(self) -> dict[str, int | None]:
        """Return the settings that decide what a window and an action mean. A space without windows has none."""
        return {}

    def as_observed(self, observation: object) -> Self:
        """Return the briefing with its known map as the first observation shows it, since a wrapper may alter that."""
        return self

    def given(self) -> list[object]:
        """Return what an agent has without learning it."""
        return [self.known_map, self.estimate]

    def with_space_of(self, other: "BaseBriefing", **changes: Any) -> Self:
        """Return a copy that shares another briefing's space."""
        sharing = replace(self, **changes)
        vars(sharing)["space"] = other.space
        return sharing

    def is_same_world(self, other: "BaseBriefing") -> bool:
        """Tell whether two briefings differ in nothing but the start and the goal."""
        return type(other) is type(self) and self == replace(other, start=self.start, goal=self.goal)

    def __repr__(self) -> str:
        sensing = "the whole map" if self.sensing_radius is None else f"radius {self.sensing_radius}"
        size = "×".join(f"{side:,}" for side in reversed(self.extent))
        return f"{type(self).__name__}({self.kind} of {size}, from {self.start!r} to {self.goal!r}, sensing {sensing})"

    def seed_from(self, seed: int) -> int:
        """Mix an agent's seed with the problem, so that its luck on one problem says nothing of another."""
        text = f"{seed} {self.extent} {self.start} {self.goal}"
        digest = hashlib.sha256(text.encode()).digest()
        return int.from_bytes(digest[:8])
