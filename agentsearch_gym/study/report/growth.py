"""How distance grows with the size of a corner-shaped local minimum."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from agentsearch_gym.study.document import Column, Estimate, Plot, Table, add_legend, line_style, new_figure, plain
from agentsearch_gym.study.document.page import Block
from agentsearch_gym.study.document.table import Cell
from agentsearch_gym.study.problem_sets import CORNER
from agentsearch_gym.study.report.plots import MOST_LINES, use_log_scales
from agentsearch_gym.study.report.series import Series
from agentsearch_gym.study.report.tables import AGENT

_MEASURES = {"first_cost": "first trial", "total_cost": "all trials"}
_FEWEST_SIZES = 3


def fits(series: list[Series]) -> Iterator[Block]:
    """Yield each agent's exponents and their plot, if the study has corners of several sizes."""
    corners = [each for each in series if each.scenario == CORNER and each.planned >= _FEWEST_SIZES]
    if not corners:
        return
    figure, panels = new_figure(2)
    rows: list[list[Cell]] = [[each.name] for each in corners]
    columns = [AGENT]
    for axes, (key, stage) in zip(panels, _MEASURES.items(), strict=True):
        columns += [Column(f"{stage}: fit", ".2f"), Column(f"{stage}: last step", ".2f")]
        for index, each in enumerate(corners):
            runs = each.having(key)
            cells, costs = np.array([_cells_trapped(name) for name in runs["map"]]), runs[key].to_numpy()
            rows[index] += exponents(cells, costs)
            if index < MOST_LINES and len(runs):
                axes.plot(cells, costs, label=plain(each.name), **line_style(index))
        axes.set(title=stage.capitalize(), xlabel="N, cells in the local minimum", ylabel="distance")
        use_log_scales(axes)
    add_legend(figure)
    note = (
        "The fit is the least-squares slope of log distance on log N, with its 95% interval. The last step is the "
        "slope between the two largest sizes; where it differs from the fit, the growth is no single power of N."
    )
    yield Table("growth", "The exponent k in distance ~ N^k", columns, rows, note)
    yield Plot("growth", "Distance by the size of the local minimum", figure)


def exponents(cells: NDArray[Any], costs: NDArray[Any]) -> tuple[Estimate | None, float | None]:
    """Return the slope on log scales over all the sizes, and between the last two."""
    if len(cells) < _FEWEST_SIZES:
        return None, None
    x, y = np.log(cells), np.log(costs)
    fit = stats.linregress(x, y)
    slope, margin = float(fit.slope), float(stats.t.ppf(0.975, len(x) - 2) * fit.stderr)
    return Estimate(slope, slope - margin, slope + margin), float((y[-1] - y[-2]) / (x[-1] - x[-2]))


def _cells_trapped(map_name: str) -> int:
    """See `corner_trap`."""
    return (int(re.sub(r"\D", "", map_name)) - 3) ** 2
