"""Drawing moments of runs, as a still picture or as the frames of an animation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator
from numpy.typing import NDArray
from PIL import Image

from agentsearch_gym.grid import rendering
from agentsearch_gym.trials.pictures.moment import Moment

_VISITS = LinearSegmentedColormap.from_list("visits", ["#fcd9a0", "#f08030", "#7a1010"])
_RISE = LinearSegmentedColormap.from_list("rise", ["#d8e8f8", "#4a90d0", "#102a6a"])
_DEAD, _BORDER = "#c77dbb", "#1a8a5a"
_WRONG: Any = {"marker": "X", "color": "#e0107a", "mec": "white", "mew": 0.5, "ls": "", "label": "believed wrongly"}
_MARKS = {rendering.START: ("o", "start"), rendering.GOAL: ("*", "goal"), rendering.AGENT: ("D", "agent")}


def save_frames(
    path: Path, frames: Sequence[Sequence[Moment]], titles: list[str], durations: list[int], side_by_side: bool = False
) -> None:
    """Save an animation, with durations in milliseconds, or a still of the last frame. All share their scales."""
    moments = [moment for frame in frames for moment in frame]
    most_visits = max(10, *(moment.visits.max() for moment in moments))
    most_rise = max(1, *(0 if moment.rise is None else moment.rise.max() for moment in moments))
    scales = [LogNorm(1, most_visits), Normalize(0, most_rise)]
    if path.suffix.lower() != ".gif":
        _figure(frames[-1], scales, titles[-1], 110, side_by_side).savefig(path)
        return
    pairs = zip(frames, titles, strict=True)
    first, *rest = (_as_image(_figure(frame, scales, title, 80, side_by_side)) for frame, title in pairs)
    first.save(path, save_all=True, append_images=rest, duration=[*durations[:-1], 2500], loop=0, optimize=True)


def _figure(moments: Sequence[Moment], scales: list[Normalize], title: str, dpi: int, side_by_side: bool) -> Figure:
    """Lay out a row for each moment, or side by side a column: first the walk, and then what was learned."""
    learned = {name for each in moments for name in ("rise", "dead", "sectors") if getattr(each, name) is not None}
    first, panels = moments[0], 2 if learned else 1
    rows, columns = (panels, len(moments)) if side_by_side else (len(moments), panels)
    tallness = np.clip(first.backdrop.tallness, 0.4, 1.4)
    inches = 1.6 + (3.9 if side_by_side else 4.4) * columns, 1 + (0.4 + 3.8 * tallness) * rows
    figure = Figure(inches, dpi, layout="constrained")
    figure.suptitle(title, parse_math=False, fontweight="bold")
    axes = figure.subplots(rows, columns, squeeze=False)
    axes = axes.T if side_by_side else axes
    for row, moment in zip(axes, moments, strict=True):
        heading = moment.heading or f"Trial {moment.trial:,}: {moment.walked}"
        _draw(row[0], moment, heading, np.ma.masked_equal(moment.visits, 0), _VISITS, scales[0])
        if panels == 2:
            _draw_learning(row[1], moment, scales[1])
    bar = figure.colorbar(ScalarMappable(scales[0], _VISITS), ax=axes[:, 0], label="visits in the trial", shrink=0.7)
    bar.ax.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:,.0f}", minor_formatter="")
    if "rise" in learned:
        figure.colorbar(ScalarMappable(scales[1], _RISE), ax=axes[:, 1], label="rise in h", shrink=0.7)
    keys: list[Line2D | Patch] = [Line2D([], [], label=_MARKS[kind][1], **_marker(kind)) for kind in _MARKS]
    keys += first.backdrop.keys
    if "dead" in learned:
        keys.append(Patch(color=_DEAD, label="dead"))
    if "sectors" in learned:
        keys.append(Line2D([], [], color=_BORDER, label="sectors"))
    if any(moment.wrong is not None for moment in moments):
        keys.append(Line2D([], [], **_WRONG))
    columns = len(keys) if len(keys) <= inches[0] / 1.5 + 1 else (len(keys) + 1) // 2
    figure.legend(handles=keys, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _draw_learning(axes: Axes, moment: Moment, scale: Normalize) -> None:
    rise = np.zeros(moment.visits.shape) if moment.rise is None else moment.rise
    raised = (rise > 1e-6) & moment.backdrop.free
    said = [] if moment.rise is None else [f"h raised in {np.count_nonzero(raised):,} {moment.backdrop.noun}"]
    said += [] if moment.dead is None else [f"{np.count_nonzero(moment.dead):,} dead"]
    _draw(axes, moment, ", ".join(said), np.ma.masked_array(rise, ~raised), _RISE, scale)
    if moment.dead is not None:
        dead = LinearSegmentedColormap.from_list("dead", [_DEAD, _DEAD])
        moment.backdrop.paint(axes, np.ma.masked_equal(moment.dead, False), dead, None)
    if moment.sectors is not None:
        lines = list(_borders(moment.sectors, moment.backdrop.free))
        width = min(0.7, 70 / max(moment.sectors.shape))  # thinner than a pixel where the sectors are small
        axes.add_collection(LineCollection(lines, color=_BORDER, lw=width, antialiased=width < 0.7), autolim=False)


def _borders(sectors: NDArray[np.int64], free: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the ends of each line that parts two free cells with different numbers."""
    below = np.argwhere((sectors[1:] != sectors[:-1]) & free[1:] & free[:-1])[:, None, ::-1]
    beside = np.argwhere((sectors[:, 1:] != sectors[:, :-1]) & free[:, 1:] & free[:, :-1])[:, None, ::-1]
    return np.vstack([below + np.array([[-0.5, 0.5], [0.5, 0.5]]), beside + np.array([[0.5, -0.5], [0.5, 0.5]])])


def _draw(axes: Axes, moment: Moment, title: str, values: NDArray[np.generic], cmap: Colormap, norm: Normalize) -> None:
    moment.backdrop.draw(axes)
    moment.backdrop.paint(axes, values, cmap, norm)
    if moment.wrong is not None:
        axes.plot(*np.nonzero(moment.wrong)[::-1], ms=np.clip(250 / max(moment.wrong.shape), 4, 9), **_WRONG)
    for kind, (x, y) in moment.backdrop.marks.items():
        if kind != rendering.AGENT or (x, y) != moment.backdrop.marks[rendering.GOAL]:
            axes.plot(x, y, clip_on=False, zorder=5, **_marker(kind))
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, parse_math=False)


def _marker(kind: int) -> dict[str, Any]:
    size = 15 if kind == rendering.GOAL else 8
    return {"marker": _MARKS[kind][0], "color": rendering.COLOURS[kind] / 255, "ms": size, "mec": "white", "ls": ""}


def _as_image(figure: Figure) -> Image.Image:
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return Image.frombytes("RGBA", size, pixels).convert("RGB")
