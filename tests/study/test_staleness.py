"""Results are never handed back for an agent that has changed, and are not thrown away for one that has not."""

import importlib
import logging
import os
import py_compile
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import polars as pl
import pytest

import agentsearch_gym
from agentsearch_gym import load_results, run_study
from agentsearch_gym.study.user_code.portable import PortableAgent

EAST, WEST = 2, 6
ARRIVES, STUCK = [True] * 8, [False] * 8

# Each agent takes its move from a file, in its own way. The text of the file has a place for the move.
READERS = {
    "its module": ("net.py", "def act(seen): return {}", None),
    "a helper": ("helper.py", "MOVE = {}", "from helper import MOVE\ndef act(seen): return MOVE"),
    "a package": ("lib/deep.py", "MOVE = {}", "import lib.deep\ndef act(seen): return lib.deep.MOVE"),
    "a late import": ("helper.py", "MOVE = {}", "def act(seen): return __import__('hel' + 'per').MOVE"),
    "read at import": ("move.txt", "{}", "MOVE = int(open('move.txt').read())\ndef act(seen): return MOVE"),
    "read when made": (
        "move.txt",
        "{}",
        "from pathlib import Path\nfrom agentsearch_gym import make_agent\ndef act():\n"
        "    move = int(Path(__file__).with_name('move.txt').read_text())\n    return make_agent(lambda seen: move)",
    ),
    "read once in play": (
        "move.txt",
        "{}",
        "import functools, numpy\nload = functools.cache(numpy.loadtxt)\n"
        "def act(seen, new_problem): return int(load('move.txt'))",
    ),
}
UNSEEN = (
    "move.csv",
    "move\n{}",
    "import polars\nMOVE = polars.read_csv('move.csv').item()\ndef act(seen): return MOVE",
)


def all_played_again(now, before):
    """A reused run has all its old timings. One timing alone may be equal by chance."""
    timings = (runs.select("^.*seconds$").rows() for runs in (now, before))
    return all(ours != theirs for ours, theirs in zip(*timings, strict=True))


@pytest.fixture
def project(corridor, monkeypatch, caplog):
    """Return a function that writes some files beside a study of `net:act`, runs it, and returns the runs."""
    study = corridor('agents = ["lrta", "net:act"]\ntrials = 1\nmax_episode_steps = 12')
    monkeypatch.chdir(study.parent)
    caplog.set_level(logging.INFO, "agentsearch_gym")

    def run(files=None, out="out", agent="net:act", **pool):
        for name, text in (files or {}).items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        runs = load_results(run_study("mine.toml", out, report=False, **pool or {"workers": 0}))
        return runs.filter(agent=agent) if agent else runs

    return run


def files_of(reader, move):
    name, text, module = reader
    return {"net.py": module} | {name: text.format(move)}


@pytest.mark.parametrize("reader", [*READERS.values(), UNSEEN], ids=[*READERS, "read by compiled code"])
def test_a_change_is_noticed_within_one_process_and_the_old_runs_stay(project, reader):
    first = project(files_of(reader, EAST), agent=None)
    assert project(agent=None).equals(first)  # timings too, so nothing was run
    second = project(files_of(reader, WEST), agent=None)
    assert (first["first_solved"].to_list(), second["first_solved"].to_list()) == (ARRIVES * 2, ARRIVES + STUCK)
    assert second[:8].equals(first[:8])
    assert load_results("out/earlier/1").equals(first)


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_an_edit_that_no_replay_would_show_is_noticed_and_named(project, reader, caplog):
    first = project(files_of(reader, EAST))
    second = project({reader[0]: files_of(reader, EAST)[reader[0]] + "\n"})
    assert all_played_again(second, first)
    assert f"{Path(reader[0]).absolute()} has changed" in caplog.text
    assert project(files_of(reader, EAST)).equals(first)  # the edit is undone, so the first runs stand again


def test_a_file_that_only_a_worker_opens_for_one_problem_is_noticed(project):
    module = "def act(seen):\n    return int(open('move.txt').read()) if seen['position'][0] == 0 else 2"
    assert project({"net.py": module, "move.txt": "2"}, workers=1)["first_solved"].to_list() == ARRIVES
    first = project({"move.txt": "2"})
    assert all_played_again(project({"move.txt": "2\n"}), first)


