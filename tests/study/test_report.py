import io
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from agentsearch_gym import InputError, load_curves, load_results, run_study, write_report
from agentsearch_gym.study.document.figures import png_and_pdf
from agentsearch_gym.study.plan.study_file import Published
from agentsearch_gym.study.report import comparisons, growth, published
from agentsearch_gym.study.report.figures import charts
from agentsearch_gym.study.report.figures.marks import BOUND
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.statistics import Estimate, Sample
from agentsearch_gym.study.store.joining import read_folders
from tests.study.reports import column, parts_of, read_table

PACER = """
from agentsearch_gym import Agent

class Pacer(Agent):
    counters = ("paces",)

    def prepare(self, briefing):
        pass

    def act(self, observation):
        self.tally.paces += 2
        return 2
"""


def results_of(study, out):
    return Results.of_study(read_folders(run_study(study, out, workers=0, report=False)))


def test_runs_that_were_cut_off_or_failed_count_as_bounds_in_every_format(corridor, tmp_path, cli):
    study = corridor("""agents = [
        { agent = "walker:Walker", label = "=whole" },
        { agent = "walker:Walker", label = "[bold]short", max_moves = 5, trouble = "raise", at = 7 },
    ]""")
    out = tmp_path / "out"
    _, printed, _ = cli("study", study, "--out", out, "--workers", 0)
    said = " ".join(printed.split())
    assert "Of 16 runs, 1 failed, for [bold]short" in said
    assert "Of 16 runs, 4 were cut off, for [bold]short" in said
    assert [list(row.values())[1:6] for row in read_table(out, "outcomes")] == [list("88000"), list("83410")]
    # Five walks of 5, then 4 and 3, and the optimum of 2 for the run that failed.
    means = [(row["total distance"], row["total distance bound"]) for row in read_table(out, "means")]
    assert means == [("5.5", ""), ("4.25", "at least")]
    assert r"$\geq$~4.2" in (out / "tables/means.tex").read_text(encoding="utf-8")
    for name in ("report.html", "report.md"):
        assert "≥\u00a04.2" in (out / name).read_text(encoding="utf-8")
    (pair,) = read_table(out, "comparisons", stage="total")
    assert [pair[key] for key in ("wins", "ties", "losses", "undecided", "verdict")] == [*"0314", "untested"]
    assert pl.read_parquet(out / "runs.parquet").equals(load_results(out))
    assert pl.read_csv(out / "runs.csv")["agent"].to_list() == ["'=whole"] * 8 + ["[bold]short"] * 8


def test_a_move_budget_turns_figures_into_bounds_and_reverses_none(tmp_path):
    study = {"scenario": "dungeon-96", "agents": ["lss-lrta:lookahead=100", "lss-lrta", "lrta", "flrta"]}
    _, whole, whole_plots = parts_of(study, tmp_path / "whole")
    said, capped, plots = parts_of(study | {"max_moves": 1500}, tmp_path / "capped")
    kinds = set()
    for name in ("means", "medians", "comparisons", "work"):
        shared = [header for header in capped[name].headers() if header in whole[name].headers()]
        for shown, true in zip(cells(capped[name], shared), cells(whole[name], shared), strict=True):
            if isinstance(shown, Estimate):
                kinds.add(shown.bound)
                assert {
                    "": shown.value == true.value,
                    "at least": shown.value <= true.value,
                    "at most": shown.value >= true.value,
                    "undecided": True,
                }[shown.bound]
    assert kinds >= {"", "at least", "undecided"}
    assert "To convergence: no agent finished every run, so none is ranked." in said
    for figures, bounds in ((plots, True), (whole_plots, False)):
        for plot in (figures[name] for name in ("ranking", "curves", "computation")):
            assert any(line.get_gid() == BOUND for axes in plot.figure.axes for line in axes.lines) == bounds
            assert ("is a bound" in plot.note) == bounds


