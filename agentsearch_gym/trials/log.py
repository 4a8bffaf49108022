"""The log of a run's trials, and the rule for when it stops. Both loops keep it through these kernels."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.tally import copy_tally, settle_expansions
from agentsearch_gym.envs.episodes import UNLIMITED
from agentsearch_gym.jit import Record, kernel, new_record, record_type

STOPS = ("running", "converged", "max_trials", "max_moves", "stalled")
RUNNING, CONVERGED, MAX_TRIALS, MAX_MOVES, STALLED = range(len(STOPS))

_COUNTS = "moves diagonals cells expansions generated updates waits peak_expansions peak_work g_updates"
_FIELDS = [*((name, np.int64) for name in _COUNTS.split()), ("learned", np.float64), ("reached", np.bool_)]
TRIAL = np.dtype(_FIELDS, align=True)
_PAGE = 4096  # the most trials that are logged before Python collects them

# A run to convergence has stalled after this many trials in a row that find no new cell, raise no h and change no g.
# If it has stood on more cells than this, it gets as many trials as cells.
_TRIALS_WITHOUT_LEARNING = 10_000
# It has also stalled after this many trials in a row that find no new cell, whatever they learn.
_TRIALS_WITH_LEARNING = 500_000
_FIRST_CHECKPOINT = 2**19  # the move of a trial at which `_is_circling` is first asked

Limit = int | None  # None for no limit


class TrialLog(NamedTuple):
    state: Record
    page: NDArray[np.void]  # the rows that Python has yet to collect: TRIAL, the cost, and the agent's own counters

    @classmethod
    def open(
        cls, max_trials: Limit, max_moves: Limit, until_converged: bool, work_per_move: Limit = None, *counters: str
    ) -> "TrialLog":
        state = new_record(
            trials_left=max_trials or UNLIMITED,
            moves_left=max_moves or UNLIMITED,  # as it stood at the start of this trial
            until_converged=until_converged,
            work_per_move=work_per_move or UNLIMITED,
            repeats=True,  # the same memory gives the same trial, which is not so once a wrapper has altered a move
            rows=0,  # how many rows of the page are filled
            expansions=0,  # this and the next four count this trial, up to its latest move
            work=0,
            waits=0,
            peak_expansions=0,
            peak_work=0,
            stops_circles=until_converged,  # whether a trial that goes round in circles ends the run
            checkpoint=_FIRST_CHECKPOINT,  # the move at which `_is_circling` is next asked
            progress=0.0,  # the sum of the cells found and the learning done, at the latest checkpoint
            circling=False,
            new_cells=0,  # how many cells were first stood on in this run
            earlier_cells=0,  # what `new_cells` was before this trial
            trials_on_old_cells=0,  # how many trials in a row have found no new cell
            trials_without_learning=0,  # how many in a row have neither found a new cell nor learned
            stop=RUNNING,
            converged=False,
        )
        return cls(state, np.empty(min(_PAGE, max_trials or _PAGE), row_type(*counters)))

    def collect(self) -> NDArray[np.void]:
        """Take the rows off the page. `take` copies them whole, where `copy` would go field by field."""
        rows = self.page.take(np.arange(self.state.rows))
        self.state.rows = 0
        return rows


@cache
def row_type(*counters: str) -> np.dtype[np.void]:
    counts = [(name, TRIAL[name]) for name in TRIAL.names or ()]
    return record_type(counts + [(name, np.float64) for name in ("cost", *counters)])


@kernel
def enter_move(state: Record, walker: Record, tally: Record) -> int:
    """Account for the thought behind a move, and return its work."""
    settle_expansions(tally)
    expansions = tally.expansions - state.expansions
    work = tally.expansions + tally.updates - state.work
    state.expansions = tally.expansions
    state.work += work
    state.peak_expansions = max(state.peak_expansions, expansions)
    state.peak_work = max(state.peak_work, work)
    if work > state.work_per_move:
        state.waits += (work - 1) // state.work_per_move
    if walker.steps >= state.checkpoint:
        state.circling = state.stops_circles and _is_circling(state, walker, tally)
    return int(work)


@kernel(inline=False)
def _is_circling(state: Record, walker: Record, tally: Record) -> bool:
    """Tell whether the latter half of a trial, far longer than its cells call for, found and learned nothing."""
    before = state.progress
    state.progress = walker.cells + tally.g_updates + tally.learned
    state.checkpoint *= 2
    return bool(state.progress == before and walker.steps > 4 * walker.cells**2)


@kernel
def enter_trial(log: TrialLog, walker: Record, tally: Record, cost: float, reached: bool, converged: bool) -> None:
    """Write the row of a trial that has ended, and decide whether the run goes on."""
    state = log.state
    settle_expansions(tally)
    # No step of its own fills the row, since numba could take a row that has counters for one that has none.
    row = log.page[state.rows]
    copy_tally(tally, row)
    row.moves = walker.steps
    row.diagonals = walker.diagonals
    row.cells = walker.cells
    row.reached = reached
    row.cost = cost
    row.waits = state.waits
    row.peak_expansions = state.peak_expansions
    row.peak_work = state.peak_work

    state.expansions = state.work = state.waits = state.peak_expansions = state.peak_work = 0
    state.checkpoint = _FIRST_CHECKPOINT
    state.progress = 0.0
    state.rows += 1
    state.trials_left -= 1
    state.moves_left -= walker.steps
    state.converged = converged

    if converged and state.until_converged:
        state.stop = CONVERGED
    elif state.circling:
        state.stop = STALLED
    elif state.trials_left == 0 and (reached or state.moves_left > 0):
        state.stop = MAX_TRIALS
    elif state.moves_left <= 0:
        state.stop = MAX_MOVES
    elif state.until_converged and _has_stalled(state, tally):
        state.stop = STALLED


@kernel
def _has_stalled(state: Record, tally: Record) -> bool:
    """Tell whether every later trial would repeat this one, or the agent has long got no further."""
    explored = state.new_cells > state.earlier_cells
    state.earlier_cells = state.new_cells
    learned = tally.learned > 0 or tally.g_updates > 0
    state.trials_on_old_cells = 0 if explored else state.trials_on_old_cells + 1
    state.trials_without_learning = 0 if explored or learned else state.trials_without_learning + 1
    return bool(
        (state.repeats and not tally.changed)
        or state.trials_without_learning >= max(_TRIALS_WITHOUT_LEARNING, state.new_cells)
        or state.trials_on_old_cells >= _TRIALS_WITH_LEARNING
    )
