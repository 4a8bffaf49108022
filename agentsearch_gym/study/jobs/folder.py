"""A folder of results that survives a kill or a full disk at any moment.

    manifest.json        what the folder holds
    parts/000001/        some finished tasks: tasks.parquet lists them, and NAME.parquet has their rows of each table
    parts/000002-failed/ likewise for tasks that failed; dropped when the job is run again

A part is written under another name and then renamed, so it is there whole or not at all.
"""

import io
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import filelock
import numpy as np
import polars as pl

from agentsearch_gym import __version__
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.files import write_whole
from agentsearch_gym.study.jobs.task import Outcome, Rows

FORMAT_VERSION = 1

Columns: TypeAlias = Mapping[str, type]
"""Each column's type: int, float, bool or str. The folder adds the column `task`, the number of the row's task."""

_MANIFEST, _UNFINISHED_PART, _FAILED = "manifest.json", ".unfinished", "-failed"
_TYPES = {"int": pl.Int64, "float": pl.Float64, "bool": pl.Boolean, "str": pl.String}
_TASKS: Columns = {"error": str, "traceback": str}


@dataclass(frozen=True)
class ResultsFolder:
    """Get one from `claim` to write, or from `open` to read.

    Attributes:
        kind: What made it, such as "study".
        identity: All that decides the results, as JSON values. Another identity is another job.
        notes: What else the maker wished to keep. It has no say in whether a job may resume.
    """

    path: Path
    kind: str
    package_version: str
    task_count: int
    identity: dict[str, Any]
    notes: dict[str, Any]
    tables: dict[str, dict[str, str]]  # each table's columns, with the names of their types

    @classmethod
    def open(cls, path: str | os.PathLike[str], kind: str | None = None) -> "ResultsFolder":
        """Open a folder for reading, finished or not, and refuse one of another `kind`."""
        file = Path(path, _MANIFEST)
        if not file.is_file():
            raise InputError(f"{path} holds no results: there is no {_MANIFEST} in it")
        try:
            manifest = json.loads(file.read_bytes())
            version = manifest.pop("format_version")
            if version > FORMAT_VERSION:
                raise InputError(f"{path} has format {version}, and this version reads {FORMAT_VERSION}: upgrade")
            folder = cls(Path(path), **manifest)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{file} is damaged, or was not written by agentsearch-gym") from None
        if kind not in (None, folder.kind):
            raise InputError(f"{path} holds the results of `agentsearch {folder.kind}`, not of `agentsearch {kind}`")
        return folder

    @classmethod
    @contextmanager
    def claim(
        cls,
        path: str | os.PathLike[str],
        kind: str,
        identity: Mapping[str, Any],
        tables: Mapping[str, Columns],
        task_count: int,
        notes: Mapping[str, Any] | None = None,
    ) -> Iterator["ResultsFolder"]:
        """Lock a folder that is new, empty or holds this same job. Any other is refused and left as it is."""
        types = {
            name: {column: each.__name__ for column, each in {"task": int, **columns}.items()}
            for name, columns in {**tables, "tasks": _TASKS}.items()
        }
        about = {"kind": kind, "package_version": __version__, "task_count": task_count}
        text = json.dumps(
            {"format_version": FORMAT_VERSION, **about, "identity": identity, "notes": notes or {}, "tables": types},
            indent=1,
        )
        wanted = cls(Path(path), **{key: value for key, value in json.loads(text).items() if key != "format_version"})
        wanted._check_place()
        wanted.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(wanted.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{path} is in use by another process") from None
        try:
            found = wanted._check_place()  # again, since another process may have come and gone
            if found is None or found.notes != wanted.notes:
                write_whole(wanted.path / _MANIFEST, text)
            yield wanted
        finally:
            lock.release()

    def _check_place(self) -> "ResultsFolder | None":
        """Return this job if it is on disk already, and raise if anything else is."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder")
        if not (self.path / _MANIFEST).exists():
            if any(self.path.glob("[!.]*")):
                raise InputError(f"{self.path} holds other files; choose a new or empty folder")
            return None
        found = self.open(self.path, self.kind)
        if found.package_version != self.package_version:
            raise InputError(
                f"{self.path} was made by version {found.package_version}, and this is {self.package_version}; "
                "it can be read, but runs of two versions are not mixed, so choose another folder"
            )
        ours, theirs = self.identity, found.identity
        differing = [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
        if differing or (found.task_count, found.tables) != (self.task_count, self.tables):
            raise InputError(
                f"{self.path} holds a different study (it differs in {', '.join(differing) or 'its tables'}); "
                "choose another folder"
            )
        return found

    def scan(self, table: str) -> pl.LazyFrame:
        """Return a table's rows lazily, in no set order. The table "tasks" has each task's error and traceback."""
        files = [part / f"{table}.parquet" for part in self._parts()]
        return pl.scan_parquet(files, glob=False) if files else pl.LazyFrame(schema=self._schema(table))

    def read(self, table: str) -> pl.DataFrame:
        """Return a table's rows in the order of their tasks, which does not depend on how they were run."""
        with self.reading():
            return self.scan(table).sort("task", maintain_order=True).collect()

    def failures(self) -> pl.DataFrame:
        """Return the `task`, `error` and `traceback` of each task that failed."""
        with self.reading():
            return self.scan("tasks").drop_nulls("error").sort("task").collect()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turn Polars' complaints about the stored files into an `InputError`."""
        try:
            yield
        except (pl.exceptions.ComputeError, FileNotFoundError) as error:
            raise InputError(f"{self.path}: a file in parts/ is damaged or missing: {error}") from None

    def unfinished(self) -> tuple[int, Iterator[int]]:
        """Return how many tasks have yet to succeed, and their numbers."""
        missing = np.ones(self.task_count, bool)
        with self.reading():
            for part in self._parts():
                if not part.name.endswith(_FAILED):
                    missing[pl.read_parquet(part / "tasks.parquet", glob=False)["task"].to_numpy()] = False
        return int(missing.sum()), (number for number in range(len(missing)) if missing[number])

    def forget_failures(self) -> None:
        for part in self._parts():
            if part.name.endswith(_FAILED):
                shutil.rmtree(part.rename(self._clear_workspace()))

    def store(self, outcomes: Mapping[int, Outcome]) -> None:
        """Add finished tasks, by number."""
        for suffix, failed in (("", False), (_FAILED, True)):
            chosen = {number: each for number, each in outcomes.items() if (each.error is not None) == failed}
            if chosen:
                try:
                    self._write_part(chosen, f"{next(self._part_numbers):06}{suffix}")
                except OSError as error:
                    shutil.rmtree(self.path / "parts" / _UNFINISHED_PART, ignore_errors=True)
                    advice = f"cannot write to {self.path}; once that is mended, the same command resumes"
                    raise OSError(error.errno, f"{error.strerror}: {advice}") from None

    def _write_part(self, outcomes: Mapping[int, Outcome], name: str) -> None:
        workspace = self._clear_workspace()
        workspace.mkdir(parents=True)
        for table in self.tables:
            rows: dict[int, Rows]
            if table == "tasks":
                rows = {task: [{"error": each.error, "traceback": each.traceback}] for task, each in outcomes.items()}
            else:
                rows = {task: each.tables[table] for task, each in outcomes.items() if each.tables.get(table)}
            parquet = io.BytesIO()
            _frame(rows, self._schema(table)).write_parquet(parquet)
            write_whole(workspace / f"{table}.parquet", parquet.getvalue())
        workspace.rename(workspace.with_name(name))

    def _clear_workspace(self) -> Path:
        workspace = self.path / "parts" / _UNFINISHED_PART
        shutil.rmtree(workspace, ignore_errors=True)
        return workspace

    @cached_property
    def _part_numbers(self) -> Iterator[int]:
        return count(1 + max((int(part.name.removesuffix(_FAILED)) for part in self._parts()), default=0))

    def _parts(self) -> list[Path]:
        """List the parts, without the copies that a file manager or a syncing service may have made."""
        return sorted(part for part in self.path.glob("parts/*") if part.name.removesuffix(_FAILED).isdecimal())

    def _schema(self, table: str) -> pl.Schema:
        return pl.Schema({column: _TYPES[name] for column, name in self.tables[table].items()})


def _frame(rows_by_task: Mapping[int, Any], schema: pl.Schema) -> pl.DataFrame:
    if all(isinstance(rows, list) for rows in rows_by_task.values()):
        return pl.DataFrame([row | {"task": task} for task, rows in rows_by_task.items() for row in rows], schema)
    names = schema.names()[1:]
    columns = {name: np.concatenate([rows[name] for rows in rows_by_task.values()]) for name in names}
    tasks = np.repeat(list(rows_by_task), [len(rows[names[0]]) for rows in rows_by_task.values()])
    return pl.DataFrame({"task": tasks, **columns}, schema)
