"""The sentences that say what was run, and what a reader must know before trusting the figures."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from agentsearch_gym.core.digits import written
from agentsearch_gym.study.document.page import NOTES, WORDING
from agentsearch_gym.study.report.entries import unseen_shortcuts
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import LACKS, common_settings, listed
from agentsearch_gym.study.statistics import FEWEST_FOR_AN_INTERVAL
from agentsearch_gym.study.store import joining, stored

HOW_TO_READ = NOTES["how_to_read"].format(fewest=FEWEST_FOR_AN_INTERVAL)


def what_was_run(study: joining.StudyResults, groups: list[Group]) -> str:
    """State the problems and the settings in full."""
    facts = {each.name: each for each in study.problem_sets}
    problems = "; ".join(_problems(facts[group.scenario], group) for group in groups)
    settings = common_settings([each.series for group in groups for each in group.entries])
    return f"Problems: {problems}. {settings}".strip()


def about_the_agents(groups: list[Group]) -> Iterator[str]:
    """Explain the signs after names, and say which agents stand for several seeds."""
    entries = [each for group in groups for each in group.entries]
    sentences = []
    for kind, (sign, meaning) in LACKS.items():
        if names := dict.fromkeys(each.series.agent for each in entries if getattr(each.series, kind) is False):
            sentences.append(f"{sign} marks an agent that is {meaning}: {listed(list(names))}.")
    if seeded := {each.series.agent: len(each.seeds) for each in entries if len(each.seeds) > 1}:
        counts = listed([f"{count:,} of {agent}" for agent, count in seeded.items()])
        sentences.append(f"Seeds count as one agent, with intervals over seeds and problems: {counts}.")
    if sentences:
        yield " ".join(sentences)


def cautions(groups: list[Group]) -> Iterator[str]:
    """Say how many runs are only bounds, where the intervals mean less than usual, and who trained on these maps."""
    entries = [each for group in groups for each in group.entries]
    planned, ended = sum(each.ended.size for each in entries), sum(len(each.series.runs) for each in entries)
    failed = sum(each.failures for each in entries)
    cut_off = ended - failed - sum(int(each.complete.sum()) for each in entries)
    counts = {"cut off": cut_off, "failed": failed, "not run": planned - ended}
    if parts := [f"{count:,} {what}" for what, count in counts.items() if count]:
        shared = " Agents are compared on the problems that both have been run on." * (ended < planned)
        rule = "Each counts as at least what it spent, and ≥ or ≤ marks a bound."
        failing = listed([*dict.fromkeys(each.series.agent for each in entries if each.failures)], most=3)
        yield f"Of {planned:,} runs: {listed(parts)}. {rule}{shared}" + f" Runs failed for {failing}." * bool(failed)
    for each in entries:
        if invalid := np.nansum(each.column("total_invalid_replies")):
            share = f"{invalid:,.0f} of the {np.nansum(each.column('total_moves')):,.0f} replies of {each.name.printed}"
            yield f"On {each.series.scenario}, {share} named no move, and were played as illegal moves."
    yield from chain(*map(about_recovery, groups), about_chance(groups), about_few_maps(groups))
    if not all(each.independent for each in entries):
        yield "An agent that keeps what it learned has no intervals, since its runs on a map are not independent."
    if earlier := WORDING["earlier_rules"].get(str(entries[0].series.counting)):
        yield earlier
    for each in {(each.series.scenario, each.series.agent): each for each in entries}.values():
        if seen := each.trained_problems:
            share = f"{seen:,} of the {each.series.planned:,} problems of {each.series.scenario}"
            yield f"{each.name.printed} was trained on the maps of {share}. {NOTES['trained']}"


def about_recovery(group: Group) -> Iterator[str]:
    """Say which problems the recovery leaves out, and how many of its runs are only bounds."""
    if unseen := len(unseen_shortcuts(group.entries)):
        share = f"{unseen:,} of {group.entries[0].series.planned:,}"
        yield f"In {group.scenario}, no agent found the shortcut on {share} problems, which recovery leaves out."
    if bounded := sum(int((each.ended & ~each.complete).sum()) for each in group.recoveries.values()):
        missed = sum(int(each.missed.sum()) for each in group.recoveries.values())
        why = f", of which {missed:,} missed a shortcut that others found" * bool(missed)
        yield f"In {group.scenario}, {bounded:,} runs did not recover{why}. Each counts as at least what it spent."


def about_chance(groups: list[Group]) -> Iterator[str]:
    if any(each.series.has_doors or each.series.settings["slip"] for group in groups for each in group.entries):
        yield "Under doors or slips the optimum is a lower bound: the cost with every door open and no slip."


def about_few_maps(groups: list[Group]) -> Iterator[str]:
    if few := [group.scenario for group in groups if group.stages[-1].entries[0].problems.maps is None]:
        maps = f"fewer than {FEWEST_FOR_AN_INTERVAL} maps in {listed(few)}"
        yield f"With {maps}, the intervals and verdicts are about these maps alone."


def _problems(facts: stored.ProblemSetFacts, group: Group) -> str:
    edition = facts.edition or ("edition not recorded" if group.counts_as_before else "")  # none, if generated
    parts = [
        f"{facts.count:,} of {facts.name}" + f" ({edition})" * bool(edition),
        facts.cost and f"with the edges' {facts.cost!r} as their cost",
        facts.buckets and f"in bucket{'s' * (len(facts.buckets) > 1)} {_spans(facts.buckets)}",
        facts.sample and facts.seed is not None and f"sampled with seed {facts.seed}",
        facts.without_wall and f"leaving out {len(facts.without_wall):,} more whose path no wall lengthens",
        facts.maps and f"on {facts.maps:,} map{'s' * (facts.maps > 1)}",
    ]
    optima = np.concatenate([each.optima for each in group.entries])
    if not np.isnan(optima).all():
        ends = dict.fromkeys(written(end, ",.1f") for end in (np.nanmin(optima), np.nanmax(optima)))
        parts.append(f"with optimal distances of {' to '.join(ends)}")
    return ", ".join(str(part) for part in parts if part)


def _spans(numbers: Sequence[int]) -> str:
    ordered = np.unique(numbers)
    spans = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    return ", ".join(f"{span[0]} to {span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans)
