"""A folder of results that survives a kill or a full disk at any moment.

manifest.json   the job that the folder holds now
parts/          the rows of every job that it has held, which are only ever added to
inputs/         files that a manifest names by their hash
earlier/1/      the manifest of a job that it held before, which opens like any other folder

A *part*, such as parts/000001-CHECKSUM/, holds some tasks: tasks.parquet lists them, and NAME.parquet has their rows of
each table. It is written under another name and then renamed, so it is there whole or not at all.
"""

import hashlib
import io
import json
import logging
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import filelock
import numpy as np
import polars as pl
from numpy.typing import NDArray

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.task import Outcome, Rows
from agentsearch_gym.version import __version__

log = logging.getLogger(__name__)

FORMAT_VERSION = 3

Columns: TypeAlias = Mapping[str, type]
"""Each column's type: int, float, bool or str. The folder adds the column `task`, by which a row is found again.

The caller chooses that number. In a study it is the run's key, so each run has its own, though one task may play many.
"""

MANIFEST = "manifest.json"
PARTS = "parts"
INPUTS = "inputs"
EARLIER = "earlier"
_TYPES = {"int": pl.Int64, "float": pl.Float64, "bool": pl.Boolean, "str": pl.String}
_INDEX = pl.Schema({"task": pl.Int64, "error": pl.String, "traceback": pl.String, "part": pl.String})


