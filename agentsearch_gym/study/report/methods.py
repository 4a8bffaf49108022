"""What was run, and how a report judges it."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from agentsearch_gym.core.digits import counted, written
from agentsearch_gym.problems.generators.suite import SUITE
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import BUDGET, common_settings, listed, setting_words
from agentsearch_gym.study.report.results import ALL, Results
from agentsearch_gym.study.report.stages import GAME_TIME, SPL
from agentsearch_gym.study.statistics import FEWEST_FOR_AN_INTERVAL
from agentsearch_gym.study.store.joining import StudyResults
from agentsearch_gym.study.store.stored import ProblemSetFacts

_VERDICTS = (
    "Agents are compared problem by problem. A verdict is better or worse if the 95% interval of the comparison says "
    "so, unclear if it does not, and untested if there is no interval. Intervals allow for the draw of the maps, if "
    f"there are {FEWEST_FOR_AN_INTERVAL} or more, and of an agent's seeds. Each is taken alone, with no correction "
    "for their number."
)
_SPL = (
    "SPL is success weighted by path length: the optimal cost over the distance walked, and 0 for a trial that did not "
    "reach the goal. Agents are compared by the mean difference in SPL."
)
_RATIOS = (
    "Costs are compared by the geometric mean of their ratios. A run that was cut off counts as at least what it "
    "spent, and loses only to one that finished within that. ≥ and ≤ mark the bounds that result, and what two bounds "
    "leave open is undecided. A fixed number of trials is set against as many optimal ones."
)
_GAME_TIME = (
    "Game time is distance plus the waits for moves that take more work than the budget. A unit of work takes longer "
    "in some agents than in others, so the tables give CPU time too."
)


def in_brief(results: Results) -> str:
    """Say in a line what was played."""
    groups = results.headlines
    names = [each.scenario.replace(ALL, SUITE, 1) if each.is_pooled else each.label for each in groups]
    total = counted(sum(each.problem_count for each in groups), "problem")
    words = [f"{total} of {names[0]}" if len(groups) == 1 else f"{total} in {len(groups):,} sets"]
    radii = Counter(each.series.settings["sensing_radius"] for each in results.entries)
    usual_radius = setting_words("sensing_radius", radii.most_common(1)[0][0]).replace("radius", "sensing radius")
    words.append(usual_radius if len(radii) == 1 else f"{usual_radius} unless said otherwise")
    for key in ("slip", BUDGET):
        value, *others = {each.series.settings[key] for each in results.entries}
        if value and not others:
            words.append(setting_words(key, value))
    return f"Played: {', '.join(words)}."


def paragraphs(study: StudyResults, results: Results) -> Iterator[str]:
    facts = {each.name: each for each in study.problem_sets}
    yield f"Problems: {'; '.join(_problems(facts[group.scenario], group) for group in results.sets)}."
    if settings := common_settings([each.series for each in results.entries]):
        yield settings.strip()
    if seeded := {each.label: each.seeds for each in results.entries if each.seeds > 1}:
        counts = listed([f"{count:,} of {agent}" for agent, count in seeded.items()])
        yield f"Seeds count as one agent, with intervals over seeds and problems: {counts}."
    yield _VERDICTS + (' The sets of the suite weigh the same in the row "all".' if results.pools else "")
    measures = {each.stages[0].measure for group in results.sets for each in group.contests}
    if SPL in measures:
        yield _SPL
    if measures - {SPL}:
        yield _RATIOS
    if GAME_TIME in measures:
        yield _GAME_TIME
    yield f"Played by agentsearch-gym {listed(study.package_versions)}."


def _problems(facts: ProblemSetFacts, group: Group) -> str:
    edition = facts.edition or ("edition not recorded" if group.counts_as_before else "")  # none, if generated
    parts = [f"{facts.count:,} of {facts.name} ({edition})" if edition else f"{facts.count:,} of {facts.name}"]
    if facts.cost:
        parts.append(f"with the edges' {facts.cost!r} as their cost")
    if facts.buckets:
        parts.append(f"in {'buckets' if len(facts.buckets) > 1 else 'bucket'} {_spans(facts.buckets)}")
    if facts.sample and facts.seed is not None:
        parts.append(f"sampled with seed {facts.seed}")
    if facts.without_wall:
        parts.append(f"leaving out {len(facts.without_wall):,} more whose path no wall lengthens")
    if facts.maps:
        parts.append(f"on {counted(facts.maps, 'map')}")
    optima = np.concatenate([each.optima for each in group.entries])
    if not np.isnan(optima).all():
        ends = dict.fromkeys(written(end, ",.1f") for end in (np.nanmin(optima), np.nanmax(optima)))
        parts.append(f"with optimal distances of {' to '.join(ends)}")
    return ", ".join(parts)


def _spans(numbers: Sequence[int]) -> str:
    ordered = np.unique(numbers)
    spans = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    return ", ".join(f"{span[0]} to {span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans)
