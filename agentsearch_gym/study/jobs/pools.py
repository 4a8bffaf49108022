"""Choosing where batches run: in this process, in local processes, or on a Dask cluster."""

import logging
import multiprocessing
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager

import loky

from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.study.jobs.cluster import Cluster
from agentsearch_gym.study.jobs.package import running_digest
from agentsearch_gym.study.jobs.pool import Pending, Pool
from agentsearch_gym.study.jobs.processes import LocalProcesses
from agentsearch_gym.study.jobs.signals import HeldSignals
from agentsearch_gym.study.jobs.task import Outcome, each_outcome

log = logging.getLogger(__name__)

MOST_WORKERS = 1024


@contextmanager
def open_pool(workers: int | None, scheduler: str | None, package: str) -> Iterator[Pool]:
    """Open a pool, by default of a process for each core. With 0 workers, tasks run in this process.

    Within the block, Ctrl-C and SIGTERM are held until a `Dispatcher` heeds them.
    """
    signals = HeldSignals()
    with signals.holding(), closing(_new_pool(workers, scheduler, package, signals)) as pool:
        yield pool


def _new_pool(workers: int | None, scheduler: str | None, package: str, signals: HeldSignals) -> Pool:
    if scheduler is not None:
        if workers is not None:
            raise InputError("give a number of local workers or a scheduler, not both")
        return Cluster(scheduler, signals)
    workers = loky.cpu_count() if workers is None else whole_number("workers", workers, 0, MOST_WORKERS)
    if multiprocessing.current_process().daemon:  # It is a worker of the user's own pool, and may start no process.
        return ThisProcess(signals)
    if workers > 0:
        return LocalProcesses(workers, signals)
    if running_digest() != package:
        log.info("agentsearch-gym was edited after this process imported it, so a new process does the work.")
        return LocalProcesses(1, signals)
    return ThisProcess(signals)


class ThisProcess(Pool):
    """Runs batches where a debugger works. A batch runs when it is waited for, so the last one is stored first."""

    def __init__(self, signals: HeldSignals) -> None:
        super().__init__(signals)
        self._batches: dict[Pending, Iterator[Outcome]] = {}

    def slots(self) -> int:
        return 1

    def submit(self, pickled_tasks: bytes, package: str) -> Pending:
        batch: Pending = Future()
        self._batches[batch] = each_outcome(pickled_tasks, package)
        return batch

    def wait(self, batches: Collection[Pending]) -> Collection[Pending]:
        """Run the batch. A signal breaks off the task under way, and those before it are kept."""
        (batch,) = batches
        outcomes = []
        with self.signals.released():
            self.signals.raise_if_stopped()
            for outcome in self._batches.pop(batch):
                self.signals.raise_if_stopped()  # A task that caught the interruption may have gone another way.
                outcomes.append(outcome)
        batch.set_result(outcomes)
        return batches

    def close(self) -> None:
        self._batches.clear()
