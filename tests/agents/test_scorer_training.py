"""Training the scorer: its problems, its loss, and the command."""

import math
import shlex
import subprocess
import sys

import numpy as np
import pytest

from agentsearch_gym import Problem, make_agent
from agentsearch_gym.agents.learned_lrta import training
from agentsearch_gym.envs.grid_env import GridEnv

SHORT_TRAINING = """
import sys
import cma  # SciPy, which it imports, would trip over the None below
from agentsearch_gym.agents.learned_lrta import training
from agentsearch_gym.cli import main
training.GENERATIONS, training.POPULATION, training.DUNGEONS = 1, 4, 1
sys.modules["torch"] = None
main(sys.argv[1:])
"""


def test_the_loss_charges_a_cut_off_trial_for_what_is_left():
    env = GridEnv(scenario=[Problem(np.zeros((1, 200), bool), (195, 0), (199, 0))])
    assert training.loss(make_agent("learned-lrta:weights=hand"), env) == 0
    fleeing = make_agent("learned-lrta", lookahead=1, weights={"goalward": 1})
    moves = 12 * 4 + 50
    assert training.loss(fleeing, env) == pytest.approx(math.log((moves + 3 * (moves + 4)) / 4))


def test_the_command_needs_no_pytorch_and_its_seed_fixes_the_weights(tmp_path, monkeypatch):
    pytest.importorskip("cma")
    monkeypatch.setattr(training, "POPULATION", 4)
    monkeypatch.setattr(training, "DUNGEONS", 1)
    command = [sys.executable, "-c", SHORT_TRAINING, "train", "learned-lrta", "--seed", "3", "-o", tmp_path / "my own"]
    *_, spec = shlex.split(subprocess.check_output(command, text=True, timeout=300))
    assert spec == f"learned-lrta:weights={tmp_path / 'my own.toml'}"
    same, other = (next(training.train_weights(seed)).weights for seed in (3, 4))
    assert make_agent(spec).weights.tolist() == list(same.values()) != list(other.values())


def test_without_cma_the_command_names_the_extra(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "cma", None)
    status, _, error = cli("train", "learned-lrta")
    assert status == 2
    assert "this needs cma: pip install 'agentsearch-gym[learn]'" in error
    assert not (tmp_path / "weights.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rooms"], "takes only"),
        (["--radius", 3], "takes only"),
        (["--seed", -1], "--seed"),
        (["-o", "a,b"], "comma"),
        (["-o", "."], "is a folder"),
        ([], "weights.toml exists"),
    ],
)
def test_the_command_refuses_before_it_trains(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights.toml").write_text("rise = 1")
    status, _, error = cli("train", "learned-lrta", *arguments)
    assert status == 2
    assert message in error
    assert (tmp_path / "weights.toml").read_text() == "rise = 1"
