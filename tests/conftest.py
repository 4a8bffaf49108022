import gc
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from agentsearch_gym.problems.datasets.catalog import data_set_files

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ["AGENTSEARCH_DATA_URL"] = "no-downloads-in-tests:"  # not an address, so no connection is ever tried
os.environ["OMP_NUM_THREADS"] = "1"  # each core has a worker already, and PyTorch's threads spin while they wait
gc.set_threshold(50_000)  # compiling leaves millions of objects, which the default would visit over and over

TESTS = Path(__file__).parent
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(TESTS / "children")]))

# These folders need few agents, so they run while those are compiled. The long files follow, and the rest go last.
EARLY = ["problems", "graph", "grid", "envs", "jit", "study/jobs", "test_docs.py", "learning", "study/abstractions"]


@pytest.fixture(autouse=True)
def heed_ctrl_c():
    """A shell's background job starts with SIGINT ignored, and every child process would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def movingai():
    """The folder of MovingAI data sets."""
    folder = os.environ.get("AGENTSEARCH_DATA")
    if not folder or not all(data_set_files(name, "map") for name in ("dao", "bg512", "wc3maps512")):
        pytest.skip("needs the dao, bg512 and wc3maps512 data sets in the folder named by AGENTSEARCH_DATA")
    return Path(folder)


@pytest.fixture(scope="session")
def helsinki():
    """The folder of Helsinki's street networks."""
    folder = os.environ.get("AGENTSEARCH_TEST_GRAPHS")
    if not folder or not Path(folder, "helsinki-walking.graphml").is_file():
        pytest.skip("needs helsinki-walking.graphml in the folder named by AGENTSEARCH_TEST_GRAPHS")
    return Path(folder)


@pytest.fixture(scope="session")
def robots():
    """The folder of two maps from navigation2's nav2_bringup/maps."""
    folder = os.environ.get("AGENTSEARCH_TEST_ROBOTS")
    if not folder or not all(Path(folder, name).is_file() for name in ("depot.yaml", "tb3_sandbox.yaml")):
        pytest.skip("needs navigation2's maps depot and tb3_sandbox in the folder named by AGENTSEARCH_TEST_ROBOTS")
    return Path(folder)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run `agentsearch` in this process, and return its status, standard output and standard error."""
    from agentsearch_gym.cli import main

    monkeypatch.setattr(sys, "path", sys.path.copy())  # the command adds the current folder

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def unsaved_figures(monkeypatch):
    """Let reports draw their figures but not save them, which takes most of the time of a small study."""
    monkeypatch.setattr("agentsearch_gym.study.document.figures.png_and_pdf", lambda figure: (b"", b""))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep workers from compiling the same kernels, which is a third of the time that the tests take.

    Tests with a group of their own go first and fill the cache on disk. The versions of an agent share most of their
    kernels, but only within a process, so the tests of agents join the group "grid". Any other file is one group.
    """
    items.sort(key=_place_in_order)
    for item in items:
        if item.get_closest_marker("xdist_group"):
            continue
        is_about_agents = item.path.is_relative_to(TESTS / "agents") and not item.get_closest_marker("properties")
        group = "grid" if is_about_agents else f"{item.path.parent.name}/{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


def _place_in_order(item):
    if item.get_closest_marker("xdist_group"):
        return -1
    return next((place for place, name in enumerate(EARLY) if item.path.is_relative_to(TESTS / name)), len(EARLY))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skipping((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skipping((yield))


def _forbid_skipping(report):
    """With AGENTSEARCH_NO_SKIPS set, as in CI, a test that would be skipped fails."""
    if report.skipped and os.environ.get("AGENTSEARCH_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"no test may be skipped here: {report.longrepr}"
    return report
