"""Reading a study's TOML file, and checking its keys."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from agentsearch_gym.errors import InputError, unknown_name
from agentsearch_gym.problems.costs import OWN_MAP
from agentsearch_gym.problems.datasets.catalog import bundled_files
from agentsearch_gym.problems.formats.text_files import excerpt, is_file, open_text, read_at_most
from agentsearch_gym.problems.loader import MOST_PROBLEMS
from agentsearch_gym.study.plan.run_settings import SETTINGS

StudySource: TypeAlias = str | os.PathLike[str] | Mapping[str, object]

LARGEST_FILE = 2**20  # characters
BACKSLASH_HINT = "write a Windows path with / or between 'single quotes'"
_HINTS = {  # by what a line that is not valid TOML holds
    r"\\": BACKSLASH_HINT,
    "\u00a0": "it holds a non-breaking space",
    "^```": "leave out the Markdown fence",
    "[\u2018\u2019\u201c\u201d]": "use straight quotes",
    r"\b(True|False|TRUE|FALSE)\b": "write true and false in lower case",
    r"=\s*\[?\s*(?!true|false)[A-Za-z]": "text needs quotes",
}


def as_list(value: object) -> list[Any]:
    """Return a list of the values, where a single value makes a list of one."""
    return list(value) if isinstance(value, list | tuple | range) else [value]


def path_from(folder: Path, written: str) -> Path:
    """Resolve a path as a study file has it."""
    return folder / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (it takes any text without raising)


T = TypeVar("T")
OneOrMore: TypeAlias = Annotated[list[T], BeforeValidator(as_list), Field(min_length=1)]
AgentTable = Annotated[dict[str, object], BeforeValidator(lambda it: {"agent": it} if isinstance(it, str) else it)]
PublishedMeasure: TypeAlias = Literal["first_cost", "first_expansions", "total_cost", "total_expansions", "trials"]


class Published(BaseModel, strict=True, extra="forbid"):
    """Means from a paper, for the report to set beside ours."""

    source: str
    note: str = ""
    means: dict[str, dict[PublishedMeasure, Annotated[float, Field(gt=0, allow_inf_nan=False)]]]  # by agent


class ProblemKeys(BaseModel, strict=True):
    """The keys that choose a study's problems.

    Attributes:
        costs: A file of costs is itself the map if there is no `scenario`.
        sample: With one `seed`, a larger sample contains a smaller.
        size: For the families rooms, maze, caves, traps, random and terrain. With neither `size` nor `split`, "maze"
            and "random" mean the data sets. The sizes of "corner" are pooled, so that the report can fit growth.
    """

    scenario: OneOrMore[str]
    map_folder: str | None = None
    costs: Any = None  # The loaders check these three.
    cost: Any = None
    undirected: Any = None
    buckets: OneOrMore[int] | None = None
    sample: Annotated[int, Field(ge=1, le=MOST_PROBLEMS)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    size: OneOrMore[int] | None = None
    split: Literal["train", "validation", "test"] | None = None


class StudyKeys(ProblemKeys, extra="allow"):
    """The keys of a study file. The extra ones are settings. See docs/studies.md and docs/reference/studies.md.

    Attributes:
        baseline: A name such as "lss-lrta" stands for all the lookaheads and seeds of that agent.
        subject: The agents that the report's answer is about; by default the policies and the user's own agents.
    """

    title: str | None = None
    description: str = ""
    agents: OneOrMore[AgentTable]
    then: OneOrMore[Literal["block", "shortcut"]] | None = None
    baseline: str | None = None
    subject: OneOrMore[str] | None = None
    report: Literal["convergence", "fair"] = "convergence"
    published: Published | None = None


@dataclass(frozen=True)
class StudyFile:
    """A study as the user wrote it, with its keys checked.

    Attributes:
        folder: The folder that its paths are relative to.
        text: The file's text, or None for a study that was given as a dictionary.
    """

    name: str
    folder: Path
    keys: StudyKeys
    text: str | None

    @classmethod
    def read(cls, source: StudySource) -> "StudyFile":
        """Read a file, a bundled study by name, or a dictionary with a file's keys."""
        if isinstance(source, Mapping):
            return cls(name="study", folder=Path.cwd(), keys=_checked(_as_in_toml(source)), text=None)
        name = os.fspath(source)
        bundled = bundled_files(".toml")
        file = Path(name) if is_file(name) else bundled.get(name)
        if file is None:
            raise InputError(f"no study {name!r}: it is not a file or a bundled study ({', '.join(bundled)})")
        with open_text(file) as stream:
            text = read_at_most(stream, LARGEST_FILE, f"{file}: a study file may hold at most 1 MiB")
        try:
            return cls(name=file.stem, folder=Path(str(file)).absolute().parent, keys=_checked(_parse(text)), text=text)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None


def _as_in_toml(value: object) -> Any:
    """Turn paths into text, and NumPy's values into Python's."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: _as_in_toml(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_in_toml(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _parse(text: str) -> dict[str, object]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("its brackets are nested too deeply") from None
    except ValueError as error:
        raise InputError(f"not valid TOML: {error}{_line_at_fault(text, str(error))}") from None


def _line_at_fault(text: str, error: str) -> str:
    """Return words that quote the line which a TOML error names, with a hint if its mistake is a common one."""
    place = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if not line:
        return ""
    for pattern, hint in _HINTS.items():
        if re.search(pattern, line):
            return f" in {excerpt(line)}; {hint}"
    return f" in {excerpt(line)}"


def _checked(written: Mapping[str, object]) -> StudyKeys:
    known = [*StudyKeys.model_fields, *SETTINGS]
    own_map = {} if written.get("costs") is None else {"scenario": OWN_MAP}
    for key in written:
        if key not in known:
            raise unknown_name("key", key, known)
    try:
        return StudyKeys.model_validate({**own_map, **written})
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        raise unknown_name("key of [published]", fault["loc"][-1], Published.model_fields)
    if fault["type"] == "missing":
        raise InputError(f"the key {key!r} is missing")
    if fault["type"] == "too_short":
        raise InputError(f"{key} is an empty list")
    wanted = "each entry should be text or a table" if key == "agents" else fault["msg"].removeprefix("Input ")
    raise InputError(f"{key}: {wanted}, not {fault['input']!r:.60}")