def cells(table, headers):
    return [cell for header in headers for cell in column(table, header)]


def test_an_algorithm_is_ahead_only_if_it_clearly_beats_each_other(tmp_path):
    study = {"scenario": "dungeon-96", "trials": 1}
    agents = ["lrta", "astar", "ribs", "lss-lrta:lookahead=100", "lss-lrta:lookahead=2"]
    said, found, _ = parts_of(study | {"agents": agents}, tmp_path / "clear")
    assert said.startswith("First trial: LSS-LRTA*(100) is ahead of LRTA* and the other algorithms. LRTA* walks ")
    assert "Not real-time, and so not ranked: A* has " in said
    places = {name.typed: cell.tag for name, cell in found["summary"].rows}
    assert places == dict(zip(agents, [2, None, 3, 1, None], strict=True))
    said, _, _ = parts_of(study | {"agents": ["lrta", "astar", {"agent": "astar", "label": "Twin"}]}, tmp_path / "tied")
    assert said.startswith("First trial: A* is not clearly ahead of Twin. Twin walks 1.00 times as far")


def test_runs_that_build_on_one_another_get_no_interval_or_verdict(tmp_path):
    study = {"scenario": "maze-32", "agents": ["lrta", {"agent": "flrta", "keep": True}], "trials": 1}
    said, found, _ = parts_of(study, tmp_path)
    assert [median.low is None for median in column(found["medians"], "first distance")] == [False, True]
    assert column(found["comparisons"], "verdict") == ["untested"]
    assert ("is ahead" in said, "not independent" in said) == (False, True)


@pytest.mark.parametrize("key", ["trials", "max_trials"])
def test_a_study_of_first_trials_is_not_cut_off(tmp_path, key):
    said, found, _ = parts_of({"scenario": "maze-32", "agents": ["lrta", "flrta"], key: 1}, tmp_path)
    assert "Of 40 runs" not in said
    assert column(found["outcomes"], "cut off") == [0, 0]
    assert not any("total" in header for header in found["means"].headers())
    assert not any("≥" in text for table in found.values() for row in table.texts() for text in row)


def test_totals_over_a_fixed_number_of_trials_are_not_compared_with_those_to_convergence(tmp_path):
    _, found, _ = parts_of({"scenario": "maze-32", "sample": 3, "agents": ["lrta", "flrta", "least-visited"]}, tmp_path)
    assert [each.typed for each in column(found["comparisons"], "stage")] == ["first", "first", "total"]
    assert "over 10 trials for least-visited" in found["means"].note.lower()


def test_names_that_the_terminal_cannot_encode_do_not_stop_the_report(corridor, tmp_path, cli, monkeypatch):
    study = corridor('agents = [{ agent = "walker:Walker", label = "Zo\u00eb" }]')
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "ascii"))
        assert cli("study", study, "--out", tmp_path / "out", "--workers", 0)[0] == 0
        assert b"Zo?" in printed.getvalue()
    assert read_table(tmp_path / "out", "means")[0]["agent"] == "Zo\u00eb"


