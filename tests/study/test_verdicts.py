"""What a report leads its reader to conclude."""

import io
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from agentsearch_gym import load_results, run_study
from agentsearch_gym.cli.printing import print_document
from agentsearch_gym.study.plan.evaluation import evaluation_study
from agentsearch_gym.study.report import tables as report_tables
from agentsearch_gym.study.report.answer.cautions import cautions
from agentsearch_gym.study.report.contents import report_on
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.store.joining import read_folders
from tests.study.reports import by_agent, column, parts_of

HASTY = "lss-lrta:heuristic_weight=5"
FAILING = """
from agentsearch_gym.agents.lrta import LRTAStar

class Failing(LRTAStar):
    def prepare(self, briefing):
        if briefing.start[0] % 4 == 1:
            raise RuntimeError("no")
        super().prepare(briefing)
"""


def test_an_agent_that_ends_on_longer_paths_is_never_ahead_without_that_being_said(tmp_path, cli):
    study = {"scenario": "rooms", "sample": 30, "agents": ["lrta", HASTY]}
    said, tables, _ = parts_of(study, tmp_path)
    runs = load_results(tmp_path).filter(agent=HASTY)
    share = runs["final_cost"].sum() / runs["optimal_cost"].sum() - 1
    excess = f"{100 * share:.2g}% longer"
    assert f"To convergence: LSS-LRTA*(10), heuristic_weight=5 (ends on paths {excess}) is ahead of LRTA*." in said
    assert by_agent(tables["summary"], "longer paths") == {HASTY: excess.split()[0], "lrta": ""}
    assert by_agent(tables["means"], "final paths") == {"lrta": "optimal", HASTY: excess}
    assert by_agent(tables["comparisons"], "final paths", stage="total") == {HASTY: excess}
    printed = cli("compare", "-a", "lrta", "-a", HASTY)[1]
    assert f"{HASTY} (ends on paths" in " ".join(printed.split())


def test_an_algorithm_converges_by_a_setting_that_ends_on_the_optimum_if_it_has_one(tmp_path):
    said, tables, _ = parts_of({"scenario": "rooms", "sample": 30, "agents": ["lrta", "lss-lrta", HASTY]}, tmp_path)
    scores = by_agent(tables["summary"], "to convergence")
    assert scores[HASTY].figure.value < scores["lss-lrta"].figure.value
    assert (scores[HASTY].tag, scores["lss-lrta"].tag) == (None, 1)
    assert "LSS-LRTA*(10), heuristic_weight=5 converged on paths" in said


def test_an_agent_whose_runs_failed_is_not_drawn_as_a_winner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "failing.py").write_text(FAILING)
    study = {"scenario": "maze-32", "agents": ["lrta", "flrta", "failing:Failing"], "work_per_move": 5}
    said, _, plots = parts_of(study, tmp_path / "out")
    failed = f"{load_results(tmp_path / 'out')['error'].count()} of 20 failed"
    assert f"failing:Failing ({failed})" in said
    assert " beats " not in said
    for name in ("ranking", "ratios"):
        axes = plots[name].figure.axes[0]
        row = len(axes.get_yticks()) - 1
        assert axes.get_yticklabels()[row].get_text() == "failing:Failing"
        assert {text.get_text() for text in axes.texts} == {failed}
        assert not any(abs(line.get_ydata()[0] - row) < 0.5 for line in axes.lines if len(line.get_ydata()) == 1)
    for name in ("curves", "computation"):
        labels = [text.get_text() for legend in plots[name].figure.legends for text in legend.texts]
        assert (len(labels), "failing:Failing" in labels) == (2, False)
        assert f"failing:Failing ({failed})" in plots[name].note


def test_final_paths_are_called_optimal_only_if_every_run_converged(tmp_path):
    cut_off = {"agent": "lrta", "label": "cut off", "max_trials": 60}
    study = {"scenario": "suite-v1/rooms", "sample": 12, "agents": ["lrta", cut_off, "lss-lrta:heuristic_weight=5"]}
    _, tables, _ = parts_of(study, tmp_path)
    assert 0 < column(tables["outcomes"], "complete")[1] < 12
    whole, in_part, weighted = column(tables["means"], "final paths")
    assert (whole, in_part, weighted[-6:]) == ("optimal", None, "longer")


