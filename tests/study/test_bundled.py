"""The bundled studies, against values that another program worked out."""

import tomllib

import polars as pl
import pytest

from agentsearch_gym import load_results, run_study
from agentsearch_gym.study.plan.plan import StudyPlan
from agentsearch_gym.study.plan.study_file import StudyFile

# Table 1's means under our rules, from an independent implementation. It counted f-LRTA*'s expansions another way.
EXPECTED = {
    "flrta:lookahead=100,weight=10": {"first_cost": 9389.8, "total_cost": 127648.7, "trials": 72.1},
    "ribs": {"first_cost": 2857597.0, "total_cost": 2857597.0, "total_expansions": 1231745.0, "trials": 1.0},
}


def test_two_whole_rows_of_table_1(movingai, tmp_path):
    study = tomllib.loads(StudyFile.read("table1").text)
    flrta = study["agents"][2] | {"lookahead": 100}
    cheap = {key: study[key] for key in ("scenario", "diagonal_cost", "sensing_radius")}
    runs = load_results(run_study(cheap | {"agents": [study["agents"][0], flrta]}, tmp_path, workers=0, report=False))
    assert len(runs) == 2 * 106
    assert runs["final_optimal"].all()
    for agent, expected in EXPECTED.items():
        assert runs.filter(agent=agent).select(pl.mean(*expected)).row(0, named=True) == pytest.approx(
            expected, abs=0.051
        )


@pytest.mark.parametrize(("name", "configurations"), [("table1", 9), ("ranking", 81), ("tuning", 696)])
def test_the_studies_on_data_sets_are_valid(movingai, name, configurations):
    assert len(StudyPlan(StudyFile.read(name)).configurations) == configurations


def test_scrubbing_is_valid():
    assert len(StudyPlan(StudyFile.read("scrubbing"))) == 8 * 9


def test_spaces_is_valid():
    assert len(StudyPlan(StudyFile.read("spaces"))) == 3 * 50 * 12


def test_changes_is_valid():
    assert len(StudyPlan(StudyFile.read("changes"))) == 3 * 100 * 11


def test_quick_runs_by_name_into_a_default_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, printed, _ = cli("study", "quick", "--workers", 0)
    assert (
        status,
        sum(line.startswith(("LSS-LRTA*(", "f-LRTA*(")) and "   " in line for line in printed.splitlines()),
    ) == (0, 4)
    assert load_results("results/quick")["final_optimal"].all()
    assert (tmp_path / "results/quick/report.html").read_text(encoding="utf-8").count("<img") == 6
