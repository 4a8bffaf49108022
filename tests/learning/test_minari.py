"""Histories as Minari datasets: what they hold, and that they are written whole or not at all."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from agentsearch_gym import InputError, generate_problem, make_agent, run_trials
from agentsearch_gym.learning import record_histories
from tests.worlds import DATA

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
        for key, stored in episode.observations.items():
            np.testing.assert_array_equal(stored, [each[key] for each in (first, *shown)], strict=True)
            assert stored.dtype == env.observation_space[key].dtype
        assert np.array_equal(answers, [episode.rewards, episode.terminations, episode.truncations])
    print(len(dataset))
"""

TIRING = """
import time

calls = iter(range(12, -1, -1))

def fail(observation):
    return 0 // next(calls)

def hang(observation):
    print("playing", flush=True)
    time.sleep(120)
"""


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    (tmp_path / "tiring.py").write_text(TIRING, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "minari"


@pytest.fixture(scope="module")
def histories():
    return record_histories([generate_problem("rooms", 12, key) for key in range(2)], "random", 2, max_episode_steps=9)


def episodes_replayed_by_a_fresh_process(*names):
    printed = subprocess.check_output([sys.executable, "-W", "error", "-c", REPLAY, *names], timeout=300)
    return [int(count) for count in printed.split()]


def test_new_datasets_combined_shards_and_a_stored_one_all_replay(root):
    worlds = {"terrain": {"sensing_radius": np.int64(16)}, "doors": {"slip": 0.3, "seed": 5}}
    for family, settings in worlds.items():
        for size, usual in (12, {}), (16, {"connectivity": 8, "diagonal_cost": "sqrt2"}):
            problems = [generate_problem(family, size, key) for key in range(2)]
            shard = record_histories(problems, "lrta", 3, max_episode_steps=40, **settings, **usual)
            shard.to_minari(f"mine/{family}{size}-v0")
        shards = [minari.load_dataset(f"mine/{family}{size}-v0") for size in (12, 16)]
        minari.combine_datasets(shards, f"{family}-v0")
    problems = [generate_problem("caves", size) for size in (8, 12)]
    senses = {"sensing_radius": None, "line_of_sight": True, "connectivity": 4}
    record_histories(problems, "random", 2, max_episode_steps=9, **senses).to_minari("all-v0")
    shutil.unpack_archive(DATA / "minari-format-1.zip", root)
    names = "mine/terrain12-v0", "terrain-v0", "doors-v0", "all-v0", "format-1-v0"
    assert episodes_replayed_by_a_fresh_process(*names) == [6, 12, 12, 4, 2]


def test_a_dataset_has_only_types_that_torchrl_loads_and_gives_its_problems_for_evaluation():
    problems = [generate_problem("terrain", 12, key) for key in range(2)]
    recorded = record_histories(problems, "lrta", 1, sensing_radius=16, line_of_sight=True)
    recorded.to_minari("terrain-v0")
    dataset = minari.load_dataset("terrain-v0")
    types = {key: str(box.dtype) for key, box in dataset.observation_space.items()}
    assert types == {"costs": "int32", "goal": "int64", "position": "int64", "visible": "uint8", "window": "uint8"}
    for key, column in recorded.observations.items():
        assert np.array_equal(np.concatenate([each.observations[key][:-1] for each in dataset]), column)

    with pytest.raises(InputError, match="eval_env=True"):
        dataset.recover_environment().reset()
    env = dataset.recover_environment(eval_env=True)
    assert env.observation_space == dataset.observation_space
    assert env.reset(options={"problem": 1})[0] in env.observation_space
    assert run_trials(env, make_agent("lrta"), max_trials=1).moves[0] == np.count_nonzero(recorded.problem == 1)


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
    histories.to_minari("function-v0")
    assert minari.load_dataset("function-v0").env_spec == dataset.env_spec


def test_an_agent_that_fails_leaves_nothing(cli, root):
    with pytest.raises(Exception, match="by zero"):
        cli("histories", "mine/tired-v0", "dungeon-96", "-a", "tiring:fail", "--max-trials", 2, "--max-steps", 3)
    assert list(root.iterdir()) == []


def test_a_write_that_fails_at_any_point_is_one_line_and_leaves_nothing(histories, root):
    resource = pytest.importorskip("resource")
    histories.to_minari("whole-v0")
    size = (root / "whole-v0/data/main_data.hdf5").stat().st_size
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in 100, size // 4, size // 2, size - 1:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(OSError, match=r"^mine/cut-v0 could not be written in .*: File too large$"):
                histories.to_minari("mine/cut-v0")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert [path.name for path in root.iterdir()] == ["whole-v0"]


def test_the_writer_tells_a_stored_episode_from_one_with_a_zeroed_field(histories, root):
    import h5py

    from agentsearch_gym.learning.histories.writer_process import read

    histories.to_minari("whole-v0")
    data = root / "whole-v0/data"
    whole = read(data)
    with h5py.File(data / "main_data.hdf5", "a") as file:
        file["episode_1/observations/window"][-1] = 0
    assert [one == other for one, other in zip(read(data), whole, strict=True)] == [True, False, True, True]


def test_the_draft_of_a_killed_run_is_removed_and_that_of_a_live_one_is_not(histories, root):
    command = [sys.executable, "-m", "agentsearch_gym", "histories", "hung-v0", "-n", "1", "-a", "tiring:hang"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        try:
            assert b"playing" in run.stdout.readline()
            histories.to_minari("first-v0")
            assert len(list(root.glob(".*/dataset"))) == 1
        finally:
            run.kill()
    histories.to_minari("second-v0")
    assert sorted(path.name for path in root.iterdir()) == ["first-v0", "second-v0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["flrta"], "like mine/flrta-v0"),
        (["../up-v0"], "like mine/flrta-v0"),
        (["ab//cd/a-v0"], "like mine/flrta-v0"),
        (["data/a-v0"], "a folder named data"),
        (["mine/Data/deeper/a-v0"], "a folder named data"),
        (["format-1-v0/a-v0"], "inside the dataset"),
        (["a-v0", "streets"], "is a graph"),
    ],
)
def test_the_command_names_what_is_wrong(cli, root, arguments, message):
    shutil.unpack_archive(DATA / "minari-format-1.zip", root)
    status, _, error = cli("histories", *arguments, *["dungeon-96"] * (len(arguments) == 1))
    assert (status, message in error) == (2, True)
    assert [path.name for path in root.iterdir()] == list(minari.list_local_datasets()) == ["format-1-v0"]
