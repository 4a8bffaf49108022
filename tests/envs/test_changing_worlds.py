"""Changes, doors and slips in one environment and in the trial loops."""

import copy
import itertools
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import GridMap, InputError, Problem, generate_problem, make_agent, run_trials, save_map
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.trials.pictures.moment import Moment
from tests.worlds import STEPS, dijkstra_costs, make

YARD = ["..#..", "..#..", "....."]
NORTH, EAST, SOUTH, WEST = range(4)


def yard(**settings):
    env = make(YARD, (0, 0), (4, 0), **{"connectivity": 4, "changing": True, "sensing_radius": None} | settings)
    env.reset()
    return env


def legal_in(window):
    """Work out the action mask from a window that is centred on the agent."""
    free, centre = window == 0, len(window) // 2
    return [free[centre + dy, centre + dx] & free[centre, centre + dx] & free[centre + dy, centre] for dx, dy in STEPS]


class Trail(gym.Wrapper):
    """Keeps each trial's positions."""

    def __init__(self, env):
        super().__init__(env)
        self.paths = []

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        self.paths.append([observation["position"].tolist()])
        return observation, info

    def step(self, action):
        answer = self.env.step(action)
        self.paths[-1].append(answer[0]["position"].tolist())
        return answer


@pytest.mark.parametrize("terrain", [False, True])
@pytest.mark.parametrize("copied", [lambda env: env, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_after_changes_the_world_is_that_of_the_changed_map(terrain, copied):
    random = np.random.default_rng(0)
    walls, costs = np.zeros((6, 7), bool), random.integers(1, 9, (6, 7)) if terrain else None
    given = GridMap(walls, costs=costs)
    env, bystander = (make(given, (0, 0), (6, 5), changing=True, sensing_radius=2) for _ in range(2))
    observation, first_sight = env.reset()[0], bystander.reset()[0]
    briefing, first_costs, optima = env.unwrapped.briefing, copy.copy(costs), set()
    for _ in range(40):
        env, (x, y), cell = copied(env), observation["position"], tuple(random.integers((7, 6)))
        if cell in [(0, 0), (6, 5), (x, y)]:
            continue
        walls[cell[::-1]] = is_wall = not walls[cell[::-1]]
        change = {"blocked" if is_wall else "free": [cell]}
        if terrain:
            costs[cell[::-1]], costs[y, x] = first_costs[cell[::-1]], random.integers(1, 256)
            change["costs"] = {(x, y): costs[y, x]}
        env.unwrapped.change(**change)
        optima.add(env.unwrapped.optimal_cost)
        assert env.unwrapped.optimal_cost == pytest.approx(dijkstra_costs(walls, (0, 0), costs=costs)[5, 6])

        fresh = make(GridMap(walls, costs=costs), (x, y), (x, y), sensing_radius=2)
        mask, action = fresh.reset()[1]["action_mask"], random.integers(8)
        assert env.unwrapped.action_masks().tolist() == mask.astype(bool).tolist()
        observation, reward, *_ = env.step(action)
        to_x, to_y = observation["position"]
        assert (to_x - x, to_y - y) == (STEPS[action] if mask[action] else (0, 0))
        ground = (costs[y, x] + costs[to_y, to_x]) / 2 if terrain else 1
        assert -reward == pytest.approx(math.hypot(*STEPS[action]) * ground if mask[action] else 1)
        expected = make(GridMap(walls, costs=costs), (to_x, to_y), (to_x, to_y), sensing_radius=2).reset()[0]
        assert all(np.array_equal(observation[key], expected[key]) for key in expected.keys() - {"goal"})
    assert len(optima) > 2
    assert env.unwrapped.briefing == briefing
    assert briefing.changing
    assert not given.blocked.any()
    assert not given.walled(2)[2:-2, 2:-2].any()
    assert all(np.array_equal(value, first_sight[key]) for key, value in bystander.reset()[0].items())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"blocked": [(3, 1), (0, 0)]}, "the start"),
        ({"blocked": [(3, 1), (4, 0)]}, "the goal"),
        ({"blocked": [(3, 1), (0, 1)]}, "the agent"),
        ({"blocked": [(3, 1)], "free": [(5, 0)]}, r"\(5, 0\) is off the map"),
        ({"blocked": [(3, 1), (-1, 0)]}, "off the map"),
        ({"blocked": [(3, 1)], "free": [(3, 1)]}, "free too"),
        ({"blocked": (3, 1)}, "two whole numbers"),
        ({"free": 3}, "list of cells"),
        ({"blocked": [(3, 1)], "costs": {(1, 1): 2}}, "terrain"),
    ],
)
def test_a_bad_change_alters_nothing(change, words):
    env = yard()
    before = env.step(SOUTH)[0]["window"]
    with pytest.raises(InputError, match=words):
        env.unwrapped.change(**change)
    assert np.array_equal(env.step(WEST)[0]["window"], before)