@pytest.mark.parametrize(
    "loading",
    [
        "import helper",
        "spec = util.spec_from_file_location('h', 'helper.py')\n"
        "spec.loader.exec_module(helper := util.module_from_spec(spec))",
    ],
    ids=["imported", "loaded by its path"],
)
def test_bytecode_hides_no_edit_even_one_of_the_same_length_and_time(project, loading, caplog):
    Path("helper.py").write_text("MOVE = 2")
    os.utime("helper.py", (1, 1))
    py_compile.compile("helper.py")
    module = f"from importlib import util\n{loading}\ndef act(seen): return helper.MOVE"
    assert project({"net.py": module})["first_solved"].to_list() == ARRIVES
    Path("helper.py").write_text("MOVE = 6")
    os.utime("helper.py", (1, 1))
    assert project()["first_solved"].to_list() == STUCK
    assert "helper.py has changed" in caplog.text


def test_a_file_that_appears_is_noticed(project, caplog):
    project({"net.py": "try: open('extra.txt').close()\nexcept OSError: pass\ndef act(seen): return 2"})
    project({"extra.txt": ""})
    assert "extra.txt has changed" in caplog.text


def test_weights_that_a_parameter_names_are_followed_and_a_log_is_not(project, corridor, caplog):
    module = """
import polars
from agentsearch_gym import make_agent
def act(weights="", log=""):
    move = polars.read_csv(weights)["move"][0]
    def choose(seen):
        with open(log, "a") as stream:
            stream.write(".")
        return move
    return make_agent(choose)"""
    corridor('agents = [{ agent = "net:act", label = "net:act", weights = "w.csv", log = "log.txt" }]\ntrials = 1')
    first = project({"net.py": module, "w.csv": "move,unused\n2,0"})
    assert project().equals(first)
    assert project().equals(first)
    assert all_played_again(project({"w.csv": "move,unused\n2,1"}), first)
    assert "w.csv has changed" in caplog.text


def test_a_module_that_the_session_imported_is_neither_trusted_nor_touched(project, monkeypatch):
    files = files_of(READERS["read at import"], EAST)
    project(files)
    monkeypatch.syspath_prepend(".")
    monkeypatch.setitem(sys.modules, "net", ours := importlib.import_module("net"))
    try:
        assert project({"move.txt": str(WEST)})["first_solved"].to_list() == STUCK
        assert (sys.modules["net"], ours.MOVE) == (ours, EAST)
    finally:
        monkeypatch.undo()
        del sys.modules["net"]


def test_an_edit_to_one_agent_leaves_another_that_shares_a_helper(project, corridor):
    corridor('agents = ["net:act", "other:act"]\ntrials = 1\nmax_episode_steps = 12')
    module = "from helper import MOVE\ndef act(seen): return MOVE"
    first = project({"net.py": module, "other.py": module, "helper.py": "MOVE = 2"}, agent="other:act")
    assert project({"net.py": f"{module} + 4"}, agent="other:act").equals(first)
    assert project({"helper.py": "MOVE = 6"}, agent="other:act")["first_solved"].to_list() == STUCK


def test_an_estimate_of_the_users_is_part_of_one_of_our_agents(project, corridor, tmp_path, monkeypatch):
    (tmp_path / "net.py").write_text("def estimate(briefing): raise AssertionError('not the one beside the study')")
    monkeypatch.syspath_prepend(tmp_path)
    corridor('agents = ["lrta:heuristic=h.npy", "lrta:heuristic=net:estimate"]\ntrials = 1')
    module = "import numpy\ndef estimate(briefing): return numpy.load('h.npy')"
    np.save("h.npy", np.arange(10.0)[None, ::-1])
    exact = project({"net.py": module}, agent=None)
    assert exact["learned"].to_list() == [0] * 16
    assert project(agent=None).equals(exact)
    np.save("h.npy", np.zeros((1, 10)))
    assert (project(agent=None)["learned"] > 0).all()


def test_copies_of_a_module_do_not_share_the_names_of_named_tuples(tmp_path):
    """Numba would take a slow way round on every call of a compiled agent's second copy."""
    module = "from typing import NamedTuple\nclass Memory(NamedTuple):\n    h: int\ndef make(): return Memory"
    (tmp_path / "net.py").write_text(module)
    names = set()
    for _ in range(2):
        with PortableAgent.named("net:make", {}, tmp_path).in_use() as loaded:
            names.add(loaded.factory().__name__)
    assert len(names | {"Memory"}) == 3


