"""What the data bear out: which agent is the best, and how each stands against the baseline."""

from collections.abc import Iterator, Sequence

from agentsearch_gym.study.document.page import WORDING
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.groups import Group, Stage, paired, quoted
from agentsearch_gym.study.report.names import listed
from agentsearch_gym.study.statistics import BETTER, FEWEST_FOR_AN_INTERVAL, WORSE, Estimate, mean_of

_MOST_RIVALS_NAMED = 3
_WIDE_GAP = 1.5


def opening(group: Group, stage: Stage, scope: str = "") -> str:
    """Say what a finding is about."""
    title = f"{group.scenario}, {stage.title.lower()}" if group.suffix else stage.title
    return f"{title} {scope}".strip() + f", with {group.terms}" * bool(group.terms)


def best(group: Group, stage: Stage, scope: str = "") -> str:
    """Say in one sentence which agent is the best, if its own comparison with each of the others bears that out.

    By distance, real-time agents are ranked among themselves, since the others may think for as long as they like.
    """
    field, about = [each for each in stage.entries if stage.score(each)], opening(group, stage, scope)
    untimed = [each.name.printed for each in stage.entries if each.has_results and each not in field]
    end = f"; there is no game time for {listed(untimed, _MOST_RIVALS_NAMED)}, with no work counted" * bool(untimed)
    if len(field) < 2 or not all(each.sample(each.optima).has_interval for each in field):
        played = [each for each in stage.ranked(field) if each.has_results]
        scores = listed([f"{stage.named(each)} has {stage.claim(each)[1]}" for each in played]) or "there is no figure"
        few = f"; it takes {FEWEST_FOR_AN_INTERVAL} independent problems to name the best" * (len(played) > 1)
        return f"{about}{', in game time' * (stage.measure != 'cost')}: {scores}{few}{end}."
    planners = [each for each in field if each.series.real_time is False and stage.measure == "cost"]
    if not 0 < len(planners) < len(field) - 1:
        return f"{about}: {_leader(stage, field)}{end}."
    leader, planner = _leader(stage, [each for each in field if each not in planners]), stage.ranked(planners)[0]
    aside = f"{stage.named(planner)}, which plans ahead, has {stage.claim(planner)[1]}"
    return f"{about}: of the real-time agents, {leader}; {aside}."


def _leader(stage: Stage, field: Sequence[Entry]) -> str:
    if not (leaders := stage.leaders(field)):
        return "no agent finished every run, so none is named the best"
    leader, *close = leaders
    close.sort(key=lambda each: each.series.algorithm == leader.series.algorithm)  # its own variants matter least
    claim, score = stage.claim(leader)
    if rivals := listed([stage.named(each) for each in close], _MOST_RIVALS_NAMED):
        words = f"no agent clearly {claim}, since {stage.named(leader)}, at {score}, is not clearly ahead of {rivals}"
    else:
        words = f"{stage.named(leader)} {claim}, at {score}"
    if stage.excess(leader) and (optimal := stage.leaders([each for each in field if not stage.excess(each)])):
        words += f"; the least with optimal paths is {stage.claim(optimal[0])[1]}, for {stage.named(optimal[0])}"
    unranked = listed([stage.named(each) for each in field if stage.misses(each)], _MOST_RIVALS_NAMED)
    return words + f"; {unranked} cannot be ranked" * bool(unranked)


def against_the_baseline(group: Group, stage: Stage) -> Iterator[str]:
    """Yield a paragraph with the verdicts against each of the baseline's entries."""
    words = WORDING["measures"][stage.measure]
    phrases = {verdict: phrase.format(**words) for verdict, phrase in WORDING["verdicts"].items()}
    for baseline in dict.fromkeys(other for _, other in stage.pairs):
        verdicts = {each: stage.verdict(each, baseline) for each, other in stage.pairs if other is baseline}
        sides = {verdict: [stage.named(each) for each in verdicts if verdicts[each] == verdict] for verdict in phrases}
        shown = "; ".join(f"{phrases[verdict]} {listed(side)}" for verdict, side in sides.items() if side)
        paragraph = f"{opening(group, stage)}: against {stage.named(baseline)}, the runs show {shown}."
        if gaps := list(_untold_by_verdicts(stage, baseline, verdicts)):
            means = f"mean {group.words(stage.measure)}s"
            paragraph += f" But the ratio of {means}, which the longest runs rule, is {listed(gaps)}."
        yield paragraph


def _untold_by_verdicts(stage: Stage, baseline: Entry, verdicts: dict[Entry, str]) -> Iterator[str]:
    """Yield the ratios of means, which papers quote, that go against a verdict or show a wide gap without one."""
    for each, verdict in verdicts.items():
        ours, theirs = map(mean_of, paired([each, baseline], lambda entry: stage.spent(entry, stage.measure)))
        if ours and theirs and theirs.value and not (ours.bound or theirs.bound):
            ratio = ours.value / theirs.value
            if {BETTER: ratio > 1, WORSE: ratio < 1}.get(verdict, not 1 / _WIDE_GAP < ratio < _WIDE_GAP):
                yield f"{quoted(Estimate(ratio))} for {each.name.printed}"
