"""Finding files by name: those that come with the package, and those of MovingAI data sets."""

import os
import re
import zipfile
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from agentsearch_gym.errors import InputError
from agentsearch_gym.folders import cache_folder
from agentsearch_gym.grid.text_files import File

DATA_SETS = {
    "dao": "Dragon Age: Origins",
    "da2": "Dragon Age 2",
    "bg512": "Baldur's Gate II, scaled to 512×512",
    "wc3maps512": "Warcraft III, scaled to 512×512",
    "sc1": "StarCraft",
    "street": "City streets",
    "room": "Rooms",
    "random": "Random obstacles",
    "maze": "Mazes",
}
LARGEST_UNPACKED_ZIP = 2**30


class MissingDataSetError(InputError):
    """A known data set is in none of the data folders."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name

    def __str__(self) -> str:
        return (
            f"the data set {self.name!r} is not here: run `agentsearch data fetch {self.name}`, or put "
            f"{self.name}-map.zip and {self.name}-scen.zip in {data_folders()[0]}"
        )


def download_folder() -> Path:
    return cache_folder() / "data"


def data_folders() -> list[Path]:
    """Return where data sets are looked for: in `AGENTSEARCH_DATA`, then among the downloads."""
    chosen = os.environ.get("AGENTSEARCH_DATA")
    return [Path(chosen).expanduser(), download_folder()] if chosen else [download_folder()]


def bundled_files(suffix: str) -> dict[str, File]:
    """Return the package's own files with this suffix, by name without it."""
    folder = Path(str(resources.files("agentsearch_gym.scenarios")))
    return {file.name.removesuffix(suffix): file for file in sorted(folder.glob(f"*{suffix}"))}


def data_set_files(name: str, kind: str) -> dict[str, File]:
    """Return a set's files of one kind, "map" or "scen", by file name. A set that is not here has none."""
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        return {}
    for folder in data_folders():
        found = {
            file.name: file
            for file in _members(folder, name, kind)
            if file.name.endswith(f".{kind}") and not file.name.startswith(".")
        }
        if found:
            return dict(sorted(found.items()))
    return {}


def _members(folder: Path, name: str, kind: str) -> Iterator[File]:
    """Yield the files of a set, zipped and then unpacked, so that an unpacked one takes precedence."""
    zip_name = f"{name}-{kind}.zip"
    for archive in (folder / zip_name, folder / name / zip_name):
        if archive.is_file():
            yield from zip_members(archive)
    for unpacked in (folder / f"{name}-{kind}", folder / name):
        yield from sorted(unpacked.rglob(f"*.{kind}"))


def zip_members(path: Path) -> list[zipfile.Path]:
    """List an archive's files, after checking that it is whole and of a sane size."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be opened as a zip archive: {error}") from None
    size = sum(member.file_size for member in archive.infolist())
    if size > LARGEST_UNPACKED_ZIP:
        raise InputError(f"{path}: unpacks to {size / 2**30:.1f} GiB, and the limit is 1 GiB")
    return [zipfile.Path(archive, member.filename) for member in archive.infolist() if not member.is_dir()]
