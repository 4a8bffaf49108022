"""`load_map`: from whatever stands for a map to the map itself.

Here and in the formats, `also_free` holds the letters that a table of costs adds to those that any map may have.
"""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.problem import Movement
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.terrain import check_exact
from agentsearch_gym.problems.costs import OWN_MAP, CostSource, letters_of, load_costs, map_of_costs, with_costs
from agentsearch_gym.problems.datasets.catalog import data_set_files, find_map
from agentsearch_gym.problems.formats import array_files, drawing, kinds, map_file
from agentsearch_gym.problems.formats.robot_file import Occupancy, occupancy_beside, read_robot_file
from agentsearch_gym.problems.formats.text_files import File, excerpt, first_line, is_file

if TYPE_CHECKING:
    from PIL.Image import Image

MapSource: TypeAlias = Union[GridMap, str, os.PathLike[str], Sequence[object], NDArray[np.generic], "Image"]

DEFAULT_MAP = "dungeon-96"

# How a problem file may begin: with its version, with a row's bucket and map, or with a comment in words.
_PROBLEM_FILE_LINE = re.compile(r"(?i)version|[0-9]+\s+\S*[^\s0-9]|#.*[a-z]{3}")


def load_map(source: MapSource | None = None, costs: CostSource = None) -> GridMap:
    """Load a map.

    Args:
        source: A file, a bundled name, a data set's map such as `dao/den520d`, a drawing, a Pillow image, or an array
            [y, x] with 1 for blocked. Without a source, an array of costs is the map.
        costs: Makes the map terrain. Either an array [y, x], a .npy or a CSV, with a whole cost from 1 to 255 for each
            cell, and masked or infinite for a wall. Other costs, such as 0 and NaN, are refused unless the map blocks
            the cell. Or a table such as {"S": 3, "W": 8}, in which any ASCII character but a blank may be a letter. Its
            letters are free, or walls if they cost 0 or infinity, and other free cells cost 1.
    """
    if source is None or (isinstance(source, str) and source == OWN_MAP and not is_file(source)):
        return map_of_costs(costs)
    loaded = load_costs(costs)
    return with_costs(_load(source, letters_of(loaded)), loaded)


def load_playable_map(source: MapSource | None, costs: CostSource, movements: Iterable[Movement]) -> GridMap:
    """Load a map, and refuse terrain that is too dear for these rules. Choosing ends first would take much memory."""
    grid_map = load_map(source, costs)
    for movement in movements:
        check_exact(grid_map, movement)
    return grid_map


def _load(source: MapSource, also_free: str) -> GridMap:
    if isinstance(source, GridMap):
        return source
    if isinstance(source, str) and is_drawing(source, also_free):
        return drawing.map_from_text(source, "map", also_free)
    if isinstance(source, str | os.PathLike):
        return read_map_file(find_map(source), also_free)
    if not isinstance(source, Sequence | np.ndarray):
        from PIL.Image import Image

        from agentsearch_gym.problems.formats.picture_file import map_from_picture

        if isinstance(source, Image):
            return map_from_picture(source)
    return drawing.map_from_rows(source, also_free) or GridMap(source)  # type: ignore[arg-type]


def is_drawing(text: str, also_free: str = "") -> bool:
    """Tell a drawing from a name."""
    if "\n" in text:
        return True
    is_path = text in (".", "..") or is_file(text)
    return drawing.looks_drawn(text, also_free) and not is_path


def names_a_map(name: str) -> bool:
    """Tell whether a name stands for a bare map, and not for problems. A file is told by its first line."""
    if is_file(name):
        return not _is_problem_file(Path(name))
    if is_file_name(name) or is_drawing(name) or name == OWN_MAP:
        return not name.lower().endswith(".scen")
    data_set, _, member = name.partition("/")
    return bool(member and not data_set_files(data_set, "scen") and data_set_files(data_set, "map"))


def is_file_name(name: str) -> bool:
    """Tell whether a name has the suffix of a map or of a problem file."""
    return name.lower().endswith((".scen", *kinds.MAP_SUFFIXES))


def _is_problem_file(file: Path) -> bool:
    """Tell a problem file from a map by its first line or, where that does not say, by its suffix."""
    suffix = file.suffix.lower()
    if suffix in kinds.MAP_SUFFIXES and suffix not in (".map", *kinds.CSV_SUFFIXES):
        return False
    if suffix != ".scen" and array_files.begins_with_numbers(file):
        return False
    line = first_line(file)
    if _PROBLEM_FILE_LINE.match(line) and not drawing.looks_drawn(line):
        return True
    return suffix == ".scen" and not re.match(r"(?i)type|height|width", line)


def read_map_file(file: File, also_free: str = "") -> GridMap:
    """Read a map, or hand back the one that a recent call read from the same unchanged file."""
    if not isinstance(file, Path):
        return map_file.read_map(file, also_free)
    name = file.name
    suffix = file.suffix.lower()
    occupancy = None
    if suffix in kinds.ROBOT_SUFFIXES:
        file, occupancy = read_robot_file(file)
    elif suffix in kinds.PICTURE_SUFFIXES:
        occupancy = occupancy_beside(file)
    status = file.stat()
    read = _read if status.st_size < 2**20 else _read_once  # a small file can be rewritten without its time changing
    version = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
    return read(file, name, occupancy, also_free, version)


def _read(file: Path, name: str, occupancy: Occupancy | None, also_free: str, version: tuple[int, ...]) -> GridMap:
    """Read a map of any format. A picture or a .npy is known by its suffix, and a text by how it begins.

    `version` is only part of the key of `_read_once`, so that a file that has changed is read again.
    """
    suffix = file.suffix.lower()
    if occupancy is not None or suffix in kinds.PICTURE_SUFFIXES:
        from agentsearch_gym.problems.formats.picture_file import read_picture

        return read_picture(file, name, occupancy)
    if suffix == ".npy":
        return GridMap(array_files.read_array(file), name)
    line = first_line(file)
    if line.lower().startswith("version"):
        raise InputError(f"{file}: this is a problem file, not a map; give it as the scenario")
    if map_file.HEADER_LINE.match(line):
        return map_file.read_map(file, also_free)
    if suffix != ".map" and drawing.looks_drawn(line, also_free):
        return drawing.read_drawing(file, also_free)
    if suffix in kinds.CSV_SUFFIXES or array_files.begins_with_numbers(file):
        return GridMap(array_files.read_array(file), name)
    is_text = "\ufffd" not in line and "\0" not in line
    if not line:
        raise kinds.unknown_kind(file, "this file is empty")
    if suffix == ".map" and (not is_text or drawing.looks_drawn(line, also_free)):
        return map_file.read_map(file, also_free)  # which says what is wrong with it
    raise kinds.unknown_kind(file, f"no map begins with {excerpt(line)}" if is_text else "this is not UTF-8 text")


_read_once = lru_cache(maxsize=2)(_read)
