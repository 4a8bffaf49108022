"""A study's report, made from its folders alone."""

import os
from pathlib import Path

import polars as pl

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.document.escaping import FORMULA_START
from agentsearch_gym.study.document.page import NOTES, Block, Brief, Document, Heading
from agentsearch_gym.study.jobs.folder import as_parquet
from agentsearch_gym.study.plan.study_file import Published
from agentsearch_gym.study.report import header, names, tables
from agentsearch_gym.study.report.groups import Baseline, groups_of
from agentsearch_gym.study.store.joining import Folders, StudyResults, read_folders


def write_report(folder: Folders, baseline: str | None = None, out: str | os.PathLike[str] | None = None) -> Document:
    """Write the tables, figures and page of a study, finished or not, with runs.parquet and runs.csv.

    Args:
        folder: A study's folder, or a list of folders to report on as one study.
        baseline: The agent that the others are compared with; by default the study's own choice, or its first. If it
            names an algorithm that has several lookaheads, each agent meets the one nearest to its own.
        out: Where to write. It is needed for several folders, and is by default the one folder.
    """
    folders = [folder] if isinstance(folder, str | os.PathLike) else list(folder)
    if not folders or (out is None and len(folders) > 1):
        raise InputError("a report needs one study's folder, or several and `out`, a folder to write it in")
    study, path = read_folders(folders), Path(out or folders[0]).expanduser()
    document = report_on(study, baseline)
    for_spreadsheets = study.runs.with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'${0}"))
    write_whole(path / "runs.parquet", as_parquet(study.runs))
    write_whole(path / "runs.csv", for_spreadsheets.write_csv())
    document.write(path)
    return document


def report_on(study: StudyResults, baseline: str | None = None) -> Document:
    """Open with the findings, the main figure of every set of problems and the summary. Then give each set in full."""
    from agentsearch_gym.study.report import convergence, fair  # these load matplotlib, which `compare` does without

    groups = groups_of(study.series, Baseline.named(baseline or study.notes["baseline"], study.series))
    if is_fair := study.notes["report"] == "fair" and all(map(fair.on_equal_terms, groups)):
        sections, table = fair.sections_and_summary(groups)
        short_table = table
    else:
        paper = study.notes["published"] and Published(**study.notes["published"])
        sections, table = [convergence.section(group, paper) for group in groups], tables.summary(groups)
        short_table = tables.summary([*map(convergence.at_the_middle_budget, groups)], [tables.CPU])
    what_was_run, cautions = header.what_was_run(study, groups), [*header.cautions(groups)]
    found = [finding for section in sections for finding in section.findings]
    blocks: list[Block] = [*filter(None, [study.notes["description"]]), what_was_run, *cautions, *found]
    blocks += [*header.about_the_agents(groups), *(each for section in sections for each in section.main_figure), table]
    for group, section in zip(groups, sections, strict=True):
        blocks += [Heading(group.scenario), *section.body] if len(groups) > 1 else section.body
    blocks += [Heading("Notes"), header.HOW_TO_READ, *([NOTES["fair"]] if is_fair else [])]
    blocks += [*tables.information(groups), tables.agents(groups), *tables.failures(groups)]
    blocks.append(f"Made by agentsearch-gym {names.listed(study.package_versions)}.")
    return Document(study.notes["title"], blocks, Brief(what_was_run, cautions, found, short_table))