def test_other_refusals(tmp_path):
    doors, terrain = generate_problem("doors"), yard(costs=np.ones((3, 5), int)).unwrapped
    among_doors = env_for(doors, changing=True)
    among_doors.reset()
    for words, attempt in [
        ("changing=True", lambda: yard(changing=False).unwrapped.change(free=[(2, 0)])),
        ("is blocked", lambda: terrain.change(costs={(2, 0): 3})),
        ("at most 255", lambda: terrain.change(costs={(1, 0): 256})),
        ("is a door", lambda: among_doors.change(blocked=np.argwhere(doors.map.doors)[:1, ::-1])),
        ("stays fixed", lambda: gym.make("AgentSearch/Graph-v0", slip=0.1)),
        ("stays fixed", lambda: gym.make("AgentSearch/Graph-v0", changing=True)),
        ("doors or none", lambda: gym.make("AgentSearch/Grid-v0", scenario=[doors, generate_problem("rooms")])),
        ("holds no doors", lambda: save_map(doors.map, tmp_path / "doors.map")),
        ("doors must be", lambda: GridMap(np.zeros((2, 2)), doors=[[0, -1], [0, 0]])),
        *(("chance from 0 to 1", lambda slip=slip: yard(slip=slip)) for slip in (-0.1, 10, math.nan, "0.1", True)),
    ]:
        with pytest.raises(InputError, match=words):
            attempt()


def test_a_change_lasts_until_a_seed():
    env = yard()
    env.unwrapped.change(free=[(2, 0)])
    assert (env.reset()[0]["window"][0, 2], env.unwrapped.optimal_cost) == (0, 4)
    assert (env.reset(seed=0)[0]["window"][0, 2], env.unwrapped.optimal_cost) == (1, 8)


def test_each_run_is_judged_on_the_map_that_it_met():
    env, agent = yard(), make_agent("lrta")
    env.unwrapped.change(free=[(2, 0)])
    short = run_trials(env, agent, record=True)
    env.unwrapped.change(blocked=[(2, 0)])
    long = run_trials(env, agent, record=True)
    assert [(each.optimal_cost, each.summary()["final_optimal"]) for each in (short, long)] == [(4, True), (8, True)]
    assert short.path(-1).tolist() == [[x, 0] for x in range(5)]
    assert [2, 2] in long.path(-1).tolist()


@pytest.mark.parametrize("limit", [-1, 50])
def test_a_goal_out_of_reach_ends_a_run_and_breaks_nothing(limit, monkeypatch):
    monkeypatch.setattr("agentsearch_gym.trials.following.MOVES_SHUT_OUT", 10_000)
    env, agent = yard(max_episode_steps=limit), make_agent("lrta")
    env.unwrapped.change(blocked=[(2, 2)])
    result = run_trials(env, agent)
    assert (result.stop, result.optimal_cost, result.summary()["final_optimal"]) == ("stalled", math.inf, False)
    assert result.moves.sum() < 30_000
    env.reset()
    assert [env.step(NORTH) for _ in range(50)][-1][4].get("optimal_cost") == (math.inf if limit == 50 else None)
    env.unwrapped.change(free=[(2, 2)])
    assert env.unwrapped.optimal_cost == 8


def test_doors_are_part_of_a_map_that_is_otherwise_that_of_rooms():
    doors, rooms = generate_problem("doors", key=3), generate_problem("rooms", key=3)
    assert np.array_equal(doors.map.blocked, rooms.map.blocked)
    assert doors.optimal_cost == rooms.optimal_cost
    assert doors != rooms
    assert doors == generate_problem("doors", key=3) == pickle.loads(pickle.dumps(doors))
    assert GridMap(doors.map.blocked | (doors.map.doors > 0)).components().max() >= 9
    env = env_for(doors, sensing_radius=None)
    assert env.briefing.changing
    assert env.briefing.known_map is None
    assert not env.can_converge


