"""Sharing work among threads, which run side by side because kernels release the GIL.

Numba's own `parallel=True` is not used, since by default it is safe either in a forked child or when two threads call
it, but not both. Nor is `ThreadPoolExecutor`, which refuses work once the main thread has ended.
"""

import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from copy import deepcopy
from functools import cache, partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Generic, TypeVar

import numba

from agentsearch_gym.errors import whole_number

Result = TypeVar("Result")
Own = TypeVar("Own")

_SHORTEST_PART = 30_000  # nanoseconds; a shorter part would gain less than it costs to wake a thread

usual_threads: ContextVar[int | None] = ContextVar("usual_threads", default=None)
"""The default number of threads, where it is not to be that of the usable cores."""


def check_threads(threads: object) -> int | None:
    """Check a user's number of threads. None stands for the default, which is settled where the work is done."""
    if threads is None:
        return None
    return whole_number("threads", threads, 1, 1024)


def count_parts(rows: int, nanoseconds_a_row: float, threads: int | None) -> int:
    """Return how many threads are worth giving a part of these rows. No result depends on the rough time."""
    worthwhile = int(rows * nanoseconds_a_row // _SHORTEST_PART)
    if worthwhile < 2 or numba.config.DISABLE_JIT:  # plain Python would gain nothing, and has no atomic steps
        return 1
    if threads is None:
        threads = usual_threads.get() or _usable_cores()
    return min(worthwhile, rows, threads)


def share_out(work: Callable[..., Result], rows: int, parts: int, scratch: list[Own] | None = None) -> list[Result]:
    """Cut the rows into even slices, call `work` with each of them at once, and list the results.

    If the work needs memory of its own, `scratch` is a list that holds that memory. It is lengthened with copies, and
    each call gets one of them as its second argument.
    """
    if parts == 1 and not scratch:
        return [work(slice(0, rows))]
    edges = [rows * part // parts for part in range(parts + 1)]
    calls = [partial(work, slice(edges[part], edges[part + 1])) for part in range(parts)]
    if scratch:
        scratch += [deepcopy(scratch[0]) for _ in range(parts - len(scratch))]
        calls = [partial(call, own) for call, own in zip(calls, scratch, strict=False)]
    return run_together(calls, parts)


def run_together(calls: Sequence[Callable[[], Result]], threads: int) -> list[Result]:
    """Make the calls at once, or in turn if `threads` is 1, and list their results. The caller makes the first.

    The caller also makes any call that no helper has begun, so a call may itself share out work, and a busy helper
    delays nobody. After an error or Ctrl-C, the calls that have begun are waited for and the others are dropped.
    """
    if threads == 1:
        return [call() for call in calls]
    jobs = [_Job(call) for call in calls]
    waiting, helpers = _pool()
    while len(helpers) < len(jobs) - 1:
        helper = Thread(target=_help, args=(waiting,), name="agentsearch", daemon=True)
        helper.start()
        helpers.append(helper)
    try:
        for job in jobs[1:]:
            waiting.put(job.attempt)
        for job in jobs:
            job.attempt()
            if job.error:
                raise job.error
    finally:
        for job in jobs:
            with job.lock:
                job.call = None
    return [job.result for job in jobs]


class _Job(Generic[Result]):
    """A call that is made once, by the first thread to reach it. That thread holds the lock until the call returns."""

    error: BaseException | None = None

    def __init__(self, call: Callable[[], Result] | None) -> None:
        self.call = call
        self.lock = Lock()

    def attempt(self) -> None:
        with self.lock:
            call = self.call
            self.call = None
            try:
                if call:
                    self.result = call()
            except BaseException as error:  # it is raised again in the caller's thread
                self.error = error


def _help(waiting: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        attempt = waiting.get()
        attempt()


@cache
def _pool() -> tuple[SimpleQueue[Callable[[], None]], list[Thread]]:
    """Return this process's waiting jobs and its helpers. No batch holds a thread, so a batch can be copied."""
    return SimpleQueue(), []


@cache
def _usable_cores() -> int:
    import loky  # its count heeds the process's affinity, a container's quota and LOKY_MAX_CPU_COUNT

    return int(loky.cpu_count())


if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads, and starts its own
    os.register_at_fork(after_in_child=_pool.cache_clear)
