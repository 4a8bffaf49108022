import signal
import subprocess
import sys
import threading
import time

import loky
import pytest

from agentsearch_gym.jit.threads import count_parts, run_together, share_out

SECOND = 10**9


def test_the_default_is_every_core_but_only_for_work_that_is_long_enough():
    assert count_parts(10**6, SECOND, None) == loky.cpu_count()
    assert (count_parts(100, 20, None), count_parts(100, 20, 8)) == (1, 1)
    assert (count_parts(100, SECOND, 8), count_parts(3, SECOND, 8)) == (8, 3)


def test_parts_run_at_once_and_each_has_memory_of_its_own():
    everyone, scratch = threading.Barrier(3, timeout=30), [[]]

    def work(part, own):
        everyone.wait()
        own.extend(range(7)[part])
        return part.start

    assert share_out(work, 7, 3, scratch=scratch) == [0, 2, 4]
    assert scratch == [[0, 1], [2, 3], [4, 5, 6]]


def test_a_part_can_share_out_work_of_its_own():
    def inner(outer):
        return sum(share_out(lambda part: part.stop - part.start, outer.stop - outer.start, 4))

    assert sum(share_out(inner, 100, 4)) == 100


def test_a_helpers_error_reaches_the_caller():
    both = threading.Barrier(2, timeout=30)
    with pytest.raises(ZeroDivisionError):
        run_together([both.wait, lambda: both.wait() / 0], 2)


def test_ctrl_c_waits_for_the_helper_and_leaves_it_fit_for_more():
    both, finished = threading.Barrier(2, timeout=30), []

    def interrupted():
        both.wait()
        signal.raise_signal(signal.SIGINT)

    def slow():
        both.wait()
        time.sleep(0.05)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        run_together([interrupted, slow], 2)
    assert finished
    assert sorted(run_together([both.wait, both.wait], 2)) == [0, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_forked_child_starts_its_own_helpers_and_they_let_it_exit():
    script = """
import os, sys, threading
from agentsearch_gym.jit.threads import run_together
both = threading.Barrier(2, timeout=20)
run_together([both.wait, both.wait], 2)
child = os.fork()
run_together([both.wait, both.wait], 2)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]) if child else 7)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False, timeout=60).returncode == 7
