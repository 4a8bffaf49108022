"""A study's report, made from its folder alone."""

import io
import os

import polars as pl

from agentsearch_gym.study.document import Document
from agentsearch_gym.study.document.escaping import FORMULA_START
from agentsearch_gym.study.document.page import Block
from agentsearch_gym.study.files import write_whole
from agentsearch_gym.study.jobs.folder import ResultsFolder
from agentsearch_gym.study.labels import find_label
from agentsearch_gym.study.report import fair, growth, plots, published, tables
from agentsearch_gym.study.report.series import Series, common_settings, series_of
from agentsearch_gym.study.results import KIND


def write_report(folder: str | os.PathLike[str], baseline: str | None = None) -> Document:
    """Write the tables, figures and page of a study, finished or not, with runs.parquet and runs.csv.

    Args:
        baseline: The agent that the others are compared with; by default the study's own choice, or its first.
    """
    results = ResultsFolder.open(folder, KIND)
    runs = results.read("runs").drop("task")
    series = series_of(results, runs)
    labels = [each.agent for each in series]
    chosen = find_label(baseline or results.notes["baseline"] or labels[0], labels)
    with results.reading():
        if results.notes.get("report") == "fair":
            body = list(fair.fair_blocks(series, results.scan("curves"), chosen))
        else:
            body = _convergence_blocks(results, series, chosen)
    blocks = [*_introduction(results, series), *body, *tables.failures(series)]
    _export(runs, results)
    document = Document(results.notes["title"], blocks)
    document.write(results.path)
    return document


def _convergence_blocks(results: ResultsFolder, series: list[Series], baseline: str) -> list[Block]:
    return [
        *published.comparison(series, results.notes["published"]),
        *growth.fits(series),
        *tables.main_tables(series),
        *tables.paired_tables(series, baseline),
        *plots.plots(series, results.scan("curves")),
        *tables.further_tables(series),
    ]


def _introduction(results: ResultsFolder, series: list[Series]) -> list[str]:
    sets = "; ".join(f"{each['count']:,} of {each['scenario']}" for each in results.identity["problems"])
    facts = f"Problems: {sets}. {common_settings(series)}Made by agentsearch-gym {results.package_version}."
    return [text for text in (results.notes["description"], facts) if text]


def _export(runs: pl.DataFrame, results: ResultsFolder) -> None:
    parquet = io.BytesIO()
    runs.write_parquet(parquet)
    write_whole(results.path / "runs.parquet", parquet.getvalue())
    for_spreadsheets = runs.with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'${0}"))
    write_whole(results.path / "runs.csv", for_spreadsheets.write_csv())
