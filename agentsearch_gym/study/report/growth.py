"""How distance grows with the size of a corner-shaped local minimum."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agentsearch_gym.problems.generators.shapes import CORNER
from agentsearch_gym.study.document.page import Plot
from agentsearch_gym.study.document.table import Column, Row, Table
from agentsearch_gym.study.report.answer import Answer
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.figures.lines import Line, LineChart
from agentsearch_gym.study.report.figures.panels import figure_of
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.layout import AGENT
from agentsearch_gym.study.report.names import capitalised, meaning_of_signs
from agentsearch_gym.study.report.stages import Stage
from agentsearch_gym.study.statistics import AT_LEAST, UNDECIDED, Estimate, Sample, Values

_FEWEST_SIZES = 3
_NOTE = (
    "The fit is the least-squares slope of log distance on log N, and the last step is the slope between the two "
    "largest sizes. Where they differ, the growth is no single power of N. The sizes are no random sample, so there is "
    "no interval."
)


class Exponents(NamedTuple):
    """The slope on log scales over all the sizes, and between the last two."""

    fit: Estimate
    last_step: Estimate

    @classmethod
    def of(cls, cells: Values, spent: Sample) -> "Exponents":
        def slope(sizes: slice) -> Estimate:
            if spent[sizes].bounded.any():
                return Estimate(np.nan, bound=UNDECIDED)
            return Estimate(float(np.polyfit(np.log(cells[sizes]), np.log(spent.least[sizes]), 1)[0]))

        return cls(slope(slice(None)), slope(slice(-2, None)))


def applies_to(group: Group) -> bool:
    """Tell whether the problems are corners of several sizes."""
    return group.scenario == CORNER and group.problem_count >= _FEWEST_SIZES


def answer(group: Group) -> Answer:
    rows: dict[Entry, Row] = {each: {AGENT: each.name} for each in group.entries}
    sentences = []
    for stage in group.stages:
        whole = [each for each in stage.entries if each.ended.all()]
        exponents = {each: Exponents.of(*_by_size(stage, each)) for each in whole}
        for each, (fit, last_step) in exponents.items():
            rows[each][Column("fit", ".2f", stage.title)] = fit
            rows[each][Column("last step", ".2f", stage.title)] = last_step
        slopes = {each: its.last_step.value for each, its in exponents.items() if not its.last_step.bound}
        if slopes:
            ordered = sorted(slopes, key=lambda each: slopes[each])
            ends = [f"N^{slopes[each]:.2f} for {each.spoken}" for each in dict.fromkeys([ordered[0], ordered[-1]])]
            grows = f"between {ends[0]} and {ends[1]}" if ends[1:] else f"as {ends[0]}"
            sentences.append(f"{capitalised(stage.when)}, distance grows with the N cells of the corner {grows}.")
    note = f"{_NOTE} {meaning_of_signs([each.series for each in group.entries])}".strip()
    table = Table.of_rows("growth", "The exponent k in distance ~ N^k", list(rows.values()), note)
    return Answer(sentences or ["No agent has finished the two largest sizes."], table, is_duel=False)


def figure(group: Group) -> Iterator[Plot]:
    panels = []
    for stage in group.stages:
        lines = []
        for each in stage.entries:
            if not each.failures:
                cells, spent = _by_size(stage, each)
                bounds = np.where(spent.bounded, AT_LEAST, "").tolist()
                costs = [Estimate(cost, bound=bound) for cost, bound in zip(spent.least, bounds, strict=True)]
                lines.append(Line(each.name.printed, each.style, cells.tolist(), costs))
        chart = LineChart(
            title=capitalised(stage.title),
            x_label="N, cells in the local minimum",
            y_label="distance",
            lines=lines,
            log_x=True,
            shows_all=True,
        )
        panels.append(chart)
    yield from figure_of("growth", "Distance by the size of the local minimum", "Each point is one run.", panels, 1)


def _by_size(stage: Stage, entry: Entry) -> tuple[Values, Sample]:
    """Return the cells in the local minimum of each corner that was played, in order, and the distances walked."""
    spent = stage.spent(entry)
    assert spent is not None
    played = np.flatnonzero(entry.all_seeds_ended)
    maps = dict(entry.series.runs.select("problem", "map").rows())
    names = [maps[number] for number in entry.problems.numbers[played]]
    sides = np.array([re.sub(r"\D", "", name) for name in names], float)  # The name of a `corner_trap` has its side.
    return (np.sort(sides) - 3) ** 2, spent.over_seeds()[played[np.argsort(sides)]]
