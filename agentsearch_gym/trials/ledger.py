"""The account of a run, and the rule for when it stops. Both loops keep it through these kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.jit import Record, kernel, new_record

UNLIMITED = 2**62

STOPS = ("running", "converged", "max_trials", "max_moves", "stalled")
RUNNING, CONVERGED, MAX_TRIALS, MAX_MOVES, STALLED = range(len(STOPS))

TRIAL = np.dtype(
    [
        ("moves", np.int64),
        ("diagonals", np.int64),
        ("expansions", np.int64),
        ("peak_expansions", np.int64),
        ("cells", np.int64),
        ("learned", np.float64),
        ("g_updates", np.int64),
        ("reached", np.bool_),
    ],
    align=True,
)
_PAGE = 4096  # trials


class Ledger(NamedTuple):
    state: Record
    page: NDArray[np.void]  # the TRIAL rows that Python has yet to collect

    @classmethod
    def open(cls, max_trials: int | None, max_moves: int | None, until_converged: bool) -> "Ledger":
        state = new_record(
            trials_left=max_trials or UNLIMITED,
            moves_left=max_moves or UNLIMITED,  # at the start of this trial
            until_converged=until_converged,
            repeats=True,  # the same memory gives the same trial, which is not so once a wrapper has altered a move
            rows=0,  # filled on the page
            peak_expansions=0,  # for one move, in this trial
            new_cells=0,  # first stood on in this run
            stop=RUNNING,
            converged=False,
        )
        return cls(state, np.empty(min(_PAGE, max_trials or _PAGE), TRIAL))

    def collect(self) -> NDArray[np.void]:
        """Take the rows off the page."""
        rows, self.state.rows = self.page[: self.state.rows].copy(), 0
        return rows


@kernel
def enter_trial(ledger: Ledger, walker: Record, tally: Record, reached: bool, converged: bool) -> None:
    """Write the row of a trial that has ended, and decide whether the run goes on."""
    state, row = ledger.state, ledger.page[ledger.state.rows]
    row.moves, row.diagonals, row.cells, row.reached = walker.steps, walker.diagonals, walker.cells, reached
    row.expansions, row.learned, row.g_updates = tally.expansions, tally.learned, tally.g_updates
    row.peak_expansions, state.peak_expansions = state.peak_expansions, 0
    state.rows += 1
    state.trials_left -= 1
    state.moves_left -= walker.steps
    state.converged = converged
    if converged and state.until_converged:
        state.stop = CONVERGED
    elif state.trials_left == 0 and (reached or state.moves_left > 0):
        state.stop = MAX_TRIALS
    elif state.moves_left <= 0:
        state.stop = MAX_MOVES
    elif state.until_converged and state.repeats and not tally.changed:  # every later trial would repeat this one
        state.stop = STALLED
