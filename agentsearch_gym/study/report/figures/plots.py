"""The figures of each agent's own costs."""

from collections.abc import Iterator, Sequence
from functools import partial
from numbers import Real
from typing import TypeGuard

import numpy as np

from agentsearch_gym.study.document import figures, page
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.figures import marks
from agentsearch_gym.study.report.groups import Group, Stage, typical_cost
from agentsearch_gym.study.report.names import setting_words
from agentsearch_gym.study.statistics import FEWEST_FOR_AN_INTERVAL, Estimate, geometric_mean_of

_NOTE = "Geometric means over the problems, with 95% intervals."
_MOST_LENGTH_BINS = 8
_MOST_TICKS = 6
_MOST_LEVEL_LINES = 4
_TRIALS_A_DECADE = 5


def sweeps(group: Group, stages: Sequence[Stage], only: Sequence[str] = ()) -> Iterator[page.Plot]:
    """Plot cost, and game time if it was counted, against each parameter or setting that some algorithm varies."""
    keys = only or dict.fromkeys(key for each in group.entries for key in _choices(each))
    for number, key in enumerate(keys):
        varied = [each for each in stages if any(len(line) > 1 for line in _lines(each.entries, key))]
        for quantity in ("cost", "game_time"):
            if shown := [each for each in varied if any(each.spent(one, quantity) is not None for one in each.entries)]:
                name = f"{quantity.replace('_', '-')}-by-{key if key.isascii() and key.isidentifier() else number}"
                yield _sweep(group, shown, key, quantity, name)


def by_trial(group: Group) -> Iterator[page.Plot]:
    lines = {each: learning_curve(each) for each in marks.drawable(group.entries)}
    if max((len(trials) for trials, _ in lines.values()), default=0) < 2:
        return
    _, (axes,) = figures.grid_figure([2.4])
    for each, (trials, costs) in lines.items():
        marks.draw(axes, trials, costs, each.style, each.name.printed)
    axes.set(xlabel="trial", ylabel="cost over optimal")
    marks.use_log_scale(axes, "x", always=True)
    marks.use_log_scale(axes, "y")
    settles = " A converged run goes on at its final cost." * any(each.fixed_trials is None for each in lines)
    note = f"{_NOTE}{settles} A line ends once a tenth of its runs are stopped."
    yield marks.finished(axes, group, "by-trial", "Cost over optimal, by trial", note + marks.left_out(group.entries))


def learning_curve(entry: Entry) -> tuple[list[int], list[Estimate | None]]:
    """Return trials that are evenly spaced on a log scale, and cost over optimal in each."""
    played = np.nan_to_num(entry.column("trials"))
    ends = np.where(entry.complete & (entry.fixed_trials is None), played.max() + 1, played)
    last = max(1, int(np.quantile(ends, 0.1, method="higher")))
    steps = np.arange(np.log10(last) * _TRIALS_A_DECADE) / _TRIALS_A_DECADE
    trials = sorted({*np.round(10**steps).astype(int).tolist(), last})
    return trials, [typical_cost(sample) for sample in entry.by_trial(trials)]


def against_effort(group: Group) -> Iterator[page.Plot]:
    """An agent that does not search, such as a policy, has no place on this figure."""
    if not group.effort:
        return
    efforts: dict[Stage, dict[Entry, Estimate]] = {}
    for stage in group.stages:
        for each in marks.drawable(stage.entries):
            spent = stage.spent(each, group.effort)
            effort = geometric_mean_of(spent and spent[each.optima != 0])  # a start on the goal takes no work
            if effort and effort.value > 0:
                efforts.setdefault(stage, {})[each] = effort
    stages = [stage for stage in efforts if len({each.series.agent for each in efforts[stage]}) > 1]
    if not stages:
        return
    for axes, stage in marks.stage_panels(stages):
        for each, effort in efforts[stage].items():
            marks.draw(axes, [effort], [typical_cost(stage.over_optimal(each))], each.style, each.name.printed)
        axes.set(xlabel=group.words(group.effort), ylabel="cost over optimal")
        marks.use_log_scale(axes, "x")
        marks.use_log_scale(axes, "y")
    yield marks.finished(axes, group, "computation", "Cost against computation", _NOTE + marks.left_out(group.entries))


