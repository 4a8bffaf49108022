"""The chart of a report's measure against a parameter or a setting that was swept."""

from collections import Counter
from collections.abc import Sequence
from numbers import Real
from typing import TypeGuard

import numpy as np

from agentsearch_gym.study.document.figures import plain
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.figures.charts import drawable, title_of
from agentsearch_gym.study.report.figures.lines import Line, LineChart
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import setting_words
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import SPL, Stage

_MOST_TICKS = 6
_MOST_LEVEL_LINES = 4


def swept_keys(entries: Sequence[Entry]) -> Counter[str]:
    """Count for each parameter and setting the entries that differ from another in it alone."""
    keys = dict.fromkeys(key for each in entries for key in choices(each))
    return +Counter({key: sum(len(line) for line in _lines(entries, key) if len(line) > 1) for key in keys})


def choices(entry: Entry) -> dict[str, object]:
    return entry.series.parameters | entry.series.settings


def sweep(results: Results, group: Group, stage: Stage, key: str) -> LineChart:
    """Chart a line through the entries that differ only in `key`. A few that have no such key are level lines."""
    places = _places(group.entries, key)
    xs = [place for place, _ in places.values()]
    gathered = _lines(drawable(stage), key)
    if any(len(line) > 1 for line in gathered) and len(gathered) > _MOST_TICKS:
        gathered = [line for line in gathered if len(line) > 1 or key not in choices(line[0])]
    has_level_lines = sum(key not in choices(line[0]) for line in gathered) <= _MOST_LEVEL_LINES
    lines = []
    for entries in gathered:
        label, style = entries[0].without(key).name.printed, min(each.style for each in entries)
        scores = [stage.score(each) for each in entries]
        is_central = any(each.label in results.subjects for each in entries)
        if key in choices(entries[0]):
            its_xs = [places[choices(each)[key]][0] for each in entries]
            lines.append(Line(label, style, its_xs, scores, is_central=is_central))
        elif has_level_lines:
            lines.append(Line(label, style, [min(xs), max(xs)], scores * 2, is_level=True, is_central=is_central))
    are_numbers = all(map(_is_number, places))
    return LineChart(
        title=title_of(results, group, stage),
        x_label=key.replace("_", " "),
        y_label=stage.measure.score,
        lines=lines,
        log_x=are_numbers and max(xs) > 4 * min(xs),
        log_y=stage.measure is not SPL,
        ticks=dict(places.values()) if len(places) <= _MOST_TICKS or not are_numbers else {},
    )


def _lines(entries: Sequence[Entry], key: str) -> list[list[Entry]]:
    """Gather the entries that differ in nothing but `key`, in its order."""
    lines: dict[str, list[Entry]] = {}
    for each in sorted(entries, key=lambda each: _order(choices(each).get(key))):
        rest = {other: value for other, value in choices(each).items() if other != key}
        own = None if key in choices(each) else each.style
        lines.setdefault(repr((each.series.algorithm, sorted(rest.items()), own)), []).append(each)
    return sorted(lines.values(), key=lambda line: min(entries.index(each) for each in line))


def _places(entries: Sequence[Entry], key: str) -> dict[object, tuple[float, str]]:
    """Give each value a place on the axis and a label. Unless all are numbers, they are evenly spaced."""
    values = sorted({choices(each)[key] for each in entries if key in choices(each)}, key=_order)
    numbers = [value for value in values if _is_number(value)]
    places = numbers if len(numbers) == len(values) else range(len(values))

    def label(value: object) -> str:
        if _is_number(value):
            return f"{value:,.7g}"
        return plain(setting_words(key, value) if key in entries[0].series.settings else str(value), 12)

    return {value: (place, label(value)) for value, place in zip(values, places, strict=True)}


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))


def _order(value: object) -> tuple[int, float, str]:
    return (0, value, "") if _is_number(value) else (1, 0, str(value))
