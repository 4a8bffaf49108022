"""Figures in words."""

from agentsearch_gym.core.digits import written
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.stages import DISTANCE, SPL, Judgement, Measure, Stage, paired
from agentsearch_gym.study.statistics import AT_LEAST, AT_MOST, BETTER, UNDECIDED, WORSE, Estimate, mean_of

_WIDE_GAP = 1.5


def figure(estimate: Estimate | None, spec: str) -> str:
    if estimate is None:
        return "no figure"
    return f"{estimate.bound} {written(estimate.value, spec)}".strip()


def interval(estimate: Estimate, spec: str) -> str:
    """Give an interval in brackets, after a space. One whose other end a cut-off run leaves open has just one."""
    if estimate.low is None or estimate.high is None:
        return ""
    low, high = written(estimate.low, spec), written(estimate.high, spec)
    if estimate.bound == AT_LEAST:
        return f" (95% interval {low} or more)"
    if estimate.bound == AT_MOST:
        return f" (95% interval {high} or less)"
    return f" (95% interval {low} to {high})"


def spends(measure: Measure, ratio: str) -> str:
    return f"walks {ratio} times as far" if measure is DISTANCE else f"takes {ratio} times the game time"


def has_a_gap(judgement: Judgement) -> bool:
    """Tell whether the effect says anything. "At least 0.3 times as far" would sound like a win, and may be a loss."""
    effect = judgement.effect
    if effect is None or effect.bound == UNDECIDED:
        return False
    if effect.bound == AT_LEAST:
        return effect.value >= 1
    return effect.value <= 1 or effect.bound != AT_MOST


def gap(judgement: Judgement, subject: str) -> str:
    """Say by how much the first of two agents differs from the other, and how sure that is."""
    measure, effect = judgement.measure, judgement.effect
    if effect is None:
        return "no problem has a figure for both"
    if not has_a_gap(judgement):
        comparison = judgement.comparison
        counts = f"{comparison.wins:,} problems and loses {comparison.losses:,}"
        return f"{subject} wins {counts}, but runs that did not finish leave the ratio open"
    size, range_ = figure(effect, measure.effect_format), interval(effect, measure.effect_format)
    if measure is SPL:
        ours, theirs = (figure(each, SPL.score_format) for each in (judgement.score, judgement.other_score))
        return f"SPL {ours} against {theirs}, a difference of {size}{range_}"
    return f"{subject} {spends(measure, size)}{range_}"


def untold_by_the_ratio(stage: Stage, one: Entry, other: Entry) -> str:
    """Give the ratio of means, which papers quote, if it goes against the verdict or shows a wide gap without one."""
    judgement = stage.judge(one, other)
    if judgement.measure is SPL:
        return ""
    ours, theirs = map(mean_of, paired([one, other], lambda each: stage.spent(each, judgement.measure.quantity)))
    if ours is None or theirs is None or ours.bound or theirs.bound or not theirs.value:
        return ""
    ratio = ours.value / theirs.value
    if judgement.verdict in (BETTER, WORSE):
        is_untold = (ratio > 1) == (judgement.verdict == BETTER)
    else:
        is_untold = not 1 / _WIDE_GAP < ratio < _WIDE_GAP
    if not is_untold:
        return ""
    size = written(ratio, DISTANCE.effect_format)
    return f" Summed over the problems, where the longest runs rule, {one.spoken} {spends(judgement.measure, size)}."


def how_to_read(measure: Measure) -> str:
    if measure is SPL:
        return "SPL is the optimal cost over the distance walked, so higher is better."
    if measure is DISTANCE:
        return "Lower is better: figures are distance over the optimal one, as geometric means."
    return (
        "Lower is better: figures are game time over the optimal distance, as geometric means. Game time adds a wait "
        "whenever a move takes more work, such as expansions, than is allowed."
    )
