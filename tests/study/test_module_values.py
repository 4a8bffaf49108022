"""A study never plays other values than the script's without saying so, and leaves caches and counters be."""

import importlib
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

from agentsearch_gym import InputError, load_results, make_agent, run_study, run_trials
from tests.trials.test_resources import lane

HELPER = """
TURN = 0
def turn(): return TURN
class Base:
    offset = 0
"""
MODULE = """
import dataclasses, functools, logging, random, re, threading, time
import numpy as np
import aide
from agentsearch_gym import Agent

@dataclasses.dataclass
class Config:
    move: int = 2
    calls: int = 0

MOVE, MOVES, TABLE, WEIGHTS, CONFIG, SPARE = 2, [2], {"move": 2, "calls": 0}, np.zeros(3), Config(), 0
CALLS, CACHE, MODEL, NOTES = 0, {}, None, []
STARTED, LOCK, LOG, PATTERN = time.time(), threading.Lock(), logging.getLogger("mine"), re.compile("a")
SEEDED, UNSEEDED, PLAIN = np.random.default_rng(0), np.random.default_rng(), random.Random()
LOADED = np.loadtxt("weights.txt")
east, west = (lambda: 2), (lambda: 6)

def set_move(move):
    global MOVE
    MOVE = move

@functools.cache
def bonus(x): return 0

def choose(extra=0, seen={}):
    seen[len(seen)] = SEEDED.random() + UNSEEDED.random() + PLAIN.random() + STARTED
    return max(MOVE, MOVES[0], TABLE["move"], CONFIG.move, east()) + extra + SPARE

class Mine(Agent, aide.Base):
    converges, bias, made = False, 0, 0

    def prepare(self, briefing):
        Mine.made += 1

    def act(self, observation):
        global CALLS, MODEL
        import late
        with LOCK:
            LOG.debug(PATTERN.pattern)
            CALLS, TABLE["calls"], CONFIG.calls = CALLS + 1, CALLS, CALLS
        MODEL = MODEL or {"turn": 0}
        x = int(observation["position"][0])
        turns = CACHE.setdefault(x, bonus(x)) + MODEL["turn"] + aide.turn() + late.TURN + self.bias + self.offset
        try:
            turns += EXTRA
        except NameError:
            pass
        return choose() + turns + int(WEIGHTS.sum() + LOADED.sum())

READY = Mine()
"""


@pytest.fixture
def mine(corridor, monkeypatch):
    """Import the agent's module, as a script would."""
    monkeypatch.chdir(home := corridor().parent)
    monkeypatch.syspath_prepend(home)
    for name, text in {"mine.py": MODULE, "aide.py": HELPER, "late.py": "TURN = 0", "weights.txt": "0 0"}.items():
        Path(name).write_text(text)
    yield importlib.import_module("mine")
    for name in ("mine", "aide", "late"):
        sys.modules.pop(name, None)


def study(agent="mine:Mine", workers=0):
    keys = {"scenario": "corridor.scen", "agents": [agent], "trials": 1, "max_episode_steps": 12}
    return load_results(run_study(keys, "out", workers=workers, report=False))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("mine.MOVE = 6", "mine.MOVE"),
        ("mine.set_move(6)", "mine.MOVE"),
        ("mine.MOVES[0] = 6", "mine.MOVES"),
        ("mine.TABLE['move'] = 6", "mine.TABLE['move']"),
        ("mine.WEIGHTS[1] = 1e-9", "mine.WEIGHTS"),
        ("mine.LOADED += 2", "mine.LOADED"),
        ("mine.CONFIG.move = 6", "mine.CONFIG.move"),
        ("mine.EXTRA = 4", "mine.EXTRA"),
        ("del mine.SPARE", "mine.SPARE"),
        ("mine.Mine.bias = 4", "mine.Mine.bias"),
        ("del mine.Mine.converges", "mine.Mine.converges"),
        ("mine.Mine.act = lambda self, seen: 6", "mine.Mine.act"),
        ("mine.choose = lambda: 6", "mine.choose"),
        ("mine.east = mine.west", "mine.east"),
        ("mine.choose.__defaults__ = (4, {})", "mine.choose"),
        ("mine.SEEDED = mine.np.random.default_rng(1)", "mine.SEEDED"),
        ("mine.aide.TURN = 4", "aide.TURN"),
        ("mine.aide.Base.offset = 4", "mine.Mine.offset"),
        ("import late; late.TURN = 4", "late.TURN"),
        ("mine.MODEL = {'turn': 4}", "mine.MODEL"),
        ("mine.CACHE[3] = 4", "mine.CACHE"),
    ],
)
def test_a_value_that_the_script_changed_is_named(mine, change, named):
    exec(change, {"mine": mine})
    with pytest.raises(InputError, match=re.escape(named)):
        study()
    assert not Path("out").exists()


