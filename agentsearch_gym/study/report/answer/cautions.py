"""What a reader must know before trusting a report's answer. Each is said only where it applies."""

from collections.abc import Iterator, Sequence

import numpy as np

from agentsearch_gym.core.digits import counted
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.gathering import unseen_shortcuts
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import listed
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import GAME_TIME, SPL
from agentsearch_gym.study.statistics import FEWEST_FOR_AN_INTERVAL

_MOST_NAMED = 3
_EARLIER_RULES = {
    1: "These results are in format 1, whose expansions follow an earlier rule that differed from agent to agent. Do "
    "not compare them with one another or with newer counts. Distances and trials are unaffected.",
    2: "These results are in format 2, in which TBAA* and D* Lite were charged for more work than they are now, and a "
    "wait on a graph cost 1. Do not compare those figures with newer ones.",
}


def cautions(results: Results) -> list[str]:
    entries = results.entries
    found = [
        *_about_missing_runs(results),
        *_about_training(results),
        *_about_replies(entries),
        *(_about_step_limits(entries) if _is_by_spl(results) else _about_cut_off_runs(entries)),
        *_about_longer_paths(entries),
        *_about_uncounted_work(results),
        *(each for group in results.sets for each in _about_recovery(group)),
        *_about_chance(entries),
        *_about_intervals(results),
    ]
    if earlier := _EARLIER_RULES.get(entries[0].series.counting):
        found.append(earlier)
    return found


def _is_by_spl(results: Results) -> bool:
    return all(group.stages[0].measure is SPL for group in results.sets)


def _names(entries: Sequence[Entry]) -> str:
    """Name a few agents in full, and many by their algorithms."""
    names = list(dict.fromkeys(each.spoken for each in entries))
    if len(names) > _MOST_NAMED:
        names = list(dict.fromkeys(each.series.algorithm for each in entries))
    return listed(names, _MOST_NAMED + 1)


def _about_missing_runs(results: Results) -> Iterator[str]:
    entries = results.entries
    planned = counted(sum(each.ended.size for each in entries), "run")
    if failing := [each for each in entries if each.failures]:
        count = sum(each.failures for each in failing)
        rule = "scores 0" if _is_by_spl(results) else "counts as at least the optimum, so ≥ or ≤ marks a bound"
        yield f"Of {planned}, {count:,} failed, for {_names(failing)}. Each {rule}."
    if waiting := sum(int((~each.ended).sum()) for each in entries):
        yield f"Of {planned}, {waiting:,} are not run yet. Two agents are compared on the problems that both played."


def _about_training(results: Results) -> Iterator[str]:
    for its in results.entries_by_label().values():
        if trained := [each for each in its if each.trained_problems]:
            seen = sum(each.trained_problems for each in trained)
            planned = sum(each.series.planned for each in trained)
            sets = listed([each.series.scenario for each in trained], _MOST_NAMED)
            yield (
                f"{trained[0].spoken} was trained on the maps of {seen:,} of the {planned:,} problems of {sets}. "
                "Its figures there say nothing about unseen maps."
            )


def _about_replies(entries: Sequence[Entry]) -> Iterator[str]:
    for label in dict.fromkeys(each.label for each in entries):
        its = [each for each in entries if each.label == label]
        if invalid := sum(np.nansum(each.column("total_invalid_replies")) for each in its):
            has_backup = "total_policy_moves" in its[0].series.runs.columns and "backup" in its[0].series.given
            moves = sum(np.nansum(each.column("total_policy_moves" if has_backup else "total_moves")) for each in its)
            share = f"{invalid:,.0f} of the {moves:,.0f} replies of {its[0].spoken}"
            yield f"{share} named no move, and were played as illegal moves."


