"""Running a study: into a folder of results or, as `agentsearch compare` does, only in memory."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.folder import INPUTS, ResultsFolder, locked
from agentsearch_gym.study.jobs.forking import check_polars_answers
from agentsearch_gym.study.jobs.pool import Pool
from agentsearch_gym.study.jobs.pools import open_pool
from agentsearch_gym.study.jobs.runner import Dispatcher, OnProgress, Outcomes, store_outcomes
from agentsearch_gym.study.jobs.task import Outcome, Row
from agentsearch_gym.study.plan.plan import StudyPlan
from agentsearch_gym.study.plan.study_file import StudyFile, StudySource
from agentsearch_gym.study.playing import each_run, rows_of
from agentsearch_gym.study.store.joining import with_recipes
from agentsearch_gym.study.store.stored import KIND, STUDY_FILE, Series, StoredStudy
from agentsearch_gym.study.user_code.versions import Versions

log = logging.getLogger(__name__)


def run_study(
    study: StudySource,
    out: str | os.PathLike[str] | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: OnProgress = None,
) -> Path:
    """Play the runs of a study that its folder lacks, and store them there.

    A run that raises does not stop the others. It gets a row with an `error`, and is tried again by the next call.
    Ctrl-C and SIGTERM have their usual effect, once the finished runs are stored and the workers are gone.

    Args:
        study: A TOML file, the name of a bundled study, or a dictionary with a file's keys.
        out: The folder for the results; by default results/NAME.
        workers: How many local processes; by default one a core. With 0, everything runs in this process, as it
            always does in a daemon process, such as a worker of `multiprocessing.Pool`.
        scheduler: The address of a Dask scheduler, to use in place of local processes.
        report: Whether to call `write_report` at the end.
        progress: Called with the numbers of runs finished, failed and in all.

    Returns:
        The folder, for `load_results`, `load_curves` and `write_report`.
    """
    check_polars_answers()
    file = StudyFile.read(study)
    path = Path("results", file.name) if out is None else Path(out).expanduser()
    circling: list[str] = []
    while True:  # It starts again, with a step limit, for each agent that is found to walk in circles.
        try:
            plan = StudyPlan(file, circling)
        except InputError as error:
            if file.text is None:
                raise
            raise InputError(f"{study}: {error}") from error.__cause__
        try:
            _run_and_report(plan, path, workers, scheduler, report, progress)
        except _CirclingError as error:
            label = str(error)
            circling.append(label)
            log.warning("%s walked in circles, so it gets the step limit of agents with converges = False.", label)
        else:
            return path


def _run_and_report(
    plan: StudyPlan, path: Path, workers: int | None, scheduler: str | None, report: bool, progress: OnProgress
) -> None:
    """The report is written under the folder's lock, but after the pool has closed, so that no signal is held."""
    with ExitStack() as lock:
        with open_pool(workers, scheduler, plan.package) as pool:
            previous = lock.enter_context(locked(path, KIND))
            _run_plan(plan, path, previous, pool, progress)
        if report:
            from agentsearch_gym.study.report import write_report  # Matplotlib is slow to load.

            write_report(path)


def play_in_memory(plan: StudyPlan, progress: Callable[[int, str, int, int], object]) -> list[Series]:
    """Play a plan that has one set of problems. The series have no curves, and an agent's error is raised.

    Args:
        progress: Called with the number of runs finished, and the agent, trials and moves of the run under way.
    """
    (chosen,) = plan.sets
    count = len(chosen.problems)
    has_doors = chosen.problems[0].has_doors
    series = []
    noticed: set[str] = set()
    for number, record in enumerate(plan.records):
        rows: list[Row] = []
        for task in map(plan.task, plan.divide([(number, np.arange(count))])):
            shown = partial(progress, number * count + len(rows), record.agent)
            shown(0, 0)
            tables = task.compute(shown)
            rows += tables["runs"]
            _pass_on_first(tables["notices"], record.agent, noticed)
        runs = chosen.table.hstack(pl.DataFrame(rows, plan.columns["runs"]))
        series.append(Series(scenario=chosen.name, planned=count, runs=runs, has_doors=has_doors, **vars(record)))
    return with_recipes(series)


