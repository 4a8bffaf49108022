"""Drawing moments of runs, as a still picture or as the frames of an animation."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator
from PIL import Image

from agentsearch_gym.trials.pictures.learned import RISE, RISE_LABEL
from agentsearch_gym.trials.pictures.moment import Moment

_VISITS = LinearSegmentedColormap.from_list("visits", ["#fbc477", "#f08030", "#7a1010"])
_WRONG: Any = {"marker": "X", "color": "#e0107a", "mec": "white", "mew": 0.5, "ls": "", "label": "believed wrongly"}
# Publishers refuse matplotlib's usual Type 3 fonts, and its usual SVG has outlines in place of text.
_TEXT_AS_TEXT: Any = {"pdf.fonttype": 42, "svg.fonttype": "none"}
_DOTS_AN_INCH = {".gif": 80, ".png": 110, ".pdf": 300, ".svg": 300}
_INCHES_A_KEY = 1.8


class _Layout(NamedTuple):
    """What all the frames of a picture share."""

    visits: Normalize
    rise: Normalize | None  # None if no h has risen
    shows_learning: bool  # whether each moment has a second panel
    side_by_side: bool  # whether each moment has a column, and not a row
    dpi: int
    keys: list[Artist]  # the legend's entries


def save_frames(
    path: Path, frames: Sequence[Sequence[Moment]], titles: list[str], durations: list[int], side_by_side: bool = False
) -> None:
    """Save an animation, with durations in milliseconds, or a still of the last frame. All share their scales."""
    moments = [moment for frame in frames for moment in frame]
    suffix = path.suffix.lower()
    highest_rise = max(moment.learned.highest_rise for moment in moments)
    layout = _Layout(
        visits=LogNorm(1, max(10, *(moment.visits.max() for moment in moments))),
        rise=Normalize(0, highest_rise) if highest_rise else None,
        shows_learning=any(map(_has_more_than_a_walk, moments)),
        side_by_side=side_by_side,
        dpi=_DOTS_AN_INCH[suffix],
        keys=_keys_of(moments),
    )
    if suffix != ".gif":
        with rc_context(_TEXT_AS_TEXT):
            _figure(frames[-1], titles[-1], layout).savefig(path)
        return
    pairs = zip(frames, titles, strict=True)
    first, *rest = (_as_image(_figure(frame, title, layout)) for frame, title in pairs)
    first.save(path, save_all=True, append_images=rest, duration=[*durations[:-1], 2500], loop=0, optimize=True)


def _figure(moments: Sequence[Moment], title: str, layout: _Layout) -> Figure:
    """Lay out a row for each moment, or side by side a column: first the walk, and then what was learned."""
    panels = 2 if layout.shows_learning else 1
    rows, columns = (panels, len(moments)) if layout.side_by_side else (len(moments), panels)
    width = 1.6 + (3.9 if layout.side_by_side else 4.4) * columns
    height = 1 + (0.4 + 3.8 * moments[0].backdrop.tallness) * rows
    figure = Figure((width, height), layout.dpi, layout="constrained")
    figure.suptitle(title, parse_math=False, fontweight="bold")
    axes = figure.subplots(rows, columns, squeeze=False)
    if layout.side_by_side:
        axes = axes.T
    for row, moment in zip(axes, moments, strict=True):
        _draw_walk(row[0], moment, layout.visits)
        if layout.shows_learning:
            _draw_learning(row[1], moment, layout.rise or Normalize(0, 1))
    bar = figure.colorbar(
        ScalarMappable(layout.visits, _VISITS), ax=axes[:, 0], label="visits in the trial", shrink=0.7
    )
    bar.ax.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:,.0f}", minor_formatter="")
    if layout.rise is not None:
        figure.colorbar(ScalarMappable(layout.rise, RISE), ax=axes[:, 1], label=RISE_LABEL, shrink=0.7)
    _add_legend(figure, layout.keys)
    return figure


def _draw_walk(axes: Axes, moment: Moment, scale: Normalize) -> None:
    backdrop = moment.backdrop
    visited = moment.visits > 0
    axes.set_title(moment.heading or f"Trial {moment.trial:,}: {moment.walked}", parse_math=False)
    backdrop.draw(axes)
    backdrop.paint(axes, backdrop.places_where(visited), moment.visits[visited], _VISITS, scale)
    backdrop.draw_marks(axes)


def _draw_learning(axes: Axes, moment: Moment, scale: Normalize) -> None:
    """Draw what the agent holds at this moment. No walk is in this panel, so its doors can be open or shut."""
    backdrop = moment.backdrop
    otherwise = "The doors at this moment" if backdrop.door_keys else "The map at this moment"
    axes.set_title(moment.learned.in_words(backdrop.noun) or otherwise)
    backdrop.draw(axes)
    moment.learned.draw(axes, backdrop, scale)
    backdrop.draw_doors(axes)
    if moment.wrong is not None:
        x, y = backdrop.points(backdrop.places_where(moment.wrong)).T
        axes.plot(x, y, ms=np.clip(250 / max(moment.wrong.shape), 4, 9), **_WRONG)
    backdrop.draw_marks(axes)


def _has_more_than_a_walk(moment: Moment) -> bool:
    return not moment.learned.is_empty or bool(moment.backdrop.door_keys) or moment.wrong is not None


def _keys_of(moments: Sequence[Moment]) -> list[Artist]:
    """Return one entry for each thing that any of the moments shows, so that an animation's legend stands still."""
    keys: list[Artist] = [mark for moment in moments for mark in moment.backdrop.new_marks()]
    for moment in moments:
        backdrop = moment.backdrop
        keys += [*backdrop.keys, *backdrop.door_keys, *moment.learned.keys(backdrop.noun)]
        if moment.wrong is not None:
            keys.append(Line2D([], [], **_WRONG))
    return list({key.get_label(): key for key in keys}.values())


def _add_legend(figure: Figure, keys: Sequence[Artist]) -> None:
    rows = math.ceil(len(keys) / (figure.get_figwidth() // _INCHES_A_KEY))
    figure.legend(handles=keys, loc="outside lower center", ncols=math.ceil(len(keys) / rows), frameon=False)


def _as_image(figure: Figure) -> Image.Image:
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return Image.frombytes("RGBA", size, pixels).convert("RGB")
