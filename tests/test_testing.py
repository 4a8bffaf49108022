"""`check_agent` passes every agent of ours, and names what is wrong with broken ones."""

import random
from typing import ClassVar

import numpy as np
import pytest

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.astar import AStar
from agentsearch_gym.agents.baselines import Greedy
from agentsearch_gym.agents.lrta import LRTAStar
from agentsearch_gym.core.registry import agent_entry_points, make_agent
from agentsearch_gym.testing import AgentCheckError, check_agent
from tests.worlds import STEPS

OUR_AGENTS = sorted(agent_entry_points().keys() - {"policy", "neural"})  # these need the senses of their training


def our_agents_in(space):
    """These cases compile both loops of every agent. Those of one space share most kernels, and so a process."""
    marks = [pytest.mark.xdist_group(space), *([] if space == "grid" else [pytest.mark.properties])]
    return [pytest.param(name, space, marks=marks) for name in OUR_AGENTS if space in make_agent(name).spaces]


@pytest.mark.parametrize(("name", "space"), our_agents_in("grid") + our_agents_in("graph") + our_agents_in("terrain"))
def test_our_agents_keep_the_contract(name, space):
    check_agent(name, problems=6 if space == "grid" else 3, spaces=[space])


class Sound(tk.Agent):
    """LRTA* in plain Python, for the broken agents to differ from."""

    optimal = True

    def prepare(self, briefing):
        self.h = briefing.grid.open_distances(briefing.goal)

    def options(self, observation):
        (x, y), radius, movement = observation["position"], self.briefing.sensing_radius, self.briefing.movement
        walls = np.pad(observation["window"], 1, constant_values=1)
        row, column = (y + 1, x + 1) if radius is None else (radius + 1, radius + 1)
        for action in range(movement.connectivity):
            dx, dy = STEPS[movement.move_of(action)]
            if not self.is_barred(walls, row, column, dx, dy):
                yield self.cost(dx, dy) + self.h[y + dy, x + dx], action

    def is_barred(self, walls, row, column, dx, dy):
        return walls[row + dy, column + dx] or walls[row + dy, column] or walls[row, column + dx]

    def cost(self, dx, dy):
        return self.briefing.movement.diagonal_cost if dx and dy else 1

    def choose(self, options):
        return min(options)

    def learn(self, x, y, value):
        if value > self.h[y, x] + 1e-9:
            self.h[y, x], self.tally.changed = value, True

    def act(self, observation):
        value, action = self.choose(list(self.options(observation)))
        self.learn(*observation["position"], value)
        return action


class WalksIntoWalls(Sound):
    def is_barred(self, walls, row, column, dx, dy):
        return walls[row + dy, column + dx]


class Unseeded(Sound):
    def choose(self, options):
        return random.Random().choice(options)


class DependsOnTheWholeMap(Sound):
    def choose(self, options):
        return options[int(self.briefing.map_id, 16) % len(options)] if not self.tally.changed else min(options)


class HoldsALambda(Sound):
    def __init__(self):
        self.choose = lambda options: min(options)


class LosesItsMemoryInAPickle(Sound):
    def __setstate__(self, state):
        vars(self).update(state, h=np.zeros_like(state["h"]))


class KeepsOldMemory(Sound):
    def prepare(self, briefing):
        if not hasattr(self, "h"):
            super().prepare(briefing)


class NeverLearns(Sound):
    optimal = False

    def learn(self, x, y, value):
        pass


class ClaimsTooSoon(Sound):
    def review(self, reached_goal):
        return True


class NeverClaims(Sound):
    def review(self, reached_goal):
        return False


class Overestimates(Sound):
    def prepare(self, briefing):
        self.h = 5 * briefing.grid.open_distances(briefing.goal)


class SpoiltByACut(Sound):
    cuts: ClassVar = 0

    def review(self, reached_goal):
        self.cuts += not reached_goal
        if self.cuts > 1:
            self.h, self.cuts = self.h * 5, -100
        return super().review(reached_goal)


class Crashes(Sound):
    def act(self, observation):
        return observation["walls"]


class KeepsStateOutsideItsMemory(LRTAStar):
    def _require_trial(self):  # only the plain loop calls this
        self.memory.h.values[:] = 0


