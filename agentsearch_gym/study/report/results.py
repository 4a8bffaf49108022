"""A study's results, arranged for judging: its sets of problems, its baseline, and the agents that it is about."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

from agentsearch_gym.errors import InputError
from agentsearch_gym.problems.generators.suite import SUITE, SUITE_SETS
from agentsearch_gym.study.plan.configurations import find_labels
from agentsearch_gym.study.report import gathering
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.groups import Group, told_apart
from agentsearch_gym.study.report.names import BUDGET
from agentsearch_gym.study.report.stages import FIRST, LAST, Baseline, Stage
from agentsearch_gym.study.store.joining import StudyResults
from agentsearch_gym.study.store.stored import Series

ALL = "all"
"""The name of the set that pools those of a suite."""

Agents: TypeAlias = str | Iterable[str] | None
"""Agents as `load_results` names them. A name that none has exactly, such as "flrta", stands for all its settings."""

_SET_OF_THE_SUITE = re.compile(rf"(?:{'|'.join(SUITE_SETS)})(, then \w+)?")


class Round(NamedTuple):
    """One stage of one contest, in which the agents can be put in order."""

    contest: Group
    stage: Stage


@dataclass(frozen=True, eq=False)
class Results:
    """All that a report compares.

    Attributes:
        sets: A group for each set of problems.
        pools: A group for the sets of the suite together, if there are several; with `then`, one for each change.
        subjects: The labels of the agents that the report is about, if any.
    """

    sets: list[Group]
    pools: list[Group]
    subjects: list[str]

    @classmethod
    def of_study(cls, study: StudyResults, baseline: str | None = None) -> "Results":
        notes = study.notes
        return cls.of(study.series, baseline or notes["baseline"], notes["report"] == "fair", notes.get("subject"))

    @classmethod
    def of(
        cls, series: Sequence[Series], baseline: str | None = None, fair: bool = False, subject: Agents = None
    ) -> "Results":
        """Arrange some series. Without a `subject`, it is the policies and the agents of the user's own code."""
        by_scenario = gathering.entries_by_scenario(series)
        fair = fair and all(map(_on_equal_terms, by_scenario.values()))
        chosen = baseline_named(baseline, series)
        sets = [
            Group(
                scenario=scenario,
                label=scenario.removeprefix(f"{SUITE}/"),
                entries=told_apart(entries),
                recovering=told_apart(gathering.after_the_change(entries)),
                baseline=_among(entries, chosen),
                fair=fair,
            )
            for scenario, entries in by_scenario.items()
        ]
        if subject:
            subjects = labels_named(subject, series)
        else:
            subjects = [each.recipe or each.agent for each in series if _is_of_interest(each)]
        rest = [label for label in subjects if label not in chosen.labels]
        return cls(sets, _pools(sets), list(dict.fromkeys(rest if baseline and rest else subjects)))

    @property
    def groups(self) -> list[Group]:
        return [*self.sets, *self.pools]

    @property
    def entries(self) -> list[Entry]:
        return [each for group in self.sets for each in group.entries]

    def entries_by_label(self) -> dict[str, list[Entry]]:
        """Return for each agent one entry on each set, though it may have played a set under several settings."""
        on_each_set: dict[str, dict[str, Entry]] = {}
        for each in self.entries:
            on_each_set.setdefault(each.label, {})[each.series.scenario] = each
        return {label: list(its.values()) for label, its in on_each_set.items()}

    @property
    def fair(self) -> bool:
        return self.sets[0].fair

    @property
    def headlines(self) -> list[Group]:
        """The groups that an answer speaks of: a pool in place of its sets."""
        if not self.pools:
            return self.sets
        return [*self.pools, *(each for each in self.sets if not _SET_OF_THE_SUITE.fullmatch(each.scenario))]

    def main_stages(self, group: Group) -> list[Stage]:
        """The stages that an answer speaks of. A study of changes is about the last, and a fair one about the ends."""
        if any(each.recovering for each in self.sets):
            return group.stages[-1:]
        if group.fair:
            return [each for each in group.stages if each.name in (FIRST, LAST)]
        contested = [each for each in group.stages if len(each.entries) > 1]
        return contested or group.stages

    def rounds(self, groups: Sequence[Group]) -> list[Round]:
        """Return the main stages of each contest: set by set, then stage by stage, and then budget by budget."""
        found = []
        for group in groups:
            its = [Round(contest, stage) for contest in group.contests for stage in self.main_stages(contest)]
            order = [stage.name for stage in group.stages]
            found += sorted(its, key=lambda each: order.index(each.stage.name))
        return found

    def where(self, contest: Group) -> str:
        """Name a contest by whatever a reader needs to tell it from the others."""
        label = contest.label if len(self.groups) > 1 else ""
        return ", ".join(filter(None, [label, contest.terms]))

    def keeping(self, labels: Collection[str]) -> "Results":
        """Leave out every other agent. Where the baseline goes, the first that is left stands in for it."""

        def kept(groups: list[Group]) -> list[Group]:
            smaller = [group.keeping(lambda each: each.label in labels) for group in groups]
            return [replace(each, baseline=_among(each.entries, each.baseline)) for each in smaller if each.entries]

        return Results(kept(self.sets), kept(self.pools), [label for label in self.subjects if label in labels])

    @cached_property
    def facing_a_rival(self) -> "Results":
        """The same results, with the first other agent as the baseline if the subject itself was the baseline."""

        def facing(group: Group) -> Group:
            rivals = [each.label for each in group.entries if each.label not in self.subjects]
            if rivals and group.baseline.labels[0] in self.subjects:
                return replace(group, baseline=Baseline(rivals[:1], rivals[0]))
            return group

        return replace(self, sets=[*map(facing, self.sets)], pools=[*map(facing, self.pools)])

    def duels(self, stage: Stage) -> list[tuple[Entry, Entry]]:
        """Return those of a stage's pairs that set a subject against the baseline, with the same budget and slip."""
        return [
            (each, other)
            for each, other in stage.pairs
            if each.label in self.subjects
            and all(each.series.settings[key] == other.series.settings[key] for key in (BUDGET, "slip"))
        ]


