"""MovingAI's .map, which is a header and then a row of letters for each y; and saving a map in any format."""

import re
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap, check_size
from agentsearch_gym.problems.formats.kinds import CSV_SUFFIXES, PICTURE_SUFFIXES, ROBOT_SUFFIXES
from agentsearch_gym.problems.formats.text_files import File, excerpt, open_text, read_at_most

FREE_LETTERS = ".GSE"
BLOCKED_LETTERS = "@OTW"
HEADER_LINE = re.compile(r"(?i)(type|height|width|map)(\s|$)")  # any of these may begin a .map file
_HEADER_LINES = 1000  # the most lines that a header may take, empty ones included


def read_map(file: File, also_free: str = "") -> GridMap:
    """Read a .map file. Its size is checked from the header, before any row is read."""
    with open_text(file) as stream:
        width, height, header_lines = _read_header(stream, str(file))
        room = 2 * (width + 256) * height + 2**16  # for blanks between, after and below the letters
        text = read_at_most(stream, room, f"{file}: far longer than a map of {width}×{height} cells")
    rows = []
    for number, line in enumerate(text.split("\n"), header_lines + 1):
        row = "".join(line.split())
        if row:
            rows.append((number, row))
    if len(rows) > height:
        raise InputError(f"{file}, line {rows[height][0]}: more rows than the header's height of {height}")
    if len(rows) < height:
        last = rows[-1][0] if rows else header_lines
        raise InputError(f"{file}, line {last}: rows are missing: found {len(rows)}, but the height is {height}")
    blocked, letters = read_letters(rows, width, FREE_LETTERS + also_free, BLOCKED_LETTERS, f"{file}, line")
    return GridMap(blocked, file.name, letters=letters)


def save_map(grid_map: GridMap, path: str | PathLike[str]) -> None:
    """Write a .map file or, if the suffix asks for one, a picture, a .npy or a CSV.

    Args:
        grid_map: A map from `load_map`. Terrain and doors are refused, since these formats hold neither.
        path: Where to write it. JPEG and WebP are refused, since they would blur the walls.
    """
    if not isinstance(grid_map, GridMap):
        raise InputError(f"save_map takes a map from load_map, not a {type(grid_map).__name__}")
    if grid_map.costs is not None:
        raise InputError("a map's file holds no costs; save load_map(map.blocked), and map.costs with numpy.save")
    if grid_map.doors is not None:
        raise InputError("a map's file holds no doors; save load_map(map.blocked), and map.doors with numpy.save")
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix in ROBOT_SUFFIXES:
        raise InputError(f"{file}: a map keeps no resolution or origin for a ROS .yaml; save it as .png or .map")
    if suffix in PICTURE_SUFFIXES:
        from agentsearch_gym.problems.formats.picture_file import save_picture

        save_picture(grid_map, file)
    elif suffix in CSV_SUFFIXES:
        np.savetxt(file, grid_map.blocked, "%d", "," if suffix == ".csv" else "\t")
    elif suffix == ".npy":
        with file.open("wb") as stream:
            np.save(stream, grid_map.blocked)
    else:
        _write_map(grid_map, file)


def _write_map(grid_map: GridMap, file: Path) -> None:
    letters = np.full((grid_map.height, grid_map.width + 1), ord("\n"), np.uint8)
    letters[:, :-1] = np.where(grid_map.blocked, np.uint8(ord("@")), np.uint8(ord(".")))
    header = f"type octile\nheight {grid_map.height}\nwidth {grid_map.width}\nmap\n"
    file.write_bytes(header.encode() + letters.tobytes())


def _read_header(stream: IO[str], file: str) -> tuple[int, int, int]:
    """Return the width, the height and the number of the line that ends the header."""
    sizes: dict[str, int] = {}
    for number in range(1, _HEADER_LINES):
        line = stream.readline(2**16)
        where = f"{file}, line {number}"
        match line.lower().split():
            case [] if not line:  # the end of the file
                break
            case [] | ["type", "octile"]:
                pass
            case ["type", other]:
                raise InputError(f"{where}: maps of type {excerpt(other)} are not supported, only 'octile'")
            case ["width" | "height" as word, value]:
                if not re.fullmatch("[0-9]{1,30}", value):
                    raise InputError(f"{where}: the {word} must be a whole number, not {excerpt(value)}")
                if sizes.setdefault(word, int(value)) != int(value):
                    raise InputError(f"{where}: the {word} is given twice")
            case ["map"]:
                missing = [word for word in ("height", "width") if word not in sizes]
                if missing:
                    raise InputError(f"{where}: the header gives no {missing[0]}")
                check_size(sizes["width"], sizes["height"], file)
                return sizes["width"], sizes["height"], number
            case _:
                raise InputError(f"{where}: expected 'type', 'height', 'width' or 'map', not {excerpt(line)}")
    raise InputError(f"{file}: not a map: there is no header ending in the line 'map'")


def read_letters(
    rows: list[tuple[int, str]], width: int, floor: str, walls: str, where: str
) -> tuple[NDArray[np.bool_], NDArray[np.uint8]]:
    """Turn numbered rows into blocked cells and the letters' codes. A message names a row by `where` and its number."""
    unknown_letter = re.compile(f"[^{re.escape(floor + walls)}]")
    for number, row in rows:
        if found := unknown_letter.search(row):
            raise InputError(
                f"{where} {number}: unknown terrain letter {found[0]!r} at x = {found.start()}; "
                f"{floor!r} are free and {walls!r} are blocked"
            )
        if len(row) != width:
            raise InputError(f"{where} {number}: this row has {len(row)} cells, but the width is {width}")
    to_bits = bytes(chr(code) in walls for code in range(256))
    text = "".join(row for _, row in rows).encode()
    shape = (len(rows), width)
    blocked = np.frombuffer(text.translate(to_bits), bool)
    return blocked.reshape(shape), np.frombuffer(text, np.uint8).reshape(shape)