def test_a_recipe_is_free_of_the_test_maps_only_if_that_is_known_of_every_seed(tmp_path):
    agents = [{"agent": "random", "seed": [0, 1]}]
    study = {"scenario": "rooms", "size": 12, "sample": 3, "trials": 1, "agents": agents}
    series = read_folders(run_study(study, tmp_path, workers=0, report=False)).series

    def told(*trainings):
        seeds = [
            replace(each, information=each.information._replace(trained_on=maps))
            for each, maps in zip(series, trainings, strict=True)
        ]
        results = Results.of(seeds)
        return column(report_tables.agents(results), "trained on these maps")[0], " ".join(cautions(results))

    assert [told(*each)[0] for each in ([[], []], [[], None], [None, []])] == ["no", "not recorded", "not recorded"]
    cell, said = told(series[0].runs["map"].to_list()[:2], [])
    assert (cell, "on the maps of 2 of the 3 problems" in said) == ("yes: 2 problems", True)


def test_a_fair_report_judges_all_the_trials_and_the_last(tmp_path):
    study = evaluation_study("lss-lrta", "suite-v1/traps", "least-visited", sample=40)
    said, tables, _ = parts_of(study, tmp_path)
    assert said.startswith("LSS-LRTA*(10) is not clearly different from least-visited on the first trial: SPL 0.")
    assert "On the tenth trial it is ahead: SPL 0.9" in said
    assert [each.typed for each in column(tables["comparisons"], "stage")] == ["first", "10-trials", "last"]
    assert column(tables["comparisons"], "verdict") == ["unclear", "better", "better"]
    last = (
        load_results(tmp_path).filter(agent="lss-lrta").select((pl.col("optimal_cost") / pl.col("final_cost")).mean())
    )
    assert by_agent(tables["scores"], "SPL: tenth trial")["lss-lrta"] == pytest.approx(last.item())


@pytest.mark.parametrize("report", ["convergence", "fair"])
def test_seeds_are_one_agent(tmp_path, report):
    agents = ["flrta", {"agent": "q-learning", "seed": [0, 1, 2]}]
    study = {"scenario": "rooms", "size": 12, "sample": 12, "trials": 2, "max_episode_steps": -1, "agents": agents}
    said, tables, _ = parts_of(study | {"report": report}, tmp_path)
    spl = pl.col("optimal_cost") / pl.col("first_cost")
    runs = load_results(tmp_path).with_columns(figure=spl if report == "fair" else pl.col("first_cost").log())
    ours, theirs = (runs.filter(pl.col("agent").str.starts_with(name))["figure"].mean() for name in "qf")
    header, expected = (
        ("SPL difference", ours - theirs) if report == "fair" else ("distance ratio", np.exp(ours - theirs))
    )
    ((name, effect),) = by_agent(tables["comparisons"], header, stage="first").items()
    assert (name, effect.value) == ("q-learning", pytest.approx(expected))
    assert "3 of q-learning" in said


def test_with_few_maps_the_intervals_are_said_to_be_about_them_alone(tmp_path):
    study = {"sample": 12, "trials": 1, "agents": ["lrta", "flrta"]}
    assert "about these maps alone" in parts_of(study | {"scenario": "maze-32"}, tmp_path)[0]
    assert "about these maps alone" not in parts_of(study | {"scenario": "rooms"}, tmp_path)[0]


def test_an_algorithm_has_one_colour_and_its_default_variant_the_plain_name(tmp_path):
    agents = ["lrta", {"agent": "lss-lrta", "lookahead": [2, 20]}, "flrta:weight=2", "rtaa:heuristic_weight=2", "rtaa"]
    study = {"scenario": ["rooms", "caves"], "size": 12, "sample": 3, "agents": agents, "work_per_move": [2, 20]}
    _, tables, plots = parts_of(study, tmp_path)
    names = column(tables["agents"], "agent")
    assert {"f-LRTA*(10), weight=2", "RTAA*(10)", "RTAA*(10), heuristic_weight=2"} < {*names}
    colours = set()
    for axes in (axes for plot in plots.values() if plot.name != "ratios" for axes in plot.figure.axes):
        lines, labels = axes.get_legend_handles_labels()
        colours |= {
            (label.partition("*")[0], line.get_color())
            for line, label in zip(lines, labels, strict=True)
            if "*" in label
        }
        rows = [label.get_text() for label in axes.get_yticklabels() if "*" in label.get_text()]
        marks = [line for line in axes.lines if rows and len(line.get_ydata()) == 1]
        colours |= {(rows[int(line.get_ydata()[0])].partition("*")[0], line.get_color()) for line in marks}
    assert len(colours) == len({colour for _, colour in colours}) == 4


