"""Sharing out a folder's unfinished tasks, and storing what comes back."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from typing import Generic, NamedTuple, TypeAlias, TypeVar

import cloudpickle
import numpy as np

from agentsearch_gym.study.jobs.folder import ResultsFolder
from agentsearch_gym.study.jobs.package import package_digest
from agentsearch_gym.study.jobs.pool import Pending, Pool
from agentsearch_gym.study.jobs.task import Outcome, Rows, Task

log = logging.getLogger(__name__)

Outcomes: TypeAlias = dict[int, Outcome]  # by task
Name = TypeVar("Name", bound=Hashable)

LARGEST_BATCH = 512
_MOST_ROWS_HELD = 100_000
_DIED = "the worker's process died, as it does on a crash or when memory runs out"


class Progress(NamedTuple):
    """How many tasks have finished, how many of those failed, and how many there are."""

    finished: int
    failed: int
    total: int


OnProgress: TypeAlias = Callable[[Progress], object] | None


def run_tasks(tasks: Sequence[Task], folder: ResultsFolder, pool: Pool, progress: OnProgress = None) -> Progress:
    """Run the tasks that a claimed folder lacks, in order, and those that failed before. Return the final count.

    Args:
        progress: Called at the start and whenever tasks finish.
    """
    missing = np.setdiff1d(np.arange(folder.task_count), folder.succeeded()).tolist()
    outcomes = Dispatcher(pool, package_digest(), missing, tasks.__getitem__)
    return store_outcomes(outcomes, folder, len(missing), progress)


def store_outcomes(outcomes: Iterable[Outcomes], folder: ResultsFolder, missing: int, progress: OnProgress) -> Progress:
    """Store the outcomes of the folder's `missing` tasks as they come, and return the final count.

    They are held for 2% of the time run so far, from 0.5 to 30 s, so that a long job leaves few files.
    """
    count = Progress(finished=folder.task_count - missing, failed=0, total=folder.task_count)
    if not missing:
        log.info("%s is finished already, so nothing was run. To run it afresh, choose another folder.", folder.path)
    elif count.finished:
        log.info("%s has %d%% of the results already.", folder.path, 100 * count.finished // count.total)
    if progress:
        progress(count)
    held: Outcomes = {}
    rows_held = 0
    began = stored_at = time.monotonic()
    try:
        for finished in outcomes:
            held |= finished
            rows_held += sum(_weight(rows) for outcome in finished.values() for rows in outcome.tables.values())
            now = time.monotonic()
            seconds_to_hold = min(30, max(0.5, (now - began) / 50))
            if held and (rows_held > _MOST_ROWS_HELD or now - stored_at > seconds_to_hold):
                folder.store(held)
                held = {}
                rows_held = 0
                stored_at = time.monotonic()
            failed = sum(outcome.error is not None for outcome in finished.values())
            count = count._replace(finished=count.finished + len(finished), failed=count.failed + failed)
            if progress and finished:
                progress(count)
    finally:
        if held:
            folder.store(held)
    return count


def _weight(rows: Rows) -> int:
    """Count rows by their memory: one in a list takes about 20 times that of one in arrays."""
    return 20 * len(rows) if isinstance(rows, list) else max(map(len, rows.values()), default=0)


class Dispatcher(Generic[Name]):
    """Keeps a pool busy. Batches grow while tasks prove quick, and shrink towards the end.

    Iterating over it runs the tasks, and yields the outcomes of those that have finished at least once a second.
    After Ctrl-C or SIGTERM it yields those that have succeeded, and then raises what the signal's handler raised.

    Args:
        package: The hash of the source that the workers must run.
        names: What each task is known by.
        make: Gives the task of a name. It is called only when the task is sent, since there may be millions.
    """

    def __init__(self, pool: Pool, package: str, names: Iterable[Name], make: Callable[[Name], Task]) -> None:
        self.pool = pool
        self.package = package
        self.names = iter(names)
        self.make = make
        self.waiting: deque[Name] = deque()
        self.suspects: deque[Name] = deque()  # The worker of their batch died, so each now runs alone.
        self.died_alone: set[Name] = set()  # These get a second try, since the worker may have died of something else.
        self.running: dict[Pending, list[Name]] = {}
        self.batch_size = 1

    def __iter__(self) -> Iterator[dict[Name, Outcome]]:
        signals = self.pool.signals
        self._fill()
        while self.running:
            finished: dict[Name, Outcome] = {}
            for future in self.pool.wait(list(self.running)):
                finished |= self._collect(future)
            signals.heed()
            if signals.stop:  # A task may have failed only because the signal also reached a process of its own.
                yield {name: outcome for name, outcome in finished.items() if outcome.error is None}
                raise signals.stop
            self._fill()  # Hand out more work before storing, so that no worker waits for the disk.
            yield finished

    def _fill(self) -> None:
        slots = self.pool.slots()
        while len(self.running) < slots:
            batch = self._next_batch(slots)
            if not batch:
                return
            pickled = cloudpickle.dumps([self.make(name) for name in batch])
            self.running[self.pool.submit(pickled, self.package)] = batch

    def _next_batch(self, slots: int) -> list[Name]:
        if self.suspects:
            return [self.suspects.popleft()]
        lookahead = 2 * slots * self.batch_size  # Fewer than this waiting means that the end is near.
        self.waiting += islice(self.names, max(0, lookahead - len(self.waiting)))
        size = min(self.batch_size, math.ceil(len(self.waiting) / (2 * slots)))
        return [self.waiting.popleft() for _ in range(size)]

    def _collect(self, future: Pending) -> dict[Name, Outcome]:
        batch = self.running.pop(future)
        try:
            outcomes = future.result()
        except self.pool.deaths:
            return self._after_death(batch)
        except CancelledError:
            raise ConnectionError("the scheduler was lost; run the same command again to resume") from None
        self.waiting.extendleft(reversed(batch[len(outcomes) :]))
        self.batch_size = min(2 * len(outcomes), LARGEST_BATCH)
        return dict(zip(batch, outcomes, strict=False))

    def _after_death(self, batch: Sequence[Name]) -> dict[Name, Outcome]:
        if len(batch) == 1:
            if batch[0] in self.died_alone:
                return {batch[0]: Outcome(self.make(batch[0]).rows_on_failure(_DIED), _DIED)}
            self.died_alone.add(batch[0])
        self.suspects.extend(batch)
        return {}
