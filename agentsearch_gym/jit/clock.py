"""Clocks for timing agents, which stand still while kernels are compiled or loaded."""

import gc
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from numba.core import event

_log = logging.getLogger("agentsearch_gym")


class _Pauses(threading.local, event.Listener):  # type: ignore[misc]
    """How long the clocks of this thread have stood still. Pauses can nest, and only the outermost one counts."""

    depth = 0  # how many pauses are under way
    since = 0.0  # the wall clock when the outermost one began
    seconds = 0.0  # the wall time of all those that have ended
    cpu_since = 0.0  # the same two by the processor's clock
    cpu_seconds = 0.0

    def on_start(self, _: event.Event | None = None) -> None:
        self.depth += 1
        if self.depth == 1:
            self.since = time.perf_counter()
            self.cpu_since = time.thread_time()

    def on_end(self, _: event.Event | None = None) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.perf_counter() - self.since
            self.cpu_seconds += time.thread_time() - self.cpu_since


_pauses = _Pauses()


def running_seconds() -> float:
    """Read the wall clock, less the time spent compiling. Compare only readings that were made in one thread."""
    return time.perf_counter() - _pauses.seconds


def running_cpu_seconds() -> float:
    """Read this thread's processor time, less the time spent compiling. Other programs' work does not add to it."""
    return time.thread_time() - _pauses.cpu_seconds


@contextmanager
def clock_stopped() -> Iterator[None]:
    """Stop the clock for this block, and from now on whenever numba compiles or loads code."""
    _pauses.on_start()
    try:
        _listen_to_numba()
        yield
    finally:
        _pauses.on_end()


class _Compiling(event.Listener):  # type: ignore[misc]
    """Tells the user of the wait, and pauses Python's cycle collector, which would keep walking numba's objects.

    Compilations can nest, but numba's lock lets only one thread report them at a time.
    """

    def __init__(self) -> None:
        self._said = False
        self._was_collecting: list[bool] = []

    def on_start(self, _: event.Event) -> None:
        if not self._said:
            self._said = True
            _log.info("Compiling to machine code. This happens once; later runs start at once.")
        self._was_collecting.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: event.Event) -> None:
        if not self._was_collecting:  # we began to listen in the middle of this compilation
            return
        if self._was_collecting.pop():
            gc.enable()


@cache
def _listen_to_numba() -> None:
    event.register("numba:compiler_lock", _pauses)  # held for compiling and for loading from the cache alike
    event.register("numba:compile", _Compiling())
