"""Maps drawn in letters, with no header: `#` is a wall, a blank is floor, and `S` and `G` mark the ends."""

import re

import numpy as np

from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import LARGEST_SIDE, GridMap, Position, check_size
from agentsearch_gym.problems.formats import map_file, text_files

FLOOR = map_file.FREE_LETTERS + " "
WALLS = map_file.BLOCKED_LETTERS + "#"
LARGEST_FILE = 64 * 2**20  # characters
_PYTHON_INDENT = 4
_LONGEST = 16 * LARGEST_SIDE  # lines, or letters of a line, with room for the blanks that lay a drawing out


def looks_drawn(line: str, also_free: str = "") -> bool:
    """Tell whether a line has letters, and only those of a drawing."""
    letters = set("".join(line.split()))
    return bool(letters) and letters <= set(FLOOR + WALLS + also_free)


def map_from_text(text: str, name: str = "map", also_free: str = "") -> GridMap:
    """Read a drawing that is one piece of text, perhaps indented between triple quotes."""
    if text.count("\n") > _LONGEST or max(map(len, text.split("\n"))) > _LONGEST:
        raise InputError(f"{name}: a map must be 1 to {LARGEST_SIDE:,} cells a side, and this one has more")
    return _map_of(_cells(_unindented(_lines(text))), name, also_free)


def map_from_rows(source: object, also_free: str = "") -> GridMap | None:
    """Read a drawing that has a string for each row or for each cell. Return None for numbers or anything else."""
    if isinstance(source, np.ndarray) and source.dtype.kind in "USOT":
        source = source.tolist()
    if not isinstance(source, list | tuple):
        return None
    rows = _texts(source)
    if rows is not None:
        lines = [line for row in rows for line in _lines(row.rstrip("\r\n"))]
        are_equally_long = len(set(map(len, lines))) <= 1
        if not are_equally_long or _dots_alone_are_floor(lines):  # otherwise every blank is a cell
            lines = _unindented(lines)
        return _map_of(_cells(lines), "map", also_free)
    letters = [row for row in map(_texts, source) if row is not None]
    if len(letters) < len(source):
        return None
    for y, row in enumerate(letters):
        for x, letter in enumerate(row):
            if len(letter) != 1:
                raise InputError(f"map: the cell ({x}, {y}) must be one letter, not {letter!r:.40}")
    return _map_of(["".join(row) for row in letters], "map", also_free)


def read_drawing(file: text_files.File, also_free: str = "") -> GridMap:
    text = text_files.read_text(file, LARGEST_FILE, "a drawing may hold at most 64 MiB; save it as a .map")
    return map_from_text(text, file.name, also_free)


def _texts(items: object) -> list[str] | None:
    """Return a sequence of strings or bytes as strings, and None for anything else."""
    is_flat_array = isinstance(items, np.ndarray) and items.ndim == 1
    if not (isinstance(items, list | tuple | str) or is_flat_array):
        return None
    texts = []
    for item in items:  # type: ignore[attr-defined]
        if not isinstance(item, str | bytes):
            return None
        texts.append(item.decode(errors="replace") if isinstance(item, bytes) else str(item))
    return texts


def _lines(text: str) -> list[str]:
    return text.replace("\xa0", " ").splitlines() or [""]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _dots_alone_are_floor(lines: list[str]) -> bool:
    """Tell whether a drawing has dots, and no blanks but in margins that run its whole height."""
    drawn = [line for line in lines if line.strip()]
    if not any("." in line for line in drawn):
        return False
    left = min(map(_indent, drawn))
    right = max(len(line.rstrip()) for line in drawn)
    return not any(" " in line[left:right] for line in drawn)


def _unindented(lines: list[str]) -> list[str]:
    """Take off the margins that come of laying a drawing out in a program."""
    first, *rest = lines
    if first.strip() and len(rest) > 1 and len(set(map(len, rest))) == 1:
        hang = len(rest[0]) - len(first)
        if _PYTHON_INDENT <= hang <= min(map(_indent, rest)):
            lines = [" " * hang + first, *rest]  # it follows the opening quotes, or `strip` took its indentation
    drawn = [line for line in lines if line.strip()]
    if not drawn:
        return lines
    margin = min(map(_indent, drawn))
    dotted = _dots_alone_are_floor(lines)
    quoted = not lines[0]  # the first line is what follows the opening quotes
    indented = margin >= _PYTHON_INDENT or drawn[0].startswith("\t")
    if not (quoted or dotted or indented):
        return lines  # a blank or two before every row is floor
    if quoted and not lines[-1].strip():
        lines = lines[:-1]  # the line of the closing quotes
    end = max(len(line.rstrip()) for line in drawn) if dotted else None
    return [line[margin:end] for line in lines]


def _cells(lines: list[str]) -> list[str]:
    """Return a letter for each cell. Blanks are floor, unless dots are and the blanks only lay them out."""
    drawn = [line for line in lines if line.strip()]
    if not drawn:
        return lines
    dotted = any("." in line for line in drawn)
    if dotted and _is_spaced_out(drawn):
        return ["".join(line.split()) for line in drawn]
    even = len({len(line) for line in drawn}) == 1
    if dotted and not even and not any(" " in line.strip() for line in drawn):
        stripped = [line.strip() for line in drawn]
        if len({len(line) for line in stripped}) == 1 or stripped == drawn:
            return stripped
    width = len(drawn[0]) if even else max(len(line.rstrip()) for line in drawn)
    # A blank line is a row of floor if it is as wide as the drawing, or lies between two rows.
    inside = [y for y, line in enumerate(lines) if line.strip() or len(line) >= width]
    lines = lines[inside[0] : inside[-1] + 1]
    if dotted and not any(" " in line for line in drawn):
        lines = [line for line in lines if line.strip() or len(line) >= width]
    check_size(width, len(lines), "map")
    return [line[:width].ljust(width) for line in lines]  # editors trim the blanks that end a line


def _is_spaced_out(drawn: list[str]) -> bool:
    """Tell whether the letters stand in columns, with the same gap between any two."""
    gaps: set[str] = set()
    for line in drawn:
        if re.search(r"\S\S", line):
            return False
        gaps.update(re.findall(r"\s+", line.strip()))
    return len(gaps) == 1 and len(set(map(_indent, drawn))) == 1


def _map_of(rows: list[str], name: str, also_free: str) -> GridMap:
    width = len(rows[0]) if rows else 0
    check_size(width, len(rows), name)
    blocked, letters = map_file.read_letters(list(enumerate(rows, 1)), width, FLOOR + also_free, WALLS, f"{name}, row")

    def marked(letter: str) -> list[Position]:
        return [(x, y) for y, x in np.argwhere(letters == ord(letter))[:2].tolist()]

    return GridMap(blocked, name, marks={"start": marked("S"), "goal": marked("G")}, letters=letters)
