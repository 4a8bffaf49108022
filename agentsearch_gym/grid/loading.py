"""`load_map` and `load_scenario`: from whatever names a map or a set of problems to the thing itself."""

import difflib
import os
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError, whole_number
from agentsearch_gym.grid.catalog import DATA_SETS, MissingDataSetError, bundled_files, data_set_files
from agentsearch_gym.grid.choosing import random_problems
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.map_file import BLOCKED_LETTERS, FREE_LETTERS, map_from_rows, read_map
from agentsearch_gym.grid.problem import Problem
from agentsearch_gym.grid.scen_file import ScenRow, read_scen
from agentsearch_gym.grid.scenario import ROW, Scenario, playable_part
from agentsearch_gym.grid.suite import SUITE, sets_named, suite_problems
from agentsearch_gym.grid.text_files import File, excerpt

MapSource: TypeAlias = GridMap | str | os.PathLike[str] | Sequence[Any] | NDArray[Any]
ScenarioSource: TypeAlias = str | os.PathLike[str] | Sequence[Problem]

ALL_BUNDLED = "bundled"


def load_map(source: MapSource) -> GridMap:
    """Load a map from a path, a bundled name, `dao/den520d`, rows of text, or an array with 1 for blocked."""
    if isinstance(source, GridMap):
        return source
    if isinstance(source, str) and _is_drawing(source):
        return map_from_rows(source.splitlines())
    if isinstance(source, str | os.PathLike):
        return _read_map_once(find_map(source))
    if isinstance(source, list | tuple) and all(isinstance(row, str) for row in source):
        return map_from_rows(source)
    return GridMap(source)


def load_scenario(source: ScenarioSource, buckets: int | Collection[int] | None = None) -> Scenario:
    """Load problems from a .scen file, a bundled set, a data set such as `dao`, `dao/den520d`, or `suite-v1`.

    Rows that cannot be played are left out, with one `InputWarning` that counts them.

    Args:
        buckets: Keep only the rows that list one of these buckets.
    """
    if buckets is not None:
        buckets = [
            whole_number("a bucket", each, 0) for each in (buckets if isinstance(buckets, Collection) else [buckets])
        ]
    if isinstance(source, str) and sets_named(source):
        source = suite_problems(source)
    if not isinstance(source, str | os.PathLike):
        return Scenario.of(source if buckets is None else [each for each in source if each.bucket in buckets])
    files, set_maps = find_scenario(source)
    maps: list[GridMap] = []
    table = []
    for file in files:
        numbers: dict[str, int] = {}
        for row in read_scen(file):
            if buckets is not None and row.bucket not in buckets:
                continue
            if row.map_path not in numbers:
                numbers[row.map_path] = len(maps)
                maps.append(_read_map_once(_find_map_of(row, file, set_maps)))
            _check_size(row, file, maps[numbers[row.map_path]])
            ends = (row.start_x, row.start_y), (row.goal_x, row.goal_y)
            table.append((numbers[row.map_path], *ends, row.bucket, row.length, row.line))
    if not table:
        raise InputError(f"{source}: no problem is in bucket {', '.join(map(str, buckets or ()))}")
    return playable_part(Scenario(maps, np.array(table, ROW)), str(source), name_line=len(files) == 1)


def load_problems(name: str, count: int, seed: int) -> Scenario:
    """Load the problems that a name stands for or, if it stands for a bare map, draw `count` problems on that."""
    if _names_a_scenario(name):
        return load_scenario(name)
    return Scenario.of(random_problems(load_map(name), count, seed))


def _names_a_scenario(name: str) -> bool:
    """Tell whether a name that may stand for a map or for problems has problems of its own."""
    if name.lower().endswith((".scen", ".map")) or _is_file(name):
        return name.lower().endswith(".scen")
    data_set = name.partition("/")[0]
    return (
        data_set == SUITE
        or name in (ALL_BUNDLED, *bundled_files(".map.scen"), *DATA_SETS)
        or bool(data_set_files(data_set, "scen"))
    )


