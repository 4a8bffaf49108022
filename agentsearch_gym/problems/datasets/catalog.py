"""Finding files by name: those that come with the package, and those of MovingAI data sets."""

import difflib
import os
import re
import tomllib
import zipfile
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from agentsearch_gym.core.files import cache_folder
from agentsearch_gym.errors import InputError
from agentsearch_gym.problems.formats.text_files import File, is_file
from agentsearch_gym.problems.generators.splits import SPLITS, split_of

DATA_SETS: dict[str, str] = tomllib.loads((resources.files(__package__) / "sets.toml").read_text(encoding="utf-8"))
ALL_BUNDLED = "bundled"
TABLE_1 = "table1"
KINDS = ("map", "scen")
LARGEST_UNPACKED_ZIP = 2**30


class NotFoundError(InputError):
    """A name is that of no file, no data set and nothing that is bundled. The message lists the names that exist."""


class MissingDataSetError(InputError):
    """A known data set, whose name is the error's argument, is in none of the data folders."""

    def __str__(self) -> str:
        name = self.args[0]
        remedy = f"run `agentsearch data fetch {name}`, or put {zips_of(name)} in {data_folders()[0]}"
        return f"the data set {name!r} is not here: {remedy}"


class ProblemFiles(NamedTuple):
    """The problem files that a name stands for."""

    files: list[File]
    data_set: str = ""  # the data set that holds their maps, if there is one
    origin: str = ""  # words to put before the edition, where the digests cannot tell it


def find_map(source: str | os.PathLike[str]) -> File:
    name = os.fspath(source)
    if is_file(name):
        return Path(name)
    bundled = bundled_files(".map")
    stem = name.removesuffix(".map")
    if stem in bundled:
        return bundled[stem]
    data_set, _, member = stem.partition("/")
    maps = files_of_set(data_set, "map") if member else {}
    if maps:
        if f"{member}.map" not in maps:
            raise _no_such_member(data_set, f"{member}.map", maps)
        return maps[f"{member}.map"]
    raise NotFoundError(
        f"no map {name!r}: it is not a file, a map of a data set (such as dao/den520d) "
        f"or a bundled map ({', '.join(bundled)})"
    )


def find_scenario(source: str | os.PathLike[str]) -> ProblemFiles:
    """Find the problem files for a path or a name, without reading their rows."""
    name = os.fspath(source)
    if is_file(name):
        return ProblemFiles([Path(name)])
    bundled = bundled_files(".map.scen")
    stem = name.removesuffix(".scen").removesuffix(".map")
    if stem == ALL_BUNDLED:
        return ProblemFiles(list(bundled.values()))
    if stem in bundled:
        return ProblemFiles([bundled[stem]])
    if stem == TABLE_1:
        table = bundled_files(".scen")[TABLE_1]
        return ProblemFiles([table], data_set="dao", origin="bucket 255 of the first edition of dao, ")
    data_set, _, member = stem.partition("/")
    files = files_of_set(data_set, "scen")
    if files:
        chosen = _files_of_member(data_set, member, files) if member else list(files.values())
        return ProblemFiles(chosen, data_set=data_set)
    raise NotFoundError(
        f"no scenario {name!r}: it is not a file, a data set ({', '.join(DATA_SETS)}) "
        f"or a bundled set ({', '.join([ALL_BUNDLED, *bundled, TABLE_1])})"
    )


def _files_of_member(data_set: str, member: str, files: dict[str, File]) -> list[File]:
    """Return the files of a split, or of one map. In mapf a map has many, such as den520d-random-1.scen."""
    if member in SPLITS:
        in_split = [file for name, file in files.items() if split_of(name) == member]
        if in_split:
            return in_split
    for pattern in (r"(\.map)?\.scen", r"(-random|-even|(?<=-random)|(?<=-even))-[0-9]+\.scen"):
        found = [file for name, file in files.items() if re.fullmatch(re.escape(member) + pattern, name)]
        if found:
            return found
    if data_set in DATA_SETS and missing_archives(data_set):
        raise MissingDataSetError(data_set)
    raise _no_such_member(data_set, f"{member}.scen" if data_set == "mapf" else f"{member}.map.scen", files)


