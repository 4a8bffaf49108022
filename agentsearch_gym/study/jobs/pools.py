"""Where batches run: in this process, in local processes, or on a Dask cluster."""

import logging
import os
import signal
import threading
import time
from concurrent.futures import Future
from typing import TypeAlias, cast

import loky

from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.study.jobs.package import running_digest
from agentsearch_gym.study.jobs.task import Outcome, run_batch

log = logging.getLogger(__name__)

Pending: TypeAlias = Future[list[Outcome]]

MOST_WORKERS = 1024
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Pool:
    """Runs batches in this process, where a debugger works. Its subclasses run them elsewhere."""

    deaths: tuple[type[BaseException], ...] = ()
    """What a batch raises if its worker died."""
    _workers = 1

    def slots(self) -> int:
        """Return how many batches should be under way at once."""
        return self._workers

    def submit(self, pickled_tasks: bytes, package: str) -> Pending:
        """Start `run_batch` with these arguments."""
        future: Pending = Future()
        future.set_result(run_batch(pickled_tasks, package))
        return future

    def close(self) -> None:
        """Abandon whatever is under way."""


def open_pool(workers: int | None, scheduler: str | None, package: str) -> Pool:
    """Open a pool, by default of a process for each core. With 0 workers, tasks run in this process."""
    if scheduler is not None:
        if workers is not None:
            raise InputError("give a number of local workers or a scheduler, not both")
        return Cluster(scheduler)
    workers = loky.cpu_count() if workers is None else whole_number("workers", workers, 0, MOST_WORKERS)
    if workers == 0 and running_digest() != package:
        log.info("agentsearch-gym was edited after this process imported it, so a new process does the work.")
        workers = 1
    return Pool() if workers == 0 else LocalProcesses(workers)


class LocalProcesses(Pool):
    """Each worker has an executor of its own, so that a crash takes down only the batch that it was running.

    Loky's workers do not import the main script, which therefore needs no `__main__` guard.
    """

    deaths = (loky.process_executor.TerminatedWorkerError,)

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._latest: dict[loky.ProcessPoolExecutor, Pending] = {}

    def submit(self, pickled_tasks: bytes, package: str) -> Pending:
        idle = next((executor for executor, batch in self._latest.items() if batch.done()), None)
        env = _ONE_THREAD | dict(os.environ)
        executor = idle or loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=env)
        try:
            self._latest[executor] = executor.submit(run_batch, pickled_tasks, package)
        except self.deaths:
            self._latest.pop(executor, None)
            executor.shutdown()
            return self.submit(pickled_tasks, package)
        return self._latest[executor]

    def close(self) -> None:
        """Also wait for loky's queue threads. If Python exits while one frees its locks, loky warns of a leak."""
        for executor in self._latest:
            executor.shutdown(kill_workers=True)
        for thread in (each for each in threading.enumerate() if each.name == "QueueFeederThread"):
            thread.join(timeout=0.2)  # a thread of the user's own queue has the same name, and may not end


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # On other systems an orphan keeps its parent's id.
        threading.Thread(target=watch, daemon=True).start()


class Cluster(Pool):
    """Dask itself moves a lost worker's batches to the others. Workers may come and go."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("a scheduler needs Dask: pip install 'agentsearch-gym[cluster]'") from None
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self.deaths = (distributed.KilledWorker,)
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted_at = 0, -float("inf")
        if not self._client.nthreads():
            log.info("The scheduler has no workers yet. Waiting for some.")

    def slots(self) -> int:
        if time.monotonic() - self._counted_at > 1:
            self._threads, self._counted_at = sum(self._client.nthreads().values()), time.monotonic()
        return 2 * max(1, self._threads)  # A second batch waits for each thread, to hide the network's delay.

    def submit(self, pickled_tasks: bytes, package: str) -> Pending:
        return cast(Pending, self._executor.submit(run_batch, pickled_tasks, package))

    def close(self) -> None:
        self._client.close()
