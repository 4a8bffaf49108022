"""Compiled code is reused between processes, and never once its source has changed."""

import itertools
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from agentsearch_gym.jit import cache, clock, kernel

FILES = {
    "constants.py": "FACTOR = 2\n",
    "inner.py": """
from agentsearch_gym.jit import kernel
from constants import FACTOR

@kernel
def scaled(x):
    return FACTOR * x
""",
    "outer.py": """
from agentsearch_gym.jit import kernel
import inner

@kernel
def shifted(x):
    return inner.scaled(x) + 1
""",
}


@pytest.fixture
def call(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def call(cache_folder=tmp_path / "cache", between=""):
        """Return the kernel's answer in a new process, and whether it came from the cache."""
        script = f"import outer\n{between}\nprint(outer.shifted(10), len(outer.shifted.entry.stats.cache_hits))"
        environment = os.environ | {"AGENTSEARCH_CACHE": str(cache_folder), "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-B", "-c", script]
        return tuple(map(int, subprocess.check_output(command, cwd=tmp_path, env=environment).split()))

    return call


def test_an_edit_to_a_callee_or_a_constant_recompiles(call, tmp_path):
    assert call() == (21, 0)
    assert call() == (21, 1)
    (tmp_path / "constants.py").write_text("FACTOR = 3\n")
    assert call() == (31, 0)
    (tmp_path / "inner.py").write_text(FILES["inner.py"].replace("FACTOR * x", "FACTOR + x"))
    assert call() == (14, 0)


def test_a_frozen_value_counts_wherever_it_comes_from(call, tmp_path, monkeypatch):
    guarded = "try:\n    from constants import FACTOR\nexcept ImportError:\n    FACTOR = 0"
    (tmp_path / "inner.py").write_text(FILES["inner.py"].replace("from constants import FACTOR", guarded))
    (tmp_path / "constants.py").write_text("import os\nFACTOR = int(os.environ['FACTOR'])")
    for factor, outcome in (("2", (21, 0)), ("7", (71, 0)), ("2", (21, 1))):
        monkeypatch.setenv("FACTOR", factor)
        assert call() == outcome


def test_the_clock_stands_still_while_compiling(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(clock, "_pauses", clock._Pauses())
    monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))

    @kernel
    def double(x):
        return 2 * x

    double(1)
    paused = clock._pauses.seconds
    double(1.5)  # compiles again, for another type
    assert clock._pauses.seconds > paused
    assert clock.running_seconds() == next(ticks) - 1 - clock._pauses.seconds


def test_an_edit_after_the_import_does_not_file_old_code_under_the_new_source(call):
    assert call(between="open('constants.py', 'w').write('FACTOR = 5')") == (21, 0)
    assert call() == (51, 0)


def test_a_cache_that_cannot_be_written_is_done_without(call, tmp_path):
    assert call(cache_folder=tmp_path / "inner.py" / "cache") == (21, 0)


def test_old_versions_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTSEARCH_CACHE", str(tmp_path))
    for version in range(cache.VERSIONS_KEPT + 3):
        folder = cache.open_folder("module", str(version))
        os.utime(folder, (version, version))
    assert sorted(int(each.name) for each in folder.parent.iterdir()) == list(range(3, cache.VERSIONS_KEPT + 3))
