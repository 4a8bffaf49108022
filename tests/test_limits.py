"""Input past a limit is refused before it costs anything."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest

from agentsearch_gym import InputError
from agentsearch_gym.agents.search.lookahead import Lookahead
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.map import LARGEST_SIDE
from agentsearch_gym.grid.moves import make_movement

# The cap leaves 300 MiB above what the process holds once it has its libraries and has run an ordinary command.
UNDER_A_CAP = """
import contextlib, io, mmap, resource, shlex, sys
from agentsearch_gym.cli import comparison, main

def run(command):
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
        main(shlex.split(command))

run("run maze-32 -a lrta")
held = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
resource.setrlimit(resource.RLIMIT_AS, (held + 300 * 2**20,) * 2)
for command in sys.argv[1:]:
    run(command)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_absurd_input_is_refused_under_a_cap_on_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTSEARCH_DATA", str(tmp_path))
    (tmp_path / "giant.map").write_text("type octile\nheight 1000000\nwidth 1000000\nmap\n.\n")
    (tmp_path / "hollow.map").write_text("type octile\nheight 16384\nwidth 16384\nmap\n.\n")
    (tmp_path / "tall.csv").write_text("0,1\n" * 10**6)
    (tmp_path / "tall.txt").write_text("#.\n" * 10**7)
    (tmp_path / "wide.csv").write_text("0," * 10**7)
    np.lib.format.open_memmap(tmp_path / "giant.npy", "w+", np.uint8, (70_000, 70_000))
    for suffix, header in {"map": b"height 1\nwidth 1\nmap\n", "scen": b"version 1\n", "csv": b"", "yaml": b""}.items():
        with (tmp_path / f"endless.{suffix}").open("wb") as file:
            file.write(header)
            file.truncate(5 * 2**30)  # sparse, so it takes no room
    with zipfile.ZipFile(tmp_path / "bomb-map.zip", "w") as archive:
        archive.writestr("a.map", "")
        archive.getinfo("a.map").file_size = 3 * 2**30
    expected = {
        "run giant.map": "1 to 16,384 cells a side",
        "run hollow.map": "rows are missing",
        "run endless.map": "far longer than a map",
        "run endless.scen": "at most 64 MiB",
        "run endless.csv": "at most 64 MiB",
        "run endless.yaml": "at most 64 KiB",
        "run tall.csv": "1 to 16,384 cells a side",
        "run tall.txt": "1 to 16,384 cells a side",
        "run wide.csv": "1 to 16,384 cells a side",
        "run giant.npy": "1 to 16,384 cells a side",
        "run --costs giant.npy": "1 to 16,384 cells a side",
        "run bomb/a": "unpacks to 3.0 GiB",
        "run --radius 1000000000": "at most 1,024",
        "run -a flrta:lookahead=1000000000000": "at most 1,000,000",
        "compare -n 1000000000000": "at most 1,000,000",
    }
    command = [sys.executable, "-c", UNDER_A_CAP, *expected]
    errors = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True, timeout=300
    ).stderr.splitlines()
    for line, cause in zip([line for line in errors if "Compiling" not in line], expected.values(), strict=True):
        assert cause in line


@pytest.mark.parametrize(("side", "fits", "too_deep"), [(1000, 10**6, None), (LARGEST_SIDE, 30_000, 10**6)])
def test_the_deepest_lookahead_for_a_map(side, fits, too_deep):
    briefing = Briefing((0, 0), (1, 1), 5, "", None, shape=(side, side), movement=make_movement(), line_of_sight=False)
    assert Lookahead.of_depth(fits, briefing).depth == fits
    if too_deep:
        with pytest.raises(InputError, match="too deep for a map this large"):
            Lookahead.of_depth(too_deep, briefing)
