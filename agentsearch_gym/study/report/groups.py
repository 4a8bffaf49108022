"""What a report compares: the entries on one set of problems, in each stage of their runs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agentsearch_gym.study.document.page import Block
from agentsearch_gym.study.plan.configurations import find_labels
from agentsearch_gym.study.report.entries import Entry, Problems, Style, after_the_change, with_seeds_joined
from agentsearch_gym.study.report.names import BUDGET, details_of, setting_words, swept_settings
from agentsearch_gym.study.statistics import BETTER, BETTER_SPL, Comparison, Estimate, Sample, geometric_mean_of
from agentsearch_gym.study.store.stored import Series

RATIO = "#.3g"
NO_GAME_TIME = "no game time"


class Baseline(NamedTuple):
    """The agents that the others are compared with: one, or an algorithm at several lookaheads."""

    labels: list[str]
    main: str | None  # the one that was named exactly, if any; the rest of them are compared with it

    @classmethod
    def named(cls, name: str | None, series: Sequence[Series]) -> "Baseline":
        """Without a name it is the first agent alone. One seed stands for its whole recipe."""
        entries = {label: each.recipe or each.agent for each in series for label in (each.agent, each.recipe) if label}
        found = find_labels(name, entries) if name else [series[0].agent]
        return cls([*dict.fromkeys(entries[label] for label in found)], entries.get(name or found[0]))


@dataclass(frozen=True, eq=False)
class Stage:
    """The first trial, or the totals of those entries whose totals mean the same, or the recovery from a change."""

    name: str  # for files
    title: str
    prefix: str  # of its columns in the results
    entries: list[Entry]
    baseline: Baseline
    _compared: dict[tuple[Entry, Entry, str], Comparison] = field(default_factory=dict, init=False)

    @cached_property
    def measure(self) -> str:
        return measure_of(self.entries)

    @property
    def converges(self) -> bool:
        return self.name in ("total", "recovery")

    @cached_property
    def pairs(self) -> list[tuple[Entry, Entry]]:
        """Each entry with a baseline's entry: the likest in settings, then the plainest, then nearest in lookahead."""
        candidates = [each for label in self.baseline.labels for each in self.entries if each.series.agent == label]
        main = [each for each in candidates if each.series.agent == self.baseline.main]
        nearest = [(each, _nearest(each, main if main and each in candidates else candidates)) for each in self.entries]
        return [(each, other) for each, other in nearest if each is not other]

    def spent(self, entry: Entry, quantity: str = "cost") -> Sample | None:
        return entry.spent(f"{self.prefix}_{quantity}")

    def over_optimal(self, entry: Entry, quantity: str = "cost") -> Sample | None:
        return entry.over_optimal(f"{self.prefix}_{quantity}")

    def compare(self, one: Entry, other: Entry, quantity: str) -> Comparison:
        """The findings, tables and figures all ask about the same pairs, so each is worked out once."""
        if (key := (one, other, quantity)) not in self._compared:
            self._compared[key] = Comparison.of(*paired([one, other], lambda each: self.spent(each, quantity)))
        return self._compared[key]

    def verdict(self, one: Entry, other: Entry) -> str:
        """An agent that counts no work has no game time, so under a budget nothing can be said of it."""
        measure = measure_of([one, other])
        if any(self.spent(each, measure) is None and each.has_results for each in (one, other)):
            return NO_GAME_TIME
        return self.compare(one, other, measure).verdict

    def score(self, entry: Entry) -> Estimate | None:
        """Return what the entries are ranked by: the geometric mean of the measure over the optimal distance."""
        return typical_cost(self.over_optimal(entry, self.measure))

    def ranked(self, field: Sequence[Entry]) -> list[Entry]:
        """Put the entries that have a score in order, the best first. A bound is no rank, so those go last."""
        scores = {each: score for each in field if (score := self.score(each))}
        return sorted(scores, key=lambda each: (bool(each.missing_runs), bool(scores[each].bound), scores[each].value))

    def leaders(self, field: Sequence[Entry]) -> list[Entry]:
        """Return the best entry and then any that it does not clearly beat, or none if it has only a bound."""
        ranked = self.ranked(field)
        if not ranked or not self.may_lead(ranked[0]):
            return []
        best, *rest = (each for each in ranked if not self.misses(each))
        return [best, *(each for each in rest if self.verdict(best, each) not in (BETTER, BETTER_SPL))]

    def may_lead(self, entry: Entry) -> bool:
        return (score := self.score(entry)) is not None and not score.bound

    def claim(self, entry: Entry) -> tuple[str, str]:
        """Return the words for being the best, and for this entry's score."""
        best = "takes the least game time" if self.measure == "game_time" else "walks least"
        return best, f"{quoted(self.score(entry))} times the optimum"

    def excess(self, entry: Entry) -> str:
        """It is quicker to converge on a longer path, so wherever that is judged, say by how much the agent does."""
        return entry.excess if self.converges else ""

    def misses(self, entry: Entry) -> str:
        """Say how many shortcuts it missed, if any. It never recovers on those problems, so it is no leader's rival."""
        missed = entry.missed.sum() if self.name == "recovery" else 0
        return f"misses {missed:,} of {entry.missed.size:,} shortcuts" if missed else ""

    def named(self, entry: Entry) -> str:
        """Name an entry for a sentence, with whatever would make it look better than it is."""
        flaws = [self.excess(entry) and f"ends on paths {entry.excess} longer", self.misses(entry), entry.missing_runs]
        return entry.name.printed + f" ({', '.join(filter(None, flaws))})" * any(flaws)