def by_length(group: Group) -> Iterator[page.Plot]:
    """Draw nothing if the problems are few or all of a length."""
    optima = max((each.optima[each.optima > 0] for each in group.entries), key=len)
    bins = min(_MOST_LENGTH_BINS, len(optima) // (2 * FEWEST_FOR_AN_INTERVAL))
    if bins < 2 or optima.max() < 1.5 * optima.min():
        return
    edges = np.quantile(optima, np.linspace(0, 1, bins + 1)[1:-1])
    for axes, stage in marks.stage_panels(group.stages):
        for each in marks.drawable(stage.entries):
            sample, numbers = stage.over_optimal(each), np.searchsorted(edges, each.optima)
            parts = [part for number in range(bins) if (part := (numbers == number) & (each.optima > 0)).any()]
            if sample is not None:
                lengths = [float(np.median(each.optima[part])) for part in parts]
                marks.draw(axes, lengths, [typical_cost(sample[part]) for part in parts], each.style, each.name.printed)
        axes.set(xlabel="optimal distance", ylabel="cost over optimal")
        marks.use_log_scale(axes, "y")
    note = f"{_NOTE} The problems are cut by length into {bins} groups, each drawn at its median."
    yield marks.finished(axes, group, "by-length", "Cost by problem length", note + marks.left_out(group.entries))


def _sweep(group: Group, stages: list[Stage], key: str, quantity: str, name: str) -> page.Plot:
    places = _places(group.entries, key)
    level = 0 < sum(key not in _choices(each) for each in group.entries) <= _MOST_LEVEL_LINES
    label, across = f"{quantity.replace('_', ' ')} over optimal", key.replace("_", " ")
    for axes, stage in marks.stage_panels(stages):
        for line in _lines([each for each in stage.entries if not each.missing_runs], key)[: marks.MOST_LINES]:
            printed, style = line[0].without(key).name.printed, min(each.style for each in line)
            costs = [typical_cost(stage.over_optimal(each, quantity)) for each in line]
            if key in _choices(line[0]):
                marks.draw(axes, [places[_choices(each)[key]][0] for each in line], costs, style, printed)
            elif level:
                ends = [place for place, _ in places.values()]
                marks.draw(axes, [min(ends), max(ends)], costs * 2, style, printed, linestyle="--")
        axes.set(xlabel=figures.plain(across), ylabel=label)
        if all(place == value for value, (place, _) in places.items()):
            marks.use_log_scale(axes, "x")
        if len(places) <= _MOST_TICKS or any(place != value for value, (place, _) in places.items()):
            axes.set_xticks(*zip(*places.values(), strict=True))
        marks.use_log_scale(axes, "y")
    note = _NOTE + f" An agent that has no {across} is a level, dashed line." * level
    return marks.finished(axes, group, name, f"{label.capitalize()}, by {across}", note + marks.left_out(group.entries))


def _choices(entry: Entry) -> dict[str, object]:
    return entry.series.parameters | entry.series.settings


def _lines(entries: list[Entry], key: str) -> list[list[Entry]]:
    """Gather the entries that differ in nothing but `key`, in its order."""
    lines: dict[str, list[Entry]] = {}
    for each in sorted(entries, key=lambda each: _order(_choices(each).get(key))):
        rest = {other: value for other, value in _choices(each).items() if other != key}
        own = None if key in _choices(each) else each.style
        lines.setdefault(repr((each.series.algorithm, sorted(rest.items()), own)), []).append(each)
    return sorted(lines.values(), key=lambda line: min(entries.index(each) for each in line))


def _places(entries: list[Entry], key: str) -> dict[object, tuple[float, str]]:
    """Give each value a place on the axis and a label. Unless all are numbers, they are evenly spaced."""
    values = sorted({_choices(each)[key] for each in entries if key in _choices(each)}, key=_order)
    numbers = [value for value in values if _is_number(value)]
    places = numbers if len(numbers) == len(values) else range(-len(values), 0)
    words = partial(setting_words, key) if key in entries[0].series.settings else str
    labels = [f"{value:,.7g}" if _is_number(value) else figures.plain(words(value), 12) for value in values]
    return {value: (place, label) for value, place, label in zip(values, places, labels, strict=True)}


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))


def _order(value: object) -> tuple[int, float, str]:
    return (0, value, "") if _is_number(value) else (1, 0, str(value))
