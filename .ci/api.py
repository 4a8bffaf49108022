"""Write docs/reference/api.md from the docstrings of the names in api.toml. With --check, only see that it is fresh.

Griffe reads the source and parses the docstrings, without importing the package. This script lays them out as plain
Markdown, because the ready-made renderers write HTML and links that lead nowhere on GitHub.
"""

import argparse
import difflib
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import griffe

ROOT = Path(__file__).resolve().parent.parent
NAMES = ROOT / ".ci" / "api.toml"
PAGE = ROOT / "docs" / "reference" / "api.md"
PACKAGE = "agentsearch_gym"
LONGEST_SIGNATURE = 100  # characters; a longer one gets a line for each parameter

Member: TypeAlias = griffe.Object | griffe.Alias
Blocks: TypeAlias = Iterator[str]  # paragraphs, headings, lists and code, which the page separates by blank lines


def page() -> str:
    package = griffe.load(PACKAGE, search_paths=[ROOT], docstring_parser="google", allow_inspection=False)
    sections = tomllib.loads(NAMES.read_text(encoding="utf-8"))["sections"]
    listed = {package[name].canonical_path for section in sections for name in section["names"]}
    links = [f"[{section['title']}](#{section['title'].lower().replace(' ', '-')})" for section in sections]
    blocks = [
        "# API",
        "This page is [made from the docstrings](../contributing.md#the-api-reference), and is not edited by hand.",
        " · ".join(links),
    ]
    for section in sections:
        blocks.append(f"## {section['title']}")
        if "text" in section:
            blocks.append(section["text"])
        for name in section["names"]:
            member = package[name]
            if member.is_module:
                blocks += module_blocks(member, listed)
            else:
                blocks += entry_blocks(member, path=f"{PACKAGE}.{name}")
    return "\n\n".join(blocks) + "\n"


def module_blocks(module: Member, listed: set[str]) -> Blocks:
    """Describe a module and its public members, but for those that are `listed` in their own right."""
    yield f"### `{module.path}`"
    yield from docstring_blocks(module)
    members = public_members(module)
    constants = [member.name for member in members if is_bare_constant(member)]
    if constants:
        yield "Its constants include " + ", ".join(f"`{name}`" for name in constants) + "."
    for member in members:
        if member.name not in constants and member.canonical_path not in listed:
            yield from entry_blocks(member, path=f"{module.path}.{member.name}")


def is_bare_constant(member: Member) -> bool:
    """Tell whether a member is a value with no docstring. Griffe cannot find one that is assigned in a tuple."""
    try:
        return member.is_attribute and not member.docstring
    except griffe.AliasResolutionError:
        return True


def public_members(module: Member) -> list[Member]:
    """Return what `__all__` names, or else what the module defines, or else what it gathers from the package."""
    if module.exports:
        return [module[str(name)] for name in module.exports]
    members = [member for name, member in module.members.items() if not name.startswith("_")]
    imported = [member for member in members if member.is_alias and member.target_path.startswith(f"{PACKAGE}.")]
    defined = [member for member in members if not member.is_alias and not member.is_module and member.docstring]
    return defined or imported


def entry_blocks(member: Member, path: str) -> Blocks:
    """Describe a class, a function or a constant. `path` is the name under which users find it."""
    yield f"### `{member.name}`"
    place = f"In `{path.rpartition('.')[0]}`."
    if member.is_class:
        bases = [f"`{base.name}`" for base in member.resolved_bases]
        if bases:
            place += f" It extends {' and '.join(bases)}."
    yield place
    if member.is_function or (member.is_class and member.parameters):
        yield signature(member)
    yield from docstring_blocks(member)
    if member.is_class:
        yield from class_member_blocks(member)


def class_member_blocks(owner: Member) -> Blocks:
    """Describe those of a class's own public members that have a docstring."""
    members = [member for name, member in owner.members.items() if not name.startswith("_") and member.docstring]
    attributes = [item(f"`{each.name}`", each.docstring.value) for each in members if each.is_attribute]
    if attributes:
        yield "**Properties and class attributes**"
        yield "\n".join(attributes)
    for method in members:
        if method.is_function:
            yield f"#### `{owner.name}.{method.name}`"
            yield signature(method)
            yield from docstring_blocks(method)


def signature(member: Member) -> str:
    """Return the code block that shows how a function or a class is called."""
    parameters = list(written_parameters(member))
    returns = f" -> {member.returns}" if member.is_function and member.returns else ""
    text = f"{member.name}({', '.join(parameters)}){returns}"
    if len(text) > LONGEST_SIGNATURE:
        lines = "".join(f"    {parameter},\n" for parameter in parameters)
        text = f"{member.name}(\n{lines}){returns}"
    return f"```python\n{text}\n```"


def written_parameters(member: Member) -> Iterator[str]:
    """Yield each parameter as Python writes it, with the `/` and `*` that stand between their kinds."""
    kinds = griffe.ParameterKind
    previous = None
    for parameter in member.parameters:
        if parameter.name in ("self", "cls"):
            continue
        if previous is kinds.positional_only and parameter.kind is not previous:
            yield "/"
        if parameter.kind is kinds.keyword_only and previous not in (kinds.keyword_only, kinds.var_positional):
            yield "*"
        previous = parameter.kind
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
        text = stars + parameter.name
        if parameter.annotation:
            text += f": {parameter.annotation}"
        if parameter.default and not stars:
            text += f" = {parameter.default}"
        yield text
    if previous is kinds.positional_only:
        yield "/"


def docstring_blocks(member: Member) -> Blocks:
    if not member.docstring:
        return
    for section in member.docstring.parse(warnings=False, returns_multiple_items=False, returns_named_value=False):
        match section.kind.value:
            case "text":
                yield section.value
            case "parameters" | "attributes":
                yield f"**{section.kind.value.capitalize()}**"
                yield "\n".join(item(f"`{each.name}`", each.description) for each in section.value)
            case "raises":
                yield "**Raises**"
                yield "\n".join(item(f"`{each.annotation}`", each.description) for each in section.value)
            case "returns" | "yields":
                yield f"**{section.kind.value.capitalize()}:** {section.value[0].description}"
            case "admonition":  # any other line that ends with a colon, and the indented text under it
                yield f"{section.title}:"
                yield section.value.contents
            case other:
                sys.exit(f"the docstring of {member.path} has a section of {other}, which {__file__} cannot lay out")


def item(name: str, description: str) -> str:
    """Return an item of a list, with its later lines indented so that they stay within it."""
    lines = [f"    {line}".rstrip() for line in description.splitlines()]
    return f"- {name}: " + "\n".join(lines).lstrip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    checks_only = parser.parse_args().check
    fresh = page()
    if not checks_only:
        PAGE.write_text(fresh, encoding="utf-8", newline="\n")
        return
    stored = PAGE.read_text(encoding="utf-8")
    if stored != fresh:
        print(*difflib.unified_diff(stored.splitlines(), fresh.splitlines(), "stored", "fresh", lineterm=""), sep="\n")
        sys.exit("docs/reference/api.md is out of date: run `python .ci/api.py`, and commit the page")


if __name__ == "__main__":
    main()
