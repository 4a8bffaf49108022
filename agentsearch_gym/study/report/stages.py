"""The one way of judging: a stage of the runs has one measure, and a verdict follows from its interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.statistics import Comparison, Estimate, Sample, geometric_mean_of, mean_within
from agentsearch_gym.study.store.stored import Series

FIRST, TOTAL, RECOVERY, LAST = "first", "total", "recovery", "last"

NOTABLE_EXCESS = 0.001  # A smaller one is left to the tables and the cautions.
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


class Measure(NamedTuple):
    """What agents are judged on."""

    name: str
    quantity: str  # the end of its columns' names in the results
    score: str  # what one agent's figure is called
    score_format: str
    effect: str  # what the comparison of two agents is called
    effect_format: str
    even: float  # the effect that favours neither


SPL = Measure(
    name="SPL", quantity="cost", score="SPL", score_format=".3f", effect="difference", effect_format="+.3f", even=0
)
DISTANCE = Measure(
    name="distance",
    quantity="cost",
    score="distance over optimal",
    score_format="#.3g",
    effect="ratio",
    effect_format="#.3g",
    even=1,
)
GAME_TIME = DISTANCE._replace(name="game time", quantity="game_time", score="game time over optimal")


class Baseline(NamedTuple):
    """The agents that the others are compared with: one, or an algorithm at several lookaheads."""

    labels: list[str]
    main: str | None  # the one that was named exactly, if any; the rest of them are compared with it


class Judgement(NamedTuple):
    """One entry against another, on the problems that both have been run on."""

    measure: Measure
    score: Estimate | None
    other_score: Estimate | None
    comparison: Comparison

    @property
    def effect(self) -> Estimate | None:
        return self.comparison.effect

    @property
    def verdict(self) -> str:
        return self.comparison.verdict


@dataclass(frozen=True, eq=False)
class Stage:
    """A part of the runs of some entries.

    Attributes:
        name: `FIRST`, `TOTAL` for all the trials to convergence, a fixed number such as "10-trials", `LAST` for the
            last of those, or `RECOVERY`.
        fair: Whether it belongs to a fair report.
    """

    name: str
    entries: list[Entry]
    baseline: Baseline
    fair: bool
    _judged: dict[tuple[Entry, Entry], Judgement] = field(default_factory=dict, init=False)

    @property
    def title(self) -> str:
        trials = self.entries[0].fixed_trials or 1
        if self.name == LAST:
            return f"{_ORDINALS[trials - 1]} trial" if trials <= len(_ORDINALS) else f"trial {trials:,}"
        titles = {FIRST: "first trial", TOTAL: "to convergence", RECOVERY: "recovery"}
        return titles.get(self.name, f"over {trials:,} trials")

    @property
    def when(self) -> str:
        """Its title as a part of a sentence."""
        if self.name == RECOVERY:
            return "in recovery"
        if self.name not in (FIRST, LAST):
            return self.title
        return f"on the {self.title}" if self.title.endswith("trial") else f"on {self.title}"

    @property
    def converges(self) -> bool:
        return self.name in (TOTAL, RECOVERY)

    @cached_property
    def measure(self) -> Measure:
        return self.measure_of(self.entries)

    def measure_of(self, entries: Sequence[Entry]) -> Measure:
        if all(each.budget for each in entries):
            return GAME_TIME
        return SPL if self.fair else DISTANCE

    @cached_property
    def pairs(self) -> list[tuple[Entry, Entry]]:
        """Each entry with a baseline's entry: the likest in settings, then the plainest, then nearest in lookahead."""
        candidates = [each for label in self.baseline.labels for each in self.entries if each.label == label]
        main = [each for each in candidates if each.label == self.baseline.main]
        nearest = [(each, _nearest(each, main if main and each in candidates else candidates)) for each in self.entries]
        return [(each, other) for each, other in nearest if each is not other]

    def spent(self, entry: Entry, quantity: str = "cost") -> Sample | None:
        return entry.spent(self._column(quantity))

    def figures(self, entry: Entry, measure: Measure) -> Sample | None:
        """Return each run's SPL, or its cost over the optimal one. An agent that counts no work has no game time."""
        if measure is not SPL:
            return entry.over_optimal(self._column(measure.quantity))
        trials = {FIRST: slice(1), LAST: slice(-1, None)}.get(self.name, slice(None))
        return entry.sample(entry.spl_by_trial[trials].mean(axis=0))

    def score(self, entry: Entry) -> Estimate | None:
        return self._scores[entry]

    @cached_property
    def _scores(self) -> dict[Entry, Estimate | None]:
        return {each: score_of(each, self.figures(each, self.measure), self.measure) for each in self.entries}

    def judge(self, one: Entry, other: Entry) -> Judgement:
        """The answer, the tables and the figures all ask about the same pairs, so each is worked out once."""
        if (one, other) not in self._judged:
            measure = self.measure_of([one, other])
            ours, theirs = paired([one, other], lambda each: self.figures(each, measure))
            if measure is SPL:
                comparison = Comparison.by_difference(ours, theirs)
            else:
                comparison = self.ratio(one, other, measure.quantity)
            self._judged[one, other] = Judgement(measure, average(ours, measure), average(theirs, measure), comparison)
        return self._judged[one, other]

    def ratio(self, one: Entry, other: Entry, quantity: str) -> Comparison:
        return Comparison.by_ratio(*paired([one, other], lambda each: self.spent(each, quantity)))

    def longer(self, entry: Entry) -> str:
        """It is quicker to converge on a longer path, so wherever that is judged, say by how much the agent does."""
        return entry.longer if self.converges else ""

    def named(self, entry: Entry) -> str:
        """Name an entry for a sentence, with whatever would make it look better than it is."""
        flaws = []
        if self.converges and entry.excess >= NOTABLE_EXCESS:
            flaws.append(f"ends on paths {entry.longer}")
        if self.name == RECOVERY and entry.missed.any():
            flaws.append(f"misses {entry.missed.sum():,} of {entry.missed.size:,} shortcuts")
        if entry.missing_runs:
            flaws.append(entry.missing_runs)
        return f"{entry.spoken} ({', '.join(flaws)})" if flaws else entry.spoken

    def _column(self, quantity: str) -> str:
        prefix = self.name if self.name in (FIRST, LAST) else TOTAL
        return f"{prefix}_{quantity}"


