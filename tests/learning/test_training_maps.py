"""What is known of the maps that an agent was trained on."""

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import GridMap, Problem, generate_problem, load_map, make_agent, run_study
from agentsearch_gym.learning import Crops, run_batch_trials, with_aids
from agentsearch_gym.study.report.contents import report_on
from agentsearch_gym.study.store.joining import read_folders
from tests.worlds import DATA

pytest.importorskip("sb3_contrib")
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import DummyVecEnv

from agentsearch_gym.envs.sb3 import make_sb3_env
from agentsearch_gym.learning.policies.models import one_thread

GRID, ROOMS = "AgentSearch/Grid-v0", "AgentSearch/Rooms-v0"
MAZE = load_map("maze-32")
MAPS = [MAZE, GridMap(MAZE.blocked[::-1], "mirrored")]
MAPS += [generate_problem("rooms", 8, 5, split).map for split in ("train", "test")]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with one_thread():
        yield


def batch(split="train", aids=True):
    return make_sb3_env(ROOMS, 2, aids, size=8, split=split)


def single(split="train"):
    return with_aids(gym.make(ROOMS, size=8, split=split))


def model_on(env):
    return A2C("MlpPolicy" if env.observation_space.shape else "MultiInputPolicy", env, seed=0)


def record_of(model):
    model.save("p.zip")
    trained = make_agent("p.zip").training_maps
    assert trained == make_agent(model).training_maps
    return trained.names_among(MAPS), trained.is_whole


def test_a_model_records_the_maps_that_it_could_draw():
    for env, expected in (
        (batch(), ({"rooms-8-train-5.map"}, True)),
        (batch("test", aids=False), ({"rooms-8-test-5.map"}, True)),
        (with_aids(gym.make(GRID, generator=Crops(MAZE, 16))), ({MAZE.name, "mirrored"}, True)),
        (with_aids(gym.make(GRID, generator=lambda _: Problem(MAZE))), (set(), False)),
    ):
        assert record_of(model_on(env).learn(10)) == expected


@pytest.mark.parametrize("env", [batch, single])
@pytest.mark.parametrize("afresh", [True, False])
def test_the_record_is_not_whole_once_the_model_has_learned_elsewhere(env, afresh):
    model = model_on(own := env()).learn(10).learn(10, reset_num_timesteps=False)
    assert record_of(model)[1]
    loaded = A2C.load("p.zip", env("test"))
    assert record_of(loaded)[1]
    assert not record_of(loaded.learn(20, reset_num_timesteps=afresh))[1]
    for other in (env("test"), own):
        model.set_env(other)
        assert record_of(model.learn(20, reset_num_timesteps=afresh)) == ({"rooms-8-train-5.map"}, False)


def test_the_record_is_not_whole_where_it_cannot_account_for_the_weights():
    assert not record_of(model_on(DummyVecEnv([single, lambda: single("test")])).learn(10))[1]
    assert not record_of(model_on(batch()))[1]  # as when its weights were copied in, or fitted to demonstrations


def test_stored_policies_keep_their_records():
    without_steps, with_steps = (make_agent(DATA / f"policy-format-{name}.zip") for name in ("2", "1-steps"))
    assert (without_steps.training_maps.families, without_steps.training_maps.is_whole) == ({"traps-12-train"}, False)
    assert (with_steps.training_maps.families, with_steps.training_maps.is_whole) == ({"traps-8-train"}, True)
    problems = [generate_problem("traps", 8, key, "test") for key in range(3)]
    results = run_batch_trials(problems, with_steps, trials=1, sensing_radius=1, diagonal_cost=1.5)
    assert [each.costs[0] for each in results] == [295.5, 66.5, 124.0]


def test_a_report_says_no_only_where_that_is_known():
    np.save("h.npy", np.zeros((32, 32)))
    model = model_on(make_sb3_env(ROOMS, 2)).learn(10)
    model.save("own")
    model.set_env(make_sb3_env(ROOMS, 2, split="test"))
    model.learn(10).save("swapped")
    expected = {
        "own": "no",
        "swapped": "not recorded",
        "learned-lrta": "no",
        "learned-lrta:heuristic=h.npy": "not recorded",
        "lrta:heuristic=h.npy": "not recorded",
        "lrta:heuristic=zero": None,
    }
    study = {"scenario": "rooms", "sample": 1, "trials": 1, "max_episode_steps": 3, "agents": list(expected)}
    blocks = report_on(read_folders([run_study(study, "out", workers=0, report=False)])).all_blocks()
    (table,) = (block for block in blocks if getattr(block, "name", "") == "agents")
    assert [row[-2] for row in table.rows] == list(expected.values())


def test_only_the_bundled_weights_of_the_scorer_have_a_record():
    maps = [generate_problem("maze", split=split).map for split in ("train", "test")]
    assert make_agent("learned-lrta").training_maps.names_among(maps) == {"maze-32-train-0.map"}
    assert not make_agent("learned-lrta", weights={"rise": 1}).training_maps.is_whole
