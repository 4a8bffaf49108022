import sys
from types import ModuleType

import pytest

from agentsearch_gym import make_agent
from agentsearch_gym.study.fingerprints import fingerprint

SCRIPT = """
import numpy as np
from agentsearch_gym import Agent

BIAS = np.array([10, 20])

def choose(options):
    return [each + BIAS[0] for each in options if each in {"a", "b"}] or choose([30])

class Base(Agent):
    def prepare(self, briefing):
        self.memory = 40

class Mine(Base):
    patience = 50

    def __init__(self, depth=60):
        self.depth = depth

    @staticmethod
    def weigh():
        return 70

    def act(self, observation):
        return choose([self.depth]) + self.weigh()

memory = 80  # no concern of the agent's, though it has an attribute of this name
"""


@pytest.fixture
def fingerprint_of(monkeypatch):
    def run(script):
        monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
        exec(script, vars(main))
        return fingerprint(main.Mine)

    return run


@pytest.mark.parametrize("number", ["20", "30", "40", "50", "60", "70", '"b"'])
def test_an_edit_to_anything_that_a_scripts_agent_uses_shows(fingerprint_of, number):
    assert fingerprint_of(SCRIPT.replace(number, "99")) != fingerprint_of(SCRIPT)


def test_other_edits_do_not(fingerprint_of):
    assert fingerprint_of("# moved down\n" + SCRIPT.replace("80", "99")) == fingerprint_of(SCRIPT)


def test_an_installed_agent_is_known_by_its_file_and_ours_with_the_package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "installed_agent.py").write_text(SCRIPT)
    factory = type(make_agent("installed_agent:Mine"))
    before = fingerprint(factory)
    (tmp_path / "installed_agent.py").write_text(SCRIPT.replace("40", "99"))
    assert fingerprint(factory) != before
    assert fingerprint(type(make_agent("lrta"))) is None
