"""A task, and the worker's side of running a batch of them."""

import pickle
import time
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from contextvars import copy_context
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.jit.threads import usual_threads
from agentsearch_gym.study.jobs.package import running_digest

Row: TypeAlias = dict[str, Any]
Rows: TypeAlias = list[Row] | dict[str, NDArray[np.generic]]
"""A list of rows, or an array for each column. A missing column is null. Keep to one form in a table."""

Tables: TypeAlias = Mapping[str, Rows]

SECONDS_A_BATCH = 0.5


class UnfitWorkerError(InputError):
    """No task could succeed on this worker, so the job ends."""


class Task(ABC):
    """The least work that is stored. It is pickled, so it must hold all that it needs, maps included."""

    @abstractmethod
    def compute(self) -> Tables:
        """Return the rows to add to each table. They must not depend on what the worker did before."""

    def rows_on_failure(self, error: str) -> Tables:
        """Return the rows that stand in for the result if `compute` raises or its process dies."""
        return {}


class Outcome(NamedTuple):
    """What a task gave: its rows and, if it failed, its error in one line and the traceback."""

    tables: Tables
    error: str | None = None
    traceback: str | None = None


def run_batch(pickled_tasks: bytes, package: str) -> list[Outcome]:
    """Compute tasks in order until time is up, and return the outcomes of those that were done.

    The caller shares out the rest again, so it needs no estimate of what a task costs.

    Args:
        pickled_tasks: A list of tasks.
        package: The hash of the source that the caller runs, which this worker must run too.
    """
    return list(each_outcome(pickled_tasks, package))


def each_outcome(pickled_tasks: bytes, package: str) -> Iterator[Outcome]:
    """Yield the outcomes of `run_batch` one by one."""
    if package != running_digest():
        message = "a worker runs another version or edit of agentsearch-gym; install the same on all, and restart them"
        raise UnfitWorkerError(message)
    on_one_core = copy_context()
    on_one_core.run(usual_threads.set, 1)  # The other cores belong to other workers.
    tasks: deque[Task] = deque(pickle.loads(pickled_tasks))
    deadline = time.monotonic() + SECONDS_A_BATCH
    while tasks:
        task = tasks.popleft()  # Once it is done, all that its map has cached is freed for the next to use.
        try:
            outcome = Outcome(on_one_core.copy().run(task.compute))
        except UnfitWorkerError:
            raise
        except (Exception, SystemExit) as error:
            line = " ".join(f"{type(error).__name__}: {error}".split())[:500]
            outcome = Outcome(task.rows_on_failure(line), line, traceback.format_exc())
        yield outcome
        if time.monotonic() > deadline:
            break
