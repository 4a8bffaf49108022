"""A study's report, made from its folders alone.

`results` arranges the stored runs as groups of `entries`, and `stages` judges one entry against another. From those
judgements come the `answer`, the `comparisons`, the `tables` and the `figures`, which `contents` puts in order.
"""

import os
from pathlib import Path

import polars as pl

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.document.escaping import FORMULA_START
from agentsearch_gym.study.document.page import Document
from agentsearch_gym.study.jobs.folder import as_parquet
from agentsearch_gym.study.report.results import Agents
from agentsearch_gym.study.store.joining import Folders, read_folders


def write_report(
    folder: Folders, baseline: str | None = None, out: str | os.PathLike[str] | None = None, agents: Agents = None
) -> Document:
    """Write the tables, figures and page of a study, finished or not, with runs.parquet and runs.csv.

    Args:
        folder: A study's folder, or a list of folders to report on as one study.
        baseline: The agent that the others are compared with; by default the study's own choice, or its first. If it
            names an algorithm that has several lookaheads, each agent meets the one nearest to its own.
        out: Where to write. It is needed for several folders, and is by default the one folder.
        agents: The agents to report on, as `load_results` names them; by default all. A `baseline` that is given
            joins them. The two files of runs keep every agent.
    """
    from agentsearch_gym.study.report.contents import report_on  # It loads matplotlib, which `compare` does without.

    folders = [folder] if isinstance(folder, str | os.PathLike) else list(folder)
    if not folders or (out is None and len(folders) > 1):
        raise InputError("a report needs one study's folder, or several and `out`, a folder to write it in")
    study = read_folders(folders)
    document = report_on(study, baseline, agents)
    path = Path(out or folders[0]).expanduser()
    for_spreadsheets = study.runs.with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'${0}"))
    write_whole(path / "runs.parquet", as_parquet(study.runs))
    write_whole(path / "runs.csv", for_spreadsheets.write_csv())
    document.write(path)
    return document
