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
from agentsearch_gym.study.plan.information import pooled_information
from agentsearch_gym.study.report.names import name_of
from agentsearch_gym.study.statistics import FEWEST_FOR_AN_INTERVAL, Maps, Sample, Values, ratios
from agentsearch_gym.study.store import columns, stored
from agentsearch_gym.trials.run import USUAL_TRIALS


class Style(NamedTuple):
    """What a line is drawn by: an algorithm has a colour, and its variants differ in their marks and dashes."""

    algorithm: int
    variant: int = 0


class Problems(NamedTuple):
    """A set's problems: first those on which some agent has been run, in order, and then the rest."""

    numbers: NDArray[np.int64]  # of the former only
    optima: Values  # NaN where no run has told it; the least, if agents move by different rules
    maps: Maps  # None if there are too few for intervals to hold for other maps

    @classmethod
    def of(cls, series: Sequence[stored.Series]) -> "Problems":
        runs = pl.concat(each.runs.select("problem", "map_key", "optimal_cost") for each in series)
        known = runs.group_by("problem").agg(pl.first("map_key"), pl.min("optimal_cost")).sort("problem")
        planned, (kinds, maps) = series[0].planned, np.unique(known["map_key"].to_numpy(), return_inverse=True)
        unplayed = planned - len(known)
        optima = np.pad(known["optimal_cost"].to_numpy(), (0, unplayed), constant_values=np.nan)
        maps = np.append(maps, len(kinds) + np.arange(unplayed))
        return cls(known["problem"].to_numpy(), optima, maps if len(kinds) >= FEWEST_FOR_AN_INTERVAL else None)


