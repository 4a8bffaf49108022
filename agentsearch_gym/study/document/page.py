"""A whole report, and its files."""

import tomllib
from base64 import b64encode
from collections.abc import Collection, Sequence
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import jinja2

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.study.document.escaping import for_markdown, one_line
from agentsearch_gym.study.document.table import Table

if TYPE_CHECKING:  # matplotlib is slow to load, and commands that only print do without it
    from matplotlib.figure import Figure

_FILES = resources.files(__package__)
WORDING = tomllib.loads((_FILES / "wording.toml").read_text(encoding="utf-8"))
NOTES: dict[str, str] = WORDING["notes"]
_WRITTEN = ".report-files"  # lists the tables and figures of the latest report
_LONGEST_TABLE = 20  # rows


class Lead(NamedTuple):
    """The sentences that give a report's answer."""

    sentences: Sequence[str]


class Commands(NamedTuple):
    """Commands for the reader to copy, each with what it does."""

    lines: Sequence[tuple[str, str]]


class Plot(NamedTuple):
    name: str  # for its files
    title: str
    figure: "Figure"
    note: str = ""


Block: TypeAlias = str | Lead | Commands | Table | Plot
"""A string is a paragraph."""


class Folded(NamedTuple):
    """A part at the end of a page, which the reader may open."""

    title: str
    blocks: Sequence[Block]


class Screen(NamedTuple):
    """What a command prints: the answer, the table that bears it out, and what is needed to read them rightly."""

    sentences: Sequence[str]
    table: Table
    notes: Sequence[str]


class Document(NamedTuple):
    title: str
    blocks: Sequence[Block]
    folded: Sequence[Folded] = ()
    screen: Screen | None = None

    def all_blocks(self) -> list[Block]:
        return [*self.blocks, *(block for part in self.folded for block in part.blocks)]

    def write(self, folder: Path) -> Path:
        """Write report.html, report.md, tables/NAME.{md,tex,csv} and figures/NAME.{png,pdf}. Return the page's path."""
        from agentsearch_gym.study.document.figures import png_and_pdf

        pictures: dict[str, str] = {}
        files: dict[str, str | bytes] = {}
        for block in self.all_blocks():
            if isinstance(block, Table):
                for suffix, text in (("md", block.markdown()), ("tex", block.latex()), ("csv", block.csv())):
                    files[f"tables/{block.name}.{suffix}"] = text
            elif isinstance(block, Plot):
                png, pdf = png_and_pdf(block.figure)
                files |= {f"figures/{block.name}.pdf": pdf, f"figures/{block.name}.png": png}
                pictures[block.name] = b64encode(png).decode()
        _remove_outdated(folder, files)
        for name, content in files.items():
            write_whole(folder / name, content)
        write_whole(folder / "report.md", self._markdown())
        source = (_FILES / "page.html").read_text(encoding="utf-8")
        page = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        write_whole(folder / "report.html", page.render(document=self, pictures=pictures))
        return folder / "report.html"

    def _markdown(self) -> str:
        pieces = [f"# {for_markdown(self.title)}"]
        pieces += map(_as_markdown, self.blocks)
        for part in self.folded:
            pieces += [f"## {for_markdown(part.title)}", *(_as_markdown(each, briefly=True) for each in part.blocks)]
        return "\n\n".join(pieces) + "\n"


def _as_markdown(block: Block, briefly: bool = False) -> str:
    """Markdown cannot fold anything away, so among the details a long table is only a link to its own file."""
    if isinstance(block, str):
        return for_markdown(block)
    if isinstance(block, Lead):
        return "\n\n".join(map(for_markdown, block.sentences))
    if isinstance(block, Commands):
        return "\n".join(f"    {one_line(command)}  # {one_line(purpose)}" for command, purpose in block.lines)
    if isinstance(block, Plot):
        body = f"![](figures/{block.name}.png)"
    elif briefly and len(block.rows) > _LONGEST_TABLE:
        body = f"[Its {len(block.rows):,} rows](tables/{block.name}.md)"
    else:
        body = block.markdown().strip()
    return "\n\n".join(filter(None, [f"### {for_markdown(block.title)}", body, for_markdown(block.note)]))


def _remove_outdated(folder: Path, names: Collection[str]) -> None:
    """Remove what an earlier report wrote and this one will not, lest it be taken for current. Other files stay."""
    record = folder / _WRITTEN
    outdated = set(record.read_text(encoding="utf-8", errors="replace").split() if record.exists() else ()) - {*names}
    for file in (*folder.glob("tables/*"), *folder.glob("figures/*")):
        if file.relative_to(folder).as_posix() in outdated:
            file.unlink(missing_ok=True)
    write_whole(record, "\n".join(names))
