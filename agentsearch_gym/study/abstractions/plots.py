"""The figures of the abstraction report."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agentsearch_gym.study.abstractions.summary import Results, correlations, excess, predicted_work
from agentsearch_gym.study.document.figures import add_legend, grid_figure, line_style
from agentsearch_gym.study.document.page import NOTES, Plot

REFINEMENT_NAMES = {"pra": "PRA*", "simple": "simple refinement"}
PERCENTILES = (5, 50, 95)
MOST_BINS = 16
PROBLEMS_A_BIN = 40
_HEIGHT = 2.6  # inches


def size_against_diameter(tables: pl.DataFrame, published: pl.DataFrame) -> Plot:
    figure, panels = grid_figure([_HEIGHT], 2, spans_page=True)
    for axes, diameter in zip(panels, ("d", "d_E"), strict=True):
        axes.set(xlabel="n, children of a node", ylabel=diameter)
        for index, (variant, n, size) in enumerate(tables.select("variant", "n", diameter).rows()):
            for paper_n, paper_size in published.filter(variant=variant).select("n", diameter).rows():
                axes.plot([paper_n, n], [paper_size, size], color="0.6", linewidth=0.7)
                axes.plot(paper_n, paper_size, "o", color="0.5", fillstyle="none", markersize=4, label="published")
            _mark(axes, index, variant, n, size)
    add_legend(figure)
    return Plot("size_against_diameter", "Group size against diameter", figure, NOTES["group_size"])


def work_against_prediction(tables: pl.DataFrame, cliques: str) -> Iterator[Plot]:
    found = correlations(tables, cliques=cliques)
    for refinement, name in REFINEMENT_NAMES.items():
        points = [point for each, point in found if each == refinement and found[each, point] is not None]
        if not points:
            continue
        figure, panels = grid_figure([_HEIGHT], len(points), spans_page=len(points) > 1)
        for axes, point in zip(panels, points, strict=True):
            predicted = np.asarray(predicted_work(tables, point))
            nodes = tables[f"{refinement}_nodes"].to_numpy()
            fitted_line = np.polynomial.Polynomial.fit(predicted, nodes, 1)
            axes.plot(*fitted_line.linspace(2), color="0.6", linewidth=1)
            for index, variant in enumerate(tables["variant"]):
                _mark(axes, index, variant, predicted[index], nodes[index])
            centre = "the origin" if point == "origin" else point
            axes.set(xlabel=f"distance from {centre}", ylabel="nodes expanded")
            axes.set_title(f"r = {found[refinement, point]:.2f}", fontsize="medium")
        add_legend(figure)
        yield Plot(f"prediction_{refinement}", f"Work against prediction: {name}", figure)


def percentile_curves(results: Results) -> Iterator[Plot]:
    length = pl.col("optimal_cost")
    queries = results.queries.filter("sampled", length > 0)
    bins = min(MOST_BINS, max(1, len(queries) // len(results.tables) // PROBLEMS_A_BIN))
    queries = queries.with_columns(bin=(length.rank("min") - 1) * bins // pl.len())
    for refinement, name in REFINEMENT_NAMES.items():
        for quantity, label, value in (
            ("expansions", "nodes expanded", pl.col(f"{refinement}_nodes")),
            ("suboptimality", "% over the optimum", excess(pl.col(f"{refinement}_cost") / length)),
        ):
            spread = [value.quantile(each / 100, "linear").alias(str(each)) for each in PERCENTILES]
            curves = queries.group_by("variant", "bin").agg(length.median(), *spread).sort("bin")
            figure = _percentile_figure(curves, results.tables["variant"].to_list(), label)
            note = "The problems are cut by length into groups of equal size, each drawn at its median length."
            yield Plot(f"{quantity}_{refinement}", f"{quantity.capitalize()} by path length: {name}", figure, note)


def _percentile_figure(curves: pl.DataFrame, variants: list[str], label: str) -> Figure:
    """Draw a panel for each percentile, with a line for each variant."""
    figure, panels = grid_figure([_HEIGHT], len(PERCENTILES), spans_page=True)
    for axes, percentile in zip(panels, PERCENTILES, strict=True):
        for index, variant in enumerate(variants):
            curve = curves.filter(variant=variant)
            axes.plot(curve["optimal_cost"], curve[str(percentile)], label=variant, **line_style(index))
        axes.set(xlabel="optimal path length", ylabel=label)
        axes.set_title(f"{percentile}th percentile", fontsize="medium")
        axes.sharey(panels[0])
    add_legend(figure)
    return figure


def _mark(axes: Axes, index: int, variant: str, x: float, y: float) -> None:
    style = line_style(index)
    axes.plot([x], [y], label=variant, linestyle="none", color=style["color"], marker=style["marker"], markersize=7)
