import csv
import json

import numpy as np
import pytest

from agentsearch_gym import (
    InputError,
    Problem,
    compare_results,
    load_graph,
    load_map,
    load_results,
    run_study,
    save_map,
    save_scenario,
)
from agentsearch_gym.study.plan.evaluation import evaluation_study

POLICIES = """
def east(observation):
    return 2

def raising(observation):
    return 2 if observation["goal"][0] > 0 else 1 / 0
"""
PACING = """
from agentsearch_gym.agents.baselines import Greedy

class Sure(Greedy):
    converges = True
"""


@pytest.fixture
def corridor(tmp_path, monkeypatch):
    """Going east solves the first problem, fails the second, and has nothing to do in the third."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "walks.py").write_text(POLICIES)
    save_map(load_map(["....."]), tmp_path / "c.map")
    ends = [((0, 0), (4, 0)), ((2, 0), (0, 0)), ((1, 0), (1, 0))]
    save_scenario([Problem(load_map(tmp_path / "c.map"), *each) for each in ends], tmp_path / "c.scen")
    return ["--on", "c.scen", "--against", "flrta", "--max-steps", 10, "--trials", 2, "-j", 0]


def table(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8", newline="") as stream:
        return {row["agent"]: row for row in csv.DictReader(stream)}


def test_a_trial_that_is_cut_off_scores_0_and_the_step_limit_is_stated(corridor, cli, tmp_path):
    status, out, _ = cli("evaluate", "walks:east", *corridor, "-o", "out")
    said = " ".join(out.split())
    assert status == 0
    assert "SPL 0.667 against 1.000, a difference of -0.333." in said
    assert "walks:east leaves 1 of 3 first trials unsolved (33.3%)." in said
    assert "A trial scores 0 past the step limit of 10 moves." in said
    assert not {"≥", "≤"} & set(out)
    east = table(tmp_path / "out", "scores")["walks:east"]
    assert [float(east[key]) for key in ("first trial: solved", "SPL: first trial")] == pytest.approx([2 / 3] * 2)
    cost = "first trial: distance over optimal"
    assert (float(east[cost]), east[f"{cost} bound"]) == (pytest.approx((10 / 2) ** (1 / 3)), "at least")
    paired = table(tmp_path / "out", "comparisons")["walks:east"]
    assert [paired[key] for key in ("wins", "ties", "losses", "verdict")] == [*"021", "untested"]
    work = table(tmp_path / "out", "work")["walks:east"]
    assert (work["expansions a move"], float(work["µs a move"]) > 0) == ("", True)
    assert (tmp_path / "out" / "figures" / "curves.png").is_file()


@pytest.mark.usefixtures("unsaved_figures")
def test_a_run_that_raises_counts_as_unsolved_and_sets_the_status(corridor, cli, tmp_path):
    status, out, _ = cli("evaluate", "walks:raising", *corridor, "-o", "out")
    assert status == 1
    assert "Of 6 runs, 1 failed, for walks:raising. Each scores 0." in " ".join(out.split())
    assert "in raising" in (tmp_path / "out" / "traceback.txt").read_text(encoding="utf-8")
    assert float(table(tmp_path / "out", "scores")["walks:raising"]["SPL: first trial"]) == pytest.approx(2 / 3)


@pytest.mark.usefixtures("unsaved_figures")
def test_each_different_evaluation_has_a_folder_of_its_own(corridor, cli, tmp_path):
    for agent in ("greedy", "greedy", "random"):
        assert cli("evaluate", agent, *corridor, "--trials", 1)[0] == 0
    assert len(list(tmp_path.glob("results/*"))) == 2


@pytest.mark.usefixtures("unsaved_figures")
def test_by_default_only_agents_that_never_converge_have_a_step_limit(tmp_path):
    study = evaluation_study(["greedy", "lrta"], "suite-v1/maze", "flrta", sample=30, trials=2)
    runs = load_results(run_study(study, tmp_path, workers=0))
    greedy, lrta = (runs.filter(agent=agent).sort("problem") for agent in ("greedy", "lrta"))
    assert greedy["map", "start_x", "trials"].equals(lrta["map", "start_x", "trials"])
    assert lrta["first_solved"].all()
    scores, cost = table(tmp_path, "scores"), "first trial: distance over optimal"
    truth = np.exp((lrta["first_cost"] / lrta["optimal_cost"]).log().mean())
    assert (float(scores["lrta"][cost]), scores["lrta"][f"{cost} bound"]) == (pytest.approx(truth), "")
    in_limit = (lrta["first_moves"] <= greedy["max_episode_steps"]).mean()
    assert float(scores["lrta"]["first trial: solved in limit"]) == pytest.approx(in_limit)
    assert in_limit < 1
    assert compare_results(tmp_path).filter(stage="first")["verdict"].to_list() == ["worse", "worse"]


@pytest.mark.usefixtures("unsaved_figures")
def test_the_step_limit_can_be_lifted(cli, tmp_path):
    assert "greedy" not in evaluation_study("lrta", against="all", max_episode_steps=-1)["agents"]
    arguments = "--on", "maze-32", "-n", 3, "--against", "lrta", "--trials", 1, "-j", 0, "-o", tmp_path
    assert cli("evaluate", "random", "--max-steps", -1, *arguments)[0] == 0
    runs = load_results(tmp_path)
    assert runs["first_solved"].all()
    assert runs.filter(agent="random")["first_moves"].max() > 10_000


def test_there_are_three_rivals_unless_all_ten_are_asked_for():
    assert evaluation_study("lrta")["agents"] == ["lrta", "flrta:lookahead=10", "dalss-lrta:lookahead=100", "pra"]
    assert len(evaluation_study("lrta", against=["all", "ribs"])["agents"]) == 12


def test_the_learned_scorer_is_a_rival_except_on_graphs():
    assert "learned-lrta" in evaluation_study("lrta", against="all")["agents"]
    on_graphs = evaluation_study("lrta", ["suite-v1", "streets.graphml"], "all")
    assert not {"learned-lrta", "pra"} & {*map(str, on_graphs["agents"])}


def test_a_fair_report_on_unequal_terms_is_refused(tmp_path):
    study = evaluation_study([{"agent": "greedy", "sensing_radius": 1}], "suite-v1/traps", "flrta")
    with pytest.raises(InputError, match="same settings for every agent"):
        run_study(study, tmp_path / "out")


@pytest.mark.parametrize("policy", ["walks:east", "greedy"])
def test_compare_limits_the_steps_of_a_policy_alone(corridor, cli, policy):
    arguments = "compare", "dungeon-96", "-n", 2, "-a", policy, "-a", "lrta", "--max-trials", 2
    ours, lrta = (each["runs"] for each in json.loads(cli(*arguments, "--json")[1])["agents"])
    assert all(
        mine["step_limit"] >= 256 and theirs["step_limit"] is None for mine, theirs in zip(ours, lrta, strict=True)
    )
    assert {run["stop"] for run in ours} == {"max_trials"}
    assert f"{policy}: makes no claim to converge" in " ".join(cli(*arguments)[1].split())


@pytest.mark.usefixtures("unsaved_figures")
def test_an_agent_that_circles_in_spite_of_its_claim_does_so_only_once(corridor, cli, tmp_path):
    (tmp_path / "pacing.py").write_text(PACING)
    arguments = ["--on", "suite-v1/traps", "-n", 5, "--against", "flrta", "--trials", 2, "-j", 0, "-o", "out"]
    status, _, err = cli("evaluate", "pacing:Sure", *arguments)
    assert (status, err.count("pacing:Sure walked in circles")) == (0, 1)
    runs = load_results(tmp_path / "out")
    assert runs.filter(agent="pacing:Sure")["total_moves"].max() == 2 * 256
    assert runs.filter(agent="flrta")["max_episode_steps"].is_null().all()


@pytest.mark.usefixtures("unsaved_figures")
def test_a_graph_needs_no_radius_and_listed_agents_can_be_seeds_of_one_recipe(cli, tmp_path):
    files = [tmp_path / f"{seed}.npy" for seed in range(2)]
    for seed, file in enumerate(files):
        np.save(file, np.full(load_graph("streets-4-0").size, seed))
    arguments = "--on", "streets-4-0", "-n", 2, "--trials", 1, "-j", 0, "-o", tmp_path / "out", "--seeds-of", "mine"
    assert cli("evaluate", *(f"lrta:heuristic={file}" for file in files), "--against", "lrta", *arguments)[0] == 0
    assert list(table(tmp_path / "out", "scores")) == ["mine", "lrta"]
