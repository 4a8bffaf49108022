"""A mistyped name is offered the graphs wherever a graph would do, and nowhere else."""

import pytest

from agentsearch_gym import InputError, load_map, load_scenario, run_study
from agentsearch_gym.agents.abstraction import build_hierarchy

GRAPHS = "nor is it a graph (streets, streets-SIDE-SEED, 8-puzzle, or a .graphml or .gr file)"


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "streest"],
        ["compare", "8puzzle", "--start", "123456708", "--goal", "123456780"],
        ["run", "streest"],
        ["run", "streest", "--problem", "3"],
        ["run", "streest.map"],
        ["evaluate", "lrta", "--on", "streest", "--out", "results"],
        ["abstractions", "streest", "--out", "results"],
    ],
)
def test_a_command_that_takes_either_offers_maps_and_graphs(cli, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    status, _, err = cli(*arguments)
    assert status == 2
    assert "dungeon-96" in err
    assert GRAPHS in err


def test_a_function_that_takes_either_offers_maps_and_graphs(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('scenario = "streest"\nagents = ["lrta"]\n', encoding="utf-8")
    calls = [
        lambda: run_study(study, tmp_path / "results"),
        lambda: build_hierarchy("streest"),
    ]
    for call in calls:
        with pytest.raises(InputError, match="dungeon-96") as raised:
            call()
        assert GRAPHS in str(raised.value)


@pytest.mark.parametrize("load", [load_map, load_scenario])
def test_a_function_that_takes_no_graph_offers_none(load):
    with pytest.raises(InputError, match="dungeon-96") as raised:
        load("streest")
    assert "8-puzzle" not in str(raised.value)


def test_a_command_that_takes_no_graph_offers_none(cli, tmp_path):
    status, _, err = cli("histories", tmp_path / "histories", "streest")
    assert status == 2
    assert "dungeon-96" in err
    assert "8-puzzle" not in err


def test_an_evaluation_offers_the_generated_sets_too(cli, tmp_path):
    status, _, err = cli("evaluate", "lrta", "--on", "suite-v2", "--out", tmp_path / "results")
    assert status == 2
    assert "a generated set (suite-v1, " in err
