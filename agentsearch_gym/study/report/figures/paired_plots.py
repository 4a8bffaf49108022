"""The figures that set agents against one another, problem by problem."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from agentsearch_gym.study.document.figures import SMALL_TEXT, TEXT, Looks, grid_figure, line_style, plain
from agentsearch_gym.study.document.page import NOTES, Plot
from agentsearch_gym.study.report.figures import marks
from agentsearch_gym.study.report.groups import NO_GAME_TIME, Group, Stage, paired
from agentsearch_gym.study.report.tables import baseline_name
from agentsearch_gym.study.statistics import AT_LEAST, AT_MOST, UNDECIDED, Estimate, Sample, Values, mean_within

_MOST_SCATTERS = 12
_LONG_NAME = 18  # letters, which leave little room for the panel beside them
_NAME_IN_A_COLUMN, _NAME_ON_A_PAGE = 26, 80  # letters a line
_MOST_VECTOR_POINTS = 2000
_PROFILE_STEPS, _PROFILE_MARKS = 200, 4


def ratios(group: Group, stages: Sequence[Stage]) -> Iterator[Plot]:
    """The main figure: each agent's distance over the baseline's, or under a budget its game time."""
    stages = [stage for stage in stages if stage.pairs]
    if not stages:
        return
    spans_page = any(len(each.name.printed) > 2 * _NAME_IN_A_COLUMN - 10 for each in group.entries)
    width = _NAME_ON_A_PAGE if spans_page else _NAME_IN_A_COLUMN
    names = {
        (stage, each): plain(each.name.printed, width) + f"\n(ends {each.excess} longer)" * bool(stage.excess(each))
        for stage in stages
        for each, _ in stage.pairs
    }
    is_narrow = not spans_page and max(len(line) for name in names.values() for line in name.split("\n")) >= _LONG_NAME
    row = 0.02 + 0.125 * (1 + max(name.count("\n") for name in names.values()))
    heights = [0.8 + row * len(stage.pairs[: marks.MOST_LINES]) for stage in stages]
    for axes, stage in marks.stage_panels(stages, heights, spans_page):
        pairs = stage.pairs[: marks.MOST_LINES]
        axes.plot([1, 1], [-0.6, len(pairs) - 0.4], color="0.3", linewidth=0.8)
        for place, (each, other) in enumerate(pairs):
            found = stage.compare(each, other, stage.measure)
            if found.ratio and _tells_a_side(found.ratio) and not each.failures:
                marks.draw(axes, [found.ratio], [place], each.style)
            elif stage.verdict(each, other) == NO_GAME_TIME:
                marks.remark(axes, NO_GAME_TIME, place)
            else:
                counts = f"{UNDECIDED}: won {found.wins:,}, lost {found.losses:,}"
                marks.remark(axes, each.missing_runs or counts, place)
        axes.set_yticks(range(len(pairs)), [names[stage, each] for each, _ in pairs])
        label = f"{group.words(stage.measure)} over that of {baseline_name(stage)}"
        axes.set(ylim=(len(pairs) - 0.4, -0.6), xlabel=plain(label, 24 if is_narrow else 36))
        axes.margins(x=0.1)
        marks.use_log_scale(axes, "x", narrow=is_narrow)
        if np.ptp(axes.xaxis.get_data_interval()) == 0:
            axes.set_xticks([1])
    title = f"{group.words(stages[0].measure).capitalize()} against the baseline's"
    yield marks.finished(axes, group, "ratios", title, NOTES["ratios"])


def _tells_a_side(ratio: Estimate) -> bool:
    """A mark at "at least 0.3" would look like a win, though the true ratio may be anything above that."""
    return {"": True, AT_LEAST: ratio.value >= 1, AT_MOST: ratio.value <= 1, UNDECIDED: False}[ratio.bound]


def scatter(group: Group, stage: Stage) -> Iterator[Plot]:
    """Draw every problem, in a panel for each agent."""
    pairs = [pair for pair in stage.pairs if len(marks.drawable(pair)) == len(pair)][:_MOST_SCATTERS]
    samples = [[sample.over_seeds() for sample in paired([other, each], stage.over_optimal)] for each, other in pairs]
    if not any(len(ours) for _, ours in samples):
        return
    across = min(2, len(pairs))
    figure, panels = grid_figure([2.9 if across == 1 else 1.65] * math.ceil(len(pairs) / across), across)
    most = 1.1 * max(sample.least.max(initial=1) for pair in samples for sample in pair)
    least = min(sample.least.min(initial=most) for pair in samples for sample in pair) / 1.1
    for axes, (each, _), (theirs, ours) in zip(panels, pairs, samples, strict=False):
        axes.plot([least, most], [least, most], color="0.3", linewidth=0.6)
        _problems(axes, theirs, ours, line_style(*each.style)["color"])
        axes.set_title(plain(each.name.printed, 40 // across), fontsize=SMALL_TEXT)
        for letter, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
            marks.use_log_scale(axes, letter)
            axis.get_major_locator().set_params(**{"numticks" if axis.get_scale() == "log" else "nbins": 4})
    for axes in panels[len(pairs) :]:
        axes.remove()
    figure.supylabel("cost over optimal", fontsize=TEXT)
    for axes in panels[len(pairs) - across : len(pairs)]:
        axes.set_xlabel(plain(baseline_name(stage), 40 // across))
    note = "Each point is a problem, with the baseline on the x axis. Under the line, the agent walked less."
    note += f" Only the first {_MOST_SCATTERS} agents are drawn." * (len(stage.pairs) > _MOST_SCATTERS)
    note += marks.left_out(stage.entries)
    yield marks.finished(panels[0], group, f"scatter-{stage.name}", f"{stage.title}, problem by problem", note)


def _problems(axes: Axes, theirs: Sample, ours: Sample, colour: ColorType) -> None:
    x, y, bounded = theirs.least, ours.least, theirs.bounded | ours.bounded
    looks: Looks = {"color": colour, "alpha": 0.8 if len(x) < 200 else 0.4, "rasterized": len(x) > _MOST_VECTOR_POINTS}
    axes.plot(x[~bounded], y[~bounded], "o", markersize=2.5, markeredgewidth=0, **looks)
    axes.plot(x[bounded], y[bounded], "o", markersize=3, markeredgewidth=0.6, markerfacecolor="white", **looks)
    for letter, cut_off in (("x", theirs.bounded), ("y", ours.bounded)):
        marks.arrows(axes, x[cut_off], y[cut_off], letter, AT_LEAST, markersize=11, **looks)


def profile(group: Group, stages: Sequence[Stage]) -> Iterator[Plot]:
    """Draw Dolan and Moré's performance profile of distance."""
    contested = [stage for stage in stages if len({each.series.agent for each in stage.entries}) > 1]
    factors = {stage: over_the_best(paired(stage.entries, stage.spent)) for stage in contested}
    stages = [stage for stage in factors if len(factors[stage][0])]
    if not stages:
        return
    for axes, stage in marks.stage_panels(stages):
        known = np.concatenate([np.ravel([sample.least, sample.most]) for sample in factors[stage]])
        limits = np.geomspace(1, 1.05 * known[np.isfinite(known)].max(), _PROFILE_STEPS)
        drawn = stage.entries[: marks.MOST_LINES]
        for place, (each, sample) in enumerate(zip(drawn, factors[stage], strict=False)):
            surely = np.searchsorted(np.sort(sample.most, axis=None), limits, "right") / sample.most.size
            possibly = np.searchsorted(np.sort(sample.least, axis=None), limits, "right") / sample.least.size
            style: Looks = line_style(*each.style) | {"marker": "", "drawstyle": "steps-post"}
            axes.plot(limits, np.where(surely == possibly, surely, np.nan), **style)
            axes.plot([], [], label=plain(each.name.printed), **line_style(*each.style))
            if (surely < possibly).any():
                axes.plot(limits, surely, gid=marks.BOUND, **style)[0].set_linestyle(":")
            offset = (place + 0.5) / len(drawn)  # so that no two intervals cover each other
            for limit in limits[((np.arange(_PROFILE_MARKS) + offset) * _PROFILE_STEPS / _PROFILE_MARKS).astype(int)]:
                share = mean_within(sample.between(sample.most <= limit, sample.least <= limit))
                marks.draw(axes, [limit], [share], each.style)
        axes.set(xlabel="factor over the shortest walk", ylabel="share of problems", ylim=(-0.03, 1.03))
        marks.use_log_scale(axes, "x")
    yield marks.finished(axes, group, "profile", "Performance profile", NOTES["profile"])


def over_the_best(samples: list[Sample]) -> list[Sample]:
    """Divide each agent's figures by the least on the same problem. A cut-off run might have been the least."""
    typical = [each.over_seeds() for each in samples]
    least = _least_of_the_others(np.array([each.least for each in typical]))
    most = _least_of_the_others(np.array([each.most for each in typical]))
    independent = all(each.independent for each in samples)
    factors = (each / Sample(low, high, independent) for each, low, high in zip(samples, least, most, strict=True))
    return [each.between(np.maximum(1, each.least), np.maximum(1, each.most)) for each in factors]


def _least_of_the_others(values: Values) -> Values:
    first, second = np.partition(values, 1, axis=0)[:2]
    return np.asarray(np.where(values == first, second, first))
