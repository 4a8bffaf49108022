"""Changes, doors and slips in a batch, in the aids' belief and in the expert's advice."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from agentsearch_gym import GridMap, InputError, Problem, generate_problem, make_agent, run_trials
from agentsearch_gym.envs.aids.belief_view import LAYERS, SCALES, VECTORS
from agentsearch_gym.envs.by_space import env_for
from agentsearch_gym.learning import Expert, run_batch_trials, with_aids
from tests.envs.test_belief import PlainBelief
from tests.envs.test_vector_env import MIXED, assert_in_step, twins
from tests.learning.test_policies import scrambled
from tests.worlds import dijkstra_costs

DOORS = [generate_problem("doors", size) for size in (12, 20)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Doors", {"size": 16, "slip": 0.3, "trials_per_problem": 2, "sensing_radius": 2, "line_of_sight": True}),
        ("Rooms", {"size": 16, "slip": 0.3, "trials_per_episode": 3, "connectivity": 4}),
        ("Grid", {"scenario": DOORS, "sensing_radius": None, "trials_per_problem": 2}),
        ("Grid", {"scenario": DOORS, "changing": True, "slip": 0.1}),
    ],
)
def test_a_batch_has_the_doors_and_slips_of_single_environments(name, settings):
    name, mode = f"AgentSearch/{name}-v0", AutoresetMode.SAME_STEP
    native, sync = twins(name, mode, max_episode_steps=40, render_mode="ansi", **settings)
    assert assert_in_step(native, sync, steps=130, seed=2).any()
    assert native.render() == sync.render()


@pytest.mark.parametrize(("name", "settings"), [("Grid", {"scenario": MIXED}), ("Terrain", {"size": 8})])
def test_a_batch_changes_as_single_environments_do(name, settings):
    settings = settings | {"changing": True, "trials_per_problem": 2, "max_episode_steps": 9, "render_mode": "ansi"}
    (native, sync), random = twins(f"AgentSearch/{name}-v0", **settings), np.random.default_rng(0)
    native.reset(seed=0), sync.reset(seed=0)
    refused = 0
    for _ in range(100):
        row, (cell, other) = random.integers(4), map(tuple, random.integers((3, 2), size=(2, 2)))
        change = {"blocked": [cell], "free": [other], "costs": {other: 7} if name == "Terrain" else None}
        try:
            sync.envs[row].unwrapped.change(**change)
        except InputError:
            refused += 1
            with pytest.raises(InputError):
                native.change(row, **change)
        else:
            native.change(row, **change)
        native, actions = pickle.loads(pickle.dumps(native)), random.integers(8, size=4)
        assert data_equivalence(native.step(actions), sync.step(actions), exact=True)
        assert (native.render(), native.call("optimal_cost")) == (sync.render(), sync.call("optimal_cost"))
    assert 0 < refused < 80


@pytest.mark.parametrize("senses", [{}, {"sensing_radius": 2, "line_of_sight": True}, {"sensing_radius": None}])
def test_the_belief_and_its_expert_go_by_what_was_last_seen(senses):
    problem, random = generate_problem("doors", 24), np.random.default_rng(0)
    batch = gym.make_vec("AgentSearch/Grid-v0", 1, scenario=[problem], slip=0.1, autoreset_mode="Disabled", **senses)
    envs, single = (
        with_aids(batch, belief=True),
        gym.make("AgentSearch/Grid-v0", scenario=[problem], slip=0.1, **senses),
    )
    plain, expert, on_map = PlainBelief(24, batch.settings.sensing_radius), Expert(envs, "belief"), Expert(envs)
    surprises = 0
    for seed in (0, None, None, None):
        views, (sensed, _), arrived = envs.reset(seed=seed)[0], single.reset(seed=seed), False
        while True:
            before = plain.seen.copy()
            plain.take_in(sensed)
            surprises += np.count_nonzero(before == 1 - plain.seen)
            shown = views[0, : -2 * VECTORS].reshape(len(SCALES), len(LAYERS), 11, 11)
            np.testing.assert_allclose(shown, [plain.planes(scale, 5) for scale in SCALES], atol=1e-5)
            if arrived:
                break
            believed = plain.seen[plain.PAD : -plain.PAD, plain.PAD : -plain.PAD] == 1
            distance, advice = dijkstra_costs(believed, sensed["position"])[problem.goal[::-1]], expert.advise()
            assert advice.distances[0] == pytest.approx(distance if distance < np.inf else on_map.advise().distances[0])
            for each in advice, on_map.advise():
                assert np.array_equal(np.isfinite(each.action_costs), envs.action_masks())
            action = advice.actions[0] if random.random() < 0.7 else random.integers(8)
            views, (sensed, _, arrived, _, _) = envs.step([action])[0], single.step(action)
        plain.end_trial(arrived)
    assert surprises > 10


def test_the_expert_leads_back_to_a_lone_door_that_was_last_seen_shut():
    problem = Problem(GridMap([[0] * 12], doors=[[0] * 9 + [5, 0, 0]]), (0, 0), (11, 0))
    envs = with_aids(gym.make_vec("AgentSearch/Grid-v0", 1, scenario=[problem], sensing_radius=1), belief=True)
    expert, costs = Expert(envs, "belief", cautious=True), []
    envs.reset(seed=0)
    for _ in range(600):
        _, _, arrived, _, info = envs.step(expert.advise().actions)
        costs += info["distance"][arrived].tolist()
    assert len(costs) > 15
    assert min(costs) == 11 < max(costs)


def test_the_expert_follows_a_change():
    envs = gym.make_vec("AgentSearch/Grid-v0", 3, map=["S.G", "..."], connectivity=4, changing=True)
    expert = Expert(envs)
    envs.reset()
    assert expert.advise().distances.tolist() == [2, 2, 2]
    envs.change(1, blocked=[(1, 0)])
    envs.change(2, blocked=[(1, 0), (1, 1)])
    assert expert.advise().distances.tolist() == [2, 4, np.inf]


@pytest.mark.parametrize("slip", [0, 0.2])
def test_a_policy_meets_the_same_doors_and_slips_in_a_batch_as_alone(slip):
    problems = [generate_problem("doors", 8, key) for key in range(8)]
    policy = make_agent(scrambled, belief=True, batched=True)
    together = run_batch_trials(problems, policy, trials=4, slip=slip)
    alone = [run_trials(env_for(each, slip=slip), policy.apart(), max_trials=4) for each in problems]
    assert [each.moves.tolist() for each in together] == [each.moves.tolist() for each in alone]
