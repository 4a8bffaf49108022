"""Running batches on a Dask cluster."""

import logging
import time
from concurrent.futures import Future, wait
from functools import partial
from typing import cast

from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.pool import SECONDS_A_WAIT, Pending, Pool, Result, in_background
from agentsearch_gym.study.jobs.signals import HeldSignals
from agentsearch_gym.study.jobs.task import run_batch

log = logging.getLogger(__name__)

_SECONDS_TO_CLOSE = 2


class Cluster(Pool):
    """Dask itself moves a lost worker's batches to the others. Workers may come and go.

    A scheduler may never answer, so each call that needs an answer is made in the background.
    """

    def __init__(self, address: str, signals: HeldSignals) -> None:
        super().__init__(signals)
        try:
            import distributed
        except ImportError:
            raise InputError("a scheduler needs Dask: pip install 'agentsearch-gym[cluster]'") from None
        try:
            self._client = self._result_of(in_background(partial(distributed.Client, address, set_as_default=False)))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self.deaths = (distributed.KilledWorker,)
        self._executor = self._client.get_executor(pure=False)
        self._threads: int | None = None
        self._counting = in_background(self._client.nthreads)
        self._counted_at = time.monotonic()

    def slots(self) -> int:
        if self._counting.done():
            threads = sum(self._counting.result().values())
            if self._threads is None and not threads:
                log.info("The scheduler has no workers yet. Waiting for some.")
            self._threads = threads
            if time.monotonic() - self._counted_at > 1:
                self._counting = in_background(self._client.nthreads)
                self._counted_at = time.monotonic()
        return 2 * (self._threads or 1)  # A second batch waits for each thread, to hide the network's delay.

    def submit(self, pickled_tasks: bytes, package: str) -> Pending:
        return cast(Pending, self._executor.submit(run_batch, pickled_tasks, package))

    def close(self) -> None:
        wait([in_background(self._client.close)], _SECONDS_TO_CLOSE)

    def _result_of(self, call: Future[Result]) -> Result:
        while not wait([call], SECONDS_A_WAIT).done:
            self.signals.raise_if_stopped()
        return call.result()
