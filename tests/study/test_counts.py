"""A count that an agent does not keep has no figure."""

import json

import pytest

from agentsearch_gym import load_curves, load_results, run_study

pytestmark = pytest.mark.usefixtures("unsaved_figures")

SOMETIMES = """
from walker import Walker

class Sometimes(Walker):
    def act(self, observation):
        self.tally.learned += observation["position"][0] == 1
        return 2
"""


def test_a_study_tells_nothing_learned_from_nothing_counted(corridor, tmp_path):
    study = corridor('agents = ["walker:Walker", "sometimes:Sometimes", "lrta"]')
    study.with_name("sometimes.py").write_text(SOMETIMES)
    folder = run_study(study, tmp_path / "out", workers=0)
    runs, expected = load_results(folder), [None] * 8 + [1, 1] + [0] * 14
    assert runs["learned"].to_list() == load_curves(folder)["learned"].to_list() == expected
    assert runs["g_updates"].to_list() == [None] * 16 + [0] * 8
    assert runs["total_expansions"].to_list() == [None] * 16 + [9, 8, 7, 6, 5, 4, 3, 2]


def test_run_prints_no_figure_for_it(cli):
    command = "run", "maze-32", "-a", "dstar-lite", "--max-trials", 1
    printed = json.loads(cli(*command, "--json")[1])
    assert (printed["learned"], "learned" in printed["per_trial"][0]) == (None, False)
    status, table, _ = cli(*command)
    assert (status, "0.0" in table.split()) == (0, False)
