"""The guarantees in worlds that change, on seeded random problems, against SciPy's Dijkstra.

Set AGENTSEARCH_TEST_CHANGES to a number of problems to run that many for every agent, on terrain and in the compiled
loop as well. Each of those takes a long time to compile, so by default only a few agents get them.
"""

import os
from functools import cache, partial

import numpy as np
import pytest
from scipy import ndimage

from agentsearch_gym import Problem, make_agent, run_trials
from agentsearch_gym.agents.dstar_lite import rhs
from agentsearch_gym.core.space import unit_of
from agentsearch_gym.envs.by_space import env_for
from tests.worlds import dijkstra_costs, make, random_world

pytestmark = pytest.mark.properties

WHOLE = int(os.environ.get("AGENTSEARCH_TEST_CHANGES", "0"))
LOOKAHEADS = [{"lookahead": depth} for depth in (1, 2, 3, 10, 40)]
BUDGETS = [{"budget": work} for work in (1, 5, 100)]
VARIANTS = {
    **dict.fromkeys(["lrta", "falcons", "ribs", "astar", "dstar-lite"], ({},)),
    **dict.fromkeys(["lss-lrta", "rtaa", "dalss-lrta", "wlss-lrta", "learned-lrta"], LOOKAHEADS),
    "flrta": [*LOOKAHEADS, {"weight": 1}, {"skip_dead": True}],
    "lrts": [{"depth": 1}, {"depth": 3}, {"depth": 2, "quota": 5}],
    "tbaa": BUDGETS,
    "sector-lrta": [*BUDGETS, {"prove": False}],
    "hpa": [{"cluster_size": 3}, {}],
    "pra": [{}, {"k": 2}],
    **dict.fromkeys(["least-visited", "q-learning", "random"], ({},)),
}
MOST_MOVES = 200_000
LONG_TRIAL = 2000
WEST = 6
world = cache(partial(random_world, largest=14))


@cache
def plain_problem(seed):
    """Every agent gets the same object, so what the package works out about it is worked out once."""
    return Problem(*world(seed)[:3])


@cache
def cheapest(seed, walls, costs, source):
    """Return SciPy's cost to the goal, for walls and costs given as bytes. Many agents meet the same ones."""
    first_walls, _, goal, settings = world(seed)
    walls = np.frombuffer(walls, bool).reshape(first_walls.shape)
    if costs is not None:
        costs = np.frombuffer(costs, np.uint8).reshape(walls.shape)
    return dijkstra_costs(walls, source, costs=costs, **settings)[goal[::-1]]


class Case:
    """A random problem, an agent, and a source of random changes: of both kinds, or only for the worse."""

    def __init__(self, name, seed, terrain):
        self.seed = seed
        self.random = np.random.default_rng([seed, 2])
        self.only_worse = seed % 3 == 0
        self.walls, self.start, self.goal, self.settings = world(seed)
        self.new_agent = lambda: make_agent(name, **VARIANTS[name][seed % len(VARIANTS[name])])
        self.agent = self.new_agent()
        has_costs = terrain and seed % 4 == 1 and "terrain" in self.agent.spaces
        self.costs = self.random.choice([1, 1, 2, 9], self.walls.shape) if has_costs else None
        self.problem = (
            Problem(self.walls, self.start, self.goal, costs=self.costs) if has_costs else plain_problem(seed)
        )
        self.env = self.new_env(changing=True)

    def new_env(self, **more):
        return env_for(self.problem, **self.settings, **more)

    def distance(self, walls, costs, source):
        cost_bytes = None if costs is None else costs.astype(np.uint8).tobytes()
        return cheapest(self.seed, walls.tobytes(), cost_bytes, source)

    def can_reach_goal(self, walls, here):
        regions = ndimage.label(~walls)[0]
        return regions[here[::-1]] == regions[self.start[::-1]] == regions[self.goal[::-1]]

    def change(self, here, may_shut_out):
        """Alter some cells, or wall in the agent or the goal. If that may not shut it out, clear a way."""
        random, (y, x) = self.random, np.indices(self.walls.shape)
        centre = [here, self.goal][random.integers(2)]
        ring = np.maximum(abs(x - centre[0]), abs(y - centre[1])) == random.integers(1, 4)
        chosen = ring if random.random() < 0.25 else random.random(x.shape) < random.uniform(0, 0.15)
        walls = self.walls | chosen if self.only_worse or chosen is ring else self.walls ^ chosen
        for column, row in (here, self.start, self.goal):
            walls[row, column] = False
        while (self.only_worse or not may_shut_out) and not self.can_reach_goal(walls, here):
            walls &= (random.random(x.shape) < 0.8) | (self.walls & self.only_worse)
        costs = {}
        if self.costs is not None:
            drawn = np.where(random.random(x.shape) < 0.2, random.choice([1, 2, 9], x.shape), self.costs)
            self.costs = np.maximum(drawn, self.costs) if self.only_worse else drawn
            costs = {(x, y): int(self.costs[y, x]) for y, x in np.argwhere(~walls).tolist()}
        blocked, free = (np.argwhere(cells)[:, ::-1].tolist() for cells in (walls & ~self.walls, self.walls & ~walls))
        self.env.change(blocked=blocked, free=free, costs=costs)
        self.walls = walls

    def believed_distance(self, source):
        sightings = self.agent.briefing.sightings
        costs = None if self.costs is None else 1 + sightings.grid.as_map(sightings.surcharge).astype(int)
        return self.distance(sightings.believed_map() == 1, costs, source)

    def play_through_changes(self):
        """Play one trial in which the map changes up to four times. Yield the agent's place after each decision."""
        env, agent = self.env, self.agent
        due = np.cumsum(self.random.choice([1, 1, 2, 3, 8, 70], self.random.integers(1, 5))).tolist()
        observation, info = env.reset()
        agent.begin_trial(env.briefing)
        for move in range(1, MOST_MOVES):
            here, action = tuple(observation["position"].tolist()), agent.act(observation)
            assert info["action_mask"][action] or not info["action_mask"].any(), "it stepped into a wall that it saw"
            yield here
            observation, _, arrived, _, info = env.step(action)
            here = tuple(observation["position"].tolist())
            if move in due or (arrived and move < due[-1]):
                self.change(here, may_shut_out=move < due[-1] and not arrived)
                observation, info["action_mask"] = env._move(-1)[:2]
            if arrived:
                return agent.end_trial(reached_goal=True)
        raise AssertionError("it did not arrive")