@pytest.mark.parametrize("usual", ["lss-lrta", "lss-lrta:lookahead=10"])
def test_a_baseline_with_several_lookaheads_meets_each_agent_at_its_own(tmp_path, usual):
    agents = [
        "lrta",
        usual,
        {"agent": "lss-lrta", "lookahead": [1, 100]},
        {"agent": "flrta", "lookahead": [1, 10, 100]},
    ]
    study = {"scenario": "maze-32", "sample": 3, "trials": 1, "agents": agents}
    _, tables, _ = parts_of(study, tmp_path, baseline="lss-lrta")
    met = {agent: name.printed for agent, name in by_agent(tables["comparisons"], "baseline").items()}
    assert [met[f"flrta:lookahead={each}"] for each in (1, 10, 100)] == [f"LSS-LRTA*({each})" for each in (1, 10, 100)]
    assert met["lrta"] == "LSS-LRTA*(1)"


@pytest.mark.parametrize(
    "keys",
    [
        'scenario = ["rooms", "caves"]\nsize = 12\nwork_per_move = [1, 10]\nmax_moves = 30',
        'scenario = "maze-32"\nreport = "fair"\ntrials = 2',
    ],
)
def test_a_study_prints_at_most_40_lines_of_100_columns(tmp_path, capsys, keys):
    agents = '"lrta", { agent = "flrta", lookahead = [1000, 2000, 3000], weight = [1.0625, 9.0625], skip_dead = true }'
    (tmp_path / "wide.toml").write_text(f"{keys}\nsample = 2\nagents = [{agents}]")
    print_document(
        report_on(read_folders(run_study(tmp_path / "wide.toml", tmp_path / "out", workers=0, report=False)))
    )
    lines = capsys.readouterr().out.splitlines()
    assert (len(lines) <= 38, max(map(len, lines)) <= 100) == (True, True)
    assert any(line.startswith("f-LRTA*") for line in lines)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_bounds_stay_readable_in_a_windows_pipe(cli, monkeypatch, encoding):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe := io.TextIOWrapper(printed := io.BytesIO(), encoding))
        cli("compare", "-n", 2, "-a", "flrta", "-a", "lrta", "--max-moves", 500, "--intervals")
        pipe.flush()
        text = printed.getvalue().decode(encoding)
    assert (">=" in text, "?" in text) == (True, False)


def test_the_baseline_is_the_plainest_variant_whatever_the_order_of_the_agents(tmp_path):
    weighted, plain = ([f"lss-lrta:{extra}lookahead={n}" for n in (1, 5)] for extra in ("heuristic_weight=3,", ""))
    study = {"scenario": "rooms", "size": 12, "sample": 2, "trials": 1, "agents": weighted + plain}
    baselines = by_agent(parts_of(study, tmp_path, "lss-lrta")[1]["comparisons"], "baseline")
    assert {agent: name.typed for agent, name in baselines.items()} == dict(zip(weighted, plain, strict=True))


def test_an_agent_whose_every_run_failed_is_named_and_has_no_figures(tmp_path, monkeypatch, caplog):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "wordy.py").write_text("def policy(observation):\n    raise RuntimeError('why ' * 999)\n")
    study = {"scenario": "rooms", "size": 12, "sample": 2, "trials": 1, "agents": ["wordy:policy", "lrta"]}
    said, tables, _ = parts_of(study, tmp_path / "out")
    assert "Of 4 runs, 2 failed, for wordy:policy." in said
    assert by_agent(tables["means"], "first distance")["wordy:policy"] is None
    assert said.startswith("wordy:policy (2 of 2 failed) has no result to set against LRTA*.")
    assert 100 < max(map(len, caplog.messages)) < 200
