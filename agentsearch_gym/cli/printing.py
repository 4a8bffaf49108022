"""Paragraphs, tables and reports in the terminal."""

import re
import sys
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from agentsearch_gym.cli.output import WIDEST, console
from agentsearch_gym.study.document import escaping, page
from agentsearch_gym.study.document.table import Column, Shown, Table, in_parts, spans_of

NARROW = 80
"""The width of what a command says, unless its table is wider."""

_NARROWEST_NAMES, _GAP = 28, 2
_SPELT_OUT = {
    **{"≥": ">=", "≤": "<=", "∞": "inf", "–": "-", "─": "-", "…": "..."},
    **{"×": "x", "µ": "u", "†": "+", "‡": "^"},
}


class _Block(NamedTuple):
    """A column as it is printed. Its header and each of its cells may take several lines."""

    column: Column
    header: list[str]
    cells: list[list[str]]

    @property
    def width(self) -> int:
        return max(cell_len(line) for lines in (self.header, *self.cells) for line in lines)

    def aligned(self, line: str, width: int) -> str:
        padding = " " * (width - cell_len(line))
        return line + padding if self.column.format is None else padding + line


def print_lines(*lines: str) -> None:
    print(*lines, sep="\n", flush=True)


def print_document(document: page.Document) -> None:
    """Print a report's first screen or, if it has none, all its paragraphs and tables."""
    if document.screen:
        print_lines(*screen_lines(document.screen))
        return
    for block in document.blocks:
        if isinstance(block, str | Table):
            print_lines(*(lines_of(block) if isinstance(block, str) else table_lines(block)), "")


def screen_lines(screen: page.Screen, typed: bool = False) -> list[str]:
    """Lay out the answer, its table without the intervals, and the notes."""
    grid = _grid(screen.table, typed, intervals=False)
    width = NARROW if max(map(cell_len, grid), default=0) <= NARROW else WIDEST
    answer = [line for sentence in screen.sentences for line in lines_of(sentence, width)]
    notes = lines_of(" ".join(filter(None, [screen.table.note, *screen.notes])), width)
    return [*answer, "", *lines_of(screen.table.title, width), *grid, *notes]


def lines_of(paragraph: str, width: int = WIDEST) -> list[str]:
    """Break a paragraph into lines."""
    if not paragraph:
        return []
    out = console()
    out.width = _fitted(width)
    with out.capture() as captured:
        out.print(_legible(escaping.one_line(paragraph)))
    return [line.rstrip() for line in captured.get().splitlines()]


def table_lines(table: Table) -> list[str]:
    """Lay a table out between its title and its note, with agents named as they are typed."""
    return [*lines_of(table.title), *_grid(table, typed=True, intervals=True), *lines_of(table.note)]


def _grid(table: Table, typed: bool, intervals: bool) -> list[str]:
    """A table that is too wide goes in parts, each with the first column."""
    if not table.rows:
        return []
    cells = zip(*table.cells(typed), strict=True)
    blocks = [_block(column, its, intervals) for column, its in zip(table.columns, cells, strict=True)]
    room = _fitted(WIDEST)
    widths = [_GAP + each.width for each in blocks]
    widths = [
        min(width, _NARROWEST_NAMES) if each.column.format is None else width
        for each, width in zip(blocks, widths, strict=True)
    ]
    lines = []
    for part in in_parts(widths, room + _GAP):
        lines += _part_lines(_narrowed([blocks[index] for index in part], room))
    return lines


def _block(column: Column, cells: Sequence[Shown], intervals: bool) -> _Block:
    """Pad the tags to one width, so that the figures before them line up."""
    tags = max(len(cell.tag) for cell in cells)
    texts = []
    for cell in cells:
        figure = f"{cell.value} {cell.interval}" if intervals and cell.interval else cell.value
        texts.append(_legible(f"{figure} {cell.tag:{tags}}" if tags else figure))
    header = [_legible(escaping.one_line(column.header))]
    if cell_len(header[0]) > max(map(cell_len, texts)) + _GAP:
        header = [_legible(line) for line in column.header_lines() if line] or header
    return _Block(column, header, [[text] for text in texts])


def _narrowed(blocks: list[_Block], room: int) -> list[_Block]:
    """Break the cells of the widest columns of text, until the table fits."""
    blocks = list(blocks)
    texts = [index for index, each in enumerate(blocks) if each.column.format is None]
    for index in sorted(texts, key=lambda index: -blocks[index].width):
        excess = sum(_GAP + each.width for each in blocks) - _GAP - room
        if excess > 0:
            width = max(_NARROWEST_NAMES - _GAP, blocks[index].width - excess)
            blocks[index] = blocks[index]._replace(cells=[_folded(text, width) for (text,) in blocks[index].cells])
    return blocks


def _folded(text: str, width: int) -> list[str]:
    """Break a text after its spaces, colons and commas, or failing that anywhere."""
    lines = [""]
    for word in re.split(r"(?<=[:, ])", text):
        for piece in chop_cells(word, width):
            if lines[-1] and cell_len(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]


def _part_lines(blocks: Sequence[_Block]) -> list[str]:
    widths = [each.width for each in blocks]
    headings, first = [], 0
    for span, count in spans_of([each.column for each in blocks]):
        under = sum(widths[first : first + count]) + _GAP * (count - 1)
        widths[first] += max(0, cell_len(span) - under)
        headings.append(_legible(span.center(under)))
        first += count

    def joined(cells: Sequence[list[str]]) -> list[str]:
        rows = zip_longest(*cells, fillvalue="")
        return [(" " * _GAP).join(map(_Block.aligned, blocks, row, widths)).rstrip() for row in rows]

    height = max(len(each.header) for each in blocks)
    lines = [(" " * _GAP).join(headings).rstrip()] if headings else []
    lines += joined([[""] * (height - len(each.header)) + each.header for each in blocks])
    lines.append(_legible("─" * (sum(widths) + _GAP * (len(widths) - 1))))
    for cells in zip(*(each.cells for each in blocks), strict=True):
        lines += joined(cells)
    return lines


def _legible(text: str) -> str:
    """Spell out the signs that standard output cannot encode, as a pipe on Windows cannot."""
    for sign, words in _SPELT_OUT.items():
        if not sign.encode(sys.stdout.encoding or "utf-8", "ignore"):
            text = text.replace(f"{sign}\u00a0", words).replace(sign, words)
    return text


def _fitted(width: int) -> int:
    """Return this width, or the terminal's if that is less."""
    out = console()
    return min(width, out.width) if out.is_terminal else width
