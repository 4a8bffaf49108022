"""From stored results to the paper's numbers: Tables 1 and 2, and how well the measures predict work."""

from functools import cached_property
from importlib import resources
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

from agentsearch_gym.agents.abstraction import Measures
from agentsearch_gym.agents.abstraction.refinement import REFINEMENTS
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.folder import ResultsFolder

PUBLISHED_CORRELATIONS = [0.80, 0.74, 0.81, 0.92]
Correlations = dict[tuple[str, str], float | None]
"""Pearson's r, or None if it is undefined, by refinement and the point from which a variant's distance is measured."""


def published_tables() -> pl.DataFrame:
    """Return Tables 1 and 2 of Sturtevant and Jansen (2007), with the columns of `Results.tables`."""
    return pl.read_csv((resources.files(__package__) / "published.csv").read_bytes())


class Results:
    """The maps of a folder on which every variant is finished, so that all variants are measured on the same.

    Attributes:
        hierarchies: A row for each map and variant.
        queries: A row for each problem and variant.
        cliques: The variant that the paper takes for the best, or on graphs the one that stands in for it.
    """

    def __init__(self, folder: ResultsFolder) -> None:
        self.folder = folder
        variants = len(folder.identity["variants"])
        finished_on_its_map = pl.len().over(pl.col("task") // variants)
        self.hierarchies = folder.read("hierarchies").filter(finished_on_its_map == variants)
        if self.hierarchies.is_empty():
            message = f"{folder.path} has no map on which every variant is finished"
            errors = folder.failures()["error"]
            if len(errors):
                message += f"; the first error was {errors[0]}"
            raise InputError(message)
        names = self.hierarchies["task", "map", "variant"]
        self.queries = folder.read("queries").join(names, on="task", maintain_order="left")
        self.maps = len(self.hierarchies) // variants
        self.on_graphs = bool(folder.notes.get("graphs"))
        self.cliques = "CA(i)" if self.on_graphs else "CA(n)"

    @cached_property
    def tables(self) -> pl.DataFrame:
        """A row for each variant. Suboptimality is in percent, and a mean of nothing is null."""
        rows = []
        for (variant,), maps in self.hierarchies.group_by("variant", maintain_order=True):
            pooled = Measures.pooled(Measures(*row) for row in maps.select(Measures._fields).rows())
            measures = {"n": pooled.n, "d": pooled.d, "d_E": pooled.d_E, "most_levels": maps["levels"].max()}
            rows.append({"variant": variant, **measures})
        figures = {}
        optimum = pl.col("optimal_cost")
        counted = pl.col("sampled") & (optimum > 0)
        for name in REFINEMENTS:
            cost = pl.col(f"{name}_cost")
            figures[f"{name}_nodes"] = pl.col(f"{name}_nodes").filter("long").mean()
            figures[f"{name}_suboptimality"] = excess(cost.filter(counted).sum() / optimum.filter(counted).sum())
            figures[f"{name}_mean_suboptimality"] = excess((cost / optimum).filter(counted).mean())
        queried = self.queries.group_by("variant").agg(**figures)
        return pl.DataFrame(rows).join(queried, on="variant", how="left", maintain_order="left").fill_nan(None)


def excess(ratio: pl.Expr) -> pl.Expr:
    """Turn a length over the optimum into a percentage. Rounding can put an optimal path a hair below 0."""
    return (100 * (ratio - 1)).clip(lower_bound=0)


def differences(tables: pl.DataFrame) -> pl.DataFrame:
    """Return how far each value is above the published one: in points for suboptimality, otherwise in percent."""
    published = published_tables()
    gaps = []
    for name in published.columns[1:]:
        ours, theirs = pl.col(name), pl.col(f"{name}_right")
        gaps.append(ours - theirs if name.endswith("suboptimality") else (ours / theirs - 1) * 100)
    return tables.join(published, on="variant", maintain_order="left").select("variant", *gaps)


def predicted_work(tables: pl.DataFrame, point: str, diameter: str = "d_E") -> NDArray[np.float64] | None:
    """Return each variant's distance in (1/n, diameter) from the origin or from a variant.

    Each axis is divided by its maximum, with no shift. The result is None if that variant or a measure is missing.
    """
    places = tables.select(1 / pl.col("n"), diameter).cast(pl.Float64).to_numpy()
    if np.isnan(places).any() or point not in ("origin", *tables["variant"]):
        return None
    places = places / places.max(axis=0)
    centre = 0 if point == "origin" else places[tables["variant"].index_of(point)]
    return np.array(np.linalg.norm(places - centre, axis=1))


def correlations(tables: pl.DataFrame, diameter: str = "d_E", cliques: str = "CA(n)") -> Correlations:
    """Correlate the nodes expanded with the work predicted from each of the points that the paper measures from."""
    found: Correlations = dict.fromkeys(product(("simple", "pra"), ("origin", cliques)))
    for refinement, point in found:
        predicted = predicted_work(tables, point, diameter)
        nodes = tables[f"{refinement}_nodes"].cast(pl.Float64).to_numpy()
        if predicted is None or len(nodes) < 3:
            continue
        if np.ptp(predicted) > 0 and np.ptp(nodes) > 0:
            found[refinement, point] = float(np.corrcoef(predicted, nodes)[0, 1])
    return found


def chance_correlation(variants: int) -> float:
    """Return the size of r that chance alone exceeds one time in twenty, for three variants or more."""
    t = stats.t.ppf(0.975, variants - 2)
    return float(t / np.sqrt(variants - 2 + t**2))
