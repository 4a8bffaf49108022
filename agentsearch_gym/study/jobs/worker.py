"""The life of a local worker: it runs the batches that come down its pipe, until it is killed or its parent is gone."""

import faulthandler
import os
import signal
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import cloudpickle
import polars  # noqa: F401  # Importing it sets a handler for SIGINT, so that must come before `serve` ignores it.
import psutil

from agentsearch_gym.study.jobs.signals import STOP_SIGNALS, handle
from agentsearch_gym.study.jobs.task import run_batch


class Failure(NamedTuple):
    """An error that ends the job, and not only one task."""

    error: BaseException
    traceback: str


def serve(pipe: Connection, parent: int) -> None:
    """Reply to each batch with its outcomes, or with a `Failure`."""
    _leave_signals_to_parent()
    with suppress(RuntimeError):  # There may be no standard error, on which a crash shows where it happened.
        faulthandler.enable()
    if os.name == "posix":  # On other systems no child inherits the pipe, and an orphan keeps its parent's id.
        # The parent learns of a death when the pipe closes, so an agent's children must not hold it open.
        os.set_inheritable(pipe.fileno(), False)
        os.register_at_fork(after_in_child=pipe.close)
        threading.Thread(target=_end_with_parent, args=(parent,), daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(_reply_to(*pipe.recv()))
    kill_with_descendants(psutil.Process())


def kill_with_descendants(process: psutil.Process) -> None:
    """Kill a process and all that it has started. It may be this one, so it goes last."""
    with suppress(psutil.NoSuchProcess):
        if process.pid != os.getpid():
            process.suspend()  # Otherwise it could start another child, or report the death of one.
        for descendant in process.children(recursive=True):
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                descendant.kill()
        process.kill()


def _reply_to(pickled_tasks: bytes, package: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(run_batch(pickled_tasks, package)))
    except BaseException as error:  # It is raised again in the parent.
        return bytes(cloudpickle.dumps(Failure(error, traceback.format_exc())))


def _leave_signals_to_parent() -> None:
    """Outlive a signal to the whole group of processes, so that the parent can still find an agent's children.

    Those children inherit a signal that is ignored. That keeps them quiet on Ctrl-C. SIGTERM gets a handler instead,
    since the agent may end them by it.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    handle(signal.SIGTERM, lambda *_: None)
    if os.name == "posix":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    kill_with_descendants(psutil.Process())
