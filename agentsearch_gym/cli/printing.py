"""Paragraphs, tables and reports in the terminal."""

import re
import sys
from dataclasses import replace

import rich.box
import rich.table
from rich.console import JustifyMethod

from agentsearch_gym.cli.output import WIDEST, console
from agentsearch_gym.study.document import escaping, page
from agentsearch_gym.study.document.table import Table, in_parts

_MOST_LINES = 33  # so that a study stays within 40 with its notices
_LINES_ABOUT, _LINES_OF_CAUTIONS = 4, 8
_FEWEST_ROWS = 2  # one row alone would look like a winner
_NARROWEST_NAMES, _GAP = 28, 2
_SPELT_OUT = {"≥": ">=", "≤": "<=", "∞": "inf", "–": "-", "…": "...", "×": "x", "µ": "u", "†": "+", "‡": "#"}


def print_lines(*lines: str) -> None:
    print(*lines, sep="\n", flush=True)


def print_document(document: page.Document) -> None:
    """Print a report's brief or, if it has none, all its paragraphs and tables."""
    if document.brief:
        print_lines(*_brief_lines(document.brief))
        return
    for block in document.blocks:
        if isinstance(block, str | Table):
            print_lines(*(lines_of(block) if isinstance(block, str) else table_lines(block)), "")


def lines_of(paragraph: str, width: int = WIDEST, most: int | None = None) -> list[str]:
    """Break a paragraph into lines. Those past `most` are dropped."""
    lines = _rendered(_legible(escaping.one_line(paragraph)), width) if paragraph else []
    return lines if most is None or len(lines) <= most else [*lines[: most - 1], "(The report has the rest.)"]


def table_lines(table: Table) -> list[str]:
    """Lay a table out between its title and its note. One that is too wide goes in parts, each with the names."""
    headers = ["\n".join(column.header_lines()) for column in table.columns]
    if all(header.startswith("\n") for header in headers):
        headers = table.headers()
    headers, *rows = ([*map(_legible, row)] for row in (headers, *table.texts(typed=True)))
    texts = [column.format is None for column in table.columns]
    widths = [  # words may go on a further line, but a number may not
        _GAP + max(len(word) for cell in column for word in cell.split(None if is_text else "\n") or [""])
        for column, is_text in zip(zip(headers, *rows, strict=True), texts, strict=True)
    ]
    lines, room = lines_of(table.title), _fitted(WIDEST)
    for part in in_parts([min(_NARROWEST_NAMES, widths[0]), *widths[1:]], room):
        layout = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for index in part:
            justify: JustifyMethod = "left" if texts[index] else "right"
            layout.add_column(headers[index], justify=justify, no_wrap=not texts[index], overflow="fold")
        for_names = room - sum(widths[index] for index in part[1:])
        for row in rows:
            layout.add_row(_folded(row[0], for_names), *(row[index] for index in part[1:]))
        lines += _rendered(layout, WIDEST)
    return lines + lines_of(table.note)


def _folded(name: str, width: int) -> str:
    """Break a name that is too long after its colons and commas."""
    lines = [""]
    for piece in re.split(r"(?<=[:,])", name):
        if lines[-1] and len(lines[-1] + piece) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(lines)


def _brief_lines(brief: page.Brief) -> list[str]:
    """Give the findings if they all fit, since some alone could mislead, and then as many rows as there is room for."""
    lines = lines_of(brief.about, most=_LINES_ABOUT) + lines_of(" ".join(brief.cautions), most=_LINES_OF_CAUTIONS)
    findings = [line for each in brief.findings for line in lines_of(each)]
    fits = len(lines) + len(findings) + 2 <= _MOST_LINES
    lines += ["", *(findings if fits else ["The findings are too many to print here. They open the report."]), ""]
    whole, room = brief.table, _MOST_LINES - len(lines)
    for count in range(min(room, len(whole.rows)), min(_FEWEST_ROWS, len(whole.rows)) - 1, -1):
        more = f"The report has {len(whole.rows) - count:,} more rows. " * (count < len(whole.rows))
        table = table_lines(replace(whole, rows=whole.rows[:count], note=more + whole.note))
        if len(table) <= room:
            return lines + table
    return [*lines[:-1], "There is no room here for the summary table. It is in the report."]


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


def _rendered(renderable: object, width: int) -> list[str]:
    out = console()
    out.width = _fitted(width)
    with out.capture() as captured:
        out.print(renderable)
    return [line.rstrip() for line in captured.get().splitlines()]
