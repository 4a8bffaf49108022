"""How a unit's agent is asked for its moves: a compiled one through its driver, and any other by observations."""

from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, Self, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from agentsearch_gym.core.agent import Agent, CompiledAgent
from agentsearch_gym.core.driver.doubt import Looks
from agentsearch_gym.errors import UnreachableGoalError
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.map import Position
from agentsearch_gym.grid.sensing import View
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.navigator.copies import another_agent
from agentsearch_gym.navigator.shared_map import STEPS, SharedMap


class _LatestByGoal(WeakValueDictionary[Position, CompiledAgent[Any]]):
    """For each goal, the latest agent of a team that set out for it, whose h the next can share."""

    def __reduce__(self) -> tuple[object, ...]:
        return _LatestByGoal, ()

    def __deepcopy__(self, memo: object) -> "_LatestByGoal":
        return _LatestByGoal()


class CompiledPilot:
    """Asks a compiled agent, whose belief follows the shared sightings.

    Attributes:
        is_on_its_way: Whether a trial is under way. The first is from the outset, since the driver moves its start
            to wherever the first step is taken.
    """

    def __init__(self, agent: CompiledAgent[Any], shared: SharedMap, latest: _LatestByGoal) -> None:
        self.agent = agent
        self.is_on_its_way = True
        self._shared = shared
        self._latest = latest
        agent.begin_trial(agent.briefing)
        latest[agent.briefing.goal] = agent

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.agent.driver.load_kernels(self.agent, self._shared.blank_view(), self._shared.search)

    @classmethod
    def first_of_team(cls, agent: CompiledAgent[Any], shared: SharedMap, briefing: Briefing) -> Self:
        agent.take_on_with(briefing, shared.sightings)
        agent.driver.load_kernels(agent, shared.blank_view(), shared.search)
        agent.planned_moves(briefing.goal_cell)  # to load any kernel that this needs
        return cls(agent, shared, _LatestByGoal())

    def teammate(self) -> "CompiledPilot":
        return CompiledPilot(self.agent.new_teammate(), self._shared, self._latest)

    def set_out(self, here: Position, goal: Position) -> None:
        """Begin a trial, with all that still holds. For a new goal, share the h of a teammate that has it too."""
        agent = self.agent
        is_new_goal = goal != agent.briefing.goal
        agent.begin_trial(replace(self._shared.briefing, start=here, goal=goal), keep=True)
        self.is_on_its_way = True
        mate = self._latest.get(goal)
        if is_new_goal and mate is not None and mate is not agent and mate.briefing.goal == goal:
            agent.driver.share(agent, mate, mate.driver)
        self._latest[goal] = agent

    def ask(self, here: Position) -> Position | None:
        """Return the agent's next cell, or None if it has no route."""
        driver = self.agent.driver
        move = driver.next_move(self.agent, look=partial(self._shared.look, *here))
        return None if driver.is_resting else _after(here, move)

    def planned_cells(self, first: Position) -> list[Position]:
        """Return the cells that the agent means to walk after the one that it last gave."""
        moves = self.agent.planned_moves(self._shared.grid.cell(first))
        return list(accumulate(moves, _after, initial=first))[1:]


class PlainPilot:
    """Asks a policy or an agent in plain Python, which is shown a window of the shared sightings."""

    def __init__(self, agent: Agent, shared: SharedMap) -> None:
        self.agent = agent
        self.is_on_its_way = False
        self._shared = shared
        self._moves = 0  # in this trial
        self._looks = Looks(moves=0)

    def teammate(self) -> "PlainPilot":
        return PlainPilot(another_agent(self.agent), self._shared)

    def set_out(self, here: Position, goal: Position) -> None:
        """Begin a trial, with all that the agent can keep."""
        briefing = replace(self._shared.briefing, start=here, goal=goal)
        if type(self.agent).carry_over is Agent.carry_over:
            self.agent.begin_trial(briefing)
        else:
            self.agent.begin_trial(briefing, keep=True)
        self.is_on_its_way = True
        self._moves = 0
        self._looks = Looks(moves=0)
        self._shared.look(*here)  # so that the doors in its sight are known
        self._shared.sightings.forget_doors()

    def ask(self, here: Position) -> Position | None:
        """Return the agent's next cell, which is `here` if its move is illegal, or None if it has no route.

        Such an agent may never notice that it has none, so the pilot looks as the driver does for a compiled one.
        """
        is_walled_in = not self._shared.neighbours(here)
        if (is_walled_in or self._looks.is_due(self._moves)) and self._is_shut_in(here, to_the_end=is_walled_in):
            return None
        self._moves += 1
        view, observation = self._observe(here)
        if not view.legal:
            return here
        try:
            action = self.agent.act(observation)
        except UnreachableGoalError:
            return self._give_up(here)
        move = self._shared.briefing.movement.move_of(int(action))
        is_legal = 0 <= move < 8 and view.legal >> move & 1
        return _after(here, move) if is_legal else here

    def planned_cells(self, first: Position) -> list[Position]:
        """Such an agent gives only its next move."""
        return []

    def _give_up(self, here: Position) -> Position | None:
        """The agent has found no route. Its memory may be to blame, so it gets a new one."""
        self.agent.end_trial(reached_goal=False)
        self.agent.get_ready(replace(self._shared.briefing, start=here, goal=self.agent.briefing.goal))
        self.is_on_its_way = False
        return None if self._is_shut_in(here, to_the_end=True) else here

    def _is_shut_in(self, here: Position, to_the_end: bool) -> bool:
        shared = self._shared
        shared.look(*here)  # so that the sightings know which walls are in sight
        ends = shared.grid.cell(here), self.agent.briefing.goal_cell
        return self._looks.look(shared.sightings, shared.search, ends, self._moves, to_the_end)

    def _observe(self, here: Position) -> tuple[View, dict[str, Any]]:
        sensed, _ = self._shared.look(*here)
        view = sensed.view if isinstance(sensed, TerrainView) else sensed
        observation = {
            "window": view.window.copy(),
            "position": np.array(here),
            "goal": np.array(self.agent.briefing.goal),
        }
        if isinstance(sensed, TerrainView):
            observation["costs"] = sensed.costs.copy()
        return view, observation


Pilot: TypeAlias = CompiledPilot | PlainPilot


def _after(here: Position, move: int) -> Position:
    dx, dy = STEPS[move]
    return here[0] + dx, here[1] + dy


def first_pilot(agent: Agent, shared: SharedMap, goal: Position) -> Pilot:
    """Make the pilot of a team's first unit. A compiled agent with an `act` of its own must be asked through that."""
    briefing = replace(shared.briefing, start=goal, goal=goal)  # until the first step tells where the unit is
    if isinstance(agent, CompiledAgent) and type(agent).act is CompiledAgent.act:
        return CompiledPilot.first_of_team(agent, shared, briefing)
    agent.get_ready(briefing)
    return PlainPilot(agent, shared)