@dataclass(frozen=True)
class ResultsFolder:
    """A job's folder. To write, `claim` one from `describing`. To read, use `store.older_formats.open_results`.

    Attributes:
        kind: What made it, such as "study".
        identity: All that decides the results, as JSON values. Another identity is another job.
        notes: What else the maker wished to keep.
        tables: Each table's columns, with the names of their types.
    """

    path: Path
    format_version: int
    kind: str
    package_version: str
    task_count: int
    identity: dict[str, Any]
    notes: dict[str, Any]
    tables: dict[str, dict[str, str]]

    PART_NAME = re.compile(r"\d+-[0-9a-f]{16}")

    @classmethod
    def from_manifest(cls, path: Path, kind: str | None = None) -> "ResultsFolder":
        """Read a folder's manifest as it stands, unconverted, and refuse one of another `kind`."""
        file = path / MANIFEST
        if not file.is_file():
            raise InputError(f"{path} holds no results: there is no {MANIFEST} in it")
        try:
            manifest = json.loads(file.read_bytes())
            version = manifest["format_version"]
            folder = None if version > FORMAT_VERSION else cls(path, **manifest)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{file} is damaged, or was not written by agentsearch-gym") from None
        if not folder:
            raise InputError(f"{path} has format {version}, and this version reads {FORMAT_VERSION}: upgrade")
        if kind not in (None, folder.kind):
            raise InputError(f"{path} holds the results of `agentsearch {folder.kind}`, not of `agentsearch {kind}`")
        return folder

    @classmethod
    def describing(
        cls, path: Path, kind: str, identity: object, tables: Mapping[str, Columns], task_count: int, **notes: object
    ) -> "ResultsFolder":
        """Describe a job, and write nothing."""
        types = {
            name: {column: each.__name__ for column, each in {"task": int, **columns}.items()}
            for name, columns in {**tables, "tasks": {"error": str, "traceback": str}}.items()
        }
        as_stored = json.loads(json.dumps({"identity": identity, "notes": notes, "tables": types}))
        return cls(
            path=path,
            format_version=FORMAT_VERSION,
            kind=kind,
            package_version=__version__,
            task_count=task_count,
            **as_stored,
        )

    @contextmanager
    def claim(self) -> Iterator["ResultsFolder"]:
        """Lock a folder that is new, empty or holds this same job. Any other is refused and left as it is."""
        with locked(self.path, self.kind) as found:
            keys = self._differences(found) if found else ""
            if keys:
                raise InputError(f"{self.path} holds a different study (it differs in {keys}); choose another folder")
            self.take_over(found)
            self.set_aside_damaged()
            yield self

    def _differences(self, other: "ResultsFolder") -> str:
        ours, theirs = (
            each.identity | {"version": (each.package_version, each.format_version), "tables": each.tables}
            for each in (self, other)
        )
        return ", ".join(key for key in ours | theirs if ours.get(key) != theirs.get(key))

    def take_over(self, found: "ResultsFolder | None", companions: tuple[str, ...] = ()) -> Path | None:
        """Make this the job of a locked folder. If it held another, return where that can be read from now on.

        Args:
            companions: Files that belong with a manifest.
        """
        earlier = None
        if found and self._differences(found):
            places = (self.path / EARLIER / str(number) for number in count(1))
            earlier = next(place for place in places if not place.exists())
            for name in (*companions, MANIFEST):
                if (self.path / name).is_file():
                    write_whole(earlier / name, (self.path / name).read_bytes())
        if found != self:
            manifest = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "path"}
            write_whole(self.path / MANIFEST, json.dumps(manifest, indent=1))
        return earlier

    @cached_property
    def root(self) -> Path:
        """The folder that has its parts and inputs. For a job under earlier/, that is the folder above."""
        return _owner_of(self.path) or self.path

    def index(self) -> pl.DataFrame:
        """Return each task's `error` and `traceback`, and the one `part` that counts for it.

        That is the first in which it succeeded, or else the latest in which it failed.
        """
        if damaged := self._check_parts():
            raise InputError(f"{damaged[0]} is damaged: run the same command again, or remove it to read the rest")
        stored = pl.concat([pl.DataFrame(schema=_INDEX), *(self._intact[name] for name in sorted(self._intact))])
        failed = pl.col("error").is_not_null()
        return pl.concat([stored.filter(~failed), stored.filter(failed).reverse()]).unique("task", keep="first")

    def scan(self, table: str, wanted: pl.DataFrame) -> pl.LazyFrame:
        """Join some rows of the `index`, which may have more columns, to their rows of a table."""
        schema = self._schema(table)
        scans = []
        for (part,), its in wanted.partition_by("part", as_dict=True).items():
            file = self.root / PARTS / part / f"{table}.parquet"
            rows = pl.scan_parquet(file, glob=False, schema=schema, missing_columns="insert", extra_columns="ignore")
            scans.append(rows.join(its.lazy(), on="task", maintain_order="left"))
        return pl.concat(scans or [pl.LazyFrame(schema=schema).join(wanted.lazy(), on="task")]).drop("part")

    def read(self, table: str) -> pl.DataFrame:
        """Return a table's rows in the order of their tasks, which does not depend on how they were run."""
        rows = self.scan(table, self.index().select("task", "part"))
        return rows.sort("task", maintain_order=True).collect()

    def failures(self) -> pl.DataFrame:
        """Return the `task`, `error` and `traceback` of each task that failed and has not succeeded since."""
        return self.index().drop_nulls("error").drop("part").sort("task")

    def succeeded(self) -> NDArray[np.int64]:
        return self.index().filter(pl.col("error").is_null())["task"].to_numpy()

    def store(self, outcomes: Mapping[int, Outcome]) -> None:
        """Add finished tasks, by number, as a new part."""
        rows: dict[str, dict[int, Rows]] = {
            table: {task: each.tables[table] for task, each in outcomes.items() if each.tables.get(table)}
            for table in self.tables
        }
        rows["tasks"] = {task: [{"error": each.error, "traceback": each.traceback}] for task, each in outcomes.items()}
        draft = self.root / PARTS / ".unfinished"
        shutil.rmtree(draft, ignore_errors=True)  # A process that was killed may have left one.
        try:
            for table in rows:
                write_whole(draft / f"{table}.parquet", as_parquet(_frame(rows[table], self._schema(table))))
            draft.rename(draft.with_name(f"{self._next_number():06}-{self._checksum(draft)}"))
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            advice = f"cannot write to {self.path}; once that is mended, the same command resumes"
            raise OSError(error.errno, f"{error.strerror}: {advice}") from None

    def set_aside_damaged(self) -> None:
        """Rename the damaged parts, so that their tasks count as not done."""
        for part in self._check_parts():
            log.warning("%s is damaged, so its work is done again.", part)
            part.rename(part.with_name(f"{part.name}.damaged-{self._next_number()}"))

    def _schema(self, table: str) -> pl.Schema:
        return pl.Schema({column: _TYPES[name] for column, name in self.tables[table].items()})

    @cached_property
    def _intact(self) -> dict[str, pl.DataFrame]:
        """The rows of the index from each part that has been checked."""
        return {}

    def _check_parts(self) -> list[Path]:
        """Read the parts that are new, and return the damaged ones. Folders with other names are passed over."""
        parts = [part for part in sorted(self.root.glob(f"{PARTS}/*")) if self.PART_NAME.fullmatch(part.name)]
        for part in parts:
            if part.name not in self._intact and self._is_intact(part):
                tasks = pl.read_parquet(part / "tasks.parquet", glob=False)
                self._intact[part.name] = tasks.with_columns(part=pl.lit(part.name))
        return [part for part in parts if part.name not in self._intact]

    def _is_intact(self, part: Path) -> bool:
        try:
            return part.name.endswith(self._checksum(part))
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _checksum(self, part: Path) -> str:
        files = (part / f"{table}.parquet" for table in sorted(self.tables))
        hashes = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
        return hashlib.sha256(hashes).hexdigest()[:16]

    def _next_number(self) -> int:
        numbers = (re.match(r"\d+", part.name) for part in self.root.glob(f"{PARTS}/*"))
        return 1 + max((int(number[0]) for number in numbers if number), default=0)