def _is_of_interest(series: Series) -> bool:
    return "backup" in series.given or not series.is_bundled_search_agent


def baseline_named(name: str | None, series: Sequence[Series]) -> Baseline:
    """Without a name it is the first agent alone. One seed stands for its whole recipe."""
    entries = _entry_labels(series)
    found = find_labels(name, entries) if name else [series[0].agent]
    return Baseline(list(dict.fromkeys(entries[label] for label in found)), entries.get(name or found[0]))


def labels_named(agents: Agents, series: Sequence[Series]) -> list[str]:
    """Return the labels of the entries that these names stand for, and refuse a name that stands for none."""
    entries = _entry_labels(series)
    if agents is None:
        return list(dict.fromkeys(entries.values()))
    labels = []
    for name in [agents] if isinstance(agents, str) else agents:
        if not isinstance(name, str):
            raise InputError(f"an agent is named by its text in the results' column `agent`, not by {name!r:.60}")
        labels += [name] if name in entries else find_labels(name, entries)
    if not labels:
        raise InputError("name at least one agent, or give None for all")
    return list(dict.fromkeys(entries[label] for label in labels))


def _entry_labels(series: Sequence[Series]) -> dict[str, str]:
    """Give for each name that an agent goes by the label of its entry, which its seeds share."""
    return {label: each.recipe or each.agent for each in series for label in (each.agent, each.recipe) if label}


def _among(entries: Sequence[Entry], baseline: Baseline) -> Baseline:
    """Where the baseline has no runs, the first agent stands in for it."""
    if any(each.label in baseline.labels for each in entries):
        return baseline
    return Baseline([entries[0].label], entries[0].label)


def _on_equal_terms(entries: Sequence[Entry]) -> bool:
    """Tell whether each agent plays once, afresh on each problem, with the same settings but for step limits."""
    terms = {frozenset((each.series.settings | {"max_episode_steps": None}).items()) for each in entries}
    return len(terms) == 1 and len({each.label for each in entries}) == len(entries) and entries[0].independent


def _pools(sets: Sequence[Group]) -> list[Group]:
    by_change: dict[str, list[Group]] = {}
    for group in sets:
        if match := _SET_OF_THE_SUITE.fullmatch(group.scenario):
            by_change.setdefault(match[1] or "", []).append(group)
    only_the_suite = sum(map(len, by_change.values())) == len(sets)
    pools = []
    for change, parts in by_change.items():
        scenario = ALL + change
        entries = gathering.pooled([each.entries for each in parts], scenario) if len(parts) > 1 else []
        if entries:
            pool = replace(
                parts[0],
                scenario=scenario,
                label=scenario if only_the_suite else f"{ALL} of {SUITE}{change}",
                entries=entries,
                recovering=gathering.pooled([each.recovering for each in parts], scenario),
                baseline=_among(entries, parts[0].baseline),
            )
            pools.append(pool)
    return pools
