"""The interface of a problem, which is all that trials, studies and commands know of one, and its rules of movement."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.paths import KnownMoves, PathSearch, cheapest_cost, costs_from
from agentsearch_gym.core.space import GRID, INFINITY, Space, open_distance
from agentsearch_gym.errors import InputError, UnreachableGoalError


class Movement(NamedTuple):
    """The rules of movement on a grid, from `make_movement`. Costs are whole units, so they compare exactly."""

    straight: int  # units in a straight move, whose distance is 1
    diagonal: int  # units in a diagonal move; with four moves, in the two that replace it
    moves: int  # the set of moves that exist

    @property
    def connectivity(self) -> int:
        return self.moves.bit_count()

    @property
    def diagonal_cost(self) -> float:
        return self.diagonal / self.straight

    def move_of(self, action: int) -> int:
        """With four moves the actions 0 to 3 are the moves N, E, S and W; with eight they are the moves."""
        return action * (8 // self.connectivity)

    def action_of(self, move: int) -> int:
        return move // (8 // self.connectivity)


class Luck(NamedTuple):
    """What decides the doors and the slips of one trial."""

    slip: float = 0.0  # the chance that a move goes astray
    seed: int = 0
    played: int = 0  # the number of earlier trials


class BaseMap(Protocol):
    """What a problem is played on: a `GridMap` or a `Network`."""

    name: str

    @property
    def size(self) -> int:
        """The number of cells or nodes."""

    @property
    def digest(self) -> str:
        """A hash of the content, which tells maps apart whatever their names."""

    @property
    def cost_attribute(self) -> str | None:
        """The name of the attribute that the costs were read from, if the source had named attributes."""


class SearchTask(NamedTuple):
    """A problem as the searches of `core.paths` take it."""

    space: Space
    known: "KnownMoves | Space"  # gives the legal moves; a graph's space knows them itself
    start: int
    goal: int
    unit: int  # the units in a cost of 1

    def first_estimate(self) -> int:
        return open_distance(self.space, self.start, self.goal)

    def cheapest_units(self, search: PathSearch | None = None) -> int:
        """Return the optimal cost in units, or NO_PATH. Tasks in one space may share a `search`."""
        return int(cheapest_cost(search or PathSearch.on(self.space), self.known, self.start, self.goal))


class BaseProblem(ABC):
    """A start and a goal on a map. `Problem` implements it for grids, and `GraphProblem` for graphs.

    A method that takes a `movement` uses the usual rules of a grid when it is given None. A graph ignores it.
    The methods that are not abstract suit a grid as they stand.

    Attributes:
        map: What the problem is played on.
        start: The start, as the user names it: (x, y), or a node's id.
        goal: The goal, named likewise.
    """

    map: BaseMap
    start: Hashable
    goal: Hashable

    space_decides_fit: ClassVar[bool] = True
    """Whether an agent that serves the space can play every problem in it. If not, only preparing the agent tells."""

    @property
    @abstractmethod
    def space(self) -> str:
        """One of `ALL_SPACES`."""

    @property
    def is_weighted(self) -> bool:
        """Whether a move's cost depends on where it is made, so that counting the moves does not give a distance."""
        return self.space != GRID

    @property
    def has_doors(self) -> bool:
        """Whether its map has doors that open and shut, so that no agent can converge on it."""
        return False

    @property
    def optimal_cost(self) -> float:
        """The cost of a cheapest path, which on a grid has eight moves and √2 diagonals."""
        return self.optimal_cost_under(None)

    @abstractmethod
    def optimal_cost_under(self, movement: Movement | None) -> float:
        """Return the cost of a cheapest path, or raise `UnreachableGoalError` if there is none."""

    def least_cost_under(self, movement: Movement | None) -> float:
        """Return the cost of a cheapest path, or infinity if a change to the map has left none."""
        try:
            return self.optimal_cost_under(movement)
        except UnreachableGoalError:
            return math.inf

    def distances_to_goal(self, movement: Movement | None = None) -> NDArray[np.float64]:
        """Return h*: the cost of a cheapest path from each place to the goal, with every door open.

        Args:
            movement: The rules of movement, such as an environment's or a result's `movement`. By default a grid has
                eight moves and √2 diagonals.

        Returns:
            An array indexed as `agent.learned()["h"]` is, by [y, x] or by node. It is infinite where there is no path,
            as on a blocked cell.
        """
        if not isinstance(movement, Movement | None):
            raise InputError(f"movement must be the `movement` of an environment or a result, not {movement!r:.60}")
        task = self.search_task(movement)
        units = task.space.as_map(costs_from(task.space, task.known, task.goal))  # every move costs the same both ways
        return np.where(units < INFINITY, units / task.unit, np.inf)

    def optimal_steps(self, movement: Movement | None) -> float:
        """Return the optimal cost, counted in steps that each cost `step_cost`."""
        return self.optimal_cost_under(movement)

    @property
    def step_cost(self) -> float:
        """The cost of a typical step: 1 on a grid, and the median edge's cost on a graph."""
        return 1.0

    @abstractmethod
    def search_task(self, movement: Movement | None) -> SearchTask:
        """Return what a search needs that knows the whole map."""

    @abstractmethod
    def check_reachable(self) -> None:
        """Raise `UnreachableGoalError` if there is no path. This takes far less time than finding the cheapest."""

    def unreachable(self) -> UnreachableGoalError:
        """Make the error for a goal that cannot be reached."""
        return UnreachableGoalError(f"{self.map.name}: goal {self.goal!r} is unreachable from start {self.start!r}")

    def check_drawable(self) -> None:  # noqa: B027 (a grid can always be drawn)
        """Raise `InputError` if no picture of the map can be drawn."""

    def fixed_settings(self, sensing_radius: int | None) -> dict[str, int | None]:
        """Return the settings that the space fixes, whatever was asked for. Those that do not apply in it are None."""
        return {}

    @abstractmethod
    def places_along(self, moves: NDArray[np.uint8], movement: Movement | None, luck: Luck) -> NDArray[np.int64]:
        """Return the places that these moves lead through, from the start on: rows of (x, y), or nodes' numbers."""

    def as_path(self, places: NDArray[np.int64]) -> NDArray[np.int64] | list[Hashable]:
        """Return the result of `places_along` with each place named as `start` is."""
        return places

    @abstractmethod
    def columns(self) -> dict[str, int | str | None]:
        """Return the columns that say, in a table of results, where on its map the problem lies."""

    @abstractmethod
    def description(self) -> dict[str, object]:
        """Return the fields that identify the problem in a command's JSON."""