def test_a_study_with_nothing_finished_has_a_report(corridor, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(corridor('agents = ["lrta", "ribs"]'), tmp_path / "out", progress=interrupt)
    write_report(tmp_path / "out")
    assert [row["not run"] for row in read_table(tmp_path / "out", "outcomes")] == ["8", "8"]


def test_each_series_meets_the_baseline_under_the_same_settings(tmp_path):
    agents = ["lrta", "lss-lrta:lookahead=4", {"agent": "ribs", "sensing_radius": 1}]
    study = {"scenario": "maze-32", "sample": 4, "sensing_radius": ["all", 1], "agents": agents}
    (table,) = comparisons.table(results_of(study, tmp_path))
    assert [row[1:3] for row in table.texts(typed=True) if row[0] == "total"] == [
        ["lss-lrta:lookahead=4 (map known)", "lrta (map known)"],
        ["lss-lrta:lookahead=4 (radius 1)", "lrta (radius 1)"],
        ["ribs", "lrta (radius 1)"],
    ]
    ribs, lrta = (
        load_results(tmp_path).filter(sensing_radius=1, agent=each)["total_cost"] for each in ("ribs", "lrta")
    )
    assert column(table, "distance ratio", stage="total")[2].value == pytest.approx((ribs / lrta).product() ** (1 / 4))


def test_a_curve_carries_converged_runs_on_and_ends_at_a_cut_off(tmp_path):
    study = {"scenario": "maze-32", "sample": 5, "agents": ["lss-lrta", "ribs"], "max_trials": ["none", 2]}
    results = results_of(study, tmp_path)
    (group,) = results.sets
    whole, limited, ribs, _ = charts.curves(results, group, group.entries).lines
    curves, runs = load_curves(tmp_path), group.entries[0].series.runs
    longest = runs["trials"].max() + 1
    by_run = [curves.filter(run=run)["cost"] / optimum for run, optimum in runs["run", "optimal_cost"].rows()]
    expected = np.exp(np.log([np.pad(each, (0, longest - len(each)), "edge") for each in by_run]).mean(axis=0))
    assert runs["trials"].n_unique() > 1
    for line, last in ((whole, longest), (limited, 2)):
        assert (line.xs[:10], line.xs[-1]) == (list(range(1, min(10, last) + 1)), last)
        assert line.values == pytest.approx(expected[np.array(line.xs) - 1])
    assert ribs.values[1] == pytest.approx(1)


def test_in_a_profile_a_cut_off_run_is_within_no_factor():
    first, second = charts.over_the_best([Sample.of([4, 4, 4]), Sample.of([2, 2, 8], [False, True, False])])
    assert (first.tolist(), second.tolist()) == ([2, 1, 1], [1, np.inf, 2])


def test_a_sweep_has_a_line_for_each_algorithm_and_figures_fit_a_column(tmp_path):
    agents = ["lrta", *({"agent": name, "lookahead": [20, 2]} for name in ("lss-lrta", "flrta"))]
    study = {"scenario": "maze-32", "agents": agents, "trials": 1}
    for name, key, budget in (("cost", "first_cost", "none"), ("game-time", "first_game_time", 4)):
        _, found, plots = parts_of(study | {"work_per_move": budget}, tmp_path)
        runs = load_results(tmp_path)
        (plot,) = (plots[each] for each in plots if each.endswith("by-lookahead"))
        lines = dict(zip(*plot.figure.axes[0].get_legend_handles_labels()[::-1], strict=True))
        assert (plot.name, list(lines)) == (f"{name}-by-lookahead", ["LRTA*", "LSS-LRTA*", "f-LRTA*"])
        ratio = (pl.col(key) / pl.col("optimal_cost")).log().mean().exp()
        expected = [runs.filter(agent=f"flrta:lookahead={each}").select(ratio).item() for each in (2, 20)]
        assert lines["f-LRTA*"].get_xydata() == pytest.approx(np.transpose([(2, 20), expected]))
    assert found["work"].headers()[2:] == ["expansions", "generated", "updates", "work", "waits", "game time"]
    assert {plot.figure.get_figwidth() for plot in plots.values()} == {3.3}
    _, pdf = png_and_pdf(plot.figure)
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_an_agents_own_counters_are_shown_beside_the_work(corridor, tmp_path):
    study = corridor('agents = ["lrta", "pacer:Pacer"]')
    study.with_name("pacer.py").write_text(PACER)
    table = parts_of(study, tmp_path / "out")[1]["work"]
    assert column(table, "paces", stage="total") == [None, Estimate(2 * 5.5)]


def test_joined_folders_are_compared_on_the_problems_that_they_share(tmp_path):
    folders = [
        run_study(
            {"scenario": "maze-32", "sample": count, "agents": agent, "trials": 1},
            tmp_path / agent,
            workers=0,
            report=False,
        )
        for agent, count in (("lrta", 20), ("flrta", 5))
    ]
    with pytest.raises(InputError, match="several and `out`"):
        write_report(folders)
    write_report(folders, out=tmp_path / "both")
    runs = load_results(folders[1]).join(load_results(folders[0]), on="problem")
    (pair,) = read_table(tmp_path / "both", "comparisons")
    assert float(pair["distance ratio"]) == pytest.approx(
        (runs["first_cost"] / runs["first_cost_right"]).product() ** 0.2
    )
    assert [row["first distance bound"] for row in read_table(tmp_path / "both", "means")] == ["", "at least"]


def test_published_figures_are_compared_only_with_whole_means(corridor, tmp_path):
    entries = '"lrta", "walker:Walker", { agent = "walker:Walker", label = "short", max_moves = 5 }'
    results = results_of(corridor(f"agents = [{entries}]"), tmp_path / "out")
    means = {"lrta": {"total_cost": 11}, "walker:Walker": {"total_cost": 5.4}, "short": {"total_cost": 3.5}}
    means["lrta"]["total_expansions"] = 1
    paper = Published(source="A paper", means=means)
    table = published.table(results, paper)
    assert [row[3:] for row in table.texts()] == [
        ["5.5", "-50.0%"],
        ["5.5", "+1.9%"],
        ["≥\u00a04.2", "–"],
        ["5.5", "–"],
    ]
    assert list(published.sentences(results, paper)) == [
        "Compared with A paper, 1 of our 2 arithmetic means of distance and trials are within 1.9% of its own; "
        "our total distance for LRTA* is 50% lower; "
        "the means that runs of short, at most 5 moves left unfinished are not compared."
    ]


def test_exponents_are_fitted_against_the_cells_in_the_corner(tmp_path):
    cells = np.array([4, 16, 64, 256])
    assert [each.value for each in growth.Exponents.of(cells, Sample.of(7 * cells**1.5))] == pytest.approx([1.5] * 2)
    assert [each.bound for each in growth.Exponents.of(cells, Sample.of(cells, cells == 4))] == ["undecided", ""]
    said, found, _ = parts_of({"scenario": "corner", "size": [19, 11, 35], "agents": "lrta"}, tmp_path)
    table = found["growth"]
    slope = np.polyfit(np.log([64, 256, 1024]), np.log(load_results(tmp_path)["first_cost"].sort()), 1)[0]
    assert table.rows[0][1].value == pytest.approx(slope)
    assert f"the N cells of the corner as N^{table.rows[0][2].value:.2f} for LRTA*." in said


def test_results_of_format_1_still_open_and_their_counts_are_labelled(tmp_path, cli):
    stored = [
        ("lrta", 0, 1229.0, True),
        ("lrta", 1, 93170.0, True),
        ("flrta:lookahead=3", 0, 150.0, True),
        ("flrta:lookahead=3", 1, 25578.0, True),
    ]
    folder = shutil.copytree(Path(__file__).parent / "stored/format-1", tmp_path / "old")
    assert load_results(folder).select("agent", "problem", "total_cost", "converged").rows() == stored
    assert load_curves(folder).group_by("run").sum().sort("run")["cost"].to_list() == [row[2] for row in stored]
    assert cli("report", folder, "--baseline", "flrta")[0] == 0
    (pair,) = read_table(folder, "comparisons", stage="total")
    assert float(pair["distance ratio"]) == pytest.approx((1229 / 150 * 93170 / 25578) ** 0.5)
    counts = [header for header in (*pair, *read_table(folder, "means")[0]) if "expansions" in header]
    assert [("earlier-rule" in header) for header in counts] == [True] * 2
    with pytest.raises(InputError, match="unknown agent of this study 'ribs'"):
        write_report(folder, baseline="ribs")
