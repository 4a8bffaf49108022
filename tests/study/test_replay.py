"""Any row of a study can be played again."""

import json
import pickletools
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from types import ModuleType

import polars as pl
import pytest
from PIL import Image

from agentsearch_gym import load_curves, load_map, load_results, run_study, save_map

SCRIPT = "def act(seen): return len(seen['position'])"
# What each version of Python compiles that function to.
BYTECODES = {
    (3, 11): "97007401000000000000000000007c00640119000000000000000000a6010000ab0100000000000000005300",
    (3, 12): "9700740100000000000000007c00640119000000ab010000000000005300",
    (3, 13): "95005b010000000000000000550053010500000035010000000000002400",
    (3, 14): "80005c010000000000000000560052002c1a0000000000000000000034010000000000002300",
}


@pytest.fixture
def last_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda study: load_results(run_study(study, "out", workers=0, report=False)).row(-1, named=True)


@pytest.mark.parametrize(
    "problems",
    [
        {"scenario": "caves-128", "buckets": [4, 10], "seed": 1},
        {"scenario": "mine.map", "seed": 7},
        {"scenario": "rooms", "size": 12, "seed": 2},
        {"scenario": "traps", "size": 12, "split": "train"},
        {"scenario": "suite-v1/caves"},
        {"scenario": "corner", "size": [8, 12]},
    ],
    ids=lambda problems: problems["scenario"],
)
def test_run_and_replay_play_the_rows_problem(last_row, cli, problems):
    save_map(load_map("maze-32"), "mine.map")
    row = last_row({"sample": 3, "agents": "lrta", "max_trials": 2} | problems)
    printed = json.loads(
        cli("run", row["scenario"], "--problem", row["problem"], "-a", "lrta", "--max-trials", 2, "--json")[1]
    )
    assert printed["start"] + printed["goal"] == [row[name] for name in ("start_x", "start_y", "goal_x", "goal_y")]
    assert [printed[name] for name in ("map", "problem", "total_cost")] == [
        row["map"],
        row["problem"],
        row["total_cost"],
    ]
    assert f"distance {row['total_cost']:,.2f} in all" in cli("replay", "out", row["run"])[1]


def test_a_swept_row_is_drawn_with_its_parameters_and_settings(last_row, cli):
    agents = [{"agent": "lss-lrta", "lookahead": [1, 4]}]
    row = last_row(
        {"scenario": "maze-32", "sample": 1, "agents": agents, "sensing_radius": [1, "all"], "work_per_move": 2}
    )
    status, printed, _ = cli("replay", "out", 3, "--save", "walk.png")
    assert status == 0
    assert printed.startswith("lss-lrta:lookahead=4 on maze-32.map")
    assert f"Game time {row['total_game_time']:,.2f}" in printed
    assert Image.open("walk.png").width > 500
    assert cli("replay", "out", 4)[::2] == (2, "error: out has no run 4: the last is 3\n")


def test_a_row_under_keep_is_drawn_after_the_problems_before_it(last_row, cli):
    row = last_row({"scenario": "maze-32", "sample": 4, "agents": "flrta", "keep": [False, True]})
    assert row["total_cost"] != load_results("out")["total_cost"][3]
    assert f"distance {row['total_cost']:,.2f} in all" in cli("replay", "out", row["run"], "--save", "walk.png")[1]
    assert Path("walk.png").exists()


def test_a_users_random_agent_is_drawn_from_any_folder_until_it_is_edited(last_row, corridor, cli):
    study = corridor('agents = "net:act"\ntrials = 2')
    study.with_name("net.py").write_text(
        "import random\ndef act(seen): return int(random.choice(open('moves').read()))"
    )
    Path("moves").write_text("226")
    last_row(study)
    with chdir(study.parent):
        assert cli("replay", "../out", 0)[0] == 0
    assert cli("replay", "out", 0, "--save", "walk.png")[0] == 0
    study.with_name("net.py").write_text("def act(seen): return 6")
    status, _, errors = cli("replay", "out", 0, "--save", "other.png")
    assert (status, "has changed since" in errors) == (2, True)
    assert [file.name for file in Path().glob("*.png")] == ["walk.png"]


