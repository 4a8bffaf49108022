"""`Navigator`: any agent, in the user's own loop."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.pickling import OneVersionOnly
from agentsearch_gym.grid.map import Position
from agentsearch_gym.navigator.copies import first_agent
from agentsearch_gym.navigator.journey import Journey, Status
from agentsearch_gym.navigator.pilots import first_pilot
from agentsearch_gym.navigator.reports import Cells, checked_position
from agentsearch_gym.navigator.setting import checked_map, take_report
from agentsearch_gym.navigator.shared_map import Clock
from agentsearch_gym.problems.costs import CostSource
from agentsearch_gym.problems.maps import MapSource


class Navigator(OneVersionOnly):
    """One unit of a game or a robot: report what it sees, and ask for its next cell.

    Cells that were never reported are taken to be free. It never enters a cell whose latest report is a wall. With no
    route it goes as near as it can and rests, but now and then goes to look at walls that are not lasting.
    For units that make way for each other, use a `Team`.

    Args:
        agent: Whatever `make_agent` takes, such as "lss-lrta:lookahead=50", or an agent to be copied.
        shape: The map's height and width. A `map` gives them too.
        goal: The cell to head for, as (x, y). While it has no route, the unit heads for the nearest cell that has.
        map: What is known beforehand, as for `load_map`. Its walls are never doubted, and go when you report them free.
        costs: Makes the map terrain, as for `load_map`.
        connectivity: 4 or 8 moves.
        diagonal_cost: From 1 to 2, or "sqrt2".
        forget_after: Forget a reported wall that has not been seen for this many ticks. One that
            is found again three times in a row is kept, until it is seen to be free or the unit is shut in.
        sensing_radius: The radius of the window that a policy, or an agent in plain Python, is shown of the belief.

    Raises:
        InputError: Here and in every method, if an argument is wrong. Nothing has then been changed.
    """

    def __init__(
        self,
        agent: object,
        shape: tuple[int, int] | None = None,
        goal: Position | None = None,
        *,
        map: MapSource | None = None,
        costs: CostSource = None,
        connectivity: int = 8,
        diagonal_cost: float | str = "sqrt2",
        forget_after: int | None = None,
        sensing_radius: int = 5,
    ) -> None:
        shared = checked_map(
            shape,
            map=map,
            costs=costs,
            connectivity=connectivity,
            diagonal_cost=diagonal_cost,
            forget_after=forget_after,
            sensing_radius=sensing_radius,
        )
        goal = checked_position(shared.grid, "the goal", goal)
        pilot = first_pilot(first_agent(agent, borrower=shared), shared, goal)
        self._begin(Journey(pilot, shared, goal), Clock(shared))

    def _begin(self, journey: Journey, clock: Clock) -> None:
        self._journey = journey
        self._shared = journey.shared
        self._clock = clock

    def __repr__(self) -> str:
        grid, agent = self._shared.grid, self._journey.pilot.agent
        return f"Navigator({type(agent).__name__} on {grid.width}×{grid.height}, heading for {self.goal})"

    @property
    def goal(self) -> Position:
        """The cell to head for. Set it to follow a target that drifts: a small shift is followed only nearer to it."""
        return self._journey.goal

    @goal.setter
    def goal(self, goal: Position) -> None:
        checked = checked_position(self._shared.grid, "the goal", goal)
        with self._shared.lock:
            if checked != self._journey.goal:
                self._journey.follow(checked)

    def order(self, goal: Position) -> None:
        """Set the goal, and turn to it at the next step, however small the shift."""
        checked = checked_position(self._shared.grid, "the goal", goal)
        with self._shared.lock:
            self._journey.order(checked)

    @property
    def status(self) -> Status:
        """What the latest step did: "moving", "waiting", "arrived", or "no route" once it rests as near as it can."""
        return self._journey.status

    @property
    def route(self) -> list[Position]:
        """The cells that it now means to walk, from the next on, as far as its agent plans."""
        with self._shared.lock:
            return self._journey.route()

    def teammate(self) -> Self:
        """Make another unit with this one's goal. The two share one belief, and h where their algorithm allows it."""
        with self._shared.lock:
            mate = copy(self)
            mate._begin(self._journey.teammate(), self._clock.for_teammate())
            return mate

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
        """Report any cells, anywhere. What is reported between two steps is *in sight*, and the latest report wins.

        Args:
            blocked: The walls, each as (x, y). Or, with a `corner`, an array [y, x] with 1 for blocked and 0 for free.
            corner: The (x, y) of that array's top left cell. Any part of the array that is off the map is ignored.
            free: The free cells, each as (x, y).
            visible: An array like `blocked`, with 0 for the cells that were not seen, which may hold anything.
            costs: On terrain, an array like `blocked` with the free cells' costs. A masked or infinite one is a wall.
            lasting: Whether these walls are like those of the `map`, which are never doubted or forgotten.
        """
        take_report(self._shared, blocked, corner, free, visible, costs, lasting)

    def step(self, position: Position) -> Position:
        """Return the cell to move to from (x, y), wherever that is. It is the same cell to wait, and at the goal."""
        here = checked_position(self._shared.grid, "the position", position)
        with self._shared.lock:
            there = self._journey.wish(here, in_sight_since=self._clock.begin_tick())
            self._journey.note_step(here, wish=there, there=there)
            self._clock.end_tick()
        return there

    def believed_map(self) -> NDArray[np.int8]:
        """Return what the team takes each cell for, indexed [y, x]: 0 free, 1 blocked, 2 unknown."""
        return self._shared.sightings.believed_map()
