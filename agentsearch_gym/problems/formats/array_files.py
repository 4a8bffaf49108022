"""Files with a number for each cell, be it a wall or a cost: .npy and CSV."""

import csv
import re
from itertools import islice
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import LARGEST_SIDE, check_shape
from agentsearch_gym.problems.formats.text_files import beginning, excerpt, read_text, with_line_numbers

LARGEST_CSV = 64 * 2**20  # characters
_LONGEST_ROW = 64 * LARGEST_SIDE  # characters
# A line that is neither blank nor a comment. A comment needs its blank, since #N/A is a spreadsheet's cell.
_ROW = re.compile(r"^[^\S\n]*+(?!#+\s)\S.*", re.MULTILINE)
# The first line by which Excel is told the delimiter. A program that saves it again may quote it, or add empty cells.
_SEP_LINE = re.compile(r'\s*"?sep=(?P<delimiter>[^\w\n".+-])"?(?:(?P=delimiter)|[,; \t])*$', re.I | re.MULTILINE)
_NO_LABELS = "save the numbers alone, with no header or index"


def read_array(file: Path) -> NDArray[np.generic]:
    """Read a .npy file by its suffix, and any other as CSV."""
    return _read_npy(file) if file.suffix.lower() == ".npy" else _read_csv(file)


def begins_with_numbers(file: Path) -> bool:
    """Tell whether the first row of a text holds several numbers and nothing else, or is Excel's `sep=` line."""
    text = beginning(file)
    if _SEP_LINE.match(text):
        return True
    row = _ROW.search(text)
    if row is None:
        return False
    has_only_numbers = re.fullmatch(r'[-+.,;"\seE0-9]+', row[0])
    has_several = re.search(r'[0-9][."]?[,;\s]+["0-9]', row[0])
    return bool(has_only_numbers and has_several)


def _read_npy(file: Path) -> NDArray[np.generic]:
    """Check the size in the header, and then map the file into memory, which runs no pickle and reads no cell."""
    try:
        with file.open("rb") as stream:
            version = npy.read_magic(stream)
            read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
            shape, _, _ = read_header(stream)
            check_shape(shape, str(file))
        cells: NDArray[np.generic] = npy.open_memmap(file, mode="r")
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"there is no file {file}") from None
    except (OSError, ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"{file}: not a whole .npy file of numbers: {str(error).splitlines()[0]:.100}") from None
    if cells.dtype.kind not in "biuf":
        raise InputError(f"{file}: a .npy file must hold a number for each cell, not {cells.dtype}")
    return cells


def _read_csv(file: Path) -> NDArray[np.float64]:
    text = read_text(file, LARGEST_CSV, "a CSV may hold at most 64 MiB; save it as a .npy")
    sep_line = _SEP_LINE.match(text)
    declared = sep_line["delimiter"] if sep_line else ""
    start = sep_line.end() if sep_line else 0
    text = text.rstrip(f"{declared},; \t\n")
    lines = list(islice(_ROW.finditer(text, start), LARGEST_SIDE + 1))
    if len(lines) > LARGEST_SIDE or any(line.end() - line.start() > _LONGEST_ROW for line in lines):
        raise InputError(f"{file}: a map must be 1 to {LARGEST_SIDE:,} cells a side, and this one has more")
    rows: list[NDArray[np.float64]] = []
    delimiter = ""
    for number, line in with_line_numbers(text, lines):
        where = f"{file}, line {number}"
        delimiter = delimiter or _delimiter_of(line, declared, where)
        row = _numbers(line, delimiter, where)
        if not rows:
            check_shape((1, len(row)), str(file))
            if len(row) > 2 and np.array_equal(row, np.arange(len(row))):
                raise InputError(f"{where}: this row numbers the columns; {_NO_LABELS}")
        elif len(row) != len(rows[0]):
            raise InputError(f"{where}: this row has {len(row):,} cells, but the first has {len(rows[0]):,}")
        rows.append(row)
    if not rows:
        raise InputError(f"{file}: there are no numbers in this file")
    return np.stack(rows)


def _delimiter_of(first_row: str, declared: str, where: str) -> str:
    """Return the delimiter that a `sep=` line has `declared`, or else the one that the first row shows."""
    shown = next((each for each in ";\t," if each in first_row.strip()), "")
    if declared and shown and declared not in first_row:
        raise InputError(
            f"{where}: this row has no {declared!r}, which the sep= line names; correct or remove that line"
        )
    return declared or shown or " "


def _numbers(line: str, delimiter: str, where: str) -> NDArray[np.float64]:
    """Read one row. Unless commas or blanks separate the cells, a comma is a decimal comma."""
    line = line.lower().replace("true", "1").replace("false", "0").rstrip(f"{delimiter} \t")
    if delimiter not in ", ":
        line = line.replace(",", ".")
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{where}: {error}") from None
    if len(cells) == 1 and re.match("0[0-9]", cells[0]):
        raise InputError(f"{where}: put commas between the cells of {excerpt(line)}")
    unread = iter(cells)
    try:
        return np.fromiter(map(float, unread), np.float64)
    except ValueError:
        x = len(cells) - len(list(unread)) - 1  # the last cell that was read
        found = excerpt(cells[x]) if cells[x].strip() else "empty"
        raise InputError(f"{where}: the cell at x = {x} is {found}, but each needs a number; {_NO_LABELS}") from None
