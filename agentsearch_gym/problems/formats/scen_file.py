"""The MovingAI .scen format: a version line, then a row for each problem."""

import math
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.problems.formats.text_files import File, as_number, excerpt, read_text, with_line_numbers
from agentsearch_gym.problems.problem import Problem

LARGEST_FILE = 64 * 2**20  # characters: about a million problems
_COLUMNS = ("bucket", "map", "width", "height", "start x", "start y", "goal x", "goal y", "length")
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,9})(\.0{0,2})?")


class ScenRow(NamedTuple):
    """One row as it is written, not yet checked against its map."""

    line: int
    bucket: int
    map_path: str  # with / between folders
    width: int
    height: int
    start: Position
    goal: Position
    length: float


def read_scen(file: File) -> list[ScenRow]:
    text = read_text(file, LARGEST_FILE, "a problem file may hold at most 64 MiB")
    rows = []
    for number, line in with_line_numbers(text, re.finditer(r"\S.*", text)):
        try:
            if line[:7].lower() == "version":
                if not re.fullmatch(r"1([.,]0*)?", line[7:].strip()):
                    raise InputError(f"only 'version 1' is supported, not {excerpt(line)}")
            elif not line.startswith("#"):
                rows.append(_parse_row(number, line))
        except InputError as error:
            raise InputError(f"{file}, line {number}: {error}") from None
    if not rows:
        raise InputError(f"{file}: there are no problems in this file")
    return rows


def save_scenario(problems: Iterable[Problem], path: str | PathLike[str]) -> None:
    """Write a .scen file, with computed lengths and buckets.

    Args:
        problems: The problems. Save each of their maps beside the file, under the map's name.
        path: Where to write the file.
    """
    lines = ["version 1"]
    named: dict[str, GridMap] = {}
    for problem in problems:
        cost = problem.optimal_cost
        grid_map = problem.map
        if named.setdefault(grid_map.name, grid_map) != grid_map:
            raise InputError(f"two different maps are named {grid_map.name!r}; set each one's `name` before saving")
        bucket = int(cost // 4)
        columns = bucket, grid_map.name, grid_map.width, grid_map.height, *problem.start, *problem.goal
        lines.append("\t".join(map(str, columns)) + f"\t{cost:.8f}")
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def _parse_row(number: int, line: str) -> ScenRow:
    # The map's name may hold spaces, so the other columns are counted from the two ends.
    head, *tail = line.rsplit(maxsplit=7)
    words = [*head.split(maxsplit=1), *tail]
    if len(words) != len(_COLUMNS) or "\t" in words[1]:
        raise InputError(
            f"expected 9 columns between tabs or spaces ({', '.join(_COLUMNS)}), "
            f"but found {len(line.split())} in {excerpt(line)}"
        )
    words = [word.strip('"') for word in words]
    numbers = []
    for at in (0, 2, 3, 4, 5, 6, 7):  # every column but the map and the length
        word = words[at]
        match = _WHOLE_NUMBER.fullmatch(word)
        if not match:
            raise InputError(f"the {_COLUMNS[at]} must be a whole number of at most nine digits, not {excerpt(word)}")
        numbers.append(int(match[1]))
    bucket, width, height, start_x, start_y, goal_x, goal_y = numbers
    length = as_number(words[8].replace(",", "."))
    if not math.isfinite(length):
        raise InputError(f"the length must be a number, not {excerpt(words[8])}")
    return ScenRow(
        line=number,
        bucket=bucket,
        map_path=words[1].replace("\\", "/"),
        width=width,
        height=height,
        start=(start_x, start_y),
        goal=(goal_x, goal_y),
        length=length,
    )
