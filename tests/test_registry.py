import os
import subprocess
import sys
from fractions import Fraction

import pytest

from agentsearch_gym import InputError, make_agent, register_agent
from agentsearch_gym.core import registry


@pytest.mark.parametrize(
    "spec",
    [
        "flrta:lookahead=3,weight=1.5,skip_dead=true",
        " flrta: weight = 1.5, lookahead=3, skip-dead=True,",
        "agentsearch_gym.agents.flrta:FLRTAStar:lookahead=3,weight=1.5,skip_dead=true",
    ],
)
def test_parameters_written_as_text(spec):
    agent = make_agent(spec)
    assert (agent.lookahead, agent.weight, agent.skip_dead) == (3, Fraction(3, 2), True)


def test_a_comma_within_brackets_belongs_to_the_value():
    assert registry.parse_agent("pra:abstraction=LA(2,n),k=4") == ("pra", {"abstraction": "LA(2,n)", "k": 4})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("flrt", "unknown agent 'flrt'; did you mean 'flrta'"),
        ("flrta:lookahed=3", "did you mean 'lookahead'"),
        ("lrta:lookahead=3", "unknown lrta parameter 'lookahead'"),
        ("flrta:10", "expected parameter=value"),
        ("flrta:lookahead=3,weight", "expected parameter=value"),
        ("flrta:weight=2,weight=3", "given twice"),
        ("flrta:lookahead=0", "lookahead must be at least 1"),
        ("lss-lrta:lookahead=2.5", "whole number"),
        ("lss-lrta:lookahead=10000000000", "at most 1,000,000"),
        ("flrta:weight=0.5", "weight must be at least 1"),
        ("flrta:weight=nan", "weight must be a number"),
        ("flrta:skip_dead=no", "true or false"),
        ("no_such_module:Agent", "cannot load .* No module named"),
        ("flrta:skip_dead", "written parameter=value"),
        ("mine.py:Agent", "without .py, as in mine:Agent"),
        ("agentsearch_gym:Agent", "must define act and prepare"),
        ("math:pi", "is a float"),
    ],
)
def test_bad_agents_name_the_cause(spec, message):
    with pytest.raises(InputError, match=message):
        make_agent(spec)


def test_a_module_may_have_the_name_of_an_agent(tmp_path, monkeypatch):
    (tmp_path / "policy.py").write_text("def act(observation):\n    return 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert make_agent("policy:act").function.__module__ == "policy"
    del sys.modules["policy"]


def test_an_agent_that_has_not_played_says_so():
    with pytest.raises(InputError, match="no memory until its first trial"):
        make_agent("flrta").learned()


def test_registering_a_name(monkeypatch):
    monkeypatch.setattr(registry, "_registered", dict(registry._registered))
    register_agent("mine", "agentsearch_gym.agents.rtaa:RTAAStar")
    assert make_agent("mine:lookahead=4").lookahead == 4
    with pytest.raises(InputError, match="already taken"):
        register_agent("lrta", "agentsearch_gym.agents.rtaa:RTAAStar")


def test_an_installed_package_adds_agents_and_a_broken_one_hides_none(tmp_path):
    (tmp_path / "plug.py").write_text("from agentsearch_gym.agents.lrta import LRTAStar as Plugged\n")
    (about := tmp_path / "plug-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: plug\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[agentsearch_gym.agents]\nplugged = plug:Plugged\nbroken = gone:Agent\n")

    def agentsearch(*arguments):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
        return subprocess.check_output(
            [sys.executable, "-m", "agentsearch_gym", *arguments], env=environment, text=True, timeout=300
        )

    listing = agentsearch("agents")
    assert "plugged" in listing
    assert "No module named 'gone'" in listing
    assert "Converged" in agentsearch("run", "maze-32", "--agent", "plugged")


def test_a_named_agent_that_cannot_be_copied_is_refused_in_one_line(tmp_path, monkeypatch):
    lines = ["import threading, agentsearch_gym as asg", "agent = asg.make_agent('lrta')", "agent.x = threading.Lock()"]
    (tmp_path / "locked.py").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"cannot be copied .*lock.*, so 'locked:agent' must be its class"):
        make_agent("locked:agent")
