"""The environments under Minari's own `DataCollector`, which adds a seed to every reset."""

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import InputError, make_agent, run_trials
from agentsearch_gym.learning import SameInfoKeys, with_aids

minari = pytest.importorskip("minari")
pytest.importorskip("jax")  # the collector's `step` needs it

pytestmark = pytest.mark.filterwarnings("ignore:`.*` is set to None")  # Minari asks for an author and the like


@pytest.fixture(autouse=True)
def _root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def collected(collector):
    dataset = collector.create_dataset("collected-v0")
    collector.close()
    return dataset


def test_it_keeps_to_trials_per_problem_or_is_refused():
    def play(**reset):
        collector.reset(**reset)
        collector.step(0)
        return env.unwrapped.problem.map.name

    env = gym.make("AgentSearch/Rooms-v0", trials_per_problem=2, max_episode_steps=1)
    collector = minari.DataCollector(env)
    names = [play(seed=0), *(play(options={"minari_autoseed": False}) for _ in range(3))]
    assert names[0] == names[1] != names[2] == names[3]
    assert play(seed=2**40) == play(seed=2**40) != play(seed=1) != play(seed=0) == names[0]
    assert play(options={"same_problem": True}) == names[0]
    with pytest.raises(InputError, match="minari_autoseed"):
        play()
    collector.close()


def test_run_trials_takes_the_same_moves_through_it():
    env = gym.make("AgentSearch/Doors-v0", size=12, slip=0.1)
    alone = run_trials(env, make_agent("lrta"), max_trials=3, seed=1, record=True)
    collector = minari.DataCollector(env)
    run_trials(collector, make_agent("lrta"), max_trials=3, seed=1)
    assert np.concatenate([each.actions for each in collected(collector)]).tolist() == alone.recorded_moves.tolist()


@pytest.mark.parametrize(
    ("name", "settings", "aids"),
    [
        ("Terrain", {"sensing_radius": 15}, None),
        ("Terrain", {"sensing_radius": 16, "line_of_sight": True}, None),
        ("Terrain", {"sensing_radius": None}, None),
        ("Rooms", {"sensing_radius": None, "line_of_sight": True}, None),
        ("Rooms", {}, {"belief": True, "image": True}),
    ],
    ids=str,
)
def test_no_observation_is_stored_as_a_photograph(name, settings, aids):
    env = gym.make(f"AgentSearch/{name}-v0", max_episode_steps=1, **settings)
    collector = minari.DataCollector(with_aids(env, **aids) if aids else env)
    shown = [collector.reset(seed=4)[0], collector.step(0)[0]]
    (episode,) = collected(collector)
    np.testing.assert_equal(episode.observations, shown if aids else {key: [o[key] for o in shown] for key in shown[0]})


@pytest.mark.parametrize("trials", [1, 2])
@pytest.mark.parametrize("name", ["Rooms", "Graph"])
def test_it_records_infos_under_same_info_keys(name, trials):
    env = SameInfoKeys(gym.make(f"AgentSearch/{name}-v0", trials_per_episode=trials, max_episode_steps=2 * trials))
    collector, optima = minari.DataCollector(env, record_infos=True), []
    for seed in range(2):
        collector.reset(seed=seed)
        rewards = [collector.step(0)[1] for _ in range(2 * trials)]
        optima.append([np.nan] * 2 * trials + [env.unwrapped.optimal_cost])
    dataset = collected(collector)
    np.testing.assert_equal([each.infos["optimal_cost"] for each in dataset], optima)
    if trials > 1:
        costs = [np.nan, np.nan, -sum(rewards[:2]), np.nan, -sum(rewards[2:])]
        np.testing.assert_allclose(dataset[1].infos["trial_cost"], costs)
        assert dataset[1].infos["trial_solved"].tolist() == [False] * 5
    assert isinstance(dataset.recover_environment(), SameInfoKeys)