def test_the_sound_agent_passes():
    check_agent(Sound, problems=6, changes=True)


class TrustsOldWalls(Sound):
    def prepare(self, briefing):
        super().prepare(briefing)
        self.barred = set()

    def options(self, observation):
        here, options = tuple(observation["position"]), list(super().options(observation))
        self.barred |= {(here, action) for action in {*range(8)} - {action for _, action in options}}
        return [option for option in options if (here, option[1]) not in self.barred]


def test_an_agent_that_trusts_old_walls_fails_the_check_for_changes_alone():
    check_agent(TrustsOldWalls, problems=1, max_moves=5000)
    with pytest.raises(AgentCheckError, match="changes: it did not arrive in 5,000 moves"):
        check_agent(TrustsOldWalls, problems=1, max_moves=5000, changes=True)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (WalksIntoWalls, r"legal moves: it tried the illegal move \w+ from \(\d+, \d+\)"),
        (Unseeded, "determinism: two fresh agents differ at move"),
        (DependsOnTheWholeMap, "unsensed cells: changing cells that it never sensed"),
        (KeepsStateOutsideItsMemory, "both loops: the compiled and the plain loop differ"),
        (HoldsALambda, "pickling: it cannot be pickled"),
        (LosesItsMemoryInAPickle, "pickling: a copy pickled in mid-trial goes on with other moves"),
        (KeepsOldMemory, "new problem: .* must forget everything"),
        (NeverLearns, "completeness: it did not reach the goal in 20,000 moves"),
        (ClaimsTooSoon, "convergence: it claim"),
        (NeverClaims, "convergence: it made no claim to converge"),
        (Overestimates, "convergence: it claims to be optimal, but converged on"),
        (SpoiltByACut, "cut off trials: after trials that were cut off, it claims to be optimal"),
        (Crashes, "it raised KeyError"),
    ],
)
def test_broken_agents_are_caught(agent, message):
    with pytest.raises(AgentCheckError, match=message):
        check_agent(agent, max_moves=20_000)


@pytest.mark.parametrize(
    ("factory", "options", "message"),
    [
        (Sound(), {}, "needs fresh agents"),
        ("lrat", {}, "did you mean 'lrta'"),
        ("lrta", {"settings": {"radius": 1}}, "unknown setting 'radius'"),
        ("lrta", {"settings": {"max_episode_steps": 9}}, "sets the step limits itself"),
        ("lrta", {"problems": 0}, "at least 1"),
    ],
)
def test_a_mistake_in_the_call_is_not_blamed_on_the_agent(factory, options, message):
    with pytest.raises(tk.InputError, match=message):
        check_agent(factory, **options)


class ReadsTheMapsName(Greedy):
    """`map_id` is a digest of the whole map, so it differs with what has not been sensed."""

    spaces = ("terrain", "graph")

    def new_memory(self, briefing, tally):
        cells = briefing.space.as_map(np.arange(briefing.space.size)).ravel()
        return super().new_memory(briefing, tally)._replace(goal=int(cells[int(briefing.map_id, 16) % len(cells)]))


@pytest.mark.parametrize(("space", "where"), [("terrain", "'terrain'"), ("graph", "Graph-v0")])
def test_a_leak_is_caught_in_each_space_that_an_agent_declares(space, where):
    with pytest.raises(AgentCheckError, match=f"unsensed cells.*{where}"):
        check_agent(ReadsTheMapsName, spaces=[space])


class Boastful(AStar):
    real_time = True


@pytest.mark.parametrize("radius", [2, None])
def test_a_false_claim_to_be_real_time_is_caught(radius):
    with pytest.raises(AgentCheckError, match=r"bounded work: it claims to be real-time, but .* grew"):
        check_agent(Boastful, problems=1, settings={"sensing_radius": radius}, spaces="grid")


class Silent(tk.Agent):
    """Takes the first legal move, and says that it is real-time without counting anything."""

    converges, real_time = False, True

    def prepare(self, briefing):
        pass

    def act(self, observation):
        return int(self.briefing.legal_actions(observation).argmax())


def test_an_agent_that_counts_nothing_fails_the_check_of_bounded_work():
    with pytest.raises(AgentCheckError, match="bounded work: it claims to be real-time, but counts no work"):
        check_agent(Silent, problems=1)
