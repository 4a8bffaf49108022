"""Loading what a study stored."""

import os

import polars as pl

from agentsearch_gym.study.jobs.folder import ResultsFolder

KIND = "study"


def load_results(folder: str | os.PathLike[str]) -> pl.DataFrame:
    """Return one row for each run that has ended, in the order of the study. docs/studies.md lists the columns."""
    return ResultsFolder.open(folder, KIND).read("runs").drop("task")


def load_curves(folder: str | os.PathLike[str]) -> pl.DataFrame:
    """Return one row for each trial. The column `run` joins it to `load_results`."""
    return ResultsFolder.open(folder, KIND).read("curves").drop("task")