def find_map(source: str | os.PathLike[str]) -> File:
    name = os.fspath(source)
    if _is_file(name):
        return Path(name)
    bundled, stem = bundled_files(".map"), name.removesuffix(".map")
    if stem in bundled:
        return bundled[stem]
    data_set, _, member = stem.partition("/")
    if member and (maps := _files_of_set(data_set, "map")):
        return _member(maps, data_set, f"{member}.map")
    raise InputError(
        f"no map {name!r}: it is not a file, a map of a data set (such as dao/den520d) "
        f"or a bundled map ({', '.join(bundled)})"
    )


def find_scenario(source: str | os.PathLike[str]) -> tuple[list[File], dict[str, File]]:
    """Return the problem files that a name stands for and, if they are a data set's, that set's maps."""
    name = os.fspath(source)
    if _is_file(name):
        return [Path(name)], {}
    bundled, stem = bundled_files(".map.scen"), name.removesuffix(".scen").removesuffix(".map")
    if stem == ALL_BUNDLED:
        return list(bundled.values()), {}
    if stem in bundled:
        return [bundled[stem]], {}
    data_set, _, member = stem.partition("/")
    if files := _files_of_set(data_set, "scen"):
        chosen = [_member(files, data_set, f"{member}.map.scen")] if member else list(files.values())
        return chosen, _files_of_set(data_set, "map")
    raise InputError(
        f"no scenario {name!r}: it is not a file, a data set ({', '.join(DATA_SETS)}) "
        f"or a bundled set ({', '.join([ALL_BUNDLED, *bundled])})"
    )


def _is_file(name: str) -> bool:
    return os.path.isfile(name)  # noqa: PTH113 (unlike Path.is_file, it takes any text without raising)


def _is_drawing(text: str) -> bool:
    letters = set(text) <= set(FREE_LETTERS + BLOCKED_LETTERS + "#") and text not in ("", ".", "..")
    return "\n" in text or (letters and not _is_file(text))


def _files_of_set(name: str, kind: str) -> dict[str, File]:
    files = data_set_files(name, kind)
    if not files and name in DATA_SETS:
        raise MissingDataSetError(name)
    return files


def _member(files: dict[str, File], data_set: str, name: str) -> File:
    if name not in files:
        nearest = difflib.get_close_matches(name, files, n=1)
        raise InputError(f"{data_set} has no {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))
    return files[name]


def _find_map_of(row: ScenRow, file: File, set_maps: dict[str, File]) -> File:
    """Published files name folders that are missing or wrong, so the map's base name is what counts."""
    name = row.map_path.rpartition("/")[2]
    if name in set_maps:
        return set_maps[name]
    if isinstance(file, Path):
        folder = file.absolute().parent
        twin = folder.parent / folder.name.replace("scen", "map")  # as a set's two zips unpack
        for place in (folder / row.map_path, folder / name, twin / name):
            if _is_file(str(place)):
                return place
    if name in (bundled := {each.name: each for each in bundled_files(".map").values()}):
        return bundled[name]
    raise InputError(f"{file}, line {row.line}: the map {excerpt(name)} is not beside this file or in its set")


def _check_size(row: ScenRow, file: File, grid_map: GridMap) -> None:
    if (row.height, row.width) != grid_map.shape:
        hint = "; x and y look swapped" if (row.width, row.height) == grid_map.shape else ""
        raise InputError(
            f"{file}, line {row.line}: this row is for a map {row.width} wide and {row.height} high, "
            f"but {grid_map.name} is {grid_map.width} wide and {grid_map.height} high{hint}"
        )


def _read_map_once(file: File) -> GridMap:
    """Read a map, or hand back the one that a recent call read from the same unchanged file."""
    if not isinstance(file, Path):
        return read_map(file)
    status = file.stat()
    if status.st_size < 2**20:  # cheap to read, and may be rewritten within one tick of the file's clock
        return read_map(file)
    return _read_large_map(file, (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=2)
def _read_large_map(file: Path, version: tuple[int, ...]) -> GridMap:
    return read_map(file)