def average(figures: Sample, measure: Measure) -> Estimate | None:
    """Return the mean of SPL, or the geometric mean of costs over optimal, whose interval stops at 1."""
    if measure is SPL:
        return mean_within(figures)
    estimate = geometric_mean_of(figures)
    return estimate._replace(low=max(1.0, estimate.low)) if estimate and estimate.low else estimate


def score_of(entry: Entry, figures: Sample | None, measure: Measure) -> Estimate | None:
    """Average an entry's figures. A run that has yet to be made bounds a cost, but has no SPL."""
    if figures is None:
        return None
    if measure is SPL:
        return average(entry.played(figures), measure)
    return average(figures, measure) if entry.has_results else None  # Its bound would look like the best of scores.


def paired(entries: Sequence[Entry], measure: Callable[[Entry], Sample | None]) -> list[Sample]:
    """Return each entry's figures on the problems that all have been run on; on none, if one lacks the measure."""
    samples = [sample for each in entries if (sample := measure(each)) is not None]
    if len(samples) < len(entries):
        return [Sample.of([])] * len(entries)
    shared = np.logical_and.reduce([each.all_seeds_ended for each in entries])
    return [sample[shared] for sample in samples]


def _nearest(entry: Entry, candidates: list[Entry]) -> Entry:
    def unlikeness(other: Entry) -> tuple[int, int, float]:
        other_settings = entry.series.settings.items() - other.series.settings.items()
        unusual = other.details.keys() - {"lookahead"}
        lookaheads = abs(math.log(_lookahead(entry.series) / _lookahead(other.series)))
        return len(other_settings), len(unusual), lookaheads

    return min(candidates, key=unlikeness, default=entry)


def _lookahead(series: Series) -> float:
    """An agent that has no lookahead counts as looking one step ahead."""
    lookahead = series.parameters.get("lookahead")
    return lookahead if isinstance(lookahead, int | float) and lookahead > 0 else 1