def archives(name: str, kind: str) -> list[str]:
    """Return the names, without .zip, of the archives in which a set's files of one kind are published."""
    return ["mapf-scen-random", "mapf-scen-even"] if (name, kind) == ("mapf", "scen") else [f"{name}-{kind}"]


def zips_of(name: str) -> str:
    """Name a set's archives in words, for a message."""
    *others, last = (f"{archive}.zip" for kind in KINDS for archive in archives(name, kind))
    return f"{', '.join(others)} and {last}"


def missing_archives(name: str) -> dict[str, str]:
    """Return the archives that no data folder has anything from, each with its kind."""
    return {archive: kind for kind in KINDS for archive in archives(name, kind) if not _files_from(archive, name, kind)}


def data_folders() -> list[Path]:
    """Return where data sets are looked for: in `AGENTSEARCH_DATA`, and last in the folder of downloads."""
    chosen = os.environ.get("AGENTSEARCH_DATA")
    downloads = cache_folder() / "data"
    return [Path(chosen).expanduser(), downloads] if chosen else [downloads]


def bundled_files(suffix: str) -> dict[str, File]:
    """Return the package's own files with this suffix, by name without it."""
    folder = Path(str(resources.files("agentsearch_gym.scenarios")))
    return {file.name.removesuffix(suffix): file for file in sorted(folder.glob(f"*{suffix}"))}


def data_set_files(name: str, kind: str) -> dict[str, File]:
    """Return a set's files of one kind, "map" or "scen", by file name. A set that is not here has none."""
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        return {}
    found: dict[str, File] = {}
    for archive in archives(name, kind):
        found |= _files_from(archive, name, kind)
    return dict(sorted(found.items()))


def files_of_set(name: str, kind: str) -> dict[str, File]:
    """Return what `data_set_files` does, but raise `MissingDataSetError` for a known set that is not here."""
    files = data_set_files(name, kind)
    if not files and name in DATA_SETS:
        raise MissingDataSetError(name)
    return files


def _no_such_member(data_set: str, name: str, known: Iterable[str]) -> InputError:
    nearest = difflib.get_close_matches(name, list(known), n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"{data_set} has no {name!r}{hint}")


def _files_from(archive: str, name: str, kind: str) -> dict[str, File]:
    """Return one archive's files, from the first data folder that has any. An unpacked file takes precedence."""
    part = archive.removeprefix(f"{name}-{kind}")  # "-even" or "-random" in mapf, whose files' names end likewise
    ending = f"{part}-[0-9]+" if part else ""
    wanted = re.compile(rf"[^.].*{ending}\.{kind}")
    unpacked = [archive, name]
    if part:
        unpacked.append(f"{kind}{part}")  # mapf's archives hold a folder, such as scen-even
    for folder in data_folders():
        zips = filter(Path.is_file, (folder / f"{archive}.zip", folder / name / f"{archive}.zip"))
        files: list[File] = [member for each in zips for member in zip_members(each)]
        files += [file for each in unpacked for file in sorted((folder / each).rglob(f"*.{kind}"))]
        found = {file.name: file for file in files if wanted.fullmatch(file.name)}
        if found:
            return found
    return {}


def zip_members(path: Path) -> list[zipfile.Path]:
    """List an archive's files, after checking that it is whole and of a sane size."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be opened as a zip archive: {error}") from None
    check_unpacked_size(archive, f"{path}:")
    return [zipfile.Path(archive, member.filename) for member in archive.infolist() if not member.is_dir()]


def check_unpacked_size(archive: zipfile.ZipFile, subject: str) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > LARGEST_UNPACKED_ZIP:
        raise InputError(f"{subject} unpacks to {size / 2**30:.1f} GiB, and the limit is 1 GiB")
