import pickle
import sys
import weakref

import numpy as np
import pytest

from agentsearch_gym import InputError
from agentsearch_gym.jit import threads
from agentsearch_gym.study.jobs import task
from agentsearch_gym.study.jobs.folder import ResultsFolder
from agentsearch_gym.study.jobs.pools import open_pool
from agentsearch_gym.study.jobs.runner import Dispatcher, run_tasks

ROWS = 5000
arrays = []


class Count(task.Task):
    def __init__(self, number):
        self.number = number

    def compute(self):
        if self.number == 7:
            sys.exit("a task may not end the job")
        values = np.full(ROWS, self.number)
        sys.modules[__name__].arrays.append(weakref.ref(values))
        return {"values": {"value": values}}


def in_this_process():
    return open_pool(0, None, task.running_digest())


def run(path, count, **options):
    folder = ResultsFolder.describing(path, "test", {}, {"values": {"value": int}}, count)
    with in_this_process() as pool, folder.claim():
        return run_tasks([Count(number) for number in range(count)], folder, pool, **options), folder


@pytest.mark.parametrize("seconds", [0, 60])
def test_every_task_runs_once_whether_batches_finish_or_are_handed_back(tmp_path, monkeypatch, seconds):
    monkeypatch.setattr(task, "SECONDS_A_BATCH", seconds)
    count, folder = run(tmp_path, 40)
    assert count == (40, 1, 40)
    assert folder.read("values")["value"].to_list() == np.repeat([n for n in range(40) if n != 7], ROWS).tolist()
    assert folder.failures()["error"].to_list() == ["SystemExit: a task may not end the job"]


def test_finished_results_are_not_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(task, "SECONDS_A_BATCH", 0)
    arrays.clear()
    held = []
    run(tmp_path, 200, progress=lambda _: held.append(sum(array() is not None for array in arrays)))
    assert len(arrays) == 199
    assert max(held) < 30


class CountThreads(task.Task):
    def compute(self):
        return {"threads": [{"count": threads.count_parts(100, 10**9, None)}]}


def test_a_task_takes_one_thread_by_default_and_its_caller_keeps_them_all(monkeypatch):
    monkeypatch.setattr(threads, "_usable_cores", lambda: 4)
    with in_this_process() as pool:
        (outcomes,) = Dispatcher(pool, task.running_digest(), [0], lambda _: CountThreads())
    assert outcomes[0].tables == {"threads": [{"count": 1}]}
    assert CountThreads().compute() == {"threads": [{"count": 4}]}


def test_a_worker_with_other_source_refuses():
    with pytest.raises(InputError, match="install the same"):
        task.run_batch(pickle.dumps([]), "another hash")
