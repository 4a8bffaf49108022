"""One table, in every format."""

import csv
import io
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import NamedTuple, TypeAlias

from agentsearch_gym.study.document.escaping import for_latex, for_markdown, for_spreadsheet, one_line
from agentsearch_gym.study.statistics import UNDECIDED, Estimate

_PAGE, _LETTER, _PADDING = 469, 5.4, 12  # points: 6.5 inches, a letter of 10-point text, the space around a column
_LONGEST_LINE = 30
_Line: TypeAlias = tuple[str, bool]  # a cell's text, and whether it is in small type


class Name(NamedTuple):
    typed: str  # as in a command, for the terminal and CSV
    printed: str  # as in a paper, for the rest


class Tagged(NamedTuple):
    """A figure with a word or two beside it, such as its verdict or its place."""

    figure: Estimate | None
    tag: str | int | None


Cell: TypeAlias = str | Name | int | float | Estimate | Tagged | None


class Column(NamedTuple):
    header: str
    format: str | None = None  # for numbers, as `format` takes it, such as ",.1f"; None for a column of text
    span: str = ""  # a heading that it shares with its neighbours
    tag: str = ""  # in a column of `Tagged` cells, what the tags are

    @property
    def full_header(self) -> str:
        return one_line(f"{self.span}: {self.header}" if self.span and self.header else self.span or self.header)

    def header_lines(self) -> tuple[str, str]:
        """Break the header as evenly as its words allow. A single word goes on the second line."""
        words = one_line(self.header).split(" ")
        breaks = [(" ".join(words[:place]), " ".join(words[place:])) for place in range(len(words))]
        return min(breaks, key=lambda lines: max(map(len, lines)))


class Shown(NamedTuple):
    """A cell as text. Most have only a value."""

    value: str
    interval: str = ""
    tag: str = ""


Row: TypeAlias = dict[Column, Cell]


@dataclass(frozen=True)
class Table:
    name: str  # for its files
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    @classmethod
    def of_rows(cls, name: str, title: str, rows: Sequence[Row], note: str = "") -> "Table":
        """Make a table with every column in which some row has a figure."""
        columns: list[Column] = []
        for row in rows:
            place = 0
            for column in row:  # A new column goes after the one that it follows in its row.
                if column not in columns:
                    columns.insert(place, column)
                place = columns.index(column) + 1
        columns = [column for column in columns if any(row.get(column) is not None for row in rows)]
        return cls(name, title, columns, [[row.get(column) for column in columns] for row in rows], note)

    def headers(self) -> list[str]:
        return [column.full_header for column in self.columns]

    def spans(self) -> list[tuple[str, int]]:
        """Return each heading that stands over some columns, with how many; or nothing, if the table has none."""
        return spans_of(self.columns)

    def cells(self, typed: bool = False) -> list[list[Shown]]:
        return [[_shown(*pair, typed) for pair in zip(row, self.columns, strict=True)] for row in self.rows]

    def texts(self, typed: bool = False) -> list[list[str]]:
        return [[" ".join(filter(None, cell)) for cell in row] for row in self.cells(typed)]

    def markdown(self) -> str:
        header, *rows = (" | ".join(map(for_markdown, row)) for row in (self.headers(), *self.texts()))
        rule = "|".join("---" if column.format is None else "--:" for column in self.columns)
        return "\n".join([f"| {header} |", f"|{rule}|", *(f"| {row} |" for row in rows)]) + "\n"

    def latex(self) -> str:
        """Return a `tabular` for the booktabs package, no wider than a page.

        Intervals go on a line under their row, and long texts are broken. What is still too wide goes in parts, one
        under another, each with the first column.
        """
        headers = [[(text, False) for text in column.header_lines()] for column in self.columns]
        rows = [[_latex_lines(cell) for cell in row] for row in self.cells()]
        widths = [max(map(_latex_width, cells)) for cells in zip(headers, *rows, strict=True)]
        parts = in_parts(widths, _PAGE)
        tabulars = []
        for part in parts:
            alignment = "".join("l" if self.columns[index].format is None else "r" for index in part)
            lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
            lines += _latex_spans([self.columns[index] for index in part])
            lines += [*_latex_rows([headers[index] for index in part]), r"\midrule"]
            lines += [line for row in rows for line in _latex_rows([row[index] for index in part])]
            tabulars.append("\n".join([*lines, r"\bottomrule", r"\end{tabular}"]))
        body = "\\\\ \\\\\n".join(tabulars)
        if len(parts) > 1:
            body = f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{body}\n\\end{{tabular}}"
        return f"% {for_latex(self.title)}. {for_latex(self.note)}\n{body}\n"

    def csv(self) -> str:
        """Return the numbers unrounded, with the kind of a bound and an interval's ends in columns of their own."""
        columns: list[list[str | float | None]] = []
        for index, column in enumerate(self.columns):
            header = column.full_header
            parts = [_parts(row[index]) for row in self.rows]
            for place, suffix in enumerate(("", " bound", " low", " high", f" {column.tag}")):
                if not suffix or any(each[place] is not None for each in parts):
                    columns.append([header + suffix, *(each[place] for each in parts)])
        text = io.StringIO()
        for row in zip(*columns, strict=True):
            csv.writer(text).writerow(for_spreadsheet(each) if isinstance(each, str) else each for each in row)
        return text.getvalue()


