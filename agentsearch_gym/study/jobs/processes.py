"""Running batches in local processes, each at the end of a pipe of its own.

The processes are loky's, which do not import the main script, so it needs no `__main__` guard. Loky's executor is not
used: it waits for ever for the rest of a reply whose worker has died, and it gives no way to kill that wait. A pipe
that only one worker holds is closed by that worker's death.
"""

import atexit
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from multiprocessing import resource_tracker

import psutil
from loky.backend import resource_tracker as loky_resource_tracker
from loky.backend.process import LokyProcess

from agentsearch_gym.study.jobs.pool import Pending, Pool, in_background
from agentsearch_gym.study.jobs.signals import STOP_SIGNALS, HeldSignals
from agentsearch_gym.study.jobs.task import Outcome
from agentsearch_gym.study.jobs.worker import Failure, kill_with_descendants, serve

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerDiedError(Exception):
    """A worker's process ended before it had replied."""


class LocalProcesses(Pool):
    """Workers start when there is work for them, and a crash takes down only the batch that its worker was running."""

    deaths = (WorkerDiedError,)

    def __init__(self, workers: int, signals: HeldSignals) -> None:
        super().__init__(signals)
        self._most_workers = workers
        self._latest: dict[_Worker, Pending] = {}
        self._closed = False
        self._lock = threading.Lock()
        atexit.register(self.close)  # If the job is in a daemon thread, Python would wait at exit for its workers.

    def slots(self) -> int:
        return self._most_workers

    def submit(self, pickled_tasks: bytes, package: str) -> Pending:
        with self._lock:
            if self._closed:  # Python is exiting, so the batch never runs.
                return Future()
            worker = self._idle_worker() or _Worker()
            self._latest[worker] = in_background(partial(worker.run, pickled_tasks, package))
            return self._latest[worker]

    def close(self) -> None:
        """Kill every worker, and only then wait for any."""
        with self._lock:
            self._closed = True
            for worker in self._latest:
                worker.kill()
            wait(self._latest.values(), timeout=1)  # The threads that read the pipes end before those are closed.
            for worker in self._latest:
                worker.release()
            self._latest.clear()
        atexit.unregister(self.close)

    def _idle_worker(self) -> "_Worker | None":
        """Return a living worker that has no batch, and clear away any dead ones that are met first."""
        for worker in [worker for worker, batch in self._latest.items() if batch.done()]:
            if worker.is_alive():
                return worker
            worker.kill()
            worker.release()
            del self._latest[worker]
        return None


class _Worker:
    """The parent's side of a process that runs `serve`."""

    def __init__(self) -> None:
        self._pipe, its_end = multiprocessing.Pipe()
        self._has_hung_up = False
        self._process = LokyProcess(target=serve, args=(its_end, os.getpid()), env=_ONE_THREAD | dict(os.environ))
        with its_end, _signals_blocked():
            self._process.start()
        self._handle = psutil.Process(self._process.pid)

    def run(self, pickled_tasks: bytes, package: str) -> list[Outcome]:
        try:
            self._pipe.send((pickled_tasks, package))
            pickled_reply = self._pipe.recv_bytes()
        except (EOFError, OSError):
            self._has_hung_up = True
            raise WorkerDiedError from None
        reply: list[Outcome] | Failure = pickle.loads(pickled_reply)
        if isinstance(reply, Failure):
            raise reply.error from RuntimeError(f"in the worker:\n{reply.traceback}")
        return reply

    def is_alive(self) -> bool:
        return not self._has_hung_up and self._process.is_alive()

    def kill(self) -> None:
        kill_with_descendants(self._handle)

    def release(self) -> None:
        """Free what a killed worker held."""
        self._process.join()
        self._pipe.close()


@contextmanager
def _signals_blocked() -> Iterator[None]:
    """Have a process that starts in the block leave signals waiting, since Ctrl-C in its imports prints a traceback."""
    if os.name != "posix":
        yield
        return
    # Loky needs these two helpers, and starting one may unblock the signals.
    resource_tracker.ensure_running()
    loky_resource_tracker.ensure_running()
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)