def _pass_on_first(notices: list[Row], label: str, noticed: set[str]) -> None:
    """Log an agent's notice, unless its label is among those that have been `noticed` already."""
    if notices and label not in noticed:
        noticed.add(label)
        log.warning("%s: %s", label, notices[0]["text"])


class _CirclingError(Exception):
    """An agent stalled though it claims to converge, and might walk a million moves on every problem.

    The error's message is the agent's label.
    """


def _run_plan(plan: StudyPlan, path: Path, previous: ResultsFolder | None, pool: Pool, progress: OnProgress) -> None:
    # Stored runs are read with this study's columns, since the previous study may have had no recovery.
    stored = ResultsFolder.describing(path, KIND, {}, plan.columns, len(plan))
    stored.set_aside_damaged()
    versions = Versions(plan, stored, pool)
    folder = _write_manifest(plan, plan.folder(path, versions.ids()), previous)
    keys = np.stack([plan.run_keys(number, version) for number, version in enumerate(versions.ids())])
    missing = _missing(keys, folder.succeeded())
    versions.mark(finished=False)
    try:
        count = store_outcomes(_play(plan, keys, missing, pool, versions), folder, int(missing.sum()), progress)
    except KeyboardInterrupt as interruption:
        if any(each.settings.keep for each in plan.configurations):
            interruption.add_note("Under keep, a map that was under way starts again from its first problem.")
        raise
    versions.mark(finished=True)
    failure = StoredStudy(folder).first_failure() if count.failed else None
    if failure:
        log.warning("Some runs failed, the first with: %.150s", failure[0])


def _write_manifest(plan: StudyPlan, folder: ResultsFolder, previous: ResultsFolder | None) -> ResultsFolder:
    """Make the plan the folder's study. The manifest of any other study that it held moves under earlier/."""
    for name, content in plan.inputs().items():
        write_whole(folder.path / INPUTS / name, content)
    if earlier := folder.take_over(previous, companions=(STUDY_FILE,)):
        if previous and previous.identity.get("package code") != plan.package:
            log.info("agentsearch-gym has changed since the last study in %s, whose runs are not used.", folder.path)
        log.info("The study that %s held until now can still be read and reported, as %s.", folder.path, earlier)
    if plan.file.text is not None:
        write_whole(folder.path / STUDY_FILE, plan.file.text)
    elif earlier:
        (folder.path / STUDY_FILE).unlink(missing_ok=True)
    return folder


def _missing(keys: NDArray[np.int64], stored: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Mark the runs whose keys are not stored. A run that the study lists twice is marked once."""
    is_first = np.zeros(keys.shape, bool)
    is_first.flat[np.unique(keys, return_index=True)[1]] = True
    return is_first & ~np.isin(keys, stored)


def _play(
    plan: StudyPlan, keys: NDArray[np.int64], missing: NDArray[np.bool_], pool: Pool, versions: Versions
) -> Iterator[Outcomes]:
    """Play the missing runs, and yield their outcomes by key. Both arrays are indexed [configuration, problem]."""
    tasks = plan.divide((configuration, np.flatnonzero(row)) for configuration, row in enumerate(missing))
    noticed: set[str] = set()
    for finished in Dispatcher(pool, plan.package, tasks, plan.task):
        by_key: Outcomes = {}
        for (configuration, problems), outcome in finished.items():
            chosen = plan.configurations[configuration]
            if chosen.on_trust and rows_of(outcome, "runs")[0]["stop"] == "stalled":
                raise _CirclingError(chosen.label)  # The run is not stored, so a repeat also stalls and sets the limit.
            _pass_on_first(rows_of(outcome, "notices"), chosen.label, noticed)
            for files in rows_of(outcome, "files"):
                if differing := versions.note(configuration, files):
                    error = f"{differing} changed during the study, or a worker has another copy of it"
                    outcome = Outcome(plan.task((configuration, problems)).rows_on_failure(error), error)
            its_keys = [keys.item(configuration, problem) for problem in problems]
            by_key.update(zip(its_keys, each_run(outcome), strict=True))
        yield by_key
