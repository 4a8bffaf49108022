"""Following a trial loop as it plays: timing it, gathering what it yields, and stopping a run that is shut out."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.jit import running_cpu_seconds, running_seconds
from agentsearch_gym.trials.log import TrialLog

Progress = Callable[[int, int], object] | None
Loop = Iterator[NDArray[np.uint8]]
"""A trial loop. It yields the moves since it last yielded: once before any move, and then now and then."""

MOVES_SHUT_OUT = 100_000
"""A run that no limit would end has stalled once a change to the map has kept it from the goal for this many moves."""


class Time(NamedTuple):
    """A moment or a span, by the clock and in this thread's processor time. Compiling counts for neither."""

    seconds: float
    cpu_seconds: float

    @classmethod
    def now(cls) -> "Time":
        return cls(running_seconds(), running_cpu_seconds())

    def minus(self, other: "Time") -> "Time":
        return Time(self.seconds - other.seconds, self.cpu_seconds - other.cpu_seconds)


class Played(NamedTuple):
    """What a loop gave."""

    rows: NDArray[np.void]  # the log's row for each trial
    moves: NDArray[np.uint8] | None  # every move, if they were recorded
    first_time: Time  # the time that the preparation and the first trial took
    time: Time  # the same for all the trials


class ShutOutGuard:
    """Ends a run once the goal has been out of reach for `MOVES_SHUT_OUT` moves."""

    def __init__(self, env: SearchEnv, log: TrialLog) -> None:
        self._env = env
        self._log = log
        self._looked_at = 0  # the moves that had been taken at the latest look
        self._in_reach_at = 0  # the same for the latest look that found a way to the goal

    def check(self, moves_taken: int) -> None:
        if moves_taken < self._looked_at + MOVES_SHUT_OUT // 10:  # Looks are rare, since one can search the whole map.
            return
        self._looked_at = moves_taken
        if not self._env.is_shut_out():
            self._in_reach_at = moves_taken
        if moves_taken - self._in_reach_at >= MOVES_SHUT_OUT:
            self._log.state.circling = True


def follow(
    loop: Loop,
    env: SearchEnv,
    log: TrialLog,
    *,
    preparation: Time,
    record: bool,
    progress: Progress,
    guard: ShutOutGuard | None,
) -> Played:
    """Run a loop to its end. The time that the agent's `preparation` took counts towards the first trial."""
    pages: list[NDArray[np.void]] = []
    trials = 0
    moves_of_finished_trials = 0
    first_time = Time(0.0, 0.0)
    moves = [next(loop)]  # The loop compiles before it first yields, so the clock starts after that.
    began = Time.now().minus(preparation)
    for latest in loop:
        if record:
            moves.append(latest)
        has_finished_a_trial = log.state["rows"] > 0
        if has_finished_a_trial:
            if not pages:
                first_time = Time.now().minus(began)
            page = log.collect()
            pages.append(page)
            trials += len(page)
            moves_of_finished_trials += sum(page["moves"].tolist())
        moves_taken = moves_of_finished_trials
        if not has_finished_a_trial:
            moves_taken += int(env.world.walker["steps"])
        if progress:
            progress(trials, moves_taken)
        if guard:
            guard.check(moves_taken)
    time = Time.now().minus(began)
    joined = b"".join(page.tobytes() for page in pages)  # For records, this is quicker than `np.concatenate`.
    return Played(
        rows=np.frombuffer(joined, log.page.dtype),
        moves=np.concatenate(moves) if record else None,
        first_time=first_time,
        time=time,
    )
