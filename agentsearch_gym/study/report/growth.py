"""How distance grows with the size of a corner-shaped local minimum."""

import re
from collections.abc import Iterator

import numpy as np

from agentsearch_gym.problems.generators.shapes import CORNER
from agentsearch_gym.study.document.page import NOTES, Block
from agentsearch_gym.study.document.table import Cell, Column, Table
from agentsearch_gym.study.report.figures.marks import MOST_LINES, draw, finished, stage_panels, use_log_scale
from agentsearch_gym.study.report.findings import opening
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.tables import AGENT
from agentsearch_gym.study.statistics import AT_LEAST, UNDECIDED, Estimate, Sample, Values

_FEWEST_SIZES = 3


def fits(group: Group) -> Iterator[Block]:
    """Yield the plot and each agent's exponents, if the problems are corners of several sizes."""
    if group.scenario != CORNER or group.entries[0].series.planned < _FEWEST_SIZES:
        return
    rows: list[list[Cell]] = [[each.name] for each in group.entries]
    columns = [AGENT]
    for axes, stage in stage_panels(group.stages):
        columns += [Column(f"{stage.title.lower()}: {what}", ".2f") for what in ("fit", "last step")]
        for each, row in zip(group.entries, rows, strict=True):
            spent = stage.spent(each)
            if each not in stage.entries or spent is None:
                row += [None, None]
                continue
            played = np.flatnonzero(each.ended.all(axis=0))
            maps = dict(each.series.runs.select("problem", "map").rows())
            sides = np.array([re.sub(r"\D", "", maps[number]) for number in each.problems.numbers[played]], float)
            cells = (np.sort(sides) - 3) ** 2  # those in the local minimum of a `corner_trap`, whose name has its side
            spent = spent.over_seeds()[played[np.argsort(sides)]]
            row += exponents(cells, spent) if len(cells) == each.series.planned else [None, None]
            bounds = np.where(spent.bounded, AT_LEAST, "").tolist()
            costs = [Estimate(cost, bound=bound) for cost, bound in zip(spent.least, bounds, strict=True)]
            if not each.failures and group.entries.index(each) < MOST_LINES:
                draw(axes, cells.tolist(), costs, each.style, each.name.printed)
        axes.set(xlabel="N, cells in the local minimum", ylabel="distance")
        use_log_scale(axes, "x")
        use_log_scale(axes, "y")
    yield finished(axes, group, "growth", "Distance by the size of the local minimum", "Each point is one run.")
    yield Table(f"growth{group.suffix}", "The exponent k in distance ~ N^k", columns, rows, NOTES["growth"])


def findings(group: Group, table: Table) -> Iterator[str]:
    """Give each stage's exponents between the two largest sizes, from the table of `fits`."""
    for number, stage in enumerate(group.stages, 1):
        slopes = [f"{row[2 * number]} for {row[0]}" for row in table.texts() if row[2 * number] != "–"]
        if slopes:
            claim = f"between the two largest sizes, the k in distance ~ N^k is {'; '.join(slopes)}."
            yield f"{opening(group, stage)}: {claim}"


def exponents(cells: Values, spent: Sample) -> list[Cell]:
    """Return the slope on log scales over all the sizes, and between the last two."""

    def slope(sizes: slice) -> Estimate:
        if spent[sizes].bounded.any():
            return Estimate(np.nan, bound=UNDECIDED)
        return Estimate(float(np.polyfit(np.log(cells[sizes]), np.log(spent.least[sizes]), 1)[0]))

    return [slope(slice(None)), slope(slice(-2, None))]
