"""Sector-LRTA*: its nodes, its guarantees, and its work."""

import math
import os
from random import Random

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage

from agentsearch_gym import GridMap, Navigator, Problem, generate_problem, make_agent, run_trials
from agentsearch_gym.agents.sector_lrta.space import moves_of, node_at
from agentsearch_gym.core.space import each_move, move_back, neighbour
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.errors import InputError, UnreachableGoalError
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.testing import check_agent
from tests.agents.test_properties import walk_without_an_environment
from tests.worlds import STEPS, dijkstra_costs, make

# For a long run, set SECTOR_PROBLEMS=0:100000 and select the first test.
RANDOM_PROBLEMS = range(*map(int, os.environ.get("SECTOR_PROBLEMS", "0:600").split(":")))


def most_work(budget):
    return max(budget, 100) + 355


def random_case(seed):
    """A third are mazes one cell wide, a third other generated maps, and a third noise of any shape."""
    random = Random(seed)
    settings = {
        "sensing_radius": random.choice([1, 1, 2, 3, 5, None]),
        "line_of_sight": random.random() < 0.25,
        "diagonal_cost": random.choice(["sqrt2", "sqrt2", 1.5, 1, 2, 1.25, 1.9]),
        "connectivity": 4 if random.random() < 0.2 else 8,
    }
    if seed % 3:
        family = "maze" if seed % 3 == 1 else random.choice(["rooms", "caves", "traps", "random"])
        problem = generate_problem(family, random.randint(12, 40), seed)
        blocked, start, goal = problem.map.blocked, problem.start, problem.goal
    else:
        shape = random.randint(1, 40), random.randint(1, 40)
        blocked = np.random.default_rng(seed).random(shape) < random.uniform(0.05, 0.45)
        blocked[0, 0] = False
        labels = ndimage.label(~blocked)[0]
        largest = np.argwhere(labels == 1 + np.bincount(labels.ravel())[1:].argmax())[:, ::-1].tolist()
        start, goal = (tuple(random.choice(largest)) for _ in range(2))
    return blocked, start, goal, settings, random.choice([1, 2, 5, 10, 30, 56, 100, 100, 1000])


def generated(family, size, **settings):
    problem = generate_problem(family, size, key=3)
    return make(problem.map, problem.start, problem.goal, **settings)


@pytest.mark.properties
def test_it_is_complete_and_ends_on_the_optimum():
    for seed in RANDOM_PROBLEMS:
        blocked, start, goal, settings, budget = random_case(seed)
        env, agent = GridEnv(map=blocked, start=start, goal=goal, **settings), make_agent("sector-lrta", budget=budget)
        if seed % 10 == 0:
            for moves in (1 + seed % 7, 1 + seed % 31, 1 + seed % 53):
                run_trials(env, agent, max_trials=1, max_moves=moves)
        result = run_trials(env, agent, max_moves=10**7, record=seed % 10 == 1)
        assert result.converged, seed
        assert result.reached.all(), seed
        assert math.isclose(result.final_cost, env.optimal_cost, rel_tol=1e-12), seed
        assert result.peak_work.max() <= most_work(budget), seed
        if seed % 10 == 1:
            assert all(np.diff(result.path(trial), axis=0).any(axis=1).all() for trial in range(result.trials)), seed
            later = run_trials(env, agent, max_trials=1)
            assert later.costs[0] == pytest.approx(dijkstra_costs(blocked, start, **settings)[goal[::-1]]), seed
            assert later.work[0] == 0, seed


@pytest.mark.properties
def test_without_the_proof_it_is_complete_and_settles():
    for seed in RANDOM_PROBLEMS[::4]:
        blocked, start, goal, settings, budget = random_case(seed)
        env, agent = make(blocked, start, goal, **settings), make_agent("sector-lrta", budget=budget, prove=False)
        result = run_trials(env, agent, max_moves=10**7)
        assert result.converged, seed
        assert result.reached.all(), seed
        assert run_trials(env, agent, max_trials=1).costs[0] == result.costs[-1], seed


