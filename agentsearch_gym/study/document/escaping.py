"""Keeping users' text as text in each format. HTML is escaped by its template."""

import re
import tomllib
from importlib import resources

FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
"""What makes a spreadsheet take a cell for a formula."""

_LATEX = str.maketrans(tomllib.loads((resources.files(__package__) / "latex.toml").read_text(encoding="utf-8")))


def one_line(text: str) -> str:
    """Replace line breaks and other control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def for_latex(text: str) -> str:
    return one_line(text).translate(_LATEX)


def for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", one_line(text))


def for_spreadsheet(text: str) -> str:
    return f"'{text}" if re.match(FORMULA_START, text) else text