@dataclass(frozen=True, eq=False)
class Group:
    """The entries on one set of problems. Nothing is compared across groups."""

    scenario: str
    suffix: str  # for files, where a report has several groups
    entries: list[Entry]
    baseline: Baseline
    terms: str = ""  # the settings that all its entries share and that its figures must name, such as a budget

    @cached_property
    def stages(self) -> list[Stage]:
        stages = [Stage("first", "First trial", "first", self.entries, self.baseline)]
        for trials in dict.fromkeys(each.fixed_trials for each in self.entries if each.fixed_trials != 1):
            name, title = (f"{trials}-trials", f"Over {trials:,} trials") if trials else ("total", "To convergence")
            alike = [each for each in self.entries if each.fixed_trials == trials]
            stages.append(Stage(name, title, "total", alike, self.baseline))
        if recovering := [*self.recoveries.values()]:
            stages.append(Stage("recovery", "Recovery", "total", recovering, self.baseline))
        return stages

    @cached_property
    def recoveries(self) -> dict[Entry, Entry]:
        return after_the_change(self.entries)

    @cached_property
    def contests(self) -> list["Group"]:
        """Split the group by budget, slip and each swept setting, so that agents are ranked on equal terms."""
        keys = swept_settings(series := [each.series for each in self.entries])
        keys += [key for key in ("slip", BUDGET) if key not in keys and any(each.settings[key] for each in series)]
        by_terms: dict[str, list[Entry]] = {}
        for each in sorted(self.entries, key=lambda each: each.budget or 0):
            terms = ", ".join(setting_words(key, each.series.settings[key]) for key in keys)
            by_terms.setdefault(terms, []).append(each.without(*keys))
        return [replace(self, entries=_told_apart(entries), terms=terms) for terms, entries in by_terms.items()]

    @property
    def counts_as_before(self) -> bool:
        """Whether its expansions follow the rule of results format 1. A study never holds both kinds."""
        return self.entries[0].series.counting == 1

    @cached_property
    def effort(self) -> str | None:
        """The measure by which to compare computation: work, unless some agent counts only its expansions."""
        if self.counts_as_before:
            return None
        counting = [each for each in self.entries if np.nansum(each.column("total_expansions"))]
        return "work" if all(each.spent("first_work") is not None for each in counting) else "expansions"

    def words(self, quantity: str) -> str:
        """Name a quantity of the results as the report does."""
        if quantity == "expansions" and self.counts_as_before:
            return "earlier-rule expansions"
        return {"cost": "distance", "game_time": "game time"}.get(quantity, quantity)

    def titled(self, title: str) -> str:
        """Add to a title what it is about: the terms, and the problems where a report has several sets."""
        return title + f", with {self.terms}" * bool(self.terms) + f": {self.scenario}" * bool(self.suffix)