@pytest.mark.properties
def test_nodes_are_the_connected_parts_of_sectors_joined_by_possible_moves():
    for seed in range(12):
        blocked, start, goal, settings, _ = random_case(seed)
        agent = make_agent("sector-lrta")
        run_trials(make(blocked, start, goal, **settings | {"sensing_radius": 1 + seed % 3}), agent)
        belief, h = agent.memory.belief, agent.memory.h
        sectors, free = h.space, belief.grid.as_map(belief.seen) != 2
        todo, edges = [node_at(h, belief, agent.briefing.goal_cell)], set()
        assert todo == [h.target]
        for node in todo:
            for move in each_move(moves_of(h, belief, node)):
                target = neighbour(sectors, node, move)
                assert neighbour(sectors, target, move_back(sectors, node, move)) == node
                edges.add((node, target))
                todo += [target] * (target not in todo)
        nodes, joined, walls = sectors.node_map(), set(), np.pad(~free, 1, constant_values=True)
        for y, x in np.argwhere(np.isin(nodes, todo)):
            sector = np.s_[y // 8 * 8 : y // 8 * 8 + 8, x // 8 * 8 : x // 8 * 8 + 8]
            parts = ndimage.label(free[sector])[0]
            np.testing.assert_array_equal(parts == parts[y % 8, x % 8], nodes[sector] == nodes[y, x])
            for dx, dy in STEPS[:: 8 // settings["connectivity"]]:
                if not (walls[y + 1 + dy, x + 1 + dx] or walls[y + 1, x + 1 + dx] or walls[y + 1 + dy, x + 1]):
                    joined.add((nodes[y, x], nodes[y + dy, x + dx]))
        assert edges == {(one, other) for one, other in joined if one != other}


def test_it_keeps_the_contract_without_the_proof():
    check_agent("sector-lrta:prove=false", problems=6)


def test_its_claims_depend_on_the_proof():
    agents = make_agent("sector-lrta"), make_agent("sector-lrta:prove=false")
    assert [(each.optimal, each.real_time, each.agent_centered) for each in agents] == [
        (True, True, False),
        (False, True, True),
    ]


@pytest.mark.parametrize("parameters", [{"budget": 0}, {"budget": 2.5}, {"prove": "maybe"}])
def test_bad_parameters_are_refused(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        make_agent("sector-lrta", **parameters)


def test_labelling_lookahead_learning_and_the_walk_are_all_counted():
    result = run_trials(make(np.zeros((8, 16), bool), (0, 3), (15, 3)), make_agent("sector-lrta"), max_moves=1)
    # One expansion reaches the goal's node, and its update follows the labelling of two sectors with a part each and
    # seven empty ones off the map. The walk's A* then expands the 15 cells before the goal.
    assert (result.expansions[0], result.updates[0]) == (1 + 15, 2 * 2 + 7 + 1)


def test_work_is_bounded_where_every_sector_has_many_parts():
    y, x = np.indices((64, 64))
    blocked = ((x + y) % 2 == 1) & (y != 12) & (y != 44) & (x != 60)
    result = run_trials(make(blocked, (12, 12), (12, 44), sensing_radius=20), make_agent("sector-lrta"))
    assert result.summary()["final_optimal"]
    assert 150 < result.peak_work.max() <= most_work(100)


def test_the_budget_is_the_runs_work_per_move_unless_it_has_its_own():
    env = generated("rooms", 128, sensing_radius=3)
    paced = run_trials(env, make_agent("sector-lrta"), work_per_move=300)
    np.testing.assert_array_equal(paced.work, run_trials(env, make_agent("sector-lrta:budget=300")).work)
    assert (paced.peak_work.max(), paced.waits.sum()) == (300, 0)


def test_the_first_trial_is_the_same_without_the_proof():
    env = generated("caves", 96, sensing_radius=2)
    one, other = (
        run_trials(env, make_agent("sector-lrta", prove=prove), max_trials=1, record=True) for prove in (True, False)
    )
    np.testing.assert_array_equal(one.recorded_moves, other.recorded_moves)
    assert one.work[0] == other.work[0]


class Slips(gym.ActionWrapper):
    def __init__(self, env, seed):
        super().__init__(env)
        self.random = np.random.default_rng(seed)

    def action(self, action):
        return int(self.random.integers(self.action_space.n)) if self.random.random() < 0.1 else action


@pytest.mark.properties
def test_altered_moves_prove_nothing_and_spoil_nothing():
    for seed in range(30):
        blocked, start, goal, settings, budget = random_case(seed)
        env, agent = make(blocked, start, goal, **settings), make_agent("sector-lrta", budget=budget)
        for _ in range(2):  # before it has converged, and after
            slipping = run_trials(Slips(env, seed), agent, max_trials=3, max_moves=20_000)
            assert slipping.reached.all()
            assert not slipping.converged or slipping.summary()["final_optimal"]
            assert run_trials(env, agent, max_moves=10**6).summary()["final_optimal"]


@pytest.mark.properties
def test_what_it_keeps_still_leads_to_the_optimum():
    kept = fresh = 0
    for seed in range(40):
        blocked, start, goal, settings, _ = random_case(seed)
        agent, costs = make_agent("sector-lrta"), dijkstra_costs(blocked, start, **settings)
        other = tuple(map(int, np.random.default_rng(seed).permutation(np.argwhere(np.isfinite(costs)))[0][::-1]))
        for ends in ((start, goal), (other, goal), (goal, start)):
            env = make(blocked, *ends, **settings)
            result = run_trials(env, agent, keep=True, max_moves=10**6)
            assert result.converged
            assert result.summary()["final_optimal"]
        kept, fresh = kept + result.total_cost, fresh + run_trials(env, make_agent("sector-lrta")).total_cost
    assert kept < fresh


def test_a_goal_that_is_walled_off_nearby_is_reported():
    with pytest.raises(UnreachableGoalError):
        walk_without_an_environment(
            make_agent("sector-lrta"), np.array([[0, 0, 1, 0]] * 20), (0, 0), (3, 0), make_movement(), steps=1000
        )


def test_it_labels_only_sectors_near_its_way():
    agent = make_agent("sector-lrta")
    run_trials(make(np.zeros((1024, 1024), bool), (500, 500), (540, 500)), agent)
    learned = agent.learned()
    assert 0 < np.count_nonzero(learned["sectors"]) <= 30 * 64
    assert learned["h"][500, 500] == pytest.approx(40, abs=2)


def test_an_agent_walled_in_on_a_known_map_reports_it():
    blocked = np.array([[0, 1, 0, 0]], bool)
    agent = make_agent("sector-lrta")
    agent.begin_trial(Briefing.of(Problem(GridMap(blocked), (0, 0), (3, 0)), make_movement(), None, False))
    with pytest.raises(UnreachableGoalError):
        agent.act({"window": blocked, "position": (0, 0), "goal": (3, 0)})


def work_of_second_step(walls):
    """Return the work of a unit's second step east along row 4, once it has been told of some walls out of its view."""
    unit = Navigator("sector-lrta", (64, 64), (63, 4), sensing_radius=1)
    here = unit.step((0, 4))
    tally = unit._journey.pilot.agent.tally
    before = tally.expansions
    unit.see(blocked=walls)
    unit.step(here)
    return tally.expansions - before


def test_a_wall_that_is_reported_out_of_view_ends_the_route_only_if_it_is_near():
    undisturbed = work_of_second_step([])
    assert work_of_second_step([(30, 60)]) == undisturbed  # in a sector that it has never needed
    assert work_of_second_step([(30, 15)]) == undisturbed  # in one that its lookahead has labelled
    assert work_of_second_step([(30, 4)]) > undisturbed
