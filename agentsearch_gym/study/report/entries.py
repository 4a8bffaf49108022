"""One agent on one set of problems, with all its seeds, and what it spent on each problem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agentsearch_gym.core.digits import written
from agentsearch_gym.study.document.table import Name
from agentsearch_gym.study.report.names import name_of
from agentsearch_gym.study.statistics import FEWEST_FOR_AN_INTERVAL, Numbers, Sample, Values, ratios
from agentsearch_gym.study.store.stored import Series
from agentsearch_gym.trials.run import USUAL_TRIALS

Flags = NDArray[np.bool_]


class Style(NamedTuple):
    """What a line is drawn by: an algorithm has a colour, and its variants differ in their marks and dashes."""

    algorithm: int
    variant: int = 0


class Problems(NamedTuple):
    """A set's problems: first those on which some agent has been run, in order, and then the rest."""

    numbers: Numbers  # of the former only
    optima: Values  # NaN where no run has told it; the least, if agents move by different rules
    maps: Numbers | None  # None if there are too few for intervals to hold for other maps
    sets: Numbers | None = None  # which set each problem is from, if several are pooled

    @classmethod
    def of(cls, series: Sequence[Series]) -> "Problems":
        runs = pl.concat(each.runs.select("problem", "map_key", "optimal_cost") for each in series)
        known = runs.group_by("problem").agg(pl.first("map_key"), pl.min("optimal_cost")).sort("problem")
        unplayed = series[0].planned - len(known)
        kinds, maps = np.unique(known["map_key"].to_numpy(), return_inverse=True)
        maps = np.append(maps, len(kinds) + np.arange(unplayed))
        return cls(
            numbers=known["problem"].to_numpy(),
            optima=np.pad(known["optimal_cost"].to_numpy(), (0, unplayed), constant_values=np.nan),
            maps=maps if len(kinds) >= FEWEST_FOR_AN_INTERVAL else None,
        )

    def places_of(self, runs: pl.DataFrame) -> Numbers:
        return np.searchsorted(self.numbers, runs["problem"].to_numpy())


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """A row of the tables and a line of the figures. Its arrays are indexed by seed and then by problem.

    Attributes:
        series: The runs of all its seeds.
        seeds: How many seeds it has.
        seed_of_run: For each of the runs, its row in the arrays.
        problem_of_run: For each of the runs, its column in the arrays.
        details: The parameters and settings that its printed name gives, in words.
        as_typed: Whether even a paper must call it as the user did.
    """

    series: Series
    seeds: int
    seed_of_run: Numbers
    problem_of_run: Numbers
    problems: Problems
    style: Style
    details: dict[str, str]
    as_typed: bool = False

    @property
    def label(self) -> str:
        """Its name in `load_results`, or the name that its seeds share."""
        return self.series.agent

    @property
    def key(self) -> tuple[object, ...]:
        """What tells it from the other entries on its set, and is the same on every set."""
        return self.label, *self.series.settings.items()

    @cached_property
    def name(self) -> Name:
        name = name_of(self.series, self.details)
        return Name(name.typed, name.typed) if self.as_typed else name

    @property
    def spoken(self) -> str:
        """Its name in a sentence, where the signs for its kind would only puzzle."""
        if self.as_typed:
            return self.name.typed
        return name_of(self.series, self.details, signs=False).printed

    @property
    def fixed_trials(self) -> int | None:
        """How many trials its totals are over, or None for as many as it takes to converge."""
        fixed, most = self.series.settings["fixed_trials"], self.series.settings["max_trials"]
        if not fixed and (self.series.has_doors or most == 1):
            return most or USUAL_TRIALS
        return cast(int | None, fixed)

    @property
    def budget(self) -> int | None:
        return cast(int | None, self.series.settings["work_per_move"])

    @property
    def independent(self) -> bool:
        return not self.series.settings["keep"]

    @property
    def failures(self) -> int:
        return self.series.runs["error"].count()

    @property
    def missed(self) -> Flags:
        """Which runs converged again after a shortcut, but on no shorter a path."""
        return self.column("recovery_converged") > self.column("recovered")

    @property
    def has_results(self) -> bool:
        return len(self.series.runs) > self.failures

    @property
    def trained_problems(self) -> int:
        """How many of the problems that it played are on maps that it was trained on."""
        maps = self.series.information and self.series.information.trained_on
        return self.series.runs.filter(pl.col("map").is_in(maps))["problem"].n_unique() if maps else 0

    @property
    def missing_runs(self) -> str:
        """Say how many of its runs have no result, if any. As costs they count as perfect walks, and look too good."""
        counts = {"failed": self.failures, "not run": int((~self.ended).sum())}
        return ", ".join(f"{count:,} of {self.ended.size:,} {what}" for what, count in counts.items() if count)

    @cached_property
    def ended(self) -> Flags:
        return ~np.isnan(self.column("problem"))

    @property
    def all_seeds_ended(self) -> Flags:
        """On which problems every seed has been run."""
        return np.asarray(self.ended.all(axis=0))

    @cached_property
    def solved(self) -> Flags:
        return np.equal(self.column("first_solved"), 1)

    @cached_property
    def complete(self) -> Flags:
        """Which runs have their totals: they converged, or reached the goal in each of a fixed number of trials."""
        if self.fixed_trials is None:
            return np.equal(self.column("converged"), 1)
        return np.equal(self.column("trials"), self.fixed_trials) & np.equal(self.column("cut_off_trials"), 0)

    @property
    def cut_off(self) -> int:
        """How many of its runs were stopped by a limit before they had their totals."""
        return len(self.series.runs) - self.failures - int(self.complete.sum())

    @cached_property
    def optima(self) -> Values:
        """The optimal cost of each problem. A run that failed does not know it, but another agent's may."""
        own = np.fmin.reduce(self.column("optimal_cost"))
        return np.where(np.isnan(own), self.problems.optima, own)

    @cached_property
    def excess(self) -> float:
        """By what share the paths on which its runs converged are longer than the optimal ones."""
        settled = self.series.runs.filter("converged")
        if self.fixed_trials is not None or settled["final_optimal"].all():
            return 0.0
        return float(settled["final_cost"].sum()) / float(settled["optimal_cost"].sum()) - 1

    @property
    def longer(self) -> str:
        """Say `excess` in words, if there is any."""
        return f"{written(100 * self.excess, ',.0f')}% longer" if self.excess else ""

    def column(self, key: str) -> Values:
        """Return a column of the results, with NaN for what is not known. `last_cost` is the last trial's cost."""
        if key.startswith("last_"):
            return self._in_last_trial(key.removeprefix("last_"))
        if key == "total_cpu_seconds":
            key = "cpu_seconds"
        runs = self.series.runs
        values = np.full((self.seeds, self.series.planned), np.nan)
        if key in runs.columns:
            values[self.seed_of_run, self.problem_of_run] = runs[key].cast(pl.Float64).to_numpy()
        return values

    def spent(self, key: str) -> Sample | None:
        """Return a figure that only grows as a run goes on, or None if the agent does not count it.

        A run that failed or has yet to be made counts as at least what any run must spend.
        """
        values = self.column(key)
        unknown = np.isnan(values)
        if unknown.all() and not key.endswith("_cost"):
            return None
        if key.endswith("_game_time") and self._counts_nothing:
            return None
        is_distance = key.endswith(("_cost", "_game_time"))
        unavoidable = np.nan_to_num(self.optima) if is_distance else float(key == "trials")
        if key.startswith("last_"):
            finished = np.equal(self.column("last_reached"), 1)
        else:
            finished = self.solved if key.startswith("first_") else self.complete
        return self.sample(np.where(unknown, unavoidable, values), unknown | ~finished)

    def over_optimal(self, key: str) -> Sample | None:
        """Set a cost against the optimum. A fixed number of trials is set against as many optimal ones."""
        spent = self.spent(key)
        if spent is None:
            return None
        trials = (self.fixed_trials or 1) if key.startswith("total_") else 1
        return self._over_optimal(spent.least / trials, spent.bounded)

    def by_trial(self, trials: Sequence[int], quantity: str = "cost") -> list[Sample]:
        """Set a cost against the optimum in each of these trials. A run that has converged goes on as it ended."""
        costs = self._in_trials(quantity, trials)
        reached = np.equal(self._in_trials("reached", trials), 1)
        if self.fixed_trials is None:
            goes_on = np.isnan(costs) & self.complete
            final = self.column("final_cost")
            walked_it = np.isclose(self._in_last_trial("cost"), final)  # RIBS finds a path that it never walks.
            costs = np.where(goes_on, np.where(walked_it, self._in_last_trial(quantity), final), costs)
            reached |= goes_on
        return [self._over_optimal(cost, ~arrived) for cost, arrived in zip(costs, reached, strict=True)]

    @cached_property
    def spl_by_trial(self) -> Values:
        """The SPL of every run in each of a fixed number of trials. One that was cut off or failed scores 0."""
        trials = range(1, (self.fixed_trials or 1) + 1)
        return np.array([1 / each.most for each in self.by_trial(trials)])

    def sample(self, spent: Values, cut_off: Flags | bool = False) -> Sample:
        sample = Sample.of(spent, cut_off, self.problems.maps)
        return replace(sample, independent=self.independent, sets=self.problems.sets)

    def played(self, sample: Sample) -> Sample:
        """Keep the problems on which every seed has been run."""
        return sample[self.all_seeds_ended]

    def without(self, *keys: str) -> "Entry":
        """Return the entry under a name that leaves these parameters or settings out."""
        details = {key: words for key, words in self.details.items() if key not in keys}
        return self if details == self.details else replace(self, details=details, as_typed=False)

    @cached_property
    def _counts_nothing(self) -> bool:
        """Whether it moved without counting any work. Format 2 stored its distance as its game time, which misleads."""
        return bool(np.nansum(self.column("total_moves")) and not np.nansum(self.column("total_work")))

    def _in_trials(self, key: str, trials: Sequence[int]) -> Values:
        """Return a column of the curves, as an array for each of these trials."""
        values = np.full((len(trials), self.seeds, self.series.planned), np.nan)
        found = self._curves(key, pl.col("trial").is_in(trials))
        runs, places = found["row"].to_numpy(), np.searchsorted(trials, found["trial"].to_numpy())
        values[places, self.seed_of_run[runs], self.problem_of_run[runs]] = found["value"].to_numpy()
        return values

    def _in_last_trial(self, key: str) -> Values:
        values = np.full((self.seeds, self.series.planned), np.nan)
        found = self._curves(key, pl.col("trial") == (self.fixed_trials or pl.col("trials")))
        runs = found["row"].to_numpy()
        values[self.seed_of_run[runs], self.problem_of_run[runs]] = found["value"].to_numpy()
        return values

    def _curves(self, key: str, wanted: pl.Expr) -> pl.DataFrame:
        """Return the `row` of the run, the `trial` and the `value` of some trials. Those of a recovery are left out."""
        if key not in self.series.curves.collect_schema():
            return pl.DataFrame(schema={"row": pl.Int64, "trial": pl.Int64, "value": pl.Float64})
        rows = self.series.runs.lazy().select("run", "trials").with_row_index("row")
        played = self.series.curves.select("run", "trial", value=pl.col(key).cast(pl.Float64))
        return played.join(rows, on="run").filter(wanted, pl.col("trial") <= pl.col("trials")).collect()

    def _over_optimal(self, spent: Values, cut_off: Flags) -> Sample:
        """No walk to the goal is shorter than the optimum, however early it was cut off."""
        return self.sample(np.fmax(1, ratios(spent, np.where(self.optima > 0, self.optima, np.nan))), cut_off)
