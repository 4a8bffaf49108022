"""Putting charts together as the panels of one figure, sized for a paper."""

import math
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agentsearch_gym.study.document.figures import SMALL_TEXT, add_legend, grid_figure
from agentsearch_gym.study.document.page import Plot
from agentsearch_gym.study.report.figures import marks
from agentsearch_gym.study.report.figures.dots import DotChart
from agentsearch_gym.study.report.figures.lines import MOST_LINES, LineChart
from agentsearch_gym.study.report.names import LACKS

Chart = LineChart | DotChart

_MOST_PANELS = 18
_MOST_ACROSS = 3
_SHORT_NAME = 18  # letters, which leave room for three panels of rows across a page
_PANEL, _ABOVE_AND_BELOW, _ROW, _LEGEND_LINE = 2.0, 0.85, 0.135, 0.125  # inches


def figure_of(name: str, title: str, note: str, charts: Sequence[Chart], across: int) -> Iterator[Plot]:
    """Yield a figure with a panel for each chart that shows something, if any does.

    Args:
        across: How many of the charts belong side by side.
    """
    shown = [each for each in charts if not each.is_empty]
    panels = [part for each in shown for part in (each.in_panels() if isinstance(each, LineChart) else [each])]
    if not panels:
        return
    if len(panels) > _MOST_PANELS:
        note += f" These are {_MOST_PANELS} of {len(panels):,} panels. `agentsearch_gym.plots` draws any."
    if len(panels) > len(shown):  # The parts of a divided chart belong in one row.
        across = math.ceil(len(panels) / len(shown))
    across = _across(panels, across)
    figure = _drawn(panels[:_MOST_PANELS], across)
    yield Plot(name, title, figure, " ".join([note, *_keys(figure, panels)]))


def _across(panels: Sequence[Chart], wanted: int) -> int:
    """Rows of dots need room for their names, unless the panels can share them."""
    rows = [each.names for each in panels if isinstance(each, DotChart)]
    longest = max((len(line) for names in rows for name in names for line in name.split("\n")), default=0)
    has_room = longest <= _SHORT_NAME or all(names == rows[0] for names in rows)
    most = _MOST_ACROSS if has_room else 2
    wanted = min(wanted, len(panels))
    return 2 if wanted == 4 else min(wanted, most)


def _drawn(panels: Sequence[Chart], across: int) -> Figure:
    labels = {line.label for each in panels if isinstance(each, LineChart) for line in each.lines}
    shares_legend = len(labels) <= MOST_LINES or all(_labels(each) == _labels(panels[0]) for each in panels)
    rows = [panels[first : first + across] for first in range(0, len(panels), across)]
    heights = [max(_height(each, shares_legend) for each in row) for row in rows]
    figure, all_axes = grid_figure(heights, across, spans_page=across > 1)
    for number, (axes, chart) in enumerate(zip(all_axes, panels, strict=False)):
        chart.draw(axes)
        if number % across:
            _drop_repeated_labels(axes, chart, panels[number - 1])
        if not shares_legend:
            axes.legend(loc="upper left", bbox_to_anchor=(-0.1, -0.27), fontsize=SMALL_TEXT - 1, frameon=False)
    if all(isinstance(each, DotChart) and each.even is not None for each in panels):
        _share_x_scale(all_axes[: len(panels)], is_log=all(each.log_x for each in panels))
    for axes in all_axes[len(panels) :]:
        axes.remove()
    if shares_legend:
        add_legend(figure)
    return figure


def _share_x_scale(all_axes: Sequence[Axes], is_log: bool) -> None:
    """Let equal effects look equal in every panel."""
    low = min(axes.get_xlim()[0] for axes in all_axes)
    high = max(axes.get_xlim()[1] for axes in all_axes)
    for axes in all_axes:
        if is_log:
            marks.use_log_scale(axes, "x", low, high)
        axes.set_xlim(low, high)


def _labels(chart: Chart) -> list[str]:
    return [line.label for line in chart.lines] if isinstance(chart, LineChart) else []


def _height(chart: Chart, shares_legend: bool) -> float:
    if isinstance(chart, LineChart):
        return _PANEL if shares_legend else _PANEL + _LEGEND_LINE * len(chart.lines)
    lines_a_row = max(1 + name.count("\n") for name in chart.names)
    dots_a_row = len({dot.shift for dot in chart.dots})
    return _ABOVE_AND_BELOW + _ROW * max(lines_a_row, 0.8 * dots_a_row) * len(chart.rows)


def _drop_repeated_labels(axes: Axes, chart: Chart, on_its_left: Chart) -> None:
    if isinstance(chart, LineChart) and isinstance(on_its_left, LineChart) and chart.y_label == on_its_left.y_label:
        axes.set_ylabel("")
    if isinstance(chart, DotChart) and isinstance(on_its_left, DotChart) and chart.rows == on_its_left.rows:
        axes.tick_params(labelleft=False)


def _keys(figure: Figure, panels: Sequence[Chart]) -> Iterator[str]:
    """Explain the marks and signs that a figure has."""
    if any(line.get_gid() == marks.BOUND for axes in figure.axes for line in axes.lines):
        yield "A hollow mark is a bound from runs that were cut off, and its arrow points to the true figure."
    names = "".join(name for each in panels for name in (each.rows if isinstance(each, DotChart) else _labels(each)))
    for sign, meaning in LACKS.values():
        if sign in names:
            yield f"{sign} is {meaning}."
