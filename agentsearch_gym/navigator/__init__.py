"""`Navigator`: any agent, in the user's own loop."""

from collections import deque
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.pickling import OneVersionOnly
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid import moves, sensing
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.map import Position
from agentsearch_gym.navigator.copies import first_agent
from agentsearch_gym.navigator.pilots import WAIT, first_pilot
from agentsearch_gym.navigator.reports import Cells, checked_cells, checked_position, checked_shape, checked_window
from agentsearch_gym.navigator.shared_map import SharedMap
from agentsearch_gym.problems.costs import CostSource
from agentsearch_gym.problems.maps import MapSource, load_playable_map

_STEPS = list(zip(moves.DX.tolist(), moves.DY.tolist(), strict=True))


class Navigator(OneVersionOnly):
    """One unit of a game or a robot: report what it sees, and ask for its next cell.

    Cells that were never reported are taken to be free. A reported wall may be forgotten once it is out of sight, so
    report it at each tick at which the unit is near it, and give walls that last as the `map`.

    Args:
        agent: Whatever `make_agent` takes, such as "lss-lrta:lookahead=50", or an agent to be copied.
        shape: The map's height and width. A `map` gives them too.
        goal: The cell to head for, as (x, y). While that is a wall, the unit heads for the nearest open cell.
        map: What is known beforehand, as for `load_map`. Its walls are never doubted, and go when you report them free.
        costs: Makes the map terrain, as for `load_map`.
        connectivity: 4 or 8 moves.
        diagonal_cost: From 1 to 2, or "sqrt2".
        forget_after: Forget a reported wall that has not been seen for this many ticks, which suits crowds. One that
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
        movement = moves.make_movement(diagonal_cost, connectivity)
        prior = None
        if map is not None or costs is not None:
            prior = load_playable_map(map, costs, [movement])
        radius = whole_number("sensing_radius", sensing_radius, highest=sensing.LARGEST_RADIUS)
        if forget_after is not None:
            forget_after = whole_number("forget_after", forget_after)
        shape = checked_shape(shape, prior)
        goal = checked_position(Lattice.of(shape, movement), "the goal", goal)
        briefing = Briefing(
            start=goal,  # until the first step tells where the unit is
            goal=goal,
            sensing_radius=radius,
            map_id="",
            known_map=None,
            shape=shape,
            movement=movement,
            line_of_sight=False,
            terrain=prior is not None and prior.costs is not None,
            changing=True,
        )
        self._shared = SharedMap(briefing, prior, forget_after)
        self._pilot = first_pilot(first_agent(agent, borrower=self._shared), self._shared)
        self._goal = goal  # as the user set it
        self._aim = goal  # the same or, if that is a wall, the nearest open cell
        self._heading = goal  # the agent's goal, which lags behind an aim that drifts
        self._steps = deque([0], (forget_after or 1) + 1)  # the team's time at each of its latest steps
        self._has_moved = False
        self._turns = 0  # its turns to another goal since it reached one
        self._steady = 0  # its steps since its aim moved

    def __repr__(self) -> str:
        grid = self._shared.grid
        return f"Navigator({type(self._pilot.agent).__name__} on {grid.width}×{grid.height}, heading for {self._goal})"

    @property
    def goal(self) -> Position:
        """The cell to head for. It may be set at any time, though a small shift is followed only nearer to it."""
        return self._goal

    @goal.setter
    def goal(self, goal: Position) -> None:
        checked = checked_position(self._shared.grid, "the goal", goal)
        if checked != self._goal:
            self._goal = checked
            self._aim_at(checked)

    def teammate(self) -> Self:
        """Make another unit with this one's goal. The two share one belief, and h where their algorithm allows it."""
        with self._shared.lock:
            mate = copy(self)
            mate._pilot = self._pilot.teammate()
            mate._steps = copy(self._steps)
            mate._has_moved = False
            mate._turns = 0
            mate._steady = 0
            return mate

    def see(
        self,
        blocked: Cells = (),
        corner: Position | None = None,
        *,
        free: Cells = (),
        visible: ArrayLike | None = None,
        costs: ArrayLike | None = None,
    ) -> None:
        """Report any cells, anywhere. What is reported between two steps is *in sight*, and the latest report wins.

        Args:
            blocked: The walls, each as (x, y). Or, with a `corner`, an array [y, x] with 1 for blocked and 0 for free.
            corner: The (x, y) of that array's top left cell. Any part of the array that is off the map is ignored.
            free: The free cells, each as (x, y).
            visible: An array like `blocked`, with 0 for the cells that were not seen, which may hold anything.
            costs: On terrain, an array like `blocked` with the free cells' costs. A masked or infinite one is a wall.
        """
        shared = self._shared
        with shared.lock:
            if corner is not None:
                shared.see_window(*checked_window(shared.briefing, blocked, corner, free, visible, costs))
            elif visible is not None or costs is not None:
                raise InputError("`visible` and `costs` go with an array of walls and its corner=(x, y)")
            else:
                shared.see_cells(*checked_cells(shared.grid, blocked, free))

    def step(self, position: Position) -> Position:
        """Return the cell to move to from (x, y), wherever that is. It is the same cell to wait, and at the goal."""
        shared, steps = self._shared, self._steps
        here = checked_position(shared.grid, "the position", position)
        with shared.lock:
            if shared.forget_after and len(steps) > shared.forget_after:
                shared.forget_until(steps[-shared.forget_after])
            shared.in_sight_since = steps[-1] + 1
            if here == self._goal:
                move = self._stay(here)
            elif shared.is_wall(here):
                move = self._move_off_wall(here)
            else:
                move = self._move(here)
            steps.append(shared.now)
            shared.now += 1
            self._steady += 1
        if move == WAIT:
            return here
        dx, dy = _STEPS[move]
        return here[0] + dx, here[1] + dy

    def believed_map(self) -> NDArray[np.int8]:
        """Return what the team takes each cell for, indexed [y, x]: 0 free, 1 blocked, 2 unknown."""
        return self._shared.sightings.believed_map()

    def _move(self, here: Position) -> int:
        """Return the move, or WAIT, of a unit that is not on its goal."""
        shared = self._shared
        if shared.is_wall(self._goal):
            if shared.is_wall(self._aim):
                self._aim_at(shared.nearest_open(self._goal, here))
        elif self._aim != self._goal:
            self._aim_at(self._goal)
        if here == self._aim:
            return self._stay(here)
        if not self._pilot.is_on_its_way or (self._aim != self._heading and self._is_time_to_turn(here)):
            self._pilot.set_out(here, self._aim)
            self._turns = 0 if here == self._heading else self._turns + 1
            self._heading = self._aim
        self._has_moved = True
        return self._pilot.ask(here)

    def _move_off_wall(self, here: Position) -> int:
        """Free the unit's own cell while it chooses. If that was just reported, teammates must still keep out of it."""
        shared, cell = self._shared, self._shared.grid.cell(here)
        is_sure = shared.is_sure_wall(here)
        shared.see_cells(blocked=[], free=[cell])
        move = self._move(here)
        if is_sure:
            shared.see_cells(blocked=[cell], free=[])
        return move

    def _stay(self, here: Position) -> int:
        """End the trial, if one is under way, and return WAIT."""
        if self._pilot.is_on_its_way:
            self._pilot.agent.end_trial(reached_goal=here == self._heading and self._has_moved)
            self._pilot.is_on_its_way = False
            self._turns = 0
        return WAIT

    def _aim_at(self, aim: Position) -> None:
        self._aim = aim
        self._steady = 0

    def _is_time_to_turn(self, here: Position) -> bool:
        """Commit to a goal, as Ishida (1992) does, since an agent that dropped h at every shift could be trapped.

        It turns once its aim is off by a quarter of the distance left. Each turn makes it a little more stubborn,
        and each tick for which the aim stays put a little less, so that no goal is ignored for ever.
        """
        shared = self._shared
        if not self._has_moved or here == self._heading or shared.is_wall(self._heading):
            return True
        offset = shared.distance(self._heading, self._aim)
        left = shared.distance(self._heading, here)
        return offset + self._steady / 8 > (left + self._turns) / 4
