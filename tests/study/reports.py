"""Reading a report's parts in tests."""

import csv

from agentsearch_gym import run_study
from agentsearch_gym.study.document.page import Lead, Plot
from agentsearch_gym.study.document.table import Name, Table
from agentsearch_gym.study.report.contents import report_on
from agentsearch_gym.study.store.joining import read_folders


def parts_of(study, out, baseline=None):
    """Return a report's sentences, and its tables and figures by name, without the time that saving them takes."""
    return parts(report_on(read_folders(run_study(study, out, workers=0, report=False)), baseline))


def parts(document):
    blocks = document.all_blocks()
    texts = [" ".join(each.sentences) if isinstance(each, Lead) else each for each in blocks]
    named = [{each.name: each for each in blocks if isinstance(each, kind)} for kind in (Table, Plot)]
    return " ".join(each for each in texts if isinstance(each, str)), *named


def column(table, header, **where):
    """Return a column, of the rows that have these names or texts in other columns."""
    rows = [dict(zip(table.headers(), row, strict=True)) for row in table.rows]
    return [row[header] for row in rows if all(_typed(row[key]) == value for key, value in where.items())]


def by_agent(table, header, **where):
    return dict(zip(map(_typed, column(table, "agent", **where)), column(table, header, **where), strict=True))


def _typed(cell):
    return cell.typed if isinstance(cell, Name) else cell


def read_table(folder, name, **where):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if where.items() <= row.items()]
