"""Figures, drawn without pyplot, so that they need no display and leave a caller's own figures alone."""

import io
import warnings
from dataclasses import dataclass
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agentsearch_gym.study.document.escaping import one_line

_COLOURS = [colormaps["tab10"](index) for index in range(10)]
_MARKERS, _DASHES = "osD^vP*", ("-", "--", ":", "-.")
_LONGEST_LABEL = 70


@dataclass(frozen=True)
class Plot:
    name: str  # for its files
    title: str
    figure: Figure
    note: str = ""

    def saved_as(self, format: str) -> bytes:
        file = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such a name in full
            self.figure.savefig(file, format=format, dpi=150, bbox_inches="tight")
        return file.getvalue()


def new_figure(panels: int = 1) -> tuple[Figure, list[Axes]]:
    """Make a figure with panels side by side."""
    figure = Figure(figsize=(6.4 if panels == 1 else 4.6 * panels, 4), layout="constrained")
    row = list(figure.subplots(1, panels, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, row


def plain(text: str) -> str:
    """Make users' text safe for a label, where a dollar sign starts mathematics and an underscore hides it."""
    text = one_line(text if len(text) <= _LONGEST_LABEL else text[:_LONGEST_LABEL] + "…")
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def line_style(index: int) -> dict[str, Any]:
    """Return arguments for `Axes.plot` that tell the line with this number from the others."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index // len(_COLOURS) % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4,
    }


def add_legend(figure: Figure) -> None:
    """Put one legend under all the panels, where it hides nothing."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        columns = max(1, min(4, int(figure.get_figwidth() * 14) // (8 + max(map(len, entries)))))
        below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}
        figure.legend(entries.values(), entries.keys(), ncols=columns, frameon=False, fontsize="small", **below)
