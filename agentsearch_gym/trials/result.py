"""What `run_trials` returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.problem import BaseProblem, Luck, Movement
from agentsearch_gym.errors import InputError
from agentsearch_gym.trials.footprints import Footprints

LEARNING_COUNTS = ("learned", "g_updates")


@dataclass(frozen=True, repr=False, eq=False)
class Trials:
    """The record of one call of `run_trials`. Each array has an entry for each trial.

    Attributes:
        problem: The problem that was played, on its map as the run left it.
        movement: The rules of movement, or None on a graph.
        converged: Whether the agent claimed convergence after its last trial.
        stop: Why the run ended: "converged", "max_trials", "max_moves", or "stalled" if the agent had not converged
            and was getting no further.
        reached: Whether the trial reached the goal, rather than being cut off.
        costs: The distance walked.
        moves: The number of moves, illegal ones included.
        diagonals: How many of the moves were diagonal.
        expansions: How often the agent looked at a node's successors.
        generated: The different nodes that each of its searches reached, summed.
        updates: How often it worked out a node's learned value.
        waits: The turns spent waiting for moves that took more than `work_per_move`. It is None if `work` is.
        peak_expansions: The most expansions spent on one move.
        peak_work: The most work spent on one move.
        cells: The number of different cells stood on.
        learned: The sum of the rises in h. It is None if the agent does not count them.
        g_updates: How often a node's g changed. It is None if the agent does not count that.
        total_cells: The number of different cells stood on in all the trials together.
        first_seconds: The time that the first trial took, with the agent's preparation and without compiling.
        seconds: The same for all the trials together.
        setup_seconds: The time for work that serves many problems, which the two times above leave out.
        settled_cost: The cost of a converged agent's later trials, if they differ from its last one.
        compiled: Whether the compiled loop ran.
        recorded_moves: With `record=True`, every move of the run: 0 to 7 clockwise from north, or an edge's number.
        work_per_move: The work that a move could take without waiting, if game time was measured.
        counters: The agent's own counters, by name.
        first_cpu_seconds: `first_seconds` in processor time.
        cpu_seconds: `seconds` in processor time. Both are of the playing thread, so waiting for a busy machine does
            not stretch them.
        memory_bytes: In a study, what `Agent.memory_bytes` gave at the end of the run. `run_trials` leaves it None,
            since weighing a large dict can take as long as the run.
        counted_before: Whether the agent counted its work in an earlier run.
        keeps_count_of: Which of `learned` and `g_updates` the agent counts: those that it declares, and those that
            have risen above 0 in this run or an earlier one.
        luck: What decided the first trial's doors and slips. It is None if the map was changed during the run.
        footprints: The cells that were stood on, for pictures. It is None for a run that was played in a batch.
    """

    problem: BaseProblem
    movement: Movement | None
    converged: bool
    stop: str
    reached: NDArray[np.bool_]
    costs: NDArray[np.float64]
    moves: NDArray[np.int64]
    diagonals: NDArray[np.int64]
    expansions: NDArray[np.int64]
    generated: NDArray[np.int64]
    updates: NDArray[np.int64]
    waits: NDArray[np.int64] | None
    peak_expansions: NDArray[np.int64]
    peak_work: NDArray[np.int64]
    cells: NDArray[np.int64]
    learned: NDArray[np.float64] | None
    g_updates: NDArray[np.int64] | None
    total_cells: int
    first_seconds: float
    seconds: float
    setup_seconds: float = 0.0
    settled_cost: float | None = None
    compiled: bool = False
    recorded_moves: NDArray[np.uint8] | None = None
    work_per_move: int | None = None
    counters: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    first_cpu_seconds: float | None = None
    cpu_seconds: float | None = None
    memory_bytes: int | None = None
    counted_before: bool = False
    keeps_count_of: tuple[str, ...] = ()
    luck: Luck | None = field(default_factory=Luck)
    footprints: Footprints | None = None

    def __post_init__(self) -> None:
        if self.work is None:
            object.__setattr__(self, "waits", None)
        kept = tuple(name for name in LEARNING_COUNTS if name in self.keeps_count_of or _has_any(getattr(self, name)))
        object.__setattr__(self, "keeps_count_of", kept)
        for name in LEARNING_COUNTS:
            if name not in kept:
                object.__setattr__(self, name, None)

    @cached_property
    def optimal_cost(self) -> float:
        """The cost of a cheapest path on the map as the run left it, with every door open, or infinity if none is left.

        It is found on first use, since that can take longer than the run.
        """
        return self.problem.least_cost_under(self.movement)

    @property
    def trials(self) -> int:
        """The number of trials."""
        return len(self.moves)

    @property
    def total_cost(self) -> float:
        """The distance walked in all the trials together."""
        if self.problem.is_weighted or self.movement is None:
            return math.fsum(self.costs)
        diagonals = _total(self.diagonals)
        straights = _total(self.moves) - diagonals
        return straights + diagonals * self.movement.diagonal_cost

    @cached_property
    def work(self) -> NDArray[np.int64] | None:
        """Each trial's expansions and updates. It is None if the agent has moved and never counted anything."""
        work = self.expansions + self.updates
        keeps_count = self.counted_before or _has_any(work)
        return work if keeps_count or not _has_any(self.moves) else None

    @property
    def game_times(self) -> NDArray[np.float64] | None:
        """Each trial's distance and its waits, each at the problem's `step_cost`. It is None where `work` is."""
        return None if self.waits is None else self.costs + self.waits * self.problem.step_cost

    @property
    def revisits(self) -> NDArray[np.float64]:
        """In each trial, the mean number of returns to a cell that it had stood on: the measure of scrubbing."""
        return (self.moves + 1) / self.cells - 1

    @property
    def final_cost(self) -> float:
        """The cost of the path that the agent ended on: its last trial's or, for RIBS, the one that it found."""
        return float(self.costs[-1]) if self.settled_cost is None else self.settled_cost

    def summary(self) -> dict[str, Any]:
        """Return the run as one row of plain values."""
        counts = self._counts
        reached = self.reached
        is_optimal = math.isclose(self.final_cost, self.optimal_cost, rel_tol=1e-13)
        row = {
            "converged": self.converged,
            "stop": self.stop,
            "trials": self.trials,
            "cut_off_trials": self.trials - _total(reached),
            "optimal_cost": self.optimal_cost,
            "first_solved": bool(reached[0]),
            "first_cost": float(self.costs[0]),
            "first_seconds": self.first_seconds,
            "final_cost": self.final_cost,
            "final_optimal": bool(reached[-1]) and is_optimal,
            "total_cost": self.total_cost,
            "total_moves": _total(self.moves),
            "peak_expansions": None if counts["expansions"] is None else max(self.peak_expansions.tolist()),
            "seconds": self.seconds,
            "setup_seconds": self.setup_seconds,
            "first_cpu_seconds": self.first_cpu_seconds,
            "cpu_seconds": self.cpu_seconds,
            "memory_bytes": self.memory_bytes,
            "peak_work": None if counts["work"] is None else max(self.peak_work.tolist()),
            "learned": None if self.learned is None else _total(self.learned),
            "g_updates": None if self.g_updates is None else _total(self.g_updates),
        }
        for name, values in counts.items():
            row[f"first_{name}"] = None if values is None else values.item(0)
            row[f"total_{name}"] = None if values is None else _total(values)
        return row

    def curve(self) -> dict[str, NDArray[Any]]:
        """Return the figures of each trial, by column. Counts that the agent did not keep are left out."""
        walked = {"cost": self.costs, "moves": self.moves, "revisits": self.revisits, "reached": self.reached}
        counts = self._counts | {"learned": self.learned}
        return walked | {name: values for name, values in counts.items() if values is not None}

    @cached_property
    def _counts(self) -> dict[str, NDArray[Any] | None]:
        """Each trial's counts of work and the agent's own counters, or None for those that it did not keep.

        Every search generates its root, so an agent with expansions but no generated nodes counted only expansions.
        """
        counts: dict[str, NDArray[Any] | None]
        counts = dict.fromkeys(("expansions", "generated", "updates", "work", "waits", "game_time"))
        if self.work is not None:
            counts["expansions"] = self.expansions
            counted_only_expansions = _has_any(self.expansions) and not _has_any(self.generated)
            if not counted_only_expansions:
                counts.update(generated=self.generated, updates=self.updates, work=self.work)
                if self.work_per_move is not None:
                    counts.update(waits=self.waits, game_time=self.game_times)
        return counts | self.counters

    def path(self, trial: int = 0) -> Any:
        """Return every place stood on in a trial, from the start on: an array of (x, y), or a list of nodes' ids."""
        return self.problem.as_path(self.places(trial))

    def places(self, trial: int = 0) -> NDArray[np.int64]:
        """As `path`, but with the nodes' numbers in place of their ids."""
        if self.recorded_moves is None:
            raise InputError("paths are kept only by run_trials(..., record=True)")
        if self.luck is None:
            raise InputError("the map was changed during this run, so its moves no longer tell where the agent stood")
        end = int(np.cumsum(self.moves)[trial])
        moves = self.recorded_moves[end - self.moves[trial] : end]
        earlier_trials = range(self.trials)[trial]  # A negative `trial` counts from the end.
        luck = self.luck._replace(played=self.luck.played + earlier_trials)
        return self.problem.places_along(moves, self.movement, luck)

    def _repr_png_(self) -> bytes | None:
        """Return the picture that a notebook shows, which is that of `plots.run`."""
        from agentsearch_gym.trials.pictures.run_drawing import png_of  # Matplotlib is slow to load.

        return png_of(self)

    def __repr__(self) -> str:
        costs = self.costs
        return (
            f"Trials({self.stop}, trials={self.trials}, first cost {costs[0]:.2f}, last {costs[-1]:.2f}, "
            f"optimal {self.optimal_cost:.2f}, total {self.total_cost:.2f})"
        )


def _has_any(counts: NDArray[Any] | None) -> bool:
    """Tell whether a count rose above 0 in any trial. On short arrays this is several times quicker than `any`."""
    return counts is not None and bool(np.count_nonzero(counts))


def _total(values: NDArray[Any]) -> float:
    """Add up the trials' figures. Whole numbers give an int, and Python adds a few of those faster than NumPy does."""
    return float(values.sum()) if values.dtype.kind == "f" else sum(values.tolist())