@pytest.mark.parametrize("workers", [0, 1])
def test_stored_runs_are_not_given_for_another_value(mine, workers):
    first = study({"agent": "mine:Mine", "vouched": True})
    mine.MOVE = 6
    for _ in range(2):
        with pytest.raises(InputError, match=r"the mine\.MOVE that"):
            study({"agent": "mine:Mine", "vouched": True}, workers)
    mine.MOVE = 2
    assert study({"agent": "mine:Mine", "vouched": True}).equals(first)


@pytest.mark.parametrize("name", ["Mine", "READY"])
def test_caches_counters_and_unused_values_stop_no_study_and_lose_no_runs(mine, name):
    first = study(f"mine:{name}")
    assert first["first_solved"].all()
    run_trials(lane(), mine.READY)
    mine.NOTES.append("the agent does not use this")
    calls = mine.CALLS
    assert study(f"mine:{name}").equals(first)
    assert mine.CALLS == calls > 0


def test_a_counter_that_moves_only_at_a_far_goal_stops_no_study(mine):
    Path("corridor.map").write_text("type octile\nheight 1\nwidth 300\nmap\n" + "." * 300)
    Path("corridor.scen").write_text("version 1\n0 corridor.map 300 1 0 0 299 0 299")
    Path("late.py").write_text(
        "WINS = []\ndef act(seen):\n    if seen['position'][0] == 298: WINS.append(1)\n    return 2"
    )
    importlib.import_module("late").act({"position": (298, 0)})
    assert study({"agent": "late:act", "max_episode_steps": 300})["first_solved"].all()


def test_an_edit_on_disk_is_played_and_an_assignment_beside_it_is_still_named(mine):
    study()
    Path("mine.py").write_text(MODULE.replace("SPARE = 2,", "SPARE = 6,"))
    assert not study()["first_solved"].any()
    mine.SPARE = 1
    with pytest.raises(InputError, match=r"the mine\.SPARE that"):
        study()
    importlib.reload(mine)
    mine.MOVE = 2  # This is what the module had before the edit.
    with pytest.raises(InputError, match=r"the mine\.MOVE that"):
        study()


def test_a_function_that_was_edited_before_the_first_study_is_played(mine):
    Path("aide.py").write_text(HELPER.replace("return TURN", "return TURN + 4"))
    assert not study()["first_solved"].any()


def test_the_helpers_of_a_scripts_agent_are_compared_too(mine, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    exec("import aide\ndef act(seen): return 2 + aide.turn()", vars(main))
    assert study("__main__:act")["first_solved"].all()
    mine.aide.TURN = 4
    with pytest.raises(InputError, match=r"aide\.TURN"):
        study("__main__:act")


def test_an_estimate_for_one_of_our_agents_is_compared_too(mine):
    Path("aide.py").write_text("import numpy\nLEVEL = 0\ndef estimate(briefing): return numpy.full((1, 10), LEVEL)")
    importlib.reload(mine.aide).LEVEL = 1
    with pytest.raises(InputError, match=r"aide\.LEVEL"):
        study("lrta:heuristic=aide:estimate")


def test_a_network_that_is_loaded_at_import_plays_until_the_script_trains_it(mine):
    torch = pytest.importorskip("torch")
    torch.save({"weight": torch.zeros(1, 1), "bias": torch.full([1], 2.0)}, "net.pt")
    Path("late.py").write_text(
        "import torch\nNET = torch.nn.Linear(1, 1)\nNET.load_state_dict(torch.load('net.pt'))\n"
        "def act(seen): return int(NET.eval()(torch.ones(1)))"
    )
    late = importlib.import_module("late")
    run_trials(lane(), make_agent(late.act))
    assert study("late:act")["first_solved"].all()
    late.NET.bias.data += 0.5
    with pytest.raises(InputError, match=r"late\.NET.*bias"):
        study("late:act")