@pytest.mark.parametrize("writes_bytecode", [False, True])
def test_outdated_bytecode_is_neither_played_nor_deleted(tmp_path, monkeypatch, writes_bytecode):
    """Python would trust this cache, since the edit keeps the file's length and its time."""
    monkeypatch.setattr(sys, "dont_write_bytecode", not writes_bytecode)
    source = tmp_path / "net.py"
    source.write_text("def make(): return 1")
    before = source.stat()
    bytecode = Path(py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP))
    source.write_text("def make(): return 2")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    with PortableAgent.named("net:make", {}, tmp_path).in_use() as loaded:
        assert loaded.factory() == 2
    assert list(loaded.watch.files) == ["{home}/net.py"]
    assert bytecode.is_file()


def test_a_project_may_be_moved(project, tmp_path, monkeypatch):
    first = project(files_of(READERS["read when made"], EAST))
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert project().equals(first)


def test_runs_are_not_mixed_when_a_file_changes_during_the_study(project):
    files = {"net.py": "def act(seen): return int(open('move.txt').read())", "move.txt": "2"}

    def edit(count):
        if count.finished > 8:
            Path("move.txt").write_text("6 ")

    runs = project(files, workers=0, progress=edit)
    assert runs["first_solved"][0]
    assert "move.txt changed during the study" in runs["error"][-1]
    assert runs.filter(pl.col("error").is_null())["first_solved"].all()
    assert project()["first_solved"].to_list() == STUCK


def test_an_agent_that_never_repeats_itself_is_run_again_but_can_resume(project, corridor):
    corridor('agents = "net:act"\ntrials = 20')
    module = "import numpy\nrng = numpy.random.default_rng()\ndef act(seen): return int(rng.choice([2, 2, 6]))"

    def interrupt(count):
        if count.finished:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        project({"net.py": module}, workers=0, progress=interrupt)
    begun = load_results("out")
    finished = project()
    assert 0 < len(begun) < len(finished)
    assert finished[: len(begun)].equals(begun)
    assert all_played_again(project(), finished)


# It notes each problem that it plays, and turns back from a start that has a table of its own.
BY_PROBLEM = """
import os
import polars
from agentsearch_gym import Agent

class act(Agent):
    converges = False

    def prepare(self, briefing):
        with open("played.txt", "a") as played:
            played.write(f"{briefing.start[0]} ")
        table = f"tables/{briefing.start[0]}.csv"
        self.move = polars.read_csv(table).item() if os.path.exists(table) else 2
        self.move = 6 if os.environ.get("TURN_AT") == str(briefing.start[0]) else self.move

    def act(self, observation):
        return self.move
"""


def played():
    starts = Path("played.txt").read_text().split()
    Path("played.txt").write_text("")
    return sorted(map(int, starts))


@pytest.fixture
def long_study(monkeypatch):
    """Leave no time for replays, as if each run took hours."""
    monkeypatch.setattr("agentsearch_gym.study.user_code.versions.SECONDS_OF_REPLAYS", 0)


@pytest.mark.parametrize("keep", ["false", "true"])
def test_a_short_study_is_replayed_whole(project, corridor, caplog, monkeypatch, keep):
    corridor(f'agents = "net:act"\ntrials = 1\nmax_episode_steps = 12\nkeep = {keep}')
    first = project({"net.py": BY_PROBLEM})
    assert project().equals(first)
    assert "Replayed 8 of the 8 stored runs" in caplog.text
    monkeypatch.setenv("TURN_AT", "7")
    assert project()["first_solved"].to_list() == [True] * 7 + [False]


def test_a_long_study_replays_a_fresh_share_each_time(project, long_study, caplog):
    first = project({"net.py": BY_PROBLEM})
    played()
    for _ in range(8):
        assert project().equals(first)
    assert len(starts := played()) == 8
    assert len(set(starts)) > 1
    assert "Replayed 1 of the 8 stored runs" in caplog.text


def test_data_that_python_does_not_open_is_noticed_in_a_long_study(project, long_study):
    first = project({"net.py": BY_PROBLEM})
    played()
    assert project({"notes.md": "", "other.npy": ""}).equals(first)
    assert len(played()) == 1
    assert project({"tables/5.csv": "move\n2"}).equals(first)
    assert played() == list(range(8))
    assert project({"tables/5.csv": "move\n6"})["first_solved"].to_list() == [start != 5 for start in range(8)]


