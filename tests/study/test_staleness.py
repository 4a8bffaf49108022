"""Results are never handed back for an agent that has changed."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from agentsearch_gym import InputError, load_results, run_study
from agentsearch_gym.study import plan
from agentsearch_gym.study.evaluation import evaluation_study, folder_for
from agentsearch_gym.study.fingerprints import fingerprint


def test_a_scripts_settings_are_part_of_its_agent(monkeypatch):
    script = SimpleNamespace(__name__="__main__", config=SimpleNamespace(sign=1))
    exec("def act(observation): return config.sign", vars(script))
    monkeypatch.setitem(sys.modules, "__main__", script)
    first = fingerprint(script.act)
    assert fingerprint(script.act) == first
    script.config.sign = -1
    assert fingerprint(script.act) != first


def test_an_edit_to_the_package_makes_another_study(tmp_path, monkeypatch):
    study = {"scenario": "maze-32", "sample": 1, "agents": ["lrta"]}
    run_study(study, tmp_path / "out", workers=0, report=False)
    monkeypatch.setattr(plan, "package_fingerprint", lambda: "edited")
    with pytest.raises(InputError, match="differs in package code"):
        run_study(study, tmp_path / "out", workers=0, report=False)


def test_a_finished_evaluation_is_run_afresh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = evaluation_study("greedy", on="maze-32", against="lrta", sample=2, trials=1)
    first = folder_for(study)
    assert folder_for(study) == first
    run_study(study, first, workers=0, report=False)
    assert folder_for(study) == first.with_name(f"{first.name}-2")


def test_a_dictionary_may_hold_numpy_values(tmp_path):
    agents = [{"agent": "lss-lrta", "lookahead": list(np.arange(1, 3))}]
    study = {"scenario": "maze-32", "sample": np.int64(1), "sensing_radius": np.arange(1, 3), "agents": agents}
    assert len(load_results(run_study(study, tmp_path / "out", workers=0, report=False))) == 4