def _about_step_limits(entries: Sequence[Entry]) -> Iterator[str]:
    """SPL depends on the step limit, so a fair report states it."""
    by_limit: dict[object, list[Entry]] = {}
    for each in entries:
        if limit := each.series.settings["max_episode_steps"]:
            by_limit.setdefault(limit, []).append(each)
    sentences = []
    for held in by_limit.values():
        steps = np.concatenate([each.column("max_episode_steps").ravel() for each in held])
        if not np.isnan(steps).all():
            ends = " to ".join(f"{end:,.0f}" for end in sorted({np.nanmin(steps), np.nanmax(steps)}))
            whose = "A trial" if len(held) == len(entries) else f"A trial of {_names(held)}"
            sentences.append(f"{whose} scores 0 past the step limit of {ends} moves.")
    if sentences and sum(map(len, by_limit.values())) < len(entries):
        sentences.append("The others have no limit.")
    yield from sentences


def _about_cut_off_runs(entries: Sequence[Entry]) -> Iterator[str]:
    if cut_short := [each for each in entries if each.cut_off]:
        count = sum(each.cut_off for each in cut_short)
        planned = counted(sum(each.ended.size for each in entries), "run")
        rule = "Each counts as at least what it spent, so ≥ or ≤ marks a bound."
        yield f"Of {planned}, {count:,} {'was' if count == 1 else 'were'} cut off, for {_names(cut_short)}. {rule}"


def _about_longer_paths(entries: Sequence[Entry]) -> Iterator[str]:
    longer = [each for each in entries if each.excess]
    if not longer:
        return
    worst = max(longer, key=lambda each: each.excess)
    size = worst.longer if len(longer) == 1 else f"up to {worst.longer}"
    names = list(dict.fromkeys(each.spoken for each in longer))
    who = listed(names) if len(names) <= _MOST_NAMED else f"{len(names):,} settings"
    yield f"{who} converged on paths {size} than the optimum."


def _about_uncounted_work(results: Results) -> Iterator[str]:
    untimed = [
        each
        for each in results.entries
        if each.budget and each.has_results and each.spent(f"first_{GAME_TIME.quantity}") is None
    ]
    if untimed:
        yield f"There is no game time, and so no verdict, for {_names(untimed)}, with no work counted."


def _about_recovery(group: Group) -> Iterator[str]:
    """Say which problems the recovery leaves out, and how many of its runs are only bounds."""
    if not group.entries[0].series.then:
        return
    if unseen := len(unseen_shortcuts(group.entries)):
        share = f"{unseen:,} of {counted(group.problem_count, 'problem')}"
        yield f"On {group.label}, no agent found the shortcut on {share}, which recovery leaves out."
    if stuck := [each for each in group.recovering if (each.ended & ~each.complete).any()]:
        count = sum(int((each.ended & ~each.complete).sum()) for each in stuck)
        missed = sum(int(each.missed.sum()) for each in stuck)
        why = f", {missed:,} by missing the shortcut" if missed else ""
        rule = "Each counts as at least what it spent."
        yield f"On {group.label}, {counted(count, 'run')} of {_names(stuck)} did not recover{why}. {rule}"


def _about_chance(entries: Sequence[Entry]) -> Iterator[str]:
    if any(each.series.has_doors or each.series.settings["slip"] for each in entries):
        yield "Under doors or slips the optimum is a lower bound: the cost with every door open and no slip."


def _about_intervals(results: Results) -> Iterator[str]:
    """Say why some verdicts are untested, or hold for less than usual."""
    compared = [group for group in results.groups if len(group.entries) > 1]
    sizes = {group.label: group.stages[-1].entries[0].series.planned for group in compared}
    if few := [label for label, size in sizes.items() if size < FEWEST_FOR_AN_INTERVAL]:
        where = f" on {listed(few, _MOST_NAMED)}" if len(few) < len(sizes) else ""
        yield f"The differences{where} are untested, since an interval needs {FEWEST_FOR_AN_INTERVAL} problems."
    few_maps = [each.label for each in compared if each.stages[-1].entries[0].problems.maps is None]
    if few_maps := [label for label in few_maps if label not in few]:
        where = f" in {listed(few_maps, _MOST_NAMED)}" if len(few_maps) < len(sizes) else ""
        yield f"With fewer than {FEWEST_FOR_AN_INTERVAL} maps{where}, the verdicts are about these maps alone."
    if not all(each.independent for each in results.entries):
        yield "An agent that keeps what it learned is untested, since its runs on a map are not independent."
