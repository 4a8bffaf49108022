"""Histories as Minari datasets, and the environments under Minari's own collector."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from agentsearch_gym import InputError, generate_problem
from agentsearch_gym.learning import record_histories

minari = pytest.importorskip("minari")

REPLAY = """
import sys, minari, numpy as np
for name in sys.argv[1:]:
    dataset = minari.load_dataset(name)
    env = dataset.recover_environment()
    assert env.observation_space == dataset.observation_space
    for episode, began in zip(dataset, dataset.storage.get_episode_metadata(range(len(dataset)))):
        first, _ = env.reset(seed=began.get("seed"), options=began["options"])
        shown, *answers, _ = zip(*map(env.step, episode.actions))
        assert all(np.array_equal(episode.observations[key], [each[key] for each in (first, *shown)]) for key in first)
        assert np.array_equal(answers, [episode.rewards, episode.terminations, episode.truncations])
    print(len(dataset))
"""


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return tmp_path / "minari"


def test_a_fresh_process_recovers_the_environment_and_replays_each_episode():
    worlds = {"terrain": {"sensing_radius": np.int64(16)}, "doors": {"slip": 0.3, "seed": 5}}
    for family, settings in worlds.items():
        problems = [generate_problem(family, 12, key) for key in range(2)]
        record_histories(problems, "lrta", 3, max_episode_steps=40, **settings).to_minari(f"mine/{family}-v0")
    printed = subprocess.check_output([sys.executable, "-W", "error", "-c", REPLAY, "mine/terrain-v0", "mine/doors-v0"])
    assert printed.split() == [b"6", b"6"]


def test_the_command_writes_what_the_function_records_and_never_overwrites(cli):
    arguments = "histories", "rooms-v0", "rooms", "-n", 2, "--radius", 2
    assert cli(*arguments)[0] == 0
    status, _, error = cli(*arguments, "--max-trials", 1)
    assert (status, "exists already" in error) == (2, True)
    dataset = minari.load_dataset("rooms-v0")
    histories = record_histories([generate_problem("rooms", key=key) for key in range(2)], "flrta", sensing_radius=2)
    assert dataset.total_steps == len(histories.actions)
    for name, column in ("problem", "problem"), ("trial", "trial"), ("action_mask", "action_masks"):
        stored = np.concatenate([each.infos[name][:-1] for each in dataset])
        np.testing.assert_array_equal(stored, getattr(histories, column))
    assert list(minari.list_local_datasets()) == ["rooms-v0"]


def test_a_write_that_fails_leaves_nothing(cli, root, tmp_path, monkeypatch):
    code = "calls = iter(range(12, -1, -1))\ndef act(observation):\n    return 0 // next(calls)"
    (tmp_path / "tiring.py").write_text(code, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Exception, match="by zero"):
        cli("histories", "mine/tired-v0", "dungeon-96", "-a", "tiring:act", "--max-trials", 2, "--max-steps", 3)
    assert list(root.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["flrta"], "like mine/flrta-v0"), (["../up-v0"], "like mine/flrta-v0"), (["a-v0", "streets"], "is a graph")],
)
def test_the_command_names_what_is_wrong(cli, arguments, message):
    status, _, error = cli("histories", *arguments, *["dungeon-96"] * (len(arguments) == 1))
    assert (status, message in error) == (2, True)


def test_the_collector_keeps_to_trials_per_problem_or_is_refused():
    def play(**reset):
        collector.reset(**reset)
        env.step(0)  # beneath the collector, whose own `step` needs JAX
        return env.unwrapped.problem.map.name

    env = gym.make("AgentSearch/Rooms-v0", trials_per_problem=2, max_episode_steps=1)
    collector = minari.DataCollector(env)
    names = [play(seed=0), *(play(options={"minari_autoseed": False}) for _ in range(3))]
    assert names[0] == names[1] != names[2] == names[3]
    assert play(seed=2**40) == play(seed=2**40) != play(seed=1) != play(seed=0) == names[0]
    with pytest.raises(InputError, match="minari_autoseed"):
        play()
    collector.close()
