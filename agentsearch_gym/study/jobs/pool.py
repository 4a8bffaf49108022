"""What a dispatcher needs of a place where batches run."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TypeAlias, TypeVar

from agentsearch_gym.study.jobs.signals import HeldSignals
from agentsearch_gym.study.jobs.task import Outcome

Pending: TypeAlias = Future[list[Outcome]]
Result = TypeVar("Result")

SECONDS_A_WAIT = 0.1  # A signal goes unheeded for at most this long.


class Pool(ABC):
    """Runs batches. No method may wait long, since signals are held meanwhile."""

    deaths: tuple[type[BaseException], ...] = ()
    """What a batch raises if its worker died."""

    def __init__(self, signals: HeldSignals) -> None:
        self.signals = signals

    @abstractmethod
    def slots(self) -> int:
        """Return how many batches should be under way at once."""

    @abstractmethod
    def submit(self, pickled_tasks: bytes, package: str) -> Pending:
        """Arrange for `run_batch` to be called with these arguments."""

    def wait(self, batches: Collection[Pending]) -> Collection[Pending]:
        """Return those of the batches that have ended, which may be none."""
        return wait(batches, SECONDS_A_WAIT, FIRST_COMPLETED).done

    @abstractmethod
    def close(self) -> None:
        """Abandon whatever is under way."""


def in_background(call: Callable[[], Result]) -> Future[Result]:
    """Make a call in a thread that can be abandoned. Python would wait at exit for those of a `ThreadPoolExecutor`."""
    future: Future[Result] = Future()

    def settle() -> None:
        try:
            future.set_result(call())
        except BaseException as error:  # It is raised again in the thread that asks for the result.
            future.set_exception(error)

    threading.Thread(target=settle, name="agentsearch-pool", daemon=True).start()
    return future
