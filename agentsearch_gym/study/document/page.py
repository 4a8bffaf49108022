"""A whole report, and its files."""

import tomllib
from base64 import b64encode
from collections.abc import Collection, Sequence
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import jinja2

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.study.document.escaping import for_markdown
from agentsearch_gym.study.document.table import Table

if TYPE_CHECKING:  # matplotlib is slow to load, and commands that only print do without it
    from matplotlib.figure import Figure

_FILES = resources.files(__package__)
WORDING = tomllib.loads((_FILES / "wording.toml").read_text(encoding="utf-8"))
NOTES: dict[str, str] = WORDING["notes"]
_WRITTEN = ".report-files"  # lists the tables and figures of the latest report


class Heading(NamedTuple):
    title: str


class Plot(NamedTuple):
    name: str  # for its files
    title: str
    figure: "Figure"
    note: str = ""


Block: TypeAlias = str | Heading | Table | Plot
"""A string is a paragraph."""


class Brief(NamedTuple):
    """The part of a report that is printed in a terminal, as far as there is room."""

    about: str
    cautions: Sequence[str]
    findings: Sequence[str]
    table: Table


class Document(NamedTuple):
    title: str
    blocks: Sequence[Block]
    brief: Brief | None = None

    def write(self, folder: Path) -> Path:
        """Write report.html, report.md, tables/NAME.{md,tex,csv} and figures/NAME.{png,pdf}. Return the page's path."""
        from agentsearch_gym.study.document.figures import png_and_pdf

        pictures: dict[str, str] = {}
        files: dict[str, str | bytes] = {}
        for block in self.blocks:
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
        for block in self.blocks:
            if isinstance(block, str):
                pieces.append(for_markdown(block))
            elif isinstance(block, Heading):
                pieces.append(f"## {for_markdown(block.title)}")
            else:
                body = block.markdown().strip() if isinstance(block, Table) else f"![](figures/{block.name}.png)"
                pieces += [f"### {for_markdown(block.title)}", body, for_markdown(block.note)]
        return "\n\n".join(filter(None, pieces)) + "\n"


def _remove_outdated(folder: Path, names: Collection[str]) -> None:
    """Remove what an earlier report wrote and this one will not, lest it be taken for current. Other files stay."""
    record = folder / _WRITTEN
    outdated = set(record.read_text(encoding="utf-8", errors="replace").split() if record.exists() else ()) - {*names}
    for file in (*folder.glob("tables/*"), *folder.glob("figures/*")):
        if file.relative_to(folder).as_posix() in outdated:
            file.unlink(missing_ok=True)
    write_whole(record, "\n".join(names))