def test_a_notebooks_agent_is_replayed_without_the_notebook(last_row, corridor, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
        exec("def act(seen): return 2", vars(main))
        last_row(corridor('agents = "__main__:act"\ntrials = 1'))
    assert "distance 9.00 in all" in cli("replay", "out", 0)[1]


@pytest.fixture
def scripts_study(last_row, corridor, monkeypatch):
    """Store a script's agent, and return a function that changes the Python that the manifest names."""
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    exec(SCRIPT, vars(main))
    last_row(corridor('agents = ["__main__:act", "lrta"]\ntrials = 1'))
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert manifest["notes"].pop("python") == "{}.{}".format(*sys.version_info)

    def note(**python):
        Path("out/manifest.json").write_text(json.dumps(manifest | {"notes": manifest["notes"] | python}))

    return note


def test_a_scripts_agent_is_refused_under_another_python(scripts_study, cli):
    scripts_study(python="3.10")
    status, _, errors = cli("replay", "out", 0)
    assert (status, "needs Python 3.10" in " ".join(errors.split())) == (2, True)
    assert cli("replay", "out", 8)[0] == 0


@pytest.mark.parametrize("python", BYTECODES)
def test_without_a_recorded_version_only_this_pythons_bytecode_is_run(scripts_study, cli, python):
    scripts_study()
    (file,) = Path("out/inputs").glob("*.pickle")
    ours, theirs = sys.modules["__main__"].act.__code__.co_code, bytes.fromhex(BYTECODES[python])
    pickled = pickletools.optimize(file.read_bytes())
    unframed = pickled[:2] + pickled[11:]  # A frame states its length, which is about to change.
    assert bytes([len(ours)]) + ours in unframed
    file.write_bytes(unframed.replace(bytes([len(ours)]) + ours, bytes([len(theirs)]) + theirs))
    status, printed, errors = cli("replay", "out", 0)
    if python == sys.version_info[:2]:
        assert "distance 9.00 in all" in printed
    else:
        assert (status, "the version of Python that ran the study" in " ".join(errors.split())) == (2, True)


def test_a_folder_that_version_0_3_wrote_under_python_3_12_opens_whole(tmp_path, cli):
    folder = shutil.copytree(Path(__file__).parent / "stored/format-3-python-3.12", tmp_path / "old")
    runs = load_results(folder).select("agent", "total_cost", "total_expansions", pl.col("learned").round(1)).rows()
    assert runs == [("lss-lrta", 80, 190, 585.5), ("__main__:act", 80, 0, 0)]
    assert load_curves(folder)["moves"].to_list() == [40] * 4
    assert cli("report", folder)[0] == 0
    assert "distance 80.00 in all" in cli("replay", folder, 0)[1]
    assert cli("replay", folder, 1)[0] == (0 if sys.version_info[:2] == (3, 12) else 2)


def test_a_row_of_format_1_is_replayed(tmp_path, cli):
    folder = shutil.copytree(Path(__file__).parent / "stored/format-1", tmp_path / "old")
    assert "no study.toml" in cli("replay", folder, 0)[2]
    (folder / "study.toml").write_text('scenario = "maze-32"\nsample = 2\nagents = "lrta"')
    assert "distance 1,229.00 in all" in cli("replay", folder, 0)[1]


def test_a_folder_of_format_2_that_names_modules_which_have_moved_is_reported_and_replayed(tmp_path, cli, monkeypatch):
    """It has a saved policy, a script's class that only refers to ours, and a script's class with code of its own."""
    pytest.importorskip("sb3_contrib")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parent / "stored/format-2-own-agents", "old")
    shutil.copy(Path(__file__).parents[1] / "data/policy-format-1.zip", "policy.zip")
    runs = load_results("old").select("agent", "total_cost").rows()
    assert runs == [("policy.zip", 23.5), ("__main__:Declared", 8.5), ("__main__:East", 256)]
    assert cli("report", "old")[0] == 0
    can_load_the_code = sys.version_info[:2] == (3, 11)  # A pickle holds the bytecode of the Python that wrote it.
    for run, (_, distance) in enumerate(runs if can_load_the_code else runs[:2]):
        assert f"distance {distance:.2f} in all" in cli("replay", "old", run)[1]