@pytest.mark.parametrize("agent", ["net:act", "net:act:batched=true"])
def test_an_agent_that_is_vouched_for_is_played_again_only_if_its_files_change(project, corridor, agent):
    module = """
import json, pathlib, numpy
def act(seen):
    bill = pathlib.Path("bill.json")
    bill.write_text(json.dumps(json.loads(bill.read_text()) + 1))
    return numpy.random.default_rng().choice([2, 2, 6], seen["position"].shape[:-1])
"""
    entry = f'{{ agent = "{agent}", label = "net:act", vouched = true }}'
    corridor(f"agents = [{entry}]\ntrials = 1")
    first = project({"net.py": module, "bill.json": "0"})
    assert Path("bill.json").read_text() == str(first["total_moves"].sum())
    corridor(f'agents = [{entry}, "lrta"]\ntrials = 1')
    assert project().select(first.columns).equals(first)
    assert Path("bill.json").read_text() == str(first["total_moves"].sum())
    assert all_played_again(project({"net.py": module + "\n"}), first)


def test_an_agent_that_is_vouched_for_may_start_a_cache(project, corridor):
    module = """
from pathlib import Path
cache = Path("cache.txt")
MOVE = int(cache.read_text()) if cache.exists() else 2
def act(seen):
    cache.write_text("2")
    return MOVE
"""
    corridor('agents = [{ agent = "net:act", vouched = true }]\ntrials = 1')
    first = project({"net.py": module})
    assert project().equals(first)


def test_the_sessions_random_numbers_are_left_alone(project):
    np.random.seed(5)
    project({"net.py": "import numpy\ndef act(seen): return numpy.random.randint(8)"})
    assert np.random.rand() == np.random.RandomState(5).rand()


NOTEBOOK = """
import numpy as np
from types import SimpleNamespace
from agentsearch_gym import Agent

BIAS, config = np.array([10, 20]), SimpleNamespace(sign=15)

def choose(options):
    return [each + BIAS[0] + config.sign for each in options if each in {"a", "b", 60}] or choose([30])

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
        return 2 + 0 * (len(choose([60])) + self.weigh())

memory = 80  # no concern of the agent's, though it has an attribute of this name
"""


@pytest.fixture
def notebook(project, corridor, monkeypatch):
    """Return a function that runs a cell, and then the study."""
    corridor('agents = "__main__:Mine"')
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))

    def run(cell):
        exec(cell, vars(main))
        runs = project(agent=None)
        assert runs["converged"].all()
        return runs["seconds"].to_list()

    return run


@pytest.mark.parametrize("old", ["15", "20", "30", "40", "50", "=60", "70", '"b"'])
def test_an_edit_to_anything_that_a_notebooks_agent_uses_is_noticed(notebook, old):
    assert notebook(NOTEBOOK) != notebook(NOTEBOOK.replace(old, "=" * ("=" in old) + "99"))


def test_a_later_cell_changes_a_notebooks_agent_only_through_what_it_uses(notebook):
    first = notebook(NOTEBOOK)
    assert notebook("memory = 99") == first
    assert notebook("# moved down\n" + NOTEBOOK) == first
    assert notebook("BIAS = np.array([1, 2])") != first


def test_a_scripts_agent_is_the_same_in_the_next_process_and_an_edit_to_the_package_is_not(corridor, tmp_path):
    home, package = corridor('agents = ["__main__:Mine", "walker:Walker"]').parent, tmp_path / "site/agentsearch_gym"
    shutil.copytree(Path(agentsearch_gym.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    run = "import agentsearch_gym as asg\nasg.run_study('mine.toml', 'out', workers=0, report=False)\n"
    edit = f"with open({str(package / 'learning/policies/policy.py')!r}, 'a') as source: source.write('# edited')\n"

    def script(text, hash_seed):
        (home / "script.py").write_text(text)
        settings = {"PYTHONPATH": str(package.parent), "PYTHONHASHSEED": hash_seed}
        subprocess.run([sys.executable, "script.py"], cwd=home, env=os.environ | settings, check=True, timeout=300)
        return load_results(home / "out")

    first = script(NOTEBOOK + run, "1")
    last = script(f"print('more analysis')\n{NOTEBOOK}{run}{edit}{run}", "2")
    assert [each.name for each in (home / "out/earlier").iterdir()] == ["1"]
    assert load_results(home / "out/earlier/1").equals(first)
    assert all_played_again(last, first)
