"""`Navigator`: any agent, in the user's own loop."""

from collections import deque
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.registry import make_agent
from agentsearch_gym.core.watch import Watch
from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid import moves, sensing
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.map import Position
from agentsearch_gym.navigator.reports import Cells, checked_cells, checked_position, checked_shape, checked_window
from agentsearch_gym.navigator.team import WAIT, Team
from agentsearch_gym.problems.costs import CostSource
from agentsearch_gym.problems.maps import MapSource, load_playable_map

_STEPS = list(zip(moves.DX.tolist(), moves.DY.tolist(), strict=True))


class Navigator:
    """One unit of a game or a robot: report what it sees, and ask for its next cell.

    Cells that were never reported are taken to be free. A reported wall may be forgotten once it is out of sight, so
    report it at each tick at which the unit is near it, and give walls that last as the `map`.

    Args:
        agent: Whatever `make_agent` takes, such as "lss-lrta:lookahead=50", or an agent to be copied.
        shape: The map's height and width. A `map` gives them too.
        goal: The cell to head for, as (x, y).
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
        prior = None if map is None and costs is None else load_playable_map(map, costs, [movement])
        radius = whole_number("sensing_radius", sensing_radius, highest=sensing.LARGEST_RADIUS)
        forget_after = None if forget_after is None else whole_number("forget_after", forget_after)
        terrain = prior is not None and prior.costs is not None
        world = Briefing((0, 0), (0, 0), radius, "", None, checked_shape(shape, prior), movement, False, terrain)
        goal = self._goal = self._heading = checked_position(world.grid, "the goal", goal)
        self._agent: Any = deepcopy(agent) if isinstance(agent, Agent) else make_agent(agent)
        self._team = Team(replace(world, start=goal, goal=goal, changing=True), self._agent, prior, forget_after)
        self._is_on_its_way = self._team.is_compiled  # a watch moves the start to wherever the first step is taken
        self._steps = deque([0], (forget_after or 1) + 1)  # the team's time at each of its latest steps
        self._join()

    def __repr__(self) -> str:
        grid = self._team.grid
        return f"Navigator({type(self._agent).__name__} on {grid.width}×{grid.height}, heading for {self._goal})"

    @property
    def goal(self) -> Position:
        """The cell to head for. It may be set at any time, though a small shift is followed only nearer to it."""
        return self._goal

    @goal.setter
    def goal(self, goal: Position) -> None:
        if (checked := checked_position(self._team.grid, "the goal", goal)) != self._goal:
            self._goal, self._steady = checked, 0

    def teammate(self) -> Self:
        """Make another unit with this one's goal. The two share one belief, and h where their algorithm allows it."""
        with self._team.lock:
            mate, agent = copy(self), self._agent
            if self._team.is_compiled:
                mate._agent = own = copy(agent)
                own.prepare(own.briefing)
                own.watch = Watch(own, self._team.sightings)
                own.watch.take_over(agent.watch)
                own.watch.share_with(own, agent)
            else:
                mate._agent, mate._is_on_its_way = deepcopy(agent), False
            mate._join()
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
            visible: An array like `blocked`, with 0 for the cells that were not seen.
            costs: On terrain, an array like `blocked` with the costs of the free cells.
        """
        team = self._team
        with team.lock:
            if corner is not None:
                team.see_window(*checked_window(team.briefing, blocked, corner, free, visible, costs))
            elif visible is not None or costs is not None:
                raise InputError("`visible` and `costs` go with an array of walls and its corner=(x, y)")
            else:
                team.see_cells(*checked_cells(team.grid, blocked, free))

    def step(self, position: Position) -> Position:
        """Return the cell to move to from (x, y), wherever that is. It is the same cell to wait, and at the goal."""
        team = self._team
        x, y = here = checked_position(team.grid, "the position", position)
        with team.lock:
            move, steps = WAIT, self._steps
            if team.forget_after and len(steps) > team.forget_after:
                team.forget_until(steps[-team.forget_after])
            if here != self._goal:
                if not self._is_on_its_way or (self._goal != self._heading and self._is_time_to_turn(here)):
                    self._set_out(here)
                move = team.ask(self._agent, (x, y, self._agent.briefing.goal_cell, steps[-1]))
                self._has_moved = True
            elif self._is_on_its_way:
                self._agent.end_trial(reached_goal=here == self._heading and self._has_moved)
                self._is_on_its_way, self._turns = False, 0
            steps.append(team.now)
            team.pass_time()
            self._steady += 1
        return here if move == WAIT else (x + _STEPS[move][0], y + _STEPS[move][1])

    def believed_map(self) -> NDArray[np.int8]:
        """Return what the team takes each cell for, indexed [y, x]: 0 free, 1 blocked, 2 unknown."""
        return self._team.sightings.believed_map()

    def _join(self) -> None:
        self._steps, self._has_moved = copy(self._steps), False
        self._turns = 0  # its turns to another goal since it reached one
        self._steady = 0  # its steps since `goal` moved
        self._team.heading_for[self._heading] = self

    def _is_time_to_turn(self, here: Position) -> bool:
        """Commit to a goal, as Ishida (1992) does, since an agent that dropped h at every shift could be trapped.

        It turns once the goal is off by a quarter of the distance left. Each turn makes it a little more stubborn,
        and each tick for which the goal stays put a little less, so that no goal is ignored for ever.
        """
        offset, left = self._team.distance(self._heading, self._goal), self._team.distance(self._heading, here)
        return not self._has_moved or here == self._heading or offset + self._steady / 8 > (left + self._turns) / 4

    def _set_out(self, here: Position) -> None:
        """Begin a trial from here to the present goal, with all that still holds."""
        team, agent, is_same_goal = self._team, self._agent, self._goal == self._heading
        briefing = replace(team.briefing, start=here, goal=self._goal)
        agent.begin_trial(briefing, **{"keep": True} if type(agent).carry_over is not Agent.carry_over else {})
        mate, turns = team.heading_for.get(self._goal), 0 if here == self._heading else self._turns + 1
        self._heading, self._is_on_its_way, self._turns = self._goal, True, turns
        if team.is_compiled and not is_same_goal:
            agent.watch.state.trials = 0  # its h is new, or a teammate's, so there is none to drop
            if mate and mate is not self and mate._heading == self._goal:
                agent.watch.share_with(agent, mate._agent)
        team.heading_for[self._goal] = self
