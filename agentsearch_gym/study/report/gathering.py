"""Making entries from stored series: seeds are joined, recoveries are split off, and a suite's sets are pooled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from agentsearch_gym.study.plan.information import pooled_information
from agentsearch_gym.study.report.entries import Entry, Problems, Style
from agentsearch_gym.study.report.names import BUDGET, details_of
from agentsearch_gym.study.statistics import FEWEST_FOR_AN_INTERVAL, Numbers
from agentsearch_gym.study.store.columns import RECOVERY
from agentsearch_gym.study.store.stored import Series


class _Seeds(NamedTuple):
    joined: Series
    runs_of_each: list[int]


def entries_by_scenario(series: Sequence[Series]) -> dict[str, list[Entry]]:
    """Make one entry of the series that are seeds of one recipe, and of each other series."""
    alike: dict[tuple[object, ...], list[Series]] = {}
    for each in series:
        recipe = each.scenario, each.recipe, each.recipe or each.agent, *each.settings.items()
        alike.setdefault(recipe, []).append(each)
    agents = [_Seeds(_joined(seeds), [len(each.runs) for each in seeds]) for seeds in alike.values()]
    styles = _styles([each.joined for each in agents])
    scenarios = dict.fromkeys(each.scenario for each in series)
    return {name: _entries([each for each in agents if each.joined.scenario == name], styles) for name in scenarios}


def _entries(agents: list[_Seeds], styles: dict[tuple[object, ...], Style]) -> list[Entry]:
    series = [each.joined for each in agents]
    problems = Problems.of(series)
    return [
        Entry(
            series=joined,
            seeds=len(runs_of_each),
            seed_of_run=np.repeat(np.arange(len(runs_of_each)), runs_of_each),
            problem_of_run=problems.places_of(joined.runs),
            problems=problems,
            style=styles[_variant(joined)],
            details=details,
        )
        for (joined, runs_of_each), details in zip(agents, details_of(series), strict=True)
    ]


def _joined(seeds: list[Series]) -> Series:
    first = seeds[0]
    if first.recipe is None:
        return first
    shared = [pair for pair in first.parameters.items() if all(pair in each.parameters.items() for each in seeds)]
    algorithm = first.algorithm if all(each.algorithm == first.algorithm for each in seeds) else first.recipe
    return replace(_with_all_runs(seeds), agent=first.recipe, algorithm=algorithm, parameters=dict(shared))


def _with_all_runs(series: Sequence[Series]) -> Series:
    return replace(
        series[0],
        runs=pl.concat(each.runs for each in series),
        curves=pl.concat((each.curves for each in series), how="diagonal"),
        information=pooled_information([each.information for each in series]),
    )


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


def unseen_shortcuts(entries: Sequence[Entry]) -> Numbers:
    """Return the numbers of the problems on which some run missed the shortcut, and none recovered."""
    missed = np.vstack([each.missed for each in entries]).any(axis=0)
    recovered = np.vstack([each.column("recovered") == 1 for each in entries]).any(axis=0)
    return entries[0].problems.numbers[np.flatnonzero(missed & ~recovered)]


def after_the_change(entries: Sequence[Entry]) -> list[Entry]:
    """Give for each entry its recoveries, as an entry of their own whose totals are those from the change on.

    A run that missed its shortcut would go on for ever without recovering, so it counts as cut off. One that did not
    get as far as the change counts as a failed one does. The `unseen_shortcuts` cannot tell the agents apart, and are
    left out. Without `then`, or with no problem left, the result is empty.
    """
    if not entries[0].series.then:
        return []
    unseen = unseen_shortcuts(entries)
    planned = entries[0].series.planned - len(unseen)
    if not planned:
        return []
    unchanged = "problem", "map_key", "error", "recovery_converged", "recovered"
    after = []
    for each in entries:
        kept = ~np.isin(each.series.runs["problem"], unseen)
        runs = each.series.runs.filter(kept).select(*unchanged, **RECOVERY | {"converged": "recovered"})
        series = replace(each.series, planned=planned, runs=runs)
        after.append(replace(each, series=series, seed_of_run=each.seed_of_run[kept]))
    problems = Problems.of([each.series for each in after])
    return [replace(each, problems=problems, problem_of_run=problems.places_of(each.series.runs)) for each in after]


def pooled(sets: Sequence[Sequence[Entry]], scenario: str) -> list[Entry]:
    """Make one entry of each agent that has an entry, with the same number of seeds, on every one of these sets."""
    if not all(sets):
        return []
    problems = _pooled_problems([entries[0] for entries in sets])
    starts = np.cumsum([0, *(entries[0].series.planned for entries in sets)])
    found = []
    for first in sets[0]:
        parts = [each for entries in sets for each in entries if (each.key, each.seeds) == (first.key, first.seeds)]
        if len(parts) < len(sets):
            continue
        series = _with_all_runs([each.series for each in parts])
        whole = replace(
            first,
            series=replace(series, scenario=scenario, planned=int(starts[-1])),
            seed_of_run=np.concatenate([each.seed_of_run for each in parts]),
            problem_of_run=np.concatenate([each.problem_of_run + starts[at] for at, each in enumerate(parts)]),
            problems=problems,
        )
        found.append(whole)
    return found


def _pooled_problems(one_of_each_set: Sequence[Entry]) -> Problems:
    """Every problem of the suite has a map of its own."""
    parts = [each.problems for each in one_of_each_set]
    optima = np.concatenate([each.optima for each in parts])
    return Problems(
        numbers=np.concatenate([each.numbers for each in parts]),
        optima=optima,
        maps=np.arange(len(optima)) if len(optima) >= FEWEST_FOR_AN_INTERVAL else None,
        sets=np.repeat(np.arange(len(parts)), [len(each.optima) for each in parts]),
    )
