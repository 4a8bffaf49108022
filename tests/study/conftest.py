import pytest

WALKER = '''
import os, time
from pathlib import Path

from agentsearch_gym import Agent
from walker_steps import EAST


class Walker(Agent):
    """Walks east along a corridor. From the start `at`, it does as `trouble` says while the file `flag` exists."""

    def __init__(self, trouble="none", at=-1, flag=""):
        self.trouble, self.at, self.flag = trouble, at, Path(flag)

    def prepare(self, briefing):
        if briefing.start[0] != self.at or not self.flag.exists():
            return
        if self.trouble == "raise":
            raise RuntimeError("=lost <my> way")
        if self.trouble == "die":
            os._exit(9)
        if self.trouble == "hang":
            self.flag.with_name("draft").write_text(str(os.getpid()))
            self.flag.with_name("draft").rename(self.flag.with_name("pid"))
            while self.flag.exists():
                time.sleep(0.02)

    def act(self, observation):
        return EAST
'''


@pytest.fixture
def corridor(tmp_path):
    """Return a function that writes a study of eight problems, of lengths 9 down to 2, beside a loose agent."""
    home = tmp_path / "study"
    home.mkdir()
    (home / "corridor.map").write_text("type octile\nheight 1\nwidth 10\nmap\n..........\n")
    rows = [f"{(9 - x) // 4} corridor.map 10 1 {x} 0 9 0 {9 - x}\n" for x in range(8)]
    (home / "corridor.scen").write_text("version 1\n" + "".join(rows))
    (home / "walker.py").write_text(WALKER)
    (home / "walker_steps.py").write_text("EAST = 2\n")

    def write(text='agents = ["walker:Walker"]'):
        (home / "mine.toml").write_text(f'scenario = "corridor.scen"\n{text}\n', encoding="utf-8")
        return home / "mine.toml"

    return write


@pytest.fixture
def untimed():
    """Return a function that loads a folder's runs without their timings, and its curves."""
    from agentsearch_gym import load_curves, load_results

    return lambda folder: (load_results(folder).drop("^.*seconds$").rows(), load_curves(folder).rows())


@pytest.fixture
def snapshot():
    return lambda folder: {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
