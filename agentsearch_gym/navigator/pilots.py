"""How a unit's agent is asked for its moves: a compiled one through its driver, and any other by observations."""

from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from agentsearch_gym.core.agent import Agent, CompiledAgent
from agentsearch_gym.grid.map import Position
from agentsearch_gym.grid.sensing import View
from agentsearch_gym.grid.terrain import TerrainView
from agentsearch_gym.navigator.copies import another_agent
from agentsearch_gym.navigator.shared_map import SharedMap

WAIT = -1
_SMALL_ENCLOSURE = 16  # cells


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
    def first_of_team(cls, agent: CompiledAgent[Any], shared: SharedMap) -> Self:
        agent.take_on_with(shared.briefing, shared.sightings)
        agent.driver.load_kernels(agent, shared.blank_view(), shared.search)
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

    def ask(self, here: Position) -> int:
        """Return the agent's move, or WAIT."""
        driver = self.agent.driver
        move = driver.next_move(self.agent, look=partial(self._shared.look, *here))
        return WAIT if driver.is_resting else move


class PlainPilot:
    """Asks a policy or an agent in plain Python, which is shown a window of the shared sightings."""

    def __init__(self, agent: Agent, shared: SharedMap) -> None:
        self.agent = agent
        self.is_on_its_way = False
        self._shared = shared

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
        self._shared.look(*here)  # so that the doors in its sight are known
        self._shared.sightings.forget_doors()

    def ask(self, here: Position) -> int:
        """Return the agent's move, or WAIT if that is illegal. With no legal move, it first doubts the walls."""
        shared, briefing = self._shared, self.agent.briefing
        view, observation = self._observe(here)
        if not view.legal:
            shared.sightings.doubt(shared.search, view.cell, briefing.goal_cell, _SMALL_ENCLOSURE)
            view, observation = self._observe(here)
        if not view.legal:
            return WAIT
        move = shared.briefing.movement.move_of(int(self.agent.act(observation)))
        is_legal = 0 <= move < 8 and view.legal >> move & 1
        return move if is_legal else WAIT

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


def first_pilot(agent: Agent, shared: SharedMap) -> Pilot:
    """Make the pilot of a team's first unit. A compiled agent with an `act` of its own must be asked through that."""
    if isinstance(agent, CompiledAgent) and type(agent).act is CompiledAgent.act:
        return CompiledPilot.first_of_team(agent, shared)
    agent.get_ready(shared.briefing)
    return PlainPilot(agent, shared)