class Section(NamedTuple):
    """The part of a report on one group. Its findings and its main figure go to the report's opening."""

    findings: Sequence[str]
    main_figure: Sequence[Block]  # none, if there is nothing to draw
    body: Sequence[Block]


def groups_of(series: Sequence[Series], baseline: Baseline) -> list[Group]:
    """Group the series by scenario. Where the baseline has no runs, the first agent stands in for it."""
    joined = with_seeds_joined(series)
    styles = _styles([each for each, _ in joined])
    scenarios = list(dict.fromkeys(each.scenario for each in series))
    groups = []
    for number, scenario in enumerate(scenarios, 1):
        members, seeds = zip(*(pair for pair in joined if pair[0].scenario == scenario), strict=True)
        problems, described = Problems.of(members), zip(members, seeds, details_of(members), strict=True)
        entries = [Entry(each, counts, problems, styles[_variant(each)], words) for each, counts, words in described]
        chosen = baseline if any(each.agent in baseline.labels for each in members) else Baseline.named(None, members)
        budget, *others = {each.budget for each in entries}
        terms = setting_words(BUDGET, budget) if budget and not others else ""
        groups.append(Group(scenario, f"-{number}" * (len(scenarios) > 1), _told_apart(entries), chosen, terms))
    return groups


def measure_of(entries: Sequence[Entry]) -> str:
    """Say what these entries are judged on: game time if all played under a budget, and otherwise distance."""
    return "game_time" if all(each.budget for each in entries) else "cost"


def typical_cost(over_optimal: Sample | None) -> Estimate | None:
    """Return the geometric mean of costs over optimal, whose interval stops at 1."""
    estimate = geometric_mean_of(over_optimal)
    return estimate._replace(low=max(1.0, estimate.low)) if estimate and estimate.low else estimate


def paired(entries: Sequence[Entry], measure: Callable[[Entry], Sample | None]) -> list[Sample]:
    """Return each entry's figures on the problems that all have been run on; on none, if one lacks the measure."""
    samples = [sample for each in entries if (sample := measure(each)) is not None]
    if len(samples) < len(entries):
        return [Sample.of([])] * len(entries)
    shared = np.all([each.ended.all(axis=0) for each in entries], axis=0)
    return [sample[shared] for sample in samples]


def quoted(estimate: Estimate | None, spec: str = RATIO) -> str:
    """Write an estimate for a sentence. Its interval is left to the tables."""
    return estimate.shown(spec)[0] if estimate else "–"


def _nearest(entry: Entry, candidates: list[Entry]) -> Entry:
    def unlikeness(other: Entry) -> tuple[int, int, float]:
        ours, theirs = entry.series, other.series
        other_settings, unusual = ours.settings.items() - theirs.settings.items(), other.details.keys() - {"lookahead"}
        return len(other_settings), len(unusual), abs(math.log(_lookahead(ours) / _lookahead(theirs)))

    return min(candidates, key=unlikeness, default=entry)


def _lookahead(series: Series) -> float:
    """An agent that has no lookahead counts as looking one step ahead."""
    lookahead = series.parameters.get("lookahead")
    return lookahead if isinstance(lookahead, int | float) and lookahead > 0 else 1


def _told_apart(entries: list[Entry]) -> list[Entry]:
    """Where two entries would be printed alike, print them as they were typed."""
    counts = Counter(each.name.printed for each in entries)
    return [each if counts[each.name.printed] == 1 else replace(each, as_typed=True) for each in entries]


def _variant(series: Series) -> tuple[object, ...]:
    """An agent is drawn alike under every budget."""
    return series.agent, *(series.settings | {BUDGET: None}).items()


def _styles(series: Sequence[Series]) -> dict[tuple[object, ...], Style]:
    """Number the algorithms of the whole report, and the variants of each, so that every figure draws them alike."""
    styles: dict[tuple[object, ...], Style] = {}
    for colour, algorithm in enumerate(dict.fromkeys(each.algorithm for each in series)):
        variants = dict.fromkeys(_variant(each) for each in series if each.algorithm == algorithm)
        styles |= {key: Style(colour, number) for number, key in enumerate(variants)}
    return styles
