"""The tables that every study gets."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from agentsearch_gym.study.document import Column, Table, mean_of, paired_difference, paired_ratio
from agentsearch_gym.study.document.page import Block
from agentsearch_gym.study.document.table import Cell
from agentsearch_gym.study.report.series import Series

AGENT = Column("agent")
MEASURES = {
    "first_cost": Column("first-trial distance", ",.1f"),
    "first_expansions": Column("first-trial expansions", ",.1f"),
    "total_cost": Column("total distance", ",.1f"),
    "total_expansions": Column("total expansions", ",.1f"),
    "trials": Column("trials", ",.1f"),
}
_FURTHER_MEASURES = {
    "first_revisits": Column("first-trial revisits a cell", ",.2f"),
    "revisits": Column("total revisits a cell", ",.1f"),
    "learned": Column("h learned", ",.0f"),
    "first_seconds": Column("first-trial seconds", ".3g"),
    "seconds": Column("total seconds", ".3g"),
    "setup_seconds": Column("set-up seconds", ".3g"),
}
_PAIRED = ("first_cost", "total_cost", "total_expansions")
_MOST_FAILURES_LISTED = 20


def main_tables(series: list[Series]) -> Iterator[Block]:
    """Yield the means and the count of how the runs ended, which comes first if any is missing from the means."""
    short = [each for each in series if len(each.complete) < each.planned]
    if short:
        missing = sum(each.planned - len(each.complete) for each in short)
        planned = sum(each.planned for each in series)
        yield (
            f"{missing:,} of {planned:,} runs were cut off, failed or have yet to run. The totals leave them out, "
            "which flatters an agent that finished only the easy problems."
        )
        yield _outcomes(series, in_terminal=True)
    note = (
        "Totals are over the complete runs, which converged, and first-trial figures over the runs whose first trial "
        "reached the goal. Peak expansions are the most for one move in any run. "
        "Any ranges are 95% bootstrap intervals."
    )
    if any(each.settings["fixed_trials"] for each in series):
        note += " With a fixed number of trials, a run is complete if all of them reached the goal."
    columns = [AGENT, Column("complete runs", ""), *MEASURES.values(), Column("peak expansions", ",d")]
    rows: list[list[Any]] = [
        [each.name, f"{len(each.complete):,}/{each.planned:,}", *_means(each, MEASURES), _peak(each)] for each in series
    ]
    yield Table("means", "Means", columns, rows, note)
    if not short:
        yield _outcomes(series, in_terminal=False)
    for each in series:
        settled = each.runs.filter("converged")
        if longer := len(settled.filter(~pl.col("final_optimal"))):
            excess = float(settled["final_cost"].sum()) / float(settled["optimal_cost"].sum()) - 1
            yield (
                f"{each.name} settled on a path longer than the optimum in {longer:,} of {len(settled):,} runs. "
                f"Together its final paths are {excess:.2%} longer."
            )


def further_tables(series: list[Series]) -> Iterator[Table]:
    rows: list[list[Any]] = [[each.name, *(each.having(key)[key].median() for key in MEASURES)] for each in series]
    yield Table("medians", "Medians", [AGENT, *MEASURES.values()], rows, "Over the same runs as the means.", False)
    rows = [[each.name, *_means(each, _FURTHER_MEASURES)] for each in series]
    note = "Means. Revisits are returns to a cell, for each cell stood on. Set-up serves many problems on one map."
    yield Table("details", "Scrubbing, learning and time", [AGENT, *_FURTHER_MEASURES.values()], rows, note, False)


def paired_tables(series: list[Series], baseline: str) -> Iterator[Table]:
    """Compare each series with the baseline's, problem by problem."""
    ratios: list[list[Cell]] = []
    differences: list[list[Cell]] = []
    for each in series:
        if each.agent == baseline:
            continue
        other = baseline_for(each, series, baseline)
        pairs = {key: _paired(each, other, key) for key in _PAIRED}
        counts = len(pairs["first_cost"][0]), len(pairs["total_cost"][0])
        wins = int((pairs["total_cost"][0] < pairs["total_cost"][1]).sum())
        ratios.append([each.name, *counts, *(paired_ratio(*pair) for pair in pairs.values())])
        differences.append([each.name, other.name, *(paired_difference(*pair) for pair in pairs.values()), wins])
    if not ratios:
        return
    columns = [AGENT, Column("first-trial pairs", ",d"), Column("complete pairs", ",d")]
    columns += [MEASURES[key]._replace(format="#.4g") for key in _PAIRED]
    note = "The agent's mean over the baseline's, on the problems where both have the figure. Below 1 is less."
    yield Table("ratios", f"Paired ratios to {baseline}", columns, ratios, note)
    columns = [AGENT, Column("baseline"), *(MEASURES[key]._replace(format="+,.1f") for key in _PAIRED)]
    columns.append(Column("problems with less total distance", ",d"))
    note = "The mean of the agent's figure minus the baseline's, over the same pairs."
    yield Table("differences", f"Paired differences from {baseline}", columns, differences, note, in_terminal=False)


def baseline_for(one: Series, series: list[Series], baseline: str) -> Series:
    """Return the baseline's series on the same problems, with the most settings in common."""
    candidates = [each for each in series if (each.agent, each.scenario) == (baseline, one.scenario)]
    return max(candidates, key=lambda each: len(each.settings.items() & one.settings.items()))


def failures(series: list[Series]) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for each in series:
        failed = each.runs.drop_nulls("error").group_by("error", maintain_order=True)
        for error, count, name, run in failed.agg(pl.len(), pl.first("map", "run")).head(_MOST_FAILURES_LISTED).rows():
            rows.append([each.name, error, name, run, count])
    if rows:
        columns = [AGENT, Column("error"), Column("first on"), Column("first run", "d"), Column("runs", ",d")]
        note = f"Up to {_MOST_FAILURES_LISTED} errors of each agent. runs.csv has them all."
        yield Table("failures", "Failed runs", columns, rows, note, in_terminal=False)


def _outcomes(series: list[Series], in_terminal: bool) -> Table:
    rows: list[list[Cell]] = []
    for each in series:
        ended, complete, failed = len(each.runs), len(each.complete), each.runs["error"].count()
        counts = each.planned, complete, ended - complete - failed, failed, each.planned - ended, len(each.solved)
        rows.append([each.name, *counts, int(each.runs["final_optimal"].sum())])
    headers = "runs", "complete", "cut off", "failed", "not run", "first trial solved", "ended optimal"
    note = "A run is cut off by a limit on trials or moves, or when it stalls short of the goal."
    return Table(
        "outcomes", "How the runs ended", [AGENT, *(Column(h, ",d") for h in headers)], rows, note, in_terminal
    )


def _means(series: Series, measures: dict[str, Column]) -> list[Cell]:
    return [mean_of(series.having(key)[key]) for key in measures]


def _peak(series: Series) -> Any:
    return series.runs["peak_expansions"].max()


def _paired(one: Series, other: Series, measure: str) -> tuple[pl.Series, pl.Series]:
    ours, theirs = (each.having(measure).select("problem", measure) for each in (one, other))
    pairs = ours.join(theirs, on="problem", maintain_order="left")
    return pairs[measure], pairs[f"{measure}_right"]
