"""`Team`: many units in the user's own loop, which make way for each other."""

from collections.abc import Iterable, Mapping
from random import Random
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.pickling import OneVersionOnly
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import Position
from agentsearch_gym.navigator import Navigator
from agentsearch_gym.navigator.copies import first_agent
from agentsearch_gym.navigator.journey import Journey
from agentsearch_gym.navigator.pilots import first_pilot
from agentsearch_gym.navigator.reports import Cells, checked_position
from agentsearch_gym.navigator.setting import checked_map, take_report
from agentsearch_gym.navigator.shared_map import Clock
from agentsearch_gym.navigator.traffic import Member, Traffic
from agentsearch_gym.problems.costs import CostSource
from agentsearch_gym.problems.maps import MapSource


class _Unit(Navigator):
    """A `Navigator` that belongs to a team. Its `teammate` is another of the same team."""

    def __init__(self, journey: Journey) -> None:
        self._begin(journey, Clock(journey.shared))

    def _begin(self, journey: Journey, clock: Clock) -> None:
        super()._begin(journey, clock)
        self.member = Member(journey)
        self.is_removed = False

    def check_is_in_team(self) -> None:
        if self.is_removed:
            raise InputError(f"{self!r} was removed from its team")

    def step(self, position: Position) -> Position:
        self.check_is_in_team()
        self.member.stranger = None
        return super().step(position)

    def teammate(self) -> Self:
        self.check_is_in_team()
        return super().teammate()

    @property
    def route(self) -> list[Position]:
        member = self.member
        is_on_detour = member.stranger is not None and member.detour[:1] == [member.journey.aim]
        return member.detour[::-1] if is_on_detour else super().route


class Team(OneVersionOnly):
    """Units that share one belief and move together: report the ground, and ask for every unit's next cell.

    No two units share a cell, swap cells or cross on a diagonal. A unit that has arrived makes way for others and
    then goes back, and units that are sent to one cell gather round it. The method is not complete: two units can
    fail to pass in a corridor with a dead end.

    The arguments are those of a `Navigator`, but for the goal.

    Raises:
        InputError: Here and in every method, if an argument is wrong. Nothing has then been changed.
    """

    def __init__(
        self,
        agent: object,
        shape: tuple[int, int] | None = None,
        *,
        map: MapSource | None = None,
        costs: CostSource = None,
        connectivity: int = 8,
        diagonal_cost: float | str = "sqrt2",
        forget_after: int | None = None,
        sensing_radius: int = 5,
    ) -> None:
        self._shared = checked_map(
            shape,
            map=map,
            costs=costs,
            connectivity=connectivity,
            diagonal_cost=diagonal_cost,
            forget_after=forget_after,
            sensing_radius=sensing_radius,
        )
        self._agent = first_agent(agent, borrower=self._shared)
        self._agent.check_space(self._shared.briefing.kind)
        self._first: Journey | None = None  # that of the first unit, of which the rest are teammates
        self._clock = Clock(self._shared)
        self._others: set[Position] = set()  # as of the last tick
        self._random = Random(0)

    def __repr__(self) -> str:
        grid = self._shared.grid
        return f"Team({type(self._agent).__name__} on {grid.width}×{grid.height})"

    def add(self, goal: Position) -> Navigator:
        """Make a unit that heads for the cell (x, y). It is on the map at each tick at which `step` is given it."""
        shared = self._shared
        goal = checked_position(shared.grid, "the goal", goal)
        with shared.lock:
            if self._first is None:
                journey = self._first = Journey(first_pilot(self._agent, shared, goal), shared, goal)
            else:
                journey = self._first.teammate()
                journey.order(goal)
            return _Unit(journey)

    def remove(self, unit: Navigator) -> None:
        """Take a unit out of the team for good. What it saw stays known."""
        with self._shared.lock:
            self._own(unit).is_removed = True

    def see(
        self,
        blocked: Cells = (),
        corner: Position | None = None,
        *,
        free: Cells = (),
        visible: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        lasting: bool = False,
    ) -> None:
        """Report the ground, as to `Navigator.see`. Leave out the units, and give strangers to `step`."""
        take_report(self._shared, blocked, corner, free, visible, costs, lasting)

    def step(self, places: Mapping[Navigator, Position], others: Iterable[Position] = ()) -> dict[Navigator, Position]:
        """Return each unit's next cell, which is the same cell if it is to wait. Make all of the moves at once.

        Args:
            places: The (x, y) of each unit. One that is left out is not on the map for this tick.
            others: The (x, y) of whatever the team does not steer. No unit enters these cells at this tick.
        """
        with self._shared.lock:
            members = self._checked_places(places)
            strangers = self._checked_others(others)
            traffic = Traffic(self._shared, members, strangers, strangers & self._others, self._random)
            moves = traffic.moves(in_sight_since=self._clock.begin_tick())
            self._clock.end_tick()
            self._others = strangers
        return {unit: moves[here] for unit, here in zip(places, members, strict=True)}

    def believed_map(self) -> NDArray[np.int8]:
        """Return what the team takes the ground for, indexed [y, x]: 0 free, 1 blocked, 2 unknown."""
        return self._shared.sightings.believed_map()

    def _own(self, unit: object) -> _Unit:
        if isinstance(unit, _Unit) and unit._shared is self._shared:
            unit.check_is_in_team()
            return unit
        if isinstance(unit, Navigator):
            raise InputError(f"{unit!r} is not of this team; make its units with `add`")
        raise InputError(f"a unit is what the team's `add` returned, not a {type(unit).__name__}")

    def _checked_places(self, places: Mapping[Navigator, Position]) -> dict[Position, Member]:
        if not isinstance(places, Mapping):
            raise InputError(f"step needs a dict from each unit to its (x, y), not a {type(places).__name__}")
        grid = self._shared.grid
        members: dict[Position, Member] = {}
        for unit, place in places.items():
            member = self._own(unit).member
            here = checked_position(grid, "a unit's position", place)
            if here in members:
                raise InputError(f"two units are on the cell {here}; leave one out of `step` until the cell is free")
            members[here] = member
        return members

    def _checked_others(self, others: Iterable[Position]) -> set[Position]:
        if not isinstance(others, Iterable):
            raise InputError(f"others must be a list of cells, each as (x, y), not a {type(others).__name__}")
        return {checked_position(self._shared.grid, "a cell of `others`", cell) for cell in others}