def in_parts(widths: Sequence[float], room: float) -> list[list[int]]:
    """Divide the columns, by their numbers, into parts that fit the room. Each part begins with the first column."""
    parts = [[0]] if widths else []
    for index in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[each] for each in (*parts[-1], index)) > room:
            parts.append([0])
        parts[-1].append(index)
    return parts


def spans_of(columns: Sequence[Column]) -> list[tuple[str, int]]:
    if not any(column.span for column in columns):
        return []
    return [(one_line(span), len(list(under))) for span, under in groupby(column.span for column in columns)]


def _shown(cell: Cell, column: Column, typed: bool) -> Shown:
    if isinstance(cell, Tagged):
        tag = f"#{cell.tag}" if isinstance(cell.tag, int) else cell.tag or ""
        return _shown(cell.figure, column, typed)._replace(tag=tag)
    if isinstance(cell, Name):
        cell = cell.typed if typed else cell.printed
    if cell is None:
        return Shown("–")
    if isinstance(cell, str):
        return Shown(one_line(cell))
    estimate = cell if isinstance(cell, Estimate) else Estimate(cell)
    return Shown(*estimate.shown(column.format or ""))


def _parts(cell: Cell) -> tuple[str | float | None, ...]:
    """Return a cell's value, the kind of its bound, the ends of its interval, and its tag."""
    if isinstance(cell, Tagged):
        return *_parts(cell.figure)[:-1], cell.tag
    if isinstance(cell, Estimate):
        return None if cell.bound == UNDECIDED else cell.value, cell.bound or None, cell.low, cell.high, None
    return cell.typed if isinstance(cell, Name) else cell, None, None, None, None


def _latex_spans(columns: Sequence[Column]) -> list[str]:
    headings = [rf"\multicolumn{{{count}}}{{c}}{{{for_latex(span)}}}" for span, count in spans_of(columns)]
    return [" & ".join(headings) + r" \\"] if headings else []


def _latex_lines(cell: Shown) -> list[_Line]:
    texts = textwrap.wrap(f"{cell.value} {cell.tag}", _LONGEST_LINE, break_on_hyphens=False)
    lines = [(text, False) for text in texts]
    return [*lines, (cell.interval, True)] if cell.interval else lines


def _latex_width(cell: list[_Line]) -> float:
    return _PADDING + _LETTER * max((len(text) * (0.75 if small else 1) for text, small in cell), default=0)


def _latex_rows(cells: list[list[_Line]]) -> Iterator[str]:
    for line in zip_longest(*cells, fillvalue=("", False)):
        if any(text for text, _ in line):
            texts = [rf"\scriptsize {for_latex(text)}" if small else for_latex(text) for text, small in line]
            yield " & ".join(texts) + r" \\"
