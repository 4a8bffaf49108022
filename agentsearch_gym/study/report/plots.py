"""The figures that every study gets."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter
from numpy.typing import NDArray

from agentsearch_gym.study.document import Plot, add_legend, line_style, new_figure, plain
from agentsearch_gym.study.report.series import Series

MOST_LINES = 40
_LENGTH_BINS = _SPANS_A_DECADE = 10
_STAGES = {"first": "First trial", "total": "All trials"}


def plots(series: list[Series], curves: pl.LazyFrame) -> list[Plot]:
    shown = series[:MOST_LINES]
    more = f" Only the first {MOST_LINES} rows of the tables are drawn." if len(series) > MOST_LINES else ""
    if not any(each.runs["trials"].count() for each in shown):
        return []
    drawn = [_by_trial(shown, curves), _against_computation(shown), _by_length(shown)]
    for plot in drawn:
        add_legend(plot.figure)
    return [Plot(plot.name, plot.title, plot.figure, plot.note + more) for plot in drawn]


def learning_curve(series: Series, curves: pl.LazyFrame) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return, by trial, the mean cost over optimal of the trials that reached the goal, and the share that did.

    A converged run goes on at its final cost. The curve ends with the first run to stop without converging, since
    from there on it would show only the others.
    """
    runs = series.runs.filter(pl.col("optimal_cost") > 0)
    if runs.is_empty():
        return np.empty(0), np.empty(0)
    settled, stopped = runs.filter("converged"), runs.filter(~pl.col("converged"))
    length = int(stopped["trials"].to_numpy().min() if len(stopped) else runs["trials"].to_numpy().max() + 1)
    if series.settings["fixed_trials"]:
        length = min(length, series.settings["fixed_trials"])
    played = (
        curves.filter(pl.col("run").is_between(runs["run"][0], runs["run"][-1]), pl.col("trial") <= length, "reached")
        .join(runs.lazy().select("run", "optimal_cost"), on="run")
        .group_by("trial")
        .agg(ratio=(pl.col("cost") / pl.col("optimal_cost")).sum(), count=pl.len())
        .collect(engine="streaming")
    )

    def by_trial(indices: pl.Series, weights: pl.Series | None) -> NDArray[Any]:
        return np.bincount(indices.to_numpy(), None if weights is None else weights.to_numpy(), length)[:length]

    ratios = by_trial(played["trial"] - 1, played["ratio"])
    ratios = ratios + by_trial(settled["trials"], settled["final_cost"] / settled["optimal_cost"]).cumsum()
    counts = by_trial(played["trial"] - 1, played["count"]) + by_trial(settled["trials"], None).cumsum()
    return ratios / np.where(counts, counts, np.nan), counts / len(runs)


def use_log_scales(axes: Axes, which: str = "xy") -> None:
    """Call this after drawing. Ticks read 1k and 1M, and are closer where the range is narrow."""
    for letter, axis, set_scale in (("x", axes.xaxis, axes.set_xscale), ("y", axes.yaxis, axes.set_yscale)):
        low, high = axis.get_data_interval()
        if letter in which and 0 < 4 * low < high < np.inf:
            set_scale("log")
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
            axis.set_major_formatter(EngFormatter(sep=""))
            axis.set_minor_formatter(NullFormatter())


def _by_trial(series: list[Series], curves: pl.LazyFrame) -> Plot:
    lines = [learning_curve(each, curves) for each in series]
    some_cut_off = any((shares < 1).any() for _, shares in lines)
    figure, panels = new_figure(1 + some_cut_off)
    for index, (each, line) in enumerate(zip(series, lines, strict=True)):
        for axes, values in zip(panels, line, strict=False):
            if len(values):
                axes.plot(*_smoothed(values), label=plain(each.name), **line_style(index))
    panels[0].set(xlabel="trial", ylabel="distance over optimal")
    use_log_scales(panels[0])
    if some_cut_off:
        panels[1].set(xlabel="trial", ylabel="share of runs that reached the goal", ylim=(-0.03, 1.03))
        use_log_scales(panels[1], "x")
    note = (
        "Means over the trials that reached the goal. A run that has converged goes on at its final cost, "
        "and a line ends where the first of its runs was cut off. Later trials are averaged in spans."
    )
    return Plot("by-trial", "Cost over optimal, by trial", figure, note)


def _smoothed(values: NDArray[Any]) -> tuple[pl.Series, pl.Series]:
    """Average within spans of trials that are equally wide on a log scale. Early ones hold a single trial."""
    trials = pl.DataFrame({"value": values}).fill_nan(None).with_row_index("trial", offset=1)
    spans = (pl.col("trial").log10() * _SPANS_A_DECADE).floor().alias("span")
    means = trials.group_by(spans).mean().sort("span")
    return means["trial"], means["value"]


def _against_computation(series: list[Series]) -> Plot:
    figure, panels = new_figure(2)
    for axes, (stage, title) in zip(panels, _STAGES.items(), strict=True):
        for index, each in enumerate(series):
            if len(runs := each.having(f"{stage}_cost")):
                point = runs.select(f"{stage}_expansions", f"{stage}_cost").mean().row(0)
                style: dict[str, Any] = line_style(index) | {"markersize": 8, "linestyle": ""}
                axes.plot(*point, label=plain(each.name), **style)
        axes.set(title=title, xlabel="expansions", ylabel="distance")
        use_log_scales(axes)
    return Plot("computation", "Distance against computation", figure, "Each point is a row of the table of means.")


def _by_length(series: list[Series]) -> Plot:
    figure, panels = new_figure(2)
    lengths = pl.concat([each.runs["optimal_cost"] for each in series]).drop_nulls().to_numpy()
    edges = np.quantile(lengths, np.linspace(0, 1, _LENGTH_BINS + 1)[1:-1])
    for axes, (stage, title) in zip(panels, _STAGES.items(), strict=True):
        for index, each in enumerate(series):
            runs = each.having(f"{stage}_cost").select("optimal_cost", cost=f"{stage}_cost")
            if len(runs):
                bins = pl.Series("bin", np.searchsorted(edges, runs["optimal_cost"].to_numpy()))
                means = runs.with_columns(bins).group_by("bin").mean().sort("bin")
                axes.plot(means["optimal_cost"], means["cost"], label=plain(each.name), **line_style(index))
        axes.set(title=title, xlabel="optimal distance", ylabel="distance")
        use_log_scales(axes, "y")
    note = f"Means within up to {_LENGTH_BINS} groups of problems of like length, over the same runs as the table."
    return Plot("by-length", "Cost by problem length", figure, note)