def test_every_walk_meets_the_same_doors_and_none_shuts_on_it():
    doors = np.zeros((7, 7), int)
    doors[:, 1:6:2] = np.arange(1, 22).reshape(7, 3)
    walls = np.zeros((7, 7), bool)
    problem, random = Problem(GridMap(walls, doors=doors), (0, 0), (5, 6)), np.random.default_rng(0)
    waiter, walker = env_for(problem, sensing_radius=None), env_for(problem, sensing_radius=1)
    walker.reset()  # a trial without a move does not count
    shut, held_open = [], 0
    for _ in range(8):
        waiter.reset()
        observation, info = walker.reset()
        for _ in range(300):
            action, before = random.integers(8), observation["position"]
            is_legal = info["action_mask"][action] and tuple(before) != problem.goal
            observation, _, arrived, _, info = walker.step(action)
            shut.append(waiter.step(0)[0]["window"])
            if arrived:
                break
            (x, y), expected = observation["position"], np.pad(shut[-1], 1, constant_values=1)
            held_open, expected[y + 1, x + 1] = held_open + expected[y + 1, x + 1], 0
            assert np.array_equal(observation["window"], expected[y : y + 3, x : x + 3])
            assert info["action_mask"].tolist() == legal_in(observation["window"])
            assert tuple((x, y) - before) == (STEPS[action] if is_legal else (0, 0))
    share = np.mean(shut, axis=0)
    assert held_open
    assert not share[doors == 0].any()
    assert share[6, 5] == 0
    assert 0.2 < share[doors > 0].mean() < 0.3


def test_a_door_stays_as_it_is_for_whole_spells():
    env = env_for(Problem(GridMap([[0, 0, 0]], doors=[[0, 7, 0]]), (0, 0), (2, 0)), sensing_radius=None)
    env.reset()
    spells = [len(list(run)) for _, run in itertools.groupby(env.step(0)[0]["window"][0, 1] for _ in range(2000))]
    assert len(spells) > 10
    assert {length % 32 for length in spells[1:-1]} == {0}


@pytest.mark.parametrize(("connectivity", "astray"), [(8, [(1, -1), (1, 1)]), (4, [(0, -1), (0, 1)])])
def test_slips_go_to_either_side_and_follow_the_seed(connectivity, astray):
    env = make(np.zeros((201, 1001)), (0, 100), (0, 0), slip=0.3, connectivity=connectivity)

    def walk(seed):
        places = [env.reset(seed=seed)[0], *(env.step(connectivity // 4)[0] for _ in range(1000))]
        return list(map(tuple, np.diff([each["position"] for each in places], axis=0).tolist()))

    first, second_trial = walk(0), walk(None)
    assert [first.count(step) for step in [(1, 0), *astray]] == pytest.approx([700, 150, 150], abs=45)
    assert first == walk(0)
    assert second_trial == walk(None)
    assert first not in (second_trial, walk(1))
    assert env.unwrapped.briefing.slippery
    assert not env.unwrapped.briefing.changing


@pytest.mark.parametrize(
    ("family", "settings"),
    [("doors", {}), ("rooms", {"slip": 0.2}), ("doors", {"slip": 0.2, "line_of_sight": True, "connectivity": 4})],
)
def test_both_loops_play_a_fixed_number_of_the_same_trials(family, settings):
    problem = generate_problem(family, 20)
    env, watched = env_for(problem, **settings), Trail(env_for(problem, **settings))
    agents = make_agent("lrta"), make_agent("lrta")
    for limit, trials in [(None, 10), (40, 40)]:
        fast, plain = (
            run_trials(*pair, max_trials=limit, record=True) for pair in zip([env, watched], agents, strict=True)
        )
        assert fast.compiled
        assert (fast.trials, fast.stop) == (trials, "max_trials")
        assert fast.reached.all()
        assert not (fast.converged)
        assert not (plain.converged)
        assert not (agents[0].converged)
        for result in fast, plain:
            assert [result.path(trial).tolist() for trial in range(-trials, 0)] == watched.paths[-trials:]
    assert len(set(fast.costs[-10:])) > 1


def test_pictures_show_doors_as_they_are_and_where_the_belief_is_wrong():
    env = env_for(Problem(GridMap([[0] * 4], doors=[[0, 7, 0, 0]]), (0, 0), (3, 0)), slip=0.1, render_mode="ansi")
    agent, whole = make_agent("lrta"), (slice(0, 1), slice(0, 4))
    agent.believed_map = lambda: np.array([[0, 0, 1, 2]], np.int8)
    env.reset()
    agent.begin_trial(env.briefing)
    shown = set()
    for _ in range(200):
        is_shut = env.step(6)[0]["window"][5, 6]
        shown.add((is_shut, env.render(), *Moment.now(env, agent, 1, whole).wrong[0]))
    assert shown == {(0, "A/.G\n", False, False, True, False), (1, "AD.G\n", False, True, True, False)}
