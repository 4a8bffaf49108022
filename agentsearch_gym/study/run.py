"""`run_study`: from a study file to a folder of results."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from agentsearch_gym.errors import InputError
from agentsearch_gym.study.files import write_whole
from agentsearch_gym.study.jobs.folder import ResultsFolder
from agentsearch_gym.study.jobs.pools import check_pool
from agentsearch_gym.study.jobs.runner import Progress, run_tasks
from agentsearch_gym.study.plan import Plan
from agentsearch_gym.study.results import KIND
from agentsearch_gym.study.runs import CURVE_COLUMNS, RUN_COLUMNS
from agentsearch_gym.study.study_file import StudyFile, StudySource

log = logging.getLogger(__name__)


def run_study(
    study: StudySource,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: Callable[[Progress], object] | None = None,
) -> Path:
    """Run a study, or the rest of one that was interrupted, and return its folder, for `load_results`.

    A run that raises does not stop the others. It gets a row with an `error`, and is tried again by the next call.

    Args:
        study: A TOML file, the name of a bundled study, or a dictionary with a file's keys.
        out: The folder for the results; by default results/NAME.
        workers: How many local processes; by default one a core. With 0, everything runs in this process.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        report: Whether to call `write_report` at the end.
        progress: Called with the numbers of tasks finished, failed and in all.
    """
    check_pool(workers, scheduler)
    file = StudyFile.read(study)
    try:
        plan = Plan(file)
    except InputError as error:
        if file.text is None:
            raise
        raise InputError(f"{study}: {error}") from error.__cause__
    path = Path("results", file.name) if out is None else Path(out).expanduser()
    tables = {"runs": RUN_COLUMNS, "curves": CURVE_COLUMNS}
    with ResultsFolder.claim(path, KIND, plan.identity(), tables, len(plan), plan.notes()) as folder:
        if file.text is not None:
            write_whole(path / "study.toml", file.text)
        if run_tasks(plan, folder, workers=workers, scheduler=scheduler, progress=progress).failed:
            log.warning("Some runs failed, the first with: %s", folder.failures()["error"][0])
        if report:
            from agentsearch_gym.study.report import write_report

            write_report(path)
    return path
