"""What a user reads first, and the same figures from Python."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from agentsearch_gym import InputError, compare_results, load_curves, load_results, plots, run_study, write_report
from agentsearch_gym.cli.printing import screen_lines
from agentsearch_gym.study.document.page import Commands
from agentsearch_gym.study.plan.evaluation import evaluation_study
from agentsearch_gym.study.replay import replay
from agentsearch_gym.study.report.contents import report_on
from agentsearch_gym.study.store.joining import read_folders
from agentsearch_gym.study.stored_walks import StoredWalks
from tests.study.reports import column, parts, parts_of

SWEPT = [{"agent": name, "lookahead": [1, 10]} for name in ("lss-lrta", "flrta")]


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    """An evaluation of an agent that often fails, in a folder whose name a shell would split."""
    folder = tmp_path_factory.mktemp("answers") / "my $results"
    return run_study(evaluation_study("least-visited", sample=12, max_episode_steps=120), folder, workers=0)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    study = {"scenario": "dungeon-96", "agents": ["lrta", *SWEPT], "work_per_move": [5, 50]}
    return run_study(study, tmp_path_factory.mktemp("sweep"), workers=0, report=False)


def new_axes():
    return Figure().subplots()


def labels(axes):
    return axes.get_legend_handles_labels()[1]


def test_an_evaluation_opens_with_its_agent_against_flrta_and_is_short(evaluation):
    lines = screen_lines(report_on(read_folders(evaluation)).screen)
    assert lines[0].startswith("least-visited is behind f-LRTA*(10) on the first trial: SPL 0.")
    assert (len(lines) < 30, max(map(len, lines)) <= 80) == (True, True)
    page = re.sub(r"<style>.*</style>|<[^>]*>", " ", (evaluation / "report.html").read_text("utf-8"), flags=re.S)
    assert len(page.split()) <= 2000
    assert len((evaluation / "report.md").read_text("utf-8").split()) <= 2000
    assert {file.stem for file in evaluation.glob("figures/*.pdf")} == {
        "ratios",
        "walks",
        "curves",
        "ranking",
        "profile",
    }


def test_spl_is_exact_and_the_suite_is_pooled(evaluation):
    runs = load_results(evaluation).select("run", "agent", "scenario", "optimal_cost")
    trials = load_curves(evaluation).join(runs, on="run")
    trials = trials.with_columns(spl=pl.col("reached") * pl.col("optimal_cost") / pl.col("cost"))
    assert not trials["reached"].all()
    rows = compare_results(evaluation)
    assert len(rows) == 6 * 3 * 3
    for row in rows.iter_rows(named=True):
        numbers = {"first": [1], "last": [10], "10-trials": range(1, 11)}[row["stage"]]
        its = trials.filter(
            pl.col("trial").is_in(numbers), (pl.col("scenario") == row["scenario"]) | (row["scenario"] == "all")
        )
        ours, theirs = (its.filter(agent=row[key])["spl"].mean() for key in ("agent", "baseline"))
        assert [row["value"], row["baseline_value"], row["effect"]] == pytest.approx([ours, theirs, ours - theirs])
        assert row["verdict"] == ("better" if row["low"] > 0 else "worse" if row["high"] < 0 else "unclear")
        assert row["wins"] + row["ties"] + row["losses"] == (60 if row["scenario"] == "all" else 12)


def test_pooled_sets_weigh_the_same_when_one_has_more_problems(tmp_path):
    folders = [
        run_study(
            evaluation_study("lrta", f"suite-v1/{name}", "flrta", count, trials=1),
            tmp_path / name,
            workers=0,
            report=False,
        )
        for name, count in (("maze", 3), ("caves", 15))
    ]
    maze, caves, pooled = compare_results(folders).select("value", "effect").to_numpy()
    assert pooled == pytest.approx((maze + caves) / 2)


def test_only_the_sets_of_the_suite_are_pooled(tmp_path):
    study = {"scenario": ["rooms", "caves"], "size": 12, "sample": 2, "trials": 1, "agents": ["lrta", "flrta"]}
    assert "all" not in compare_results(run_study(study, tmp_path, workers=0, report=False))["scenario"]


def test_a_ratio_is_that_of_the_two_values_and_the_rows_tell_budgets_apart(sweep):
    rows = compare_results(sweep, baseline="lss-lrta")
    assert (set(rows["stage"]), set(rows["measure"])) == ({"first", "total"}, {"game time"})
    assert rows.select("stage", "agent", "work_per_move").n_unique() == len(rows) == 2 * 3 * 2
    assert rows["effect"].to_list() == pytest.approx((rows["value"] / rows["baseline_value"]).to_list())
    assert set(rows.filter(agent="flrta:lookahead=10")["baseline"]) == {"lss-lrta:lookahead=10"}
    for low, high, verdict in rows.select("low", "high", "verdict").rows():
        assert verdict == ("better" if high < 1 else "worse" if low > 1 else "unclear")


def test_among_doors_ten_trials_are_set_against_ten_optimal_ones(tmp_path):
    study = {"scenario": "doors", "size": 16, "sample": 2, "agents": ["lrta", "flrta"]}
    folder = run_study(study, tmp_path, workers=0, report=False)
    runs = load_results(folder).filter(agent="flrta")
    expected = np.exp((runs["total_cost"] / (10 * runs["optimal_cost"])).log().mean())
    assert compare_results(folder).filter(stage="10-trials")["value"].item() == pytest.approx(expected)


@pytest.mark.parametrize("agents", [["lrta", "ribs", "walker:Walker"], ["walker:Walker", "lrta", "ribs"]])
def test_the_answer_is_about_the_users_own_agent_wherever_it_is_listed(corridor, tmp_path, agents):
    said, _, _ = parts_of(corridor(f"agents = {agents}"), tmp_path / "out")
    assert said.startswith("walker:Walker against LRTA* on the first trial: it walks 1.00 times as far.")


def test_a_study_may_name_its_subject(tmp_path):
    study = {"scenario": "dungeon-96", "trials": 1, "agents": ["lrta", "ribs", "flrta"]}
    assert parts_of(study | {"subject": "flrta"}, tmp_path)[0].startswith("f-LRTA*(10) beats LRTA* on the first trial")
    with pytest.raises(InputError, match="unknown agent of this study 'astar'"):
        run_study(study | {"subject": "astar"}, tmp_path)


def test_a_ranking_of_many_settings_names_each_algorithm_once_at_its_best(tmp_path):
    agents = [{"agent": name, "lookahead": [1, 2, 3, 5, 50]} for name in ("lss-lrta", "rtaa", "flrta")]
    _, tables, _ = parts_of({"scenario": "dungeon-96", "trials": 1, "agents": agents}, tmp_path)
    score = (pl.col("first_cost") / pl.col("optimal_cost")).log().mean().exp()
    by_setting = load_results(tmp_path).group_by("agent").agg(score=score)
    best = by_setting.group_by(pl.col("agent").str.split(":").list.first()).min().sort("score")
    assert [cell.figure.value for cell in column(tables["summary"], "first trial")] == pytest.approx(
        best["score"].to_list()
    )
    assert {name.printed for name in column(tables["summary"], "agent")} == {"LSS-LRTA*", "RTAA*", "f-LRTA*"}


def test_a_parameter_that_tells_two_agents_apart_is_named_even_at_its_default(tmp_path):
    study = {"scenario": "maze-32", "sample": 2, "trials": 1, "agents": ["flrta:weight=10", "flrta:weight=2"]}
    names = column(parts_of(study, tmp_path)[1]["agents"], "agent")
    assert names == ["f-LRTA*(10), weight=10", "f-LRTA*(10), weight=2"]


def test_no_caution_is_given_where_none_applies(tmp_path):
    study = {"scenario": "rooms", "sample": 12, "agents": ["lrta", "flrta"]}
    screen = report_on(read_folders(run_study(study, tmp_path, workers=0, report=False))).screen
    assert screen.notes == ["Played: 12 problems of rooms 32×32, sensing radius 5."]


def test_the_page_shows_the_greatest_losses_with_commands_that_replay_them(evaluation):
    study = read_folders(evaluation)
    document = report_on(study)
    (commands,) = (block for block in document.blocks if isinstance(block, Commands))
    words = [shlex.split(command) for command, _ in commands.lines]
    assert {tuple(each[:3]) for each in words} == {("agentsearch", "replay", str(evaluation))}
    runs = study.runs.with_columns(spl=pl.col("first_solved") * pl.col("optimal_cost") / pl.col("first_cost"))
    spl = dict(runs.select("run", "spl").rows())
    gains = [spl[int(ours[3])] - spl[int(theirs[3])] for ours, theirs in zip(words[::2], words[1::2], strict=True)]
    every = np.sort(runs.filter(agent="least-visited")["spl"] - runs.filter(agent="flrta:lookahead=10")["spl"])
    assert gains == pytest.approx([*every[:-4:-1], *every[:3]])
    assert replay(evaluation, int(words[0][3]), None)[0] == "least-visited"
    assert len(parts(document)[2]["walks"].figure.axes) == 6


@pytest.mark.parametrize(
    "keys",
    [
        {"scenario": "rooms", "size": 12, "connectivity": 4},
        {"scenario": "doors", "size": 16, "slip": 0.2},
        {"scenario": "streets-4-0", "agents": ["lrta", "least-visited"]},
    ],
)
def test_a_stored_walk_is_the_one_that_was_scored(tmp_path, keys):
    study = {"report": "fair", "sample": 3, "trials": 2, "agents": ["flrta", "least-visited"]} | keys
    if keys["scenario"] == "rooms":
        study["agents"] = [
            "flrta",
            {"agent": "tests.study.test_answers:first_legal", "features": True, "batched": True},
        ]
    results = read_folders(run_study(study, tmp_path, workers=0, report=False))
    assert "walk" not in results.runs.columns
    walks = StoredWalks(*results.stored)
    for row in results.runs.iter_rows(named=True):
        problem = walks.problem_of(row)
        path = problem.as_path(walks.first_walk(row, problem))
        assert len(path) == row["first_moves"] + 1
        assert np.array_equal(path[-1], problem.goal) == row["first_solved"]
        assert len(np.unique(path, axis=0)) == round(len(path) / (1 + row["first_revisits"]))


def first_legal(features, action_mask):
    return action_mask.argmax(axis=1)


def test_without_its_maps_a_report_says_why_it_draws_no_walks(corridor, tmp_path):
    file = corridor('report = "fair"\ntrials = 1\nsubject = "random"\nagents = ["lrta", "random"]')
    run_study(file, tmp_path / "out", workers=0, report=False)
    file.with_name("corridor.map").unlink()
    said, _, figures = parts(report_on(read_folders(tmp_path / "out")))
    assert ("are not drawn: " in said, "walks" in figures) == (True, False)


@pytest.mark.usefixtures("unsaved_figures")
def test_a_report_keeps_only_the_agents_that_are_named(sweep, cli, tmp_path):
    status, printed, _ = cli("report", sweep, "--agent", "flrta", "--out", tmp_path)
    assert (status, "f-LRTA*(1)" in printed, "LSS" in printed) == (0, True, False)
    assert "LSS" not in (tmp_path / "report.md").read_text("utf-8")
    assert len(pl.read_parquet(tmp_path / "runs.parquet")) == len(load_results(sweep))
    assert cli("report", sweep, "--agent", "astar")[0] == 2


@pytest.mark.parametrize("stored", ["format-1", "format-2", "format-2-own-agents", "format-3"])
def test_stored_results_of_every_format_give_an_answer(tmp_path, stored):
    folder = shutil.copytree(Path(__file__).parent / "stored" / stored, tmp_path / "old")
    assert write_report(folder).screen.sentences
    assert set(compare_results(folder)["verdict"]) <= {"better", "worse", "unclear", "untested"}
    assert labels(plots.curves(folder, ax=new_axes()))


def test_a_curve_shows_every_one_of_ten_trials_of_the_chosen_agents(evaluation):
    axes = new_axes()
    assert plots.curves(evaluation, ["pra", "flrta"], axes, scenario="maze") is axes
    assert (labels(axes), axes.get_title(), axes.get_ylabel()) == (["f-LRTA*(10)", "PRA*†‡"], "maze", "SPL")
    row = compare_results(evaluation).filter(agent="pra", scenario="suite-v1/maze", stage="last").row(0, named=True)
    line = axes.get_legend_handles_labels()[0][1]
    assert (line.get_xdata().tolist(), line.get_ydata()[-1]) == (list(range(1, 11)), pytest.approx(row["value"]))


def test_the_comparison_draws_the_rows_of_compare_results(sweep):
    axes = plots.comparison(sweep, "flrta", new_axes(), stage="total", work_per_move=50)
    rows = compare_results(sweep).filter(pl.col("agent").str.starts_with("flrta"), stage="total", work_per_move=50)
    assert [line.get_xdata()[0] for line in axes.lines[1:]] == pytest.approx(rows["effect"].to_list())
    assert "50 units" in axes.get_title()


def test_a_sweep_can_be_of_a_parameter_or_of_a_setting(sweep):
    assert labels(plots.sweep(sweep, "lookahead", ["flrta", "lrta"], new_axes())) == ["LRTA*", "f-LRTA*"]
    axes = plots.sweep(sweep, "work_per_move", "flrta:lookahead=10", new_axes(), stage="first")
    assert (labels(axes), axes.lines[0].get_xdata().tolist()) == (["f-LRTA*(10)"], [5, 50])


@pytest.mark.parametrize("plot", [plots.ranking, plots.profile, plots.computation])
def test_the_other_figures_take_agents_and_axes_too(sweep, plot):
    axes = plot(sweep, "lss-lrta", new_axes())
    names = labels(axes) or [each.get_text().split()[0] for each in axes.get_yticklabels()]
    assert sorted(names) == ["LSS-LRTA*(1)", "LSS-LRTA*(10)"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"agents": ["astar"]}, "unknown agent of this study 'astar'"),
        ({"agents": []}, "at least one agent"),
        ({"parameter": "look"}, "unknown parameter"),
        ({"stage": "last"}, "unknown stage"),
        ({"scenario": "maze"}, "unknown set of problems"),
        ({"work_per_move": 7}, "the study has 5, 50"),
        ({"colour": "red"}, "unknown setting"),
    ],
)
def test_a_figure_refuses_what_the_study_lacks(sweep, keys, message):
    with pytest.raises(InputError, match=message):
        plots.sweep(sweep, **{"parameter": "lookahead", "ax": new_axes()} | keys)


def test_a_far_off_agent_is_named_at_the_edge_and_does_not_flatten_the_rest(tmp_path):
    agents = ["flrta", "lss-lrta", "pra", "random"]
    study = {"report": "fair", "scenario": "suite-v1/rooms", "sample": 60, "trials": 3, "agents": agents}
    axes = plots.curves(run_study(study, tmp_path, workers=0, report=False), ax=new_axes())
    assert axes.get_ylim()[0] > 0.6
    assert [text.get_text()[:10] for text in axes.texts] == ["↓ random: "]


def test_more_than_six_curves_are_divided_into_panels(tmp_path):
    agents = [{"agent": name, "lookahead": [1, 2, 3, 4]} for name in ("lss-lrta", "flrta")]
    _, _, figures = parts_of({"scenario": "maze-32", "sample": 2, "trials": 3, "agents": agents}, tmp_path)
    assert [len(labels(axes)) for axes in figures["curves"].figure.axes] == [4, 4]