@dataclass(frozen=True, eq=False)
class Entry:
    """A row of the tables and a line of the figures. Its arrays are indexed by seed and then by problem."""

    series: stored.Series  # the runs of all its seeds, one seed after another
    seeds: list[int]  # how many of those runs each seed has
    problems: Problems
    style: Style
    details: dict[str, str]  # the parameters and settings that its printed name gives, in words
    as_typed: bool = False  # whether even a paper must call it as the user did

    @cached_property
    def name(self) -> Name:
        name = name_of(self.series, self.details)
        return Name(name.typed, name.typed) if self.as_typed else name

    @property
    def fixed_trials(self) -> int | None:
        """How many trials its totals are over, or None for as many as it takes to converge."""
        fixed, most = self.series.settings["fixed_trials"], self.series.settings["max_trials"]
        return fixed or (most or USUAL_TRIALS if self.series.has_doors or most == 1 else None)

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
    def missed(self) -> NDArray[np.bool_]:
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
        """Say how many of its runs have no result, if any. Those count as perfect walks, so it would look too good."""
        counts = {"failed": self.failures, "not run": int((~self.ended).sum())}
        return ", ".join(f"{count:,} of {self.ended.size:,} {what}" for what, count in counts.items() if count)

    @cached_property
    def ended(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.column("problem"))

    @cached_property
    def solved(self) -> NDArray[np.bool_]:
        return np.equal(self.column("first_solved"), 1)

    @cached_property
    def complete(self) -> NDArray[np.bool_]:
        """Which runs have their totals: they converged, or reached the goal in each of a fixed number of trials."""
        if self.fixed_trials is None:
            return np.equal(self.column("converged"), 1)
        return np.equal(self.column("trials"), self.fixed_trials) & np.equal(self.column("cut_off_trials"), 0)

    @cached_property
    def optima(self) -> Values:
        """The optimal cost of each problem. A run that failed does not know it, but another agent's may."""
        own = np.fmin.reduce(self.column("optimal_cost"))
        return np.where(np.isnan(own), self.problems.optima, own)

    @cached_property
    def longer_paths(self) -> tuple[int, int, float]:
        """How many runs settled on a path that is not optimal, of how many that converged, and by what share in all."""
        settled = self.series.runs.filter("converged")
        longer = len(settled.filter(~pl.col("final_optimal")))
        excess = float(settled["final_cost"].sum()) / float(settled["optimal_cost"].sum()) - 1 if longer else 0
        return longer, len(settled), excess

    @property
    def excess(self) -> str:
        """Say by what percentage its final paths are longer than the optimal ones, if they are."""
        longer, _, share = self.longer_paths
        return f"{written(100 * share, ',.0f')}%" if longer and self.fixed_trials is None else ""

    def column(self, key: str) -> Values:
        """Return a column of the results, with NaN for what is not known. `last_cost` is the last trial's cost."""
        if key.startswith("last_"):
            return np.asarray(self._in_trials(key.removeprefix("last_"), [self.fixed_trials or 1])[0])
        key = "cpu_seconds" if key == "total_cpu_seconds" else key
        runs, values = self.series.runs, np.full((len(self.seeds), self.series.planned), np.nan)
        if key in runs.columns:
            values[self._places] = runs[key].cast(pl.Float64).to_numpy()
        return values

    def spent(self, key: str) -> Sample | None:
        """Return a figure that only grows as a run goes on, or None if the agent does not count it.

        A run that failed or has yet to be made counts as at least what any run must spend.
        """
        values = self.column(key)
        unknown, is_distance = np.isnan(values), key.endswith(("_cost", "_game_time"))
        if (unknown.all() and not key.endswith("_cost")) or (key.endswith("_game_time") and self._counts_nothing):
            return None
        unavoidable = np.nan_to_num(self.optima) if is_distance else float(key == "trials")
        if key.startswith("last_"):
            finished = np.equal(self.column("last_reached"), 1)
        else:
            finished = self.solved if key.startswith("first_") else self.complete
        return self.sample(np.where(unknown, unavoidable, values), unknown | ~finished)

    def over_optimal(self, key: str) -> Sample | None:
        spent = self.spent(key)
        return None if spent is None else self._over_optimal(spent.least, spent.bounded)

    def by_trial(self, trials: Sequence[int]) -> list[Sample]:
        """Return cost over optimal in each of these trials. A run that has converged goes on at its final cost."""
        costs, reached = self._in_trials("cost", trials), np.equal(self._in_trials("reached", trials), 1)
        goes_on = np.isnan(costs) & self.complete & (self.fixed_trials is None)
        costs = np.where(goes_on, self.column("final_cost"), costs)
        return [self._over_optimal(cost, ~arrived) for cost, arrived in zip(costs, goes_on | reached, strict=True)]

    def sample(self, spent: Values, cut_off: NDArray[np.bool_] | bool = False) -> Sample:
        return Sample.of(spent, cut_off, self.independent, self.problems.maps)

    def without(self, *keys: str) -> "Entry":
        """Return the entry under a name that leaves these parameters or settings out."""
        details = {key: words for key, words in self.details.items() if key not in keys}
        return self if details == self.details else replace(self, details=details, as_typed=False)

    @cached_property
    def _counts_nothing(self) -> bool:
        """Whether it moved without counting any work. Format 2 stored its distance as its game time, which misleads."""
        return bool(np.nansum(self.column("total_moves")) and not np.nansum(self.column("total_work")))

    @cached_property
    def _places(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The row and the column of each of its runs."""
        problems = np.searchsorted(self.problems.numbers, self.series.runs["problem"].to_numpy())
        return np.repeat(np.arange(len(self.seeds)), self.seeds), problems

    def _in_trials(self, key: str, trials: Sequence[int]) -> Values:
        """Return a column of the curves, as an array for each of these trials. Those of a recovery are left out."""
        values = np.full((len(trials), len(self.seeds), self.series.planned), np.nan)
        if key in self.series.curves.collect_schema():
            rows = self.series.runs.lazy().select("run", "trials").with_row_index("row")
            played = self.series.curves.filter(pl.col("trial").is_in(trials)).select("run", "trial", value=key)
            found = played.join(rows, on="run").filter(pl.col("trial") <= pl.col("trials")).collect()
            seeds, problems = (each[found["row"].to_numpy()] for each in self._places)
            places = np.searchsorted(trials, found["trial"].to_numpy())
            values[places, seeds, problems] = found["value"].cast(pl.Float64).to_numpy()
        return values

    def _over_optimal(self, spent: Values, cut_off: NDArray[np.bool_]) -> Sample:
        """No walk to the goal is shorter than the optimum, however early it was cut off."""
        return self.sample(np.fmax(1, ratios(spent, np.where(self.optima > 0, self.optima, np.nan))), cut_off)


def unseen_shortcuts(entries: Sequence[Entry]) -> NDArray[np.int64]:
    """Return the numbers of the problems on which some run missed the shortcut, and none recovered."""
    missed = np.vstack([each.missed for each in entries]).any(axis=0)
    recovered = np.vstack([each.column("recovered") == 1 for each in entries]).any(axis=0)
    return entries[0].problems.numbers[np.flatnonzero(missed & ~recovered)]


def after_the_change(entries: Sequence[Entry]) -> dict[Entry, Entry]:
    """Give for each entry its recoveries, as an entry of their own whose totals are those from the change on.

    A run that missed its shortcut would go on for ever without recovering, so it counts as cut off. One that did not
    get as far as the change counts as a failed one does. The `unseen_shortcuts` cannot tell the agents apart, and are
    left out. Without `then`, or with no problem left, the result is empty.
    """
    unseen, after = unseen_shortcuts(entries), {}
    if not (entries[0].series.then and (planned := entries[0].series.planned - len(unseen))):
        return {}
    unchanged = "problem", "map_key", "error", "recovery_converged", "recovered"
    for each in entries:
        kept = ~np.isin(each.series.runs["problem"], unseen)
        runs = each.series.runs.filter(kept).select(*unchanged, **columns.RECOVERY | {"converged": "recovered"})
        seeds = np.bincount(each._places[0][kept], minlength=len(each.seeds)).tolist()
        after[each] = replace(each, series=replace(each.series, planned=planned, runs=runs), seeds=seeds)
    problems = Problems.of([each.series for each in after.values()])
    return {each: replace(recovering, problems=problems) for each, recovering in after.items()}


def with_seeds_joined(series: Sequence[stored.Series]) -> list[tuple[stored.Series, list[int]]]:
    """Make one series of those that are seeds of one recipe. Give with each how many runs its seeds have."""
    alike: dict[tuple[object, ...], list[stored.Series]] = {}
    for each in series:
        recipe = each.scenario, each.recipe, each.recipe or each.agent, *each.settings.items()
        alike.setdefault(recipe, []).append(each)
    return [(_joined(seeds), [len(each.runs) for each in seeds]) for seeds in alike.values()]


def _joined(seeds: list[stored.Series]) -> stored.Series:
    first = seeds[0]
    if first.recipe is None:
        return first
    shared = [pair for pair in first.parameters.items() if all(pair in each.parameters.items() for each in seeds)]
    algorithm = first.algorithm if all(each.algorithm == first.algorithm for each in seeds) else first.recipe
    named = replace(first, agent=first.recipe, algorithm=algorithm, parameters=dict(shared))
    runs, curves = pl.concat(each.runs for each in seeds), pl.concat((each.curves for each in seeds), how="diagonal")
    information = pooled_information([each.information for each in seeds])
    return replace(named, runs=runs, curves=curves, information=information)