@pytest.mark.parametrize("name", VARIANTS)
def test_agents_arrive_by_legal_moves_and_converge_on_what_they_believe(name):
    thorough = bool(WHOLE) or name in ("lss-lrta", "dstar-lite")
    compiled = bool(WHOLE) or name in ("lss-lrta", "flrta", "ribs")
    for seed in range(WHOLE or 40):
        try:
            check_guarantees(Case(name, seed, terrain=thorough), compiled, seed)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise


def check_guarantees(case, compiled, seed):
    agent, how = case.agent, {"compiled": compiled and bool(WHOLE or case.costs is None), "max_moves": 10**7}
    if case.start == case.goal:
        return
    if seed % 2:
        calm = run_trials(case.env, agent, max_trials=3, until_converged=False, record=True, **how)
        fixed = run_trials(case.new_env(), case.new_agent(), max_trials=3, until_converged=False, record=True, **how)
        if agent.optimal or case.settings["sensing_radius"]:  # a fixed map would be given whole, beforehand
            assert calm.recorded_moves.tolist() == fixed.recorded_moves.tolist()
    for _ in case.play_through_changes():
        pass
    if agent.converges:
        result = run_trials(case.env, agent, **how)
        optimum = case.distance(case.walls, case.costs, case.start)
        assert result.converged
        assert result.optimal_cost == pytest.approx(optimum)
        if agent.optimal:
            assert result.final_cost == pytest.approx(case.believed_distance(case.start))
            if case.only_worse or (case.settings["sensing_radius"], case.settings["line_of_sight"]) == (None, False):
                assert result.final_cost == pytest.approx(optimum)


def test_dstar_lites_route_always_costs_what_a_fresh_search_of_its_belief_gives():
    compared = 0
    for seed in range(WHOLE or 60):
        case, dealt_with = Case("dstar-lite", seed, terrain=True), 0
        for here in case.play_through_changes() if case.start != case.goal else ():
            search, surprises = case.agent.memory.search, case.agent.briefing.sightings.surprises
            if surprises != dealt_with and not case.agent.driver.is_resting:
                cost = rhs(search, case.agent.briefing.grid.cell(here)) / unit_of(search.space)
                assert cost == pytest.approx(case.believed_distance(here)), seed
                dealt_with = surprises
                compared += 1
    assert compared > 40


@pytest.mark.parametrize("name", VARIANTS)
def test_nothing_grows_out_of_hand_over_thousands_of_slips_and_surprises(name):
    """Two moves in three go astray, a cell in sight changes every few moves, and the goal is never entered.

    Whatever grew by a share of itself at each of those would overflow long before the end.
    """
    random, walls, goal = np.random.default_rng(0), np.zeros((6, 9), bool), (8, 5)
    env, agent = make(walls, (0, 0), goal, changing=True, slip=0.67).unwrapped, make_agent(name)
    observation, _ = env.reset(seed=0)
    agent.begin_trial(env.briefing)
    for move in range(1, LONG_TRIAL):
        action = agent.act(observation)
        assert env.action_masks()[action] or not env.action_masks().any()
        here = env.step(WEST if observation["position"][0] >= 6 else action)[0]["position"].tolist()
        cell = random.integers((1, 0), (7, 6)).tolist()
        if move % 3 == 0 and cell != here:
            env.change(**{"blocked" if random.random() < 0.25 else "free": [cell]})
        observation = env._move(-1)[0]
    assert agent.briefing.sightings.surprises > 200
    values = [*vars(agent.driver).values(), *vars(agent.driver._looks).values()]
    counts = [value for value in values if isinstance(value, int)]
    assert max(counts) < 3 * LONG_TRIAL
    assert agent.memory_bytes() < 10**6


@pytest.mark.parametrize("radius", [2, None])
@pytest.mark.parametrize("connectivity", [4, 8])
def test_ribs_is_walked_back_after_each_slip_and_so_finds_the_optimum(connectivity, radius):
    walls = np.zeros((14, 8), bool)
    walls[:-1, 4] = True
    env = make(walls, (0, 0), (7, 0), slip=0.3, connectivity=connectivity, sensing_radius=radius)
    agent = make_agent("ribs")
    result = run_trials(env, agent, max_trials=4, max_moves=10**5, seed=0)
    assert result.reached.tolist() == 4 * [True]
    assert agent.settled_cost() == pytest.approx(result.optimal_cost)
