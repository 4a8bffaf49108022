"""The entries on one set of problems, and the contests and stages into which they fall."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.names import BUDGET, setting_words, swept_settings
from agentsearch_gym.study.report.stages import FIRST, LAST, RECOVERY, TOTAL, Baseline, Stage


@dataclass(frozen=True, eq=False, kw_only=True)
class Group:
    """The entries on one set of problems, or on the pooled sets of a suite. Nothing is compared across groups.

    Attributes:
        scenario: The set's name in the results.
        label: Its short name, for tables and titles.
        recovering: For each entry, its recoveries from the change, if there was one.
        fair: Whether it belongs to a fair report.
        terms: In a contest, the settings that tell it from the others, or that its figures must name.
    """

    scenario: str
    label: str
    entries: list[Entry]
    recovering: list[Entry]
    baseline: Baseline
    fair: bool
    terms: str = ""

    @property
    def problem_count(self) -> int:
        return self.entries[0].series.planned

    @property
    def is_pooled(self) -> bool:
        return self.entries[0].problems.sets is not None

    @cached_property
    def stages(self) -> list[Stage]:
        """The first trial, the totals of those entries whose totals mean the same, and any later stage."""
        fields = {FIRST: self.entries}
        for each in self.entries:
            if each.fixed_trials != 1:
                fields.setdefault(f"{each.fixed_trials}-trials" if each.fixed_trials else TOTAL, []).append(each)
        if self.fair and len(fields) > 1:
            fields[LAST] = self.entries
        if self.recovering:
            fields[RECOVERY] = self.recovering
        return [Stage(name, entries, self.baseline, self.fair) for name, entries in fields.items()]

    @cached_property
    def contests(self) -> list["Group"]:
        """Split the group by budget, slip and each swept setting, so that agents are ranked on equal terms."""
        series = [each.series for each in self.entries]
        keys = swept_settings(series)
        keys += [key for key in ("slip", BUDGET) if key not in keys and any(each.settings[key] for each in series)]

        def terms_of(entry: Entry) -> str:
            return ", ".join(setting_words(key, entry.series.settings[key]) for key in keys)

        def under(terms: str, entries: list[Entry]) -> list[Entry]:
            return told_apart([each.without(*keys) for each in entries if terms_of(each) == terms])

        by_budget = sorted(self.entries, key=lambda each: each.budget or 0)
        return [
            replace(self, entries=under(terms, self.entries), recovering=under(terms, self.recovering), terms=terms)
            for terms in dict.fromkeys(map(terms_of, by_budget))
        ]

    def keeping(self, is_kept: Callable[[Entry], bool]) -> "Group":
        entries = [each for each in self.entries if is_kept(each)]
        return replace(self, entries=entries, recovering=[each for each in self.recovering if is_kept(each)])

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


def told_apart(entries: list[Entry]) -> list[Entry]:
    """Where two entries would be called alike, call them as they were typed."""
    counts = Counter(each.spoken for each in entries)
    return [each if counts[each.spoken] == 1 else replace(each, as_typed=True) for each in entries]
