"""Where people keep the maps that a problem file names."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from agentsearch_gym.errors import InputError
from agentsearch_gym.problems.formats.scen_file import ScenRow
from agentsearch_gym.problems.formats.text_files import File, excerpt, is_file

_LEVELS = 3  # how many folders above a problem file's own are searched


def places_of_map(row: ScenRow, file: File, folder: Path | None, of_set: Mapping[str, File]) -> Sequence[File]:
    """Return the files that a row of a problem file may mean, the likeliest first. There is at least one.

    Args:
        row: The row.
        file: The problem file.
        folder: The folder of maps, if the user named one.
        of_set: The maps of the problem file's data set, by name.
    """
    name = row.map_path.rpartition("/")[2]
    missing = f"{file}, line {row.line}: the map {excerpt(name)} is not"
    if folder is not None:
        if found := _maps_within(folder, row.map_path):
            return found
        raise InputError(f"{missing} in {folder}")
    if name in of_set:
        return [of_set[name]]
    if isinstance(file, Path):  # and so not within a zip archive
        found = _existing(_usual_places(file, row.map_path))
        if found:
            return found
    raise InputError(f"{missing} beside this file or in a usual place; name its folder (--map-folder, map_folder)")


def _maps_within(folder: Path, map_path: str) -> list[Path]:
    """Return the files that a row may mean in the folder that the user named, by the longest end of its path."""
    parts = [part for part in map_path.split("/") if part not in ("", "..")]
    found = _existing(folder.joinpath(*parts[first:]) for first in range(len(parts)))
    if found:
        return found
    name = map_path.rpartition("/")[2]
    found = sorted(Path(place, name) for place, _, names in os.walk(folder) if name in names)
    if len(found) > 1:
        raise InputError(f"{name!r} may be {found[0]} or {found[1]}; name the folder of the right one")
    return found


def _usual_places(scen_file: Path, map_path: str) -> Iterator[Path]:
    """Published files name folders that are missing or wrong, so the map's base name is tried as well."""
    folder = Path(os.path.normpath(scen_file.absolute())).parent
    name = map_path.rpartition("/")[2]
    above = folder.parents[:_LEVELS]
    yield folder / map_path
    yield folder / name
    if name != map_path:
        yield from (root / map_path for root in (*above, Path()))
    # scenarios/town/ has its maps in maps/town/, and a zip may have unpacked to a folder within a folder.
    for root in above:
        top, *below = folder.relative_to(root).parts
        if "scen" in top.lower():
            twins = (re.sub(r"(?i)scen(ario)?s?(-random|-even)?", word, top) for word in ("map", "maps", "Maps"))
            for twin in (*twins, "maps", "mapf-map"):
                yield from (root / twin / inner / name for inner in (Path(*below), "", twin))
    for root in (folder, *above[:1]):
        yield from (root / maps / path for maps in ("maps", "mapf-map") for path in (map_path, name))
    if "scen" in folder.name.lower():
        yield folder.parent / name
    yield Path(map_path)


def _existing(places: Iterator[Path]) -> list[Path]:
    return [place for place in dict.fromkeys(places) if is_file(place)]
