"""One table, in every format."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from agentsearch_gym.study.document.escaping import for_latex, for_markdown, for_spreadsheet, one_line
from agentsearch_gym.study.document.statistics import Estimate

Cell: TypeAlias = str | int | float | Estimate | None


class Column(NamedTuple):
    header: str
    format: str | None = None  # for numbers, as `format` takes it, such as ",.1f"; None for a column of text


@dataclass(frozen=True)
class Table:
    name: str  # for its files
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    in_terminal: bool = True

    def headers(self) -> list[str]:
        return [one_line(column.header) for column in self.columns]

    def cells(self) -> list[list[tuple[str, str]]]:
        """Return each cell's value and interval as they are shown. Most have no interval."""
        return [[_shown(*pair) for pair in zip(row, self.columns, strict=True)] for row in self.rows]

    def texts(self) -> list[list[str]]:
        return [[" ".join(filter(None, cell)) for cell in row] for row in self.cells()]

    def markdown(self) -> str:
        header, *rows = self._escaped(for_markdown, " | ")
        rule = "|".join("---" if column.format is None else "--:" for column in self.columns)
        return "\n".join([f"| {header} |", f"|{rule}|", *(f"| {row} |" for row in rows)]) + "\n"

    def latex(self) -> str:
        """Return a `tabular` for the booktabs package."""
        header, *rows = (rf"{row} \\" for row in self._escaped(for_latex, " & "))
        alignment = "".join("l" if column.format is None else "r" for column in self.columns)
        opening = [f"% {for_latex(self.title)}. {for_latex(self.note)}", rf"\begin{{tabular}}{{{alignment}}}"]
        return "\n".join([*opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])

    def csv(self) -> str:
        """Return the numbers unrounded, with an interval's ends in columns of their own."""
        wide = [any(isinstance(row[index], Estimate) for row in self.rows) for index in range(len(self.columns))]
        rows: list[list[tuple[Any, ...]]] = [[(name, f"{name} low", f"{name} high") for name in self.headers()]]
        rows += [[cell if isinstance(cell, Estimate) else (cell, None, None) for cell in row] for row in self.rows]
        text = io.StringIO()
        for row in rows:
            values = [value for cell, split in zip(row, wide, strict=True) for value in cell[: 3 if split else 1]]
            csv.writer(text).writerow(for_spreadsheet(each) if isinstance(each, str) else each for each in values)
        return text.getvalue()

    def _escaped(self, escape: Callable[[str], str], separator: str) -> list[str]:
        return [separator.join(map(escape, row)) for row in (self.headers(), *self.texts())]


def _shown(cell: Cell, column: Column) -> tuple[str, str]:
    if cell is None or isinstance(cell, str):
        return "–" if cell is None else one_line(cell), ""
    value, low, high = cell if isinstance(cell, Estimate) else Estimate(cell)
    spec = column.format or ""
    return format(value, spec), "" if low is None else f"({low:{spec}} to {high:{spec}})"
