"""The DIMACS shortest-path format, in which road graphs are published: arcs in a .gr file, coordinates in a .co.

A file has comments that begin with c, a header that begins with p and counts the rows, and then the rows.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.building import Arcs, Listing
from agentsearch_gym.graph.geometry import Coordinates
from agentsearch_gym.graph.ids import Numbers
from agentsearch_gym.graph.network import check_size
from agentsearch_gym.problems.formats.text_files import excerpt, open_bytes, pieces_of

# Limits, in unpacked bytes.
LARGEST_DIMACS = 2**31  # on any file
FOR_COMMENTS = 2**26  # on its comments
FOR_A_ROW = 100  # on each row that its header counts

_TOO_LARGE = (
    f"a DIMACS file may be at most {LARGEST_DIMACS >> 30} GiB, unpacked, and at most {FOR_COMMENTS >> 20} MiB "
    f"and {FOR_A_ROW} bytes for each row that its header counts"
)
_CHARACTERS_AT_A_TIME = 2**20
_LONGEST_LINE = 2**20
_LINE_WITH_DATA = re.compile(r"^[^\S\n]*+[^c\s].*", re.MULTILINE)


class _Form(NamedTuple):
    """How one kind of file is written. Its header's first number counts the nodes, and its last the rows."""

    header: str
    row: str
    columns: np.dtype[np.void]  # the integer columns hold nodes


_ARCS = _Form(
    header="p sp NODES ARCS",
    row="a FROM TO COST",
    columns=np.dtype([("letter", "U2"), ("tail", "i4"), ("head", "i4"), ("cost", "f8")]),
)
_PLACES = _Form(
    header="p aux sp co NODES",
    row="v ID X Y",
    columns=np.dtype([("letter", "U2"), ("node", "i4"), ("x", "f8"), ("y", "f8")]),
)


class _Header(NamedTuple):
    """What a file's header says, and where it stands."""

    line_number: int
    nodes: int
    rows: int
    rest: str  # what follows it in its block of lines


def list_dimacs(file: Path) -> Listing:
    size, rows = _read(file, _ARCS)
    arcs = Arcs(tails=rows["tail"] - 1, heads=rows["head"] - 1, costs=rows["cost"].copy())
    beside = _coordinates_file(file)
    coordinates = _read_coordinates(beside, size) if beside else None
    return Listing(name=file.name, ids=Numbers(range(1, size + 1)), arcs=arcs, coordinates=coordinates)


def _coordinates_file(file: Path) -> Path | None:
    """Find the .co of the same name. The published graphs of travel times, -t, share that of the distances, -d."""
    stem = file.name[: file.name.lower().rindex(".gr")]
    stems = (stem, stem.replace("road-t.", "road-d."))
    suffixes = (".co", ".co.gz", ".CO", ".CO.GZ")
    places = (file.with_name(each + suffix) for each in stems for suffix in suffixes)
    return next(filter(Path.is_file, places), None)


def _read_coordinates(file: Path, size: int) -> Coordinates:
    listed, rows = _read(file, _PLACES)
    if listed != size:
        raise InputError(f"{file}: it is for {listed:,} nodes, but the graph beside it has {size:,}")
    xy = np.full((size, 2), np.nan)
    xy[rows["node"] - 1] = np.column_stack([rows["x"], rows["y"]])
    unplaced = np.flatnonzero(~np.isfinite(xy).all(axis=1))
    if len(unplaced):
        raise InputError(f"{file}: node {unplaced[0] + 1} has no finite coordinates")
    in_millionths = np.abs(xy).max(initial=0) > 360  # of a degree, as the published road graphs are
    return Coordinates(xy, per_degree=1e6 if in_millionths else 1.0)


def _read(file: Path, form: _Form) -> tuple[int, NDArray[np.void]]:
    """Return the number of nodes, and the rows."""
    with open_bytes(file) as packed, io.TextIOWrapper(packed, "utf-8-sig", errors="replace") as stream:
        blocks = _blocks_of_lines(file, stream)
        header = _read_header(file, form, blocks)
        check_size(header.nodes, header.rows, str(file))
        for _ in pieces_of(file, min(LARGEST_DIMACS, FOR_COMMENTS + FOR_A_ROW * header.rows), _TOO_LARGE):
            pass  # a quick first pass, so that a file past the limit is refused before its rows are parsed
        pieces = []
        count = 0
        line_number = header.line_number
        for block in chain([header.rest], blocks):
            lines = block.split("\n")
            pieces.append(_parse(file, line_number, lines, form, header.nodes))
            line_number += len(lines) - 1
            count += len(pieces[-1])
            if count > header.rows:
                break
    if count != header.rows:
        found = "more" if count > header.rows else f"only {count:,}; it may have been cut short"
        raise InputError(f"{file}: its header counts {header.rows:,} lines of {form.row!r}, but it has {found}")
    return header.nodes, np.concatenate(pieces)


def _blocks_of_lines(file: Path, stream: IO[str]) -> Iterator[str]:
    while block := stream.read(_CHARACTERS_AT_A_TIME):
        rest_of_line = stream.readline(_LONGEST_LINE)
        if len(rest_of_line) == _LONGEST_LINE:
            raise InputError(f"{file}: it has a line of over a million characters, so it is no DIMACS file")
        yield block + rest_of_line


def _read_header(file: Path, form: _Form, blocks: Iterator[str]) -> _Header:
    """Pass over the comments, and read the first line that is not one."""
    pattern = re.sub("[A-Z]+", "([0-9]{1,18})", form.header)
    number = 1
    for block in islice(blocks, FOR_COMMENTS // _CHARACTERS_AT_A_TIME):
        if line := _LINE_WITH_DATA.search(block):
            number += block.count("\n", 0, line.start())
            if match := re.fullmatch(pattern, " ".join(line[0].split())):
                counts = [int(count) for count in match.groups()]
                return _Header(line_number=number, nodes=counts[0], rows=counts[-1], rest=block[line.end() :])
            raise InputError(f"{file}, line {number}: expected the header {form.header!r}, not {excerpt(line[0])}")
        number += block.count("\n")
    where = "" if next(blocks, None) is None else f" in its first {FOR_COMMENTS >> 20} MiB"
    raise InputError(f"{file}: it has no header {form.header!r}{where}")


def _parse(file: Path, first_number: int, lines: list[str], form: _Form, size: int) -> NDArray[np.void]:
    """Read the rows among some lines. If one is wrong, go through them singly, so that the error names it."""
    wanted = repr(form.row)
    with_data = [line for line in lines if line.lstrip()[:1] not in ("", "c")]
    if not with_data:
        return np.empty(0, form.columns)
    with suppress(ValueError), warnings.catch_warnings(action="error", category=DeprecationWarning):
        rows = np.loadtxt(with_data, form.columns, comments=None, ndmin=1)  # older NumPy only warns, and reads 1.5 as 1
        if (rows["letter"] == form.row[0]).all():
            nodes = (rows[name] for name in form.columns.names or () if rows[name].dtype.kind == "i")
            if all(column.min() >= 1 and column.max() <= size for column in nodes):
                return rows
            wanted = f"nodes from 1 to {size:,}, as the header counts them"
    if len(lines) == 1:
        raise InputError(f"{file}, line {first_number}: expected {wanted}, not {excerpt(lines[0])}")
    singly = enumerate(lines, start=first_number)
    return np.concatenate([_parse(file, number, [line], form, size) for number, line in singly])
