"""One unit's way to its goal: what it aims at, when it turns, and when it rests. It knows nothing of other units."""

from copy import copy
from typing import Literal, Self, TypeAlias

from agentsearch_gym.grid.map import Position
from agentsearch_gym.navigator.pilots import Pilot
from agentsearch_gym.navigator.shared_map import NO_CELLS, SharedMap

Status: TypeAlias = Literal["moving", "waiting", "arrived", "no route"]

_FIRST_REST = 16  # ticks
_REST_GROWTH = 4


class Journey:
    """Asks a unit's pilot for the cell that it wants, unless there is nowhere nearer its goal to go.

    A unit trusts the walls that were reported since it set out, so it doubts each of the others at most once. If it
    then has no route, it goes as near as it can and rests. It wakes when a wall goes. It also goes to look at the walls
    that shut it out, after rests that grow fourfold, since a door may have opened out of sight.

    Attributes:
        goal: The cell that the user set.
        aim: The same or, if that cannot be reached, the nearest cell that can.
        status: What the latest step did.
    """

    def __init__(self, pilot: Pilot, shared: SharedMap, goal: Position) -> None:
        self.pilot = pilot
        self.shared = shared
        self._heading = goal  # the agent's goal, which lags behind an aim that drifts
        self._place = goal  # where the latest step sent it
        self._wish = goal  # the cell that it wanted at that step
        self._start_afresh(goal)

    def teammate(self) -> Self:
        mate = copy(self)
        mate.pilot = self.pilot.teammate()
        mate._start_afresh(self.goal)
        return mate

    def order(self, goal: Position) -> None:
        """Turn to a goal at the next step. An order that is repeated does not undo what the unit has found out."""
        if goal == self.goal:
            self._may_turn_at_once = True
        else:
            self._start_afresh(goal)

    def _start_afresh(self, goal: Position) -> None:
        self._may_turn_at_once = True
        self._turns = 0  # its turns to another goal since it reached one
        self._trusts_since: int | None = None  # the time from which it doubts no report; its next step sets that
        self._is_cut_off = False  # whether a search has shown that walls keep it from an open cell that it aimed at
        self._enclosure = NO_CELLS  # those of them that may be doubted
        self._rested = 0  # the ticks of this rest at which anything was reported
        self._rest_began = 0
        self.follow(goal)

    def follow(self, goal: Position) -> None:
        """Take a goal that may be drifting, and so turn to it only when that is worth the agent's h."""
        self.goal = goal
        self.status: Status = "waiting"
        self._aim_at(goal)
        self._aimed_at_opening: int | None = None  # the map's count of openings when the aim was chosen
        self._rest_length = _FIRST_REST
        self._has_route = False

    def wish(self, here: Position, in_sight_since: int) -> Position:
        """Return the cell that the unit wants next. What was reported at `in_sight_since` or later is in its sight."""
        if self._trusts_since is None:
            self._trusts_since = in_sight_since
        self.shared.in_sight_since = self._trusts_since
        self._steady += 1
        if here == self.goal:
            self._arrive(here)
            return here
        if here != self._place and self.shared.distance(here, self._place) > 2:  # it may be past the walls now
            self._aimed_at_opening = None
        if here == self.aim and self._aimed_at_opening == self.shared.openings:
            self._rest(here, in_sight_since)
            return here
        if not self.shared.was_reported_blocked(here):
            return self._head_for_aim(here)
        with self.shared.standing_on_wall(here):
            return self._head_for_aim(here)

    def note_step(self, here: Position, wish: Position, there: Position, is_near_enough: bool = False) -> None:
        """Note where the unit is sent, which may not be where it wished. It `is_near_enough` in a crowd at its aim."""
        self._place = there
        self._wish = wish
        self._has_route = wish != here and there in (here, wish)
        if there == self.goal:
            self.status = "arrived"
        elif there != here:
            self.status = "moving"
        elif self.aim != self.goal and (here == self.aim or is_near_enough):
            self.status = "no route"
        else:
            self.status = "waiting"

    def route(self) -> list[Position]:
        """Return the cell that it last wished for and those that its agent plans to walk from there."""
        if self._has_route:
            return [self._wish, *self.pilot.planned_cells(self._wish)]
        return [self._place] if self.status == "moving" else []

    def has_sound_aim(self) -> bool:
        """Tell whether the aim is open, and nothing has happened that could allow a nearer one."""
        if self.shared.is_wall(self.aim):
            return False
        if self.aim == self.goal and not self._is_cut_off:
            return True
        return self._aimed_at_opening == self.shared.openings

    def _head_for_aim(self, here: Position) -> Position:
        if self.shared.was_reported_blocked(self.aim):
            self.shared.look(*here)  # a doubted wall is a wall again once the unit is beside it
        if not self.has_sound_aim():
            self._choose_aim(here)
        wish = self._ask(here)
        if wish is None:
            self._is_cut_off = True
            self._may_turn_at_once = True
            self._aimed_at_opening = None
            self._choose_aim(here)
            wish = self._ask(here)
        return wish or here

    def _choose_aim(self, here: Position) -> None:
        """Aim at the nearest cell to the goal. Whether it can be reached is left to the pilot, until one could not."""
        shared = self.shared
        if self._is_cut_off:
            nearest, self._enclosure = shared.nearest_reachable(self.goal, here)
            self._is_cut_off = nearest != shared.nearest_open(self.goal, here)
        else:
            nearest = shared.nearest_open(self.goal, here)
        old_aim_may_do = self._aimed_at_opening is not None and not shared.is_wall(self.aim)
        is_as_near = shared.distance(self.aim, self.goal) == shared.distance(nearest, self.goal)
        if nearest != self.aim and not (old_aim_may_do and is_as_near):
            self._aim_at(nearest)
        self._aimed_at_opening = shared.openings

    def _aim_at(self, aim: Position) -> None:
        self.aim = aim
        self._steady = 0  # its steps since its aim moved

    def _ask(self, here: Position) -> Position | None:
        """Return the agent's next cell, or None if it has no route to its heading."""
        if here == self.aim:
            self._end_trial(here)
            return here
        if not self.pilot.is_on_its_way or (self.aim != self._heading and self._is_time_to_turn(here)):
            self.pilot.set_out(here, self.aim)
            self._turns = 0 if here == self._heading else self._turns + 1
            self._heading = self.aim
        self._may_turn_at_once = False
        return self.pilot.ask(here)

    def _is_time_to_turn(self, here: Position) -> bool:
        """Commit to a goal, as Ishida (1992) does, since an agent that dropped h at every shift could be trapped.

        It turns once its aim is off by a quarter of the distance left. Each turn makes it a little more stubborn,
        and each tick for which the aim stays put a little less, so that no goal is ignored for ever.
        """
        shared = self.shared
        if self._may_turn_at_once or here == self._heading or shared.is_wall(self._heading):
            return True
        offset = shared.distance(self._heading, self.aim)
        left = shared.distance(self._heading, here)
        return offset + self._steady / 8 > (left + self._turns) / 4

    def _arrive(self, here: Position) -> None:
        self._end_trial(here)
        self._start_afresh(here)

    def _rest(self, here: Position, in_sight_since: int) -> None:
        """Pass a tick without any search. A tick without reports does not count, since a look would show nothing."""
        self._end_trial(here)
        if not self._is_cut_off or self.shared.latest_report < in_sight_since:
            return
        if self._rested == 0:
            self._rest_began = in_sight_since
        self._rested += 1
        if self._rested >= self._rest_length:
            self.shared.doubt_walls(self._enclosure, unseen_since=self._rest_began)
            self._trusts_since = self._rest_began
            self._rested = 0
            self._rest_length *= _REST_GROWTH

    def _end_trial(self, here: Position) -> None:
        if self.pilot.is_on_its_way:
            self.pilot.agent.end_trial(reached_goal=here == self._heading and not self._may_turn_at_once)
            self.pilot.is_on_its_way = False
            self._turns = 0
