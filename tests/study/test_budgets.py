from dataclasses import replace

import polars as pl
import pytest

from agentsearch_gym import load_results, run_study
from agentsearch_gym.study.report import contents
from agentsearch_gym.study.store.joining import read_folders
from tests.study.reports import by_agent, column, parts, parts_of

NAMES = {"lrta": "LRTA*", "flrta": "f-LRTA*(10)", "astar": "A*†‡"}


def report_on(folder, **keys):
    study = {"scenario": "dungeon-96", "agents": list(NAMES), "trials": 1, "work_per_move": [1000, 1]} | keys
    return parts_of(study, folder)[1:]


def test_the_main_figure_ranks_the_agents_for_each_budget_and_unlike_ones_are_picked_apart(tmp_path):
    tables, plots = report_on(tmp_path)
    assert next(iter(plots)) == "ranking"
    time = (pl.col("first_game_time") / pl.col("optimal_cost")).log().mean().exp().alias("time")
    for place, (budget, terms) in enumerate({1: "1 unit of work a move", 1000: "1,000 units of work a move"}.items()):
        table = by_agent(tables["ranking"], "game time over optimal", **{"with": terms})
        runs = load_results(tmp_path).filter(work_per_move=budget).group_by("agent").agg(time).sort("time")
        labels = plots["ranking"].figure.axes[place].get_yticklabels()
        assert [each.get_text().split()[0] for each in labels] == [NAMES[agent] for agent in runs["agent"]]
        assert [table[agent].value for agent in runs["agent"]] == pytest.approx(runs["time"].to_list())
    (_, _, tight, *_), (_, _, roomy, real_time, _) = tables["picks"].rows
    assert (tight.startswith("A*"), roomy.startswith("A*"), real_time.startswith("A*")) == (False, True, False)
    assert len(plots["ratios"].figure.axes[0].get_yticklabels()) == 2


def test_no_agent_is_picked_by_runs_that_were_cut_off(tmp_path):
    tables, _ = report_on(tmp_path, max_moves=5)
    assert tables["picks"].headers() == ["stage", "with"]
    assert {cell.tag for _, *cells in tables["summary"].rows for cell in cells} == {None}


def test_under_a_budget_the_verdict_is_on_game_time_and_everything_names_the_budget(tmp_path):
    study = {"scenario": "rooms", "sample": 100, "agents": ["lss-lrta:lookahead=3", "astar"], "trials": 1}
    assert column(parts_of(study, tmp_path)[1]["comparisons"], "verdict") == ["better"]
    said, tables, plots = parts_of(study | {"work_per_move": 1}, tmp_path)
    (distance,), (time,) = (column(tables["comparisons"], f"{each} ratio") for each in ("distance", "game time"))
    assert (distance.value < 1 < time.value, column(tables["comparisons"], "verdict")) == (True, ["worse"])
    assert said.startswith("First trial: LSS-LRTA*(3) is ahead of A*. A* takes ")
    assert "1 unit of work a move." in said
    assert "times as far" not in said
    for plot in plots.values():
        axes = plot.figure.axes[0]
        assert "1 unit of work" in " ".join(axes.get_title().split())
        assert "game time" in axes.get_xlabel() + axes.get_ylabel()
    for name in ("summary", "comparisons", "means", "work"):
        assert "1 unit of work" in tables[name].title


def test_an_agent_that_counts_nothing_gets_no_rank_and_no_verdict(corridor, tmp_path):
    study = corridor('work_per_move = 1\nagents = ["lrta", "astar", "walker:Walker"]')
    said, tables, _ = parts_of(study, tmp_path / "out")
    assert by_agent(tables["comparisons"], "verdict", stage="total")["walker:Walker"] == "untested"
    assert "walker:Walker" not in by_agent(tables["ranking"], "agent")
    assert said.startswith("walker:Walker cannot be set against LRTA*, since one of them has no game time.")
    assert "There is no game time, and so no verdict, for walker:Walker, with no work counted." in said


def test_cpu_time_comes_from_sums_since_a_coarse_clock_makes_most_runs_take_none(tmp_path):
    keys = {"scenario": "maze-32", "agents": ["lrta", "flrta"], "trials": 1, "work_per_move": 5}
    study = read_folders(run_study(keys, tmp_path, workers=0, report=False))
    ticked = []
    for each, ticks in zip(study.series, (1, 3), strict=True):
        seconds = pl.when(pl.int_range(pl.len()) < ticks).then(0.016).otherwise(0.0)
        ticked.append(replace(each, runs=each.runs.with_columns(first_cpu_seconds=seconds, cpu_seconds=seconds)))
    _, tables, _ = parts(contents.report_on(replace(study, series=ticked)))
    assert column(tables["comparisons"], "CPU time ratio")[0].value == pytest.approx(3)
    for name in ("means", "ranking"):
        shown = {agent: each.value for agent, each in by_agent(tables[name], "CPU ms").items()}
        assert shown == pytest.approx({"lrta": 16 / 20, "flrta": 48 / 20})


def test_joined_folders_name_the_budget_of_each_set_of_problems(tmp_path):
    study = {"scenario": "rooms", "sample": 2, "agents": ["lrta"], "trials": 1}
    folders = [
        run_study(study | {"size": size, "work_per_move": budget}, tmp_path / str(size), workers=0, report=False)
        for size, budget in ((12, 2), (16, 50))
    ]
    summary = contents.report_on(read_folders(folders)).screen.table
    assert "work" not in summary.title
    assert summary.headers()[1:] == ["first trial: rooms 12×12, 2 units", "first trial: rooms 16×16, 50 units"]


def test_under_a_budget_the_summary_shows_the_game_time_that_its_verdicts_rest_on(tmp_path):
    tables, _ = report_on(tmp_path, work_per_move=1, sample=3, report="fair")
    time = (pl.col("first_game_time") / pl.col("optimal_cost")).log().mean().exp()
    expected = dict(load_results(tmp_path).group_by("agent").agg(time).rows())
    shown = by_agent(tables["summary"], "first trial")
    assert {agent: each.figure.value for agent, each in shown.items()} == pytest.approx(expected)
    assert "SPL" not in tables["summary"].note
