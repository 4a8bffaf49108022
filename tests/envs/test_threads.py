"""A batch, its aids and its expert give the same results on any number of threads."""

import copy
import multiprocessing
import pickle
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from agentsearch_gym import InputError
from agentsearch_gym.jit import threads
from agentsearch_gym.learning import Expert, with_aids

COUNT = 101


@pytest.fixture(autouse=True)
def shared(monkeypatch):
    """Share out even the briefest work, and list the number of parts each time."""
    run_together, parts = threads.run_together, []
    monkeypatch.setattr(threads, "_SHORTEST_PART", 1)
    monkeypatch.setattr(threads, "run_together", lambda calls, count: parts.append(count) or run_together(calls, count))
    return parts


def batch(name="Rooms", aids=None, count=COUNT, **settings):
    envs = gym.make_vec(f"AgentSearch/{name}-v0", count, max_episode_steps=12, **settings)
    return envs if aids is None else with_aids(envs, **aids)


def play(envs, steps=30):
    return [envs.step(actions) for actions in np.random.default_rng(0).integers(8, size=(steps, envs.num_envs))]


@pytest.mark.parametrize(
    ("name", "aids", "settings"),
    [
        ("Grid", None, {}),
        ("Rooms", None, {"autoreset_mode": "SameStep", "trials_per_problem": 2}),
        ("Terrain", {}, {"line_of_sight": True}),
        ("Maze", {"belief": True}, {"trials_per_episode": 2}),
        ("Doors", {"belief": True}, {"slip": 0.2, "trials_per_problem": 2}),
        ("Caves", {"belief": True}, {"sensing_radius": None, "autoreset_mode": "SameStep"}),
    ],
)
def test_steps_are_the_same_on_any_number_of_threads(name, aids, settings, shared):
    one, five = (batch(name, aids, threads=number, **settings) for number in (1, 5))
    alone = [one.reset(seed=0), *play(one)]
    assert set(shared) <= {1}
    assert data_equivalence(alone, [five.reset(seed=0), *play(five)], exact=True)
    assert max(shared) == 5


@pytest.mark.parametrize("knows", ["map", "belief"])
def test_advice_is_the_same_on_any_number_of_threads(knows, shared):
    envs = batch(aids={"belief": True}, threads=1)
    envs.reset(seed=0)
    one, five = Expert(envs, knows), Expert(envs, knows, threads=5)
    for _ in range(30):
        advice = one.advise()
        assert data_equivalence(advice, five.advise(), exact=True)
        envs.step(advice.actions)
    assert max(shared) == 5


def test_threads_never_take_the_same_tile():
    envs = batch(aids={"belief": True, "threads": 4}, count=2000, threads=1)
    for seed in range(5):
        envs.reset(seed=seed)
        tiles = envs.aids.encoder.memory.tiles
        taken = tiles.directories["tile"][tiles.directories["tile"] > 0]
        assert sorted([*taken, *tiles.spare[: tiles.left[0]]]) == list(range(1, len(tiles.counts)))


def test_an_action_that_does_not_exist_moves_nobody_in_any_part():
    envs = batch(threads=5)
    envs.reset(seed=0)
    with pytest.raises(InputError, match="from 0 to 7"):
        envs.step([0] * (COUNT - 1) + [8])
    assert not envs.walkers["steps"].any()


@pytest.mark.parametrize("number", [0, -1, 1.5, True, "2", 10**6])
def test_a_bad_number_of_threads_is_refused(number):
    for make in (batch, lambda **given: batch(aids=given), lambda **given: Expert(batch(), **given)):
        with pytest.raises(InputError, match="threads must be"):
            make(threads=number)


def test_a_batch_that_has_used_threads_can_be_copied_and_pickled():
    envs = batch(aids={"belief": True}, threads=3)
    envs.reset(seed=0)
    twins, played = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))], play(envs)
    assert all(data_equivalence(play(twin), played, exact=True) for twin in twins)


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_batch_that_has_used_threads_works_on_both_sides_of_a_fork():
    envs = batch(aids={"belief": True}, threads=3)
    envs.reset(seed=0)
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=lambda: theirs.send(play(envs)[-1]), daemon=True)
    child.start()
    assert ours.poll(60)
    assert data_equivalence(ours.recv(), play(envs)[-1], exact=True)
    child.join(60)
