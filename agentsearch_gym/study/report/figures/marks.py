"""What every figure shares: the marks for bounds, the scales, and keeping far-off figures from flattening the rest."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from matplotlib.transforms import Affine2D

from agentsearch_gym.study.document.figures import plain
from agentsearch_gym.study.statistics import AT_LEAST, AT_MOST

BOUND = "bound"
"""The id of the arrows that point from bounds."""

Span = tuple[float, float]

_ARROW = Path([(0.25, 0), (1, 0), (0.7, 0.2), (1, 0), (0.7, -0.2)], [Path.MOVETO, Path.LINETO] * 2 + [Path.LINETO])
_DEGREES = {("x", AT_LEAST): 0, ("y", AT_LEAST): 90, ("x", AT_MOST): 180, ("y", AT_MOST): 270}
_LETTERS_A_TITLE = 28
_MOST_STRETCH = 2.5
_LEAST_SPAN, _LEAST_LOG_SPAN = 0.1, math.log(2)


def small_text(axes: Axes) -> float:
    """Return a size for remarks that suits these axes, which may be the user's own."""
    return 0.875 * float(axes.xaxis.label.get_fontsize())


def title(text: str) -> str:
    """Fit a title to a narrow panel, breaking it at a comma if it has one."""
    if len(text) <= _LETTERS_A_TITLE or ", " not in text:
        return plain(text, _LETTERS_A_TITLE)
    first, last = text.rsplit(", ", 1)
    return f"{plain(first, _LETTERS_A_TITLE)},\n{plain(last, _LETTERS_A_TITLE)}"


def arrows(axes: Axes, x: Sequence[float], y: Sequence[float], letter: str, bound: str, **looks: Any) -> None:
    """Point from bounds, along the axis with this letter, to where the true figures lie."""
    if len(x):
        arrow = _ARROW.transformed(Affine2D().rotate_deg(_DEGREES[letter, bound]))
        axes.plot(x, y, linestyle="", marker=arrow, markersize=16, mew=0.7, mfc="none", gid=BOUND, **looks)


def use_log_scale(axes: Axes, letter: str, low: float, high: float) -> None:
    """Give an axis that shows this range a log scale, with few and plain ticks."""
    if high > 60 * low:
        steps: tuple[float, ...] = (1,)
    elif high > 12 * low:
        steps = (1, 3)
    elif high > 4 * low:
        steps = (1, 2, 5)
    elif high > 1.8 * low:
        steps = (1, 1.5, 2, 3, 5, 7)
    else:
        return  # So narrow a range looks the same on a linear scale, which has rounder ticks.
    axes.set(**{f"{letter}scale": "log"})
    axis = axes.xaxis if letter == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(subs=steps, numticks=8))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
    axis.set_minor_locator(NullLocator())


def _short(value: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}"


def fit_scale(axes: Axes, letter: str, spans: Sequence[Span], is_log: bool, kept: Collection[int] = ()) -> Span:
    """Set an axis to show these spans, except for any few that lie so far off that they would flatten the rest.

    Args:
        kept: The numbers of spans that must be shown.

    Returns:
        The limits. The caller must say where the figures lie that are beyond them.
    """
    scaled = np.log(spans) if is_log else np.array(spans, float)
    least = _LEAST_LOG_SPAN if is_log else _LEAST_SPAN
    distances = np.abs(scaled - np.median(scaled)).max(axis=1)
    nearest_first = np.argsort(distances, kind="stable")
    bulk = [*nearest_first[: len(spans) // 2 + 1], *kept]
    low, high = scaled[bulk].min(), scaled[bulk].max()
    for its_low, its_high in scaled[nearest_first]:
        wider = min(low, its_low), max(high, its_high)
        if wider[1] - wider[0] <= _MOST_STRETCH * max(high - low, least):
            low, high = wider
    margin = 0.08 * (high - low) or 0.1 * least
    low, high = low - margin, high + margin
    if is_log:
        low, high = math.exp(low), math.exp(high)
        use_log_scale(axes, letter, low, high)
    axes.set(**{f"{letter}lim": (low, high)})
    return float(low), float(high)
