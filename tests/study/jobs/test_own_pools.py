"""Studies inside the workers of a user's own pool."""

import os

import pytest

from agentsearch_gym import load_results
from tests.study.jobs.stopped_studies import PATIENCE, started

SCRIPT = """
import concurrent.futures, multiprocessing

import agentsearch_gym as asg


def study(out="out"):
    asg.run_study("mine.toml", out, workers=1, report=False)


if __name__ == "__main__":
{}
"""

POOLS = {
    "multiprocessing": "with multiprocessing.Pool(1) as pool: pool.apply(study)",
    "processes": "with concurrent.futures.ProcessPoolExecutor(1) as pool: pool.submit(study).result()",
    "threads": "with concurrent.futures.ThreadPoolExecutor(1) as pool: pool.submit(study).result()",
    "loky": "import loky; loky.get_reusable_executor(1).submit(study).result()",
}

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX sessions")


def run_script(home, *lines):
    (home / "script.py").write_text(SCRIPT.format("\n".join(f"    {line}" for line in lines)))
    with started(["script.py"], home) as process:
        return process.wait(PATIENCE), (home / "errors.txt").read_text()


@pytest.mark.parametrize("pool", POOLS)
def test_a_study_runs_in_a_worker(corridor, pool):
    home = corridor().parent
    assert run_script(home, POOLS[pool]) == (0, "")
    assert load_results(home / "out")["total_cost"].to_list() == [9, 8, 7, 6, 5, 4, 3, 2]


def test_a_fork_in_which_polars_would_hang_is_refused(corridor):
    home = corridor().parent
    forked = "with multiprocessing.get_context('fork').Pool(1) as pool: pool.apply(study)"
    impatient = "import agentsearch_gym.study.jobs.forking as forking; forking._SECONDS_TO_ANSWER = 1"
    status, errors = run_script(home, "study('first')", impatient, forked)
    assert status == 1
    assert errors.strip().endswith('start your pool from multiprocessing.get_context("spawn")')
    assert not (home / "out").exists()
