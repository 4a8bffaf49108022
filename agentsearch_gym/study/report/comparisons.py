"""Every agent against the baseline, as a frame for Python and as a table of the report."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from agentsearch_gym.study.document.table import Column, Row, Table
from agentsearch_gym.study.report import layout
from agentsearch_gym.study.report.entries import Entry
from agentsearch_gym.study.report.groups import Group
from agentsearch_gym.study.report.names import varying_settings
from agentsearch_gym.study.report.results import Results
from agentsearch_gym.study.report.stages import DISTANCE, SPL, Judgement, Stage
from agentsearch_gym.study.statistics import Estimate
from agentsearch_gym.study.store.joining import Folders, read_folders

_SCHEMA = {
    **dict.fromkeys(("scenario", "stage", "agent", "baseline", "measure"), pl.String),
    **dict.fromkeys(("value", "baseline_value", "effect", "low", "high"), pl.Float64),
    "verdict": pl.String,
    **dict.fromkeys(("wins", "ties", "losses", "undecided"), pl.Int64),
    "bound": pl.String,
    **dict.fromkeys(("excess", "baseline_excess"), pl.Float64),
}


class _Pair(NamedTuple):
    group: Group
    stage: Stage
    entry: Entry
    baseline: Entry
    judgement: Judgement


def compare_results(folder: Folders, baseline: str | None = None) -> pl.DataFrame:
    """Compare every agent of a study with its baseline, problem by problem, as the study's report does.

    Args:
        folder: A study's folder, finished or not, or a list of folders to join.
        baseline: The agent that the others are compared with; by default the study's own choice, or its first. If it
            names an algorithm that has several lookaheads, each agent meets the one nearest to its own.

    Returns:
        A row for each set of problems, stage and agent but the baseline, with these columns:

        - `scenario`: the set, or "all" for the sets of the suite together, each with equal weight.
        - `stage`: "first", "total" (to convergence), "recovery", a fixed number such as "10-trials", or "last".
        - `agent`, `baseline`: their names in `load_results`. The seeds of one agent share a row.
        - `measure`: "SPL", "distance" or "game time".
        - `value`, `baseline_value`: the mean SPL of each, or the geometric mean of its cost over the optimal one.
        - `effect`, `low`, `high`: the difference in SPL or the ratio of the costs, and its 95% interval.
        - `verdict`: "better" or "worse" if the interval says so, "unclear" if not, and "untested" if there is none.
        - `wins`, `ties`, `losses`, `undecided`: counts of problems. Cut-off runs can leave one undecided.
        - `bound`: "at least", "at most" or "undecided" if cut-off runs make the effect a bound, and otherwise null.
        - `excess`, `baseline_excess`: by what share the paths that each converged on are longer than the optimum.
        - The agent's value of each setting in which the agents differ, such as `work_per_move`.
    """
    results = Results.of_study(read_folders(folder), baseline)
    pairs = list(_pairs(results))
    frame = pl.DataFrame([_row(pair) for pair in pairs], _SCHEMA)
    settings = varying_settings([each.series for each in results.entries])
    columns = [pl.Series(key, [pair.entry.series.settings[key] for pair in pairs], strict=False) for key in settings]
    return frame.with_columns(columns)


def _pairs(results: Results) -> Iterator[_Pair]:
    for group in results.groups:
        for stage in group.stages:
            for entry, baseline in stage.pairs:
                yield _Pair(group, stage, entry, baseline, stage.judge(entry, baseline))


def _row(pair: _Pair) -> dict[str, object]:
    judgement = pair.judgement
    effect = judgement.effect or Estimate(math.nan)
    return judgement.comparison._asdict() | {
        "scenario": pair.group.scenario,
        "stage": pair.stage.name,
        "agent": pair.entry.label,
        "baseline": pair.baseline.label,
        "measure": judgement.measure.name,
        "value": _number(judgement.score),
        "baseline_value": _number(judgement.other_score),
        "effect": _number(effect),
        "low": effect.low,
        "high": effect.high,
        "bound": effect.bound or None,
        "excess": pair.entry.excess if pair.stage.converges else None,
        "baseline_excess": pair.baseline.excess if pair.stage.converges else None,
    }


def _number(estimate: Estimate | None) -> float | None:
    return None if estimate is None or math.isnan(estimate.value) else estimate.value


def table(results: Results) -> Iterator[Table]:
    """Lay out the rows of `compare_results` for a reader."""
    pairs = list(_pairs(results))
    if not pairs:
        return
    several_baselines = len({pair.baseline.name for pair in pairs}) > 1
    any_longer = any(pair.stage.longer(pair.entry) for pair in pairs)
    any_undecided = any(pair.judgement.comparison.undecided for pair in pairs)
    counts = ["wins", "ties", "losses", "undecided"] if any_undecided else ["wins", "ties", "losses"]
    rows = []
    for pair in pairs:
        measure, comparison = pair.judgement.measure, pair.judgement.comparison
        cells = layout.set_cell(results, pair.group)
        cells[layout.STAGE] = layout.stage_name(pair.stage)
        cells[layout.AGENT] = pair.entry.name
        if several_baselines:
            cells[Column("baseline")] = pair.baseline.name
        cells[Column(f"{measure.name} {measure.effect}", measure.effect_format)] = comparison.effect
        cells[Column("verdict")] = comparison.verdict
        cells |= {Column(count, ",d"): getattr(comparison, count) for count in counts}
        if any_longer:
            cells[layout.FINAL_PATHS] = layout.final_paths(pair.entry) if pair.stage.converges else None
        rows.append(cells if measure is SPL else cells | _other_ratios(pair))
    against = "the baseline" if several_baselines else pairs[0].baseline.spoken
    if pairs[0].judgement.measure is SPL:
        note = "A difference is the agent's SPL minus the baseline's, so above 0 is better."
    else:
        note = "A ratio is the geometric mean of the agent's figure over the baseline's, so below 1 is better."
    title = layout.titled(f"Each agent against {against}", results)
    yield Table.of_rows("comparisons", title, rows, f"{note} Wins, ties and losses count problems.")


def _other_ratios(pair: _Pair) -> Row:
    """Return the ratios on which no verdict rests: of distance where game time is judged, and of computation."""
    cells: Row = {}
    for quantity in ("cost", pair.group.effort):
        if quantity is None or quantity == pair.judgement.measure.quantity:
            continue
        if ratio := pair.stage.ratio(pair.entry, pair.baseline, quantity).effect:
            cells[Column(f"{pair.group.words(quantity)} ratio", DISTANCE.effect_format)] = ratio
    if pair.entry.budget and (cpu := layout.cpu_ratio(pair.stage, pair.entry, pair.baseline)):
        cells[Column("CPU time ratio", DISTANCE.effect_format)] = cpu
    return cells