@contextmanager
def locked(path: Path, kind: str) -> Iterator[ResultsFolder | None]:
    """Keep other processes from a folder that is new, empty or of this kind, and give the job that it holds."""
    _job_in(path, kind)
    path.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(path / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{path} is in use by another process") from None
    with held:
        yield _job_in(path, kind)  # Look again, since another process may have come and gone.


def _job_in(path: Path, kind: str) -> ResultsFolder | None:
    """Return the job that is on disk, if any, and raise if anything else is."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, not a folder")
    if owner := _owner_of(path):
        raise InputError(f"{path} can only be read; run the study into {owner}")
    if (path / MANIFEST).exists():
        return ResultsFolder.from_manifest(path, kind)
    if any(each.name != INPUTS for each in path.glob("[!.]*")):  # Inputs are written before the manifest.
        raise InputError(f"{path} holds other files; choose a new or empty folder")
    return None


def _owner_of(path: Path) -> Path | None:
    """Return the folder of which this is an earlier job."""
    above = path.resolve().parent
    return above.parent if above.name == EARLIER and (above.parent / MANIFEST).is_file() else None


def _frame(rows_by_task: Mapping[int, Any], schema: pl.Schema) -> pl.DataFrame:
    """Make one table of the tasks' `Rows`. Those given as arrays are joined in groups that have the same columns."""
    if all(isinstance(rows, list) for rows in rows_by_task.values()):
        return pl.DataFrame([row | {"task": task} for task, rows in rows_by_task.items() for row in rows], schema)
    alike: dict[tuple[str, ...], dict[int, Any]] = {}
    for task, rows in rows_by_task.items():
        alike.setdefault(tuple(name for name in schema if name in rows), {})[task] = rows
    frames = [pl.DataFrame(schema=schema)]
    for names, group in alike.items():
        columns = {name: np.concatenate([rows[name] for rows in group.values()]) for name in names}
        columns["task"] = np.repeat(list(group), [len(rows[names[0]]) for rows in group.values()])
        frames.append(pl.DataFrame(columns, {name: schema[name] for name in columns}))
    return pl.concat(frames, how="diagonal")


def as_parquet(frame: pl.DataFrame) -> bytes:
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()
