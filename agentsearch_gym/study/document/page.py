"""A whole report, and its files."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TypeAlias

import jinja2

from agentsearch_gym.study.document.escaping import for_markdown
from agentsearch_gym.study.document.figures import Plot
from agentsearch_gym.study.document.table import Table
from agentsearch_gym.study.files import write_whole

Block: TypeAlias = str | Table | Plot
"""A string is a paragraph."""


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]

    def write(self, folder: Path) -> Path:
        """Write report.html, report.md, tables/NAME.{md,tex,csv} and figures/NAME.{png,pdf}. Return the page's path."""
        pictures = {}
        for block in self.blocks:
            if isinstance(block, Table):
                for suffix, text in (("md", block.markdown()), ("tex", block.latex()), ("csv", block.csv())):
                    write_whole(folder / "tables" / f"{block.name}.{suffix}", text)
            elif isinstance(block, Plot):
                pictures[block.name] = block.saved_as("png")
                write_whole(folder / "figures" / f"{block.name}.png", pictures[block.name])
                write_whole(folder / "figures" / f"{block.name}.pdf", block.saved_as("pdf"))
        write_whole(folder / "report.md", self._markdown())
        write_whole(folder / "report.html", self._html(pictures))
        return folder / "report.html"

    def _markdown(self) -> str:
        pieces = [f"# {for_markdown(self.title)}"]
        for block in self.blocks:
            if isinstance(block, str):
                pieces.append(for_markdown(block))
            else:
                body = block.markdown().strip() if isinstance(block, Table) else f"![](figures/{block.name}.png)"
                pieces += [f"## {for_markdown(block.title)}", body, for_markdown(block.note)]
        return "\n\n".join(filter(None, pieces)) + "\n"

    def _html(self, pictures: dict[str, bytes]) -> str:
        source = (resources.files(__package__) / "page.html").read_text(encoding="utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
        return template.render(
            document=self, pictures={name: b64encode(png).decode() for name, png in pictures.items()}
        )
