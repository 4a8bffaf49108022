"""A chart of lines with pale bands for their intervals, such as a learning curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from agentsearch_gym.study.document.figures import Looks, line_style, plain
from agentsearch_gym.study.report.entries import Style
from agentsearch_gym.study.report.figures import marks
from agentsearch_gym.study.statistics import AT_LEAST, Estimate

MOST_LINES = 6
"""A report divides a chart with more lines than this into panels."""

_MOST_MARKED_POINTS = 12


class Line(NamedTuple):
    """One agent's figures. Where it has none, the line has a gap."""

    label: str
    style: Style
    xs: Sequence[float]
    ys: Sequence[Estimate | None]
    is_level: bool = False  # whether the x axis does not apply to it
    is_central: bool = False  # whether the report is about it, so that it may not be left off the scale

    @property
    def values(self) -> list[float]:
        return [each.value for each in self.ys if each]


@dataclass(frozen=True, kw_only=True)
class LineChart:
    """Lines on one pair of axes.

    Attributes:
        ticks: The places and labels of the x axis' ticks, unless any will do.
        shows_all: Whether even a far-off line must be shown whole, because its shape is the point.
    """

    title: str
    x_label: str
    y_label: str
    lines: list[Line]
    log_x: bool = False
    log_y: bool = True
    ticks: dict[float, str] = field(default_factory=dict)
    shows_all: bool = False

    @property
    def is_empty(self) -> bool:
        return not any(each.values for each in self.lines)

    def in_panels(self) -> list["LineChart"]:
        """Divide the lines among charts that can be read, so that lines of a like height share one."""
        if len(self.lines) <= MOST_LINES or all(len(each.xs) == 1 for each in self.lines):
            return [self]
        by_height = sorted(self.lines, key=lambda line: max(line.values, default=0))
        size = math.ceil(len(self.lines) / math.ceil(len(self.lines) / MOST_LINES))
        return [replace(self, lines=by_height[at : at + size]) for at in range(0, len(self.lines), size)]

    def draw(self, axes: Axes) -> None:
        """Draw the chart without a legend."""
        axes.set_title(marks.title(self.title), fontsize=axes.xaxis.label.get_fontsize())
        axes.set(xlabel=plain(self.x_label), ylabel=plain(self.y_label))
        lines = [each for each in self.lines if each.values]
        if not lines:
            return
        for line in lines:
            _draw_line(axes, line)
        xs = [x for line in lines for x in line.xs]
        if self.log_x and min(xs) > 0:
            marks.use_log_scale(axes, "x", min(xs), max(xs))
        if self.ticks:
            axes.set_xticks(list(self.ticks), list(self.ticks.values()))
        kept = [number for number, line in enumerate(lines) if line.is_central or self.shows_all]
        limits = marks.fit_scale(axes, "y", [_span(line) for line in lines], self.log_y, kept)
        _name_lines_beyond(axes, lines, limits)


def _span(line: Line) -> marks.Span:
    ends = [end for each in line.ys if each for end in (each.value, each.low, each.high) if end and end < math.inf]
    return min(ends, default=0), max(ends, default=0)


def _draw_line(axes: Axes, line: Line) -> None:
    """A line is dotted, with hollow marks and arrows, where its figures are only bounds."""
    looks: Looks = line_style(*line.style)
    if line.is_level:
        looks |= {"linestyle": "--", "marker": ""}
    elif len(line.xs) == 1:
        looks |= {"linestyle": "", "markersize": 5}
    elif len(line.xs) > _MOST_MARKED_POINTS:
        looks |= {"markevery": 0.2}
    x = np.array(line.xs, float)
    y = np.array([each.value if each else np.nan for each in line.ys])
    is_bound = np.array([bool(each and each.bound) for each in line.ys])
    axes.plot(x, np.where(is_bound, np.nan, y), label=plain(line.label), **looks)
    if is_bound.any():
        hollow: Looks = {"linestyle": ":", "markerfacecolor": "white", "markevery": is_bound, "zorder": 1.9}
        axes.plot(x, y, **looks | hollow)
        marks.arrows(axes, x[is_bound].tolist(), y[is_bound].tolist(), "y", AT_LEAST, color=looks["color"])
    low = np.array([each.low if each and not each.bound else None for each in line.ys], float)
    high = np.array([each.high if each and not each.bound else None for each in line.ys], float)
    if len(x) == 1:
        axes.vlines(x, low, high, color=looks["color"], linewidth=0.7)
    else:
        axes.fill_between(x, low, high, color=looks["color"], alpha=0.12, linewidth=0)


def _name_lines_beyond(axes: Axes, lines: Sequence[Line], limits: marks.Span) -> None:
    """Say at the chart's edges which lines leave it, and where they lie."""
    low, high = limits
    above = [f"↑ {_range_of(line)}" for line in lines if max(line.values) > high]
    below = [f"↓ {_range_of(line)}" for line in lines if min(line.values) < low]
    for remarks, height, side in ((above, 0.99, "top"), (below, 0.01, "bottom")):
        if remarks:
            text = axes.text(0.99, height, "\n".join(remarks), transform=axes.transAxes, ha="right", va=side)
            text.set(fontsize=marks.small_text(axes), color="0.25", in_layout=False)
            text.set_bbox({"color": "white", "pad": 0, "alpha": 0.8})


def _range_of(line: Line) -> str:
    figures = [each for each in line.ys if each]
    ends = dict.fromkeys(end.shown("#.2g" if end.value < 10 else ",.0f")[0] for end in (figures[0], figures[-1]))
    return f"{plain(line.label, 70)}: {' to '.join(ends)}"
