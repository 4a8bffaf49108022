"""The trial loop for an agent whose first moves are chosen in Python, and all its others by a compiled agent."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.agent import Agent, CompiledAgent, Observation
from agentsearch_gym.core.world import at_goal, cost_so_far, put_on_start
from agentsearch_gym.envs.base import SearchEnv
from agentsearch_gym.envs.episodes import UNLIMITED
from agentsearch_gym.trials.compiled_loop import play_compiled
from agentsearch_gym.trials.log import RUNNING, Limit, TrialLog, enter_move, enter_trial, row_type

Moves = NDArray[np.uint8]

_STEPS_A_YIELD = 256


class Relay(Agent):
    """An agent that *leads* for the first part of a problem's first trial, and leaves all the rest to its backup.

    Attributes:
        backup: The compiled agent that takes over.
        is_leading: Whether the backup has yet to take over.
    """

    backup: CompiledAgent[Any]
    is_leading: bool

    @abstractmethod
    def lead(self, observation: Observation) -> int | None:
        """Return an action, or else begin the backup's trial from here and return None."""

    @abstractmethod
    def update_tally(self) -> None:
        """Bring `tally` up to date with what the backup has counted."""

    def act(self, observation: Observation) -> int:
        self._require_trial()
        action = self.lead(observation) if self.is_leading else None
        if action is None:
            action = self.backup.act(observation)
            self.update_tally()
        return action


def play_relay(relay: Relay, env: SearchEnv, log: TrialLog, step_limit: Limit, record: bool) -> Iterator[Moves]:
    """Play a begun trial and those after it. Yield as `play_compiled` does."""
    world = env.world
    first_trial = int(world.walker.trial)
    yield np.zeros(0, np.uint8)
    if relay.is_leading:
        yield from _play_shared_trial(relay, env, log, step_limit, record)
        if log.state.stop != RUNNING:
            return
        put_on_start(world)
        relay.begin_trial(relay.briefing)
    yield from _play_backups_trials(relay, env, log, step_limit, record)
    log.state.new_cells = np.count_nonzero(world.last_trial >= first_trial) - 1


def _play_shared_trial(relay: Relay, env: SearchEnv, log: TrialLog, step_limit: Limit, record: bool) -> Iterator[Moves]:
    """Play the trial that the relay leads, and enter it in the log. It cannot show convergence."""
    walker = env.world.walker
    yield from _play_lead(relay, env, log, step_limit)
    if relay.is_leading:
        relay.end_trial(at_goal(walker))
    else:
        yield from _finish_trial(relay.backup, env, log, step_limit, record)
        relay.update_tally()
        relay.record_verdict(False)
    log.state.new_cells = walker.cells - 1
    enter_trial(log, walker, relay.tally, cost_so_far(env.world), at_goal(walker), False)
    yield np.zeros(0, np.uint8)


def _play_lead(relay: Relay, env: SearchEnv, log: TrialLog, step_limit: Limit) -> Iterator[Moves]:
    """Play until the backup takes over, or the trial is at an end."""
    walker, state = env.world.walker, log.state
    allowed = min(int(state.moves_left), step_limit or UNLIMITED)
    moves: list[int] = []
    while not (at_goal(walker) or walker["steps"] >= allowed or state["circling"]):
        action = relay.lead(env.observe())
        if action is None:
            break
        moves.append(env.walk(action))
        enter_move.entry(state, walker, relay.tally)
        if len(moves) == _STEPS_A_YIELD:
            yield np.array(moves, np.uint8)
            moves.clear()
    yield np.array(moves, np.uint8)


def _finish_trial(
    backup: CompiledAgent[Any], env: SearchEnv, log: TrialLog, step_limit: Limit, record: bool
) -> Iterator[Moves]:
    """Have the backup play the rest of a trial under a log of its own, and add its waits and peaks to the run's."""
    state = log.state
    rest = TrialLog.open(1, int(state.moves_left), False, int(state.work_per_move), *backup.counters)
    rest.state.stops_circles = state.stops_circles
    for moves in play_compiled(backup, env.world, rest, step_limit, record):
        yield moves
        rest.state.circling |= state.circling  # The run's guard may have found the goal shut in.
    (row,) = rest.collect()
    state.circling = rest.state.circling
    state.waits += row["waits"]
    state.peak_expansions = max(state.peak_expansions, row["peak_expansions"])
    state.peak_work = max(state.peak_work, row["peak_work"])


def _play_backups_trials(
    relay: Relay, env: SearchEnv, log: TrialLog, step_limit: Limit, record: bool
) -> Iterator[Moves]:
    """Have the backup play whole trials, in which the relay's other counters stay at 0.

    It writes on a page that has only its own counters, so that its loop need not be compiled for another kind of row.
    """
    page = np.empty(len(log.page), row_type(*relay.backup.counters))
    columns = list(page.dtype.names or ())
    for moves in play_compiled(relay.backup, env.world, TrialLog(log.state, page), step_limit, record):
        if rows := log.state["rows"]:
            log.page[:rows] = 0
            log.page[columns][:rows] = page[:rows]
        yield moves
    relay.update_tally()
    relay.record_verdict(log.state.converged)
