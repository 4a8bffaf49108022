"""Figures at the size they are printed, drawn without pyplot: they need no display and leave a caller's own alone."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

from matplotlib import colormaps, rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from agentsearch_gym.study.document.escaping import one_line

Looks: TypeAlias = dict[str, Any]
"""Arguments for `Axes.plot`."""

COLUMN, PAGE = 3.3, 6.9  # inches: one column of a two-column paper, and both
TEXT, SMALL_TEXT = 8, 7  # points

_COLOURS = [*map(colormaps["tab10"], range(10)), *map(colormaps["tab20b"], (0, 4, 8, 12, 16, 2, 6, 10, 14, 18))]
_MARKERS = "osD^vP*"
_DASHES = ["-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))]
_LONGEST_LABEL = 70
_LETTERS_AN_INCH = 16
_TRUETYPE = 42  # publishers refuse matplotlib's usual Type 3 fonts


def png_and_pdf(figure: Figure) -> tuple[bytes, bytes]:
    png, pdf = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings(), rc_context({"pdf.fonttype": _TRUETYPE, "savefig.bbox": None}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables show such a name in full
        figure.savefig(png, format="png", dpi=250 if figure.get_figwidth() <= PAGE else 150)
        figure.set_layout_engine(None)  # laying out is half the time of saving, and is now done
        figure.savefig(pdf, format="pdf", dpi=300, metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()


def grid_figure(heights: Sequence[float], across: int = 1, spans_page: bool = False) -> tuple[Figure, list[Axes]]:
    """Make a figure with a row of panels for each height in inches. It is a column wide, unless it `spans_page`."""
    figure = Figure(figsize=(PAGE if spans_page else COLUMN, sum(heights)), layout=ConstrainedLayoutEngine(hspace=0.06))
    panels = list(figure.subplots(len(heights), across, squeeze=False, height_ratios=heights).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25, linewidth=0.5)
        axes.tick_params(which="both", labelsize=SMALL_TEXT)
        for axis in (axes.xaxis, axes.yaxis):
            axis.label.set_fontsize(TEXT)
            axis.get_offset_text().set_fontsize(SMALL_TEXT)
    return figure, panels


def plain(text: str, width: int = 44) -> str:
    """Make users' text safe for a label, where a dollar sign starts mathematics and an underscore hides it."""
    text = one_line(text if len(text) <= _LONGEST_LABEL else text[:_LONGEST_LABEL] + "…")
    return (" " if text.startswith("_") else "") + textwrap.fill(text, width).replace("$", r"\$")


def line_style(algorithm: int, variant: int = 0) -> Looks:
    """Return arguments for `Axes.plot` that tell this line from the others."""
    colour, marker = _COLOURS[algorithm % len(_COLOURS)], _MARKERS[(algorithm + variant) % len(_MARKERS)]
    dashes = _DASHES[(algorithm // len(_COLOURS) + variant) % len(_DASHES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 1, "marker": marker, "markersize": 3.5}


def add_legend(figure: Figure) -> None:
    """Put one legend under all the panels, where it hides nothing, and make the figure taller by as much."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        lines = [line for label in entries for line in label.split("\n")]
        columns = max(1, int(figure.get_figwidth() * _LETTERS_AN_INCH) // (5 + max(map(len, lines))))
        figure.set_figheight(figure.get_figheight() + 0.1 + 0.15 * math.ceil(len(lines) / columns))
        looks = {"fontsize": SMALL_TEXT, "columnspacing": 1, "handletextpad": 0.5, "frameon": False}
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns, **looks)
