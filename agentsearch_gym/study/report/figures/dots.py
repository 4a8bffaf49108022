"""A chart with a row for each agent, whose figure is a dot with its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from agentsearch_gym.study.document.figures import plain
from agentsearch_gym.study.report.figures import marks
from agentsearch_gym.study.statistics import Estimate

_LETTERS_A_LINE = 30


class Dot(NamedTuple):
    """A figure in a row, or words in its place."""

    row: int
    figure: Estimate | str
    colour: ColorType
    marker: str = "o"
    label: str = ""  # for the legend
    shift: float = 0.0  # from the middle of the row, so that it does not hide another


@dataclass(frozen=True, kw_only=True)
class DotChart:
    """Rows of dots on one pair of axes.

    Attributes:
        even: Where to draw a line, such as at the figure that favours neither side.
        central: The rows that the report is about, which may not be left off the scale.
    """

    title: str
    x_label: str
    rows: list[str]
    dots: list[Dot]
    log_x: bool
    even: float | None = None
    central: Sequence[int] = ()

    @property
    def is_empty(self) -> bool:
        return not self.dots

    @property
    def names(self) -> list[str]:
        return [plain(name, _LETTERS_A_LINE) for name in self.rows]

    def draw(self, axes: Axes) -> None:
        """Draw the chart without a legend."""
        axes.set_title(marks.title(self.title), fontsize=axes.xaxis.label.get_fontsize())
        axes.set_xlabel(plain(self.x_label, 34))
        axes.set_yticks(range(len(self.rows)), self.names)
        axes.set_ylim(len(self.rows) - 0.5, -0.5)
        axes.grid(visible=False, axis="y")
        if self.even is not None:
            axes.axvline(self.even, color="0.3", linewidth=0.8)
        limits = self._fit_scale(axes)
        labelled: set[str] = set()
        for dot in self.dots:
            if isinstance(dot.figure, str):
                _remark(axes, dot, dot.figure, 0.5, "center")
            elif dot.figure.value > limits[1]:
                _remark(axes, dot, f"{_in_words(dot.figure)} →", 1, "right")
            elif dot.figure.value < limits[0]:
                _remark(axes, dot, f"← {_in_words(dot.figure)}", 0, "left")
            else:
                _draw_dot(axes, dot, dot.figure, "" if dot.label in labelled else dot.label)
                labelled.add(dot.label)

    def _fit_scale(self, axes: Axes) -> marks.Span:
        drawn = [(dot.row, dot.figure) for dot in self.dots if isinstance(dot.figure, Estimate)]
        spans = [_span(figure) for _, figure in drawn]
        kept = [number for number, (row, _) in enumerate(drawn) if row in self.central]
        if self.even is not None:
            kept.append(len(spans))
            spans.append((self.even, self.even))
        return marks.fit_scale(axes, "x", spans, self.log_x, kept) if spans else (1, 1)


def _span(figure: Estimate) -> marks.Span:
    """An interval that a cut-off run leaves without an end stops at the dot."""
    ends = [figure.value]
    if figure.low is not None and (figure.low or not figure.bound):
        ends.append(figure.low)
    if figure.high is not None and figure.high < math.inf:
        ends.append(figure.high)
    return min(ends), max(ends)


def _draw_dot(axes: Axes, dot: Dot, figure: Estimate, label: str) -> None:
    height = dot.row + dot.shift
    axes.hlines(height, *_span(figure), color=dot.colour, linewidth=1)
    face = "white" if figure.bound else dot.colour
    axes.plot(figure.value, height, dot.marker, color=dot.colour, mfc=face, markersize=4, label=label or None)
    if figure.bound:
        marks.arrows(axes, [figure.value], [height], "x", figure.bound, color=dot.colour)


def _remark(axes: Axes, dot: Dot, words: str, across: float, side: str) -> None:
    text = axes.annotate(words, (across, dot.row + dot.shift), xycoords=("axes fraction", "data"), ha=side, va="center")
    text.set(fontsize=0.9 * marks.small_text(axes), color=dot.colour, in_layout=False)
    text.set_bbox({"color": "white", "pad": 0, "alpha": 0.8})


def _in_words(figure: Estimate) -> str:
    return figure.shown("#.3g")[0]
