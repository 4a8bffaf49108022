"""Giving a map terrain, from an array of costs or a table of letters."""

import math
import os
import re
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.registry import parse_value
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import DEAREST_CELL, GridMap, check_shape
from agentsearch_gym.problems.formats import array_files, drawing, kinds

CostSource: TypeAlias = Mapping[str, float] | str | os.PathLike[str] | ArrayLike | None
Costs: TypeAlias = dict[str, int] | NDArray[np.generic] | None

OWN_MAP = "costs"  # the name of the map that an array of costs makes when no other map is given

_ENTRY = re.compile(r"\s*(\S)\s*[=:]\s*([^\s,;]+)\s*[,;]?")


def is_cost_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(kinds.ARRAY_SUFFIXES)


def load_costs(source: CostSource) -> Costs:
    """Take an array, a .npy or a CSV; or a table of letters, which may be written as "S=3,W=8"."""
    if isinstance(source, str | os.PathLike):
        text = os.fspath(source)
        if is_cost_file(text):
            return array_files.read_array(Path(text).expanduser())
        source = _table_in(text)
    if isinstance(source, Mapping):
        if not source:
            raise InputError("a table of costs needs at least one letter, such as S=3")
        return {letter: _cost(letter, source[letter]) for letter in source}
    if source is None:
        return None
    try:
        costs: NDArray[np.generic] = np.ma.asarray(source)
        if costs.dtype == object:  # `tolist` writes None for a masked cell
            is_none = np.equal(costs, np.array(None))
            costs = np.ma.asarray(np.where(is_none, math.inf, costs).tolist())
    except ValueError:
        raise InputError("the rows of costs must all have the same length") from None
    return costs


def _table_in(text: str) -> dict[str, int]:
    """Read a table of letters that is written as "S=3,W=8"."""
    left_over = _ENTRY.sub("", text)
    if left_over:
        raise InputError(f"costs must be a .npy or .csv file or a table of letters such as S=3,W=8, not {text!r:.60}")
    entries = [(letter, _cost(letter, parse_value(cost))) for letter, cost in _ENTRY.findall(text)]
    table = dict(entries)
    if len(set(entries)) > len(table):
        raise InputError(f"costs gives a letter two costs: {text!r:.60}")
    return table


def map_of_costs(source: CostSource) -> GridMap:
    """Return the map that an array of costs makes by itself. Its only walls are the masked and infinite cells."""
    costs = load_costs(source)
    if costs is None:
        raise InputError("give a map, or an array of costs to be the map")
    if isinstance(costs, dict):
        raise InputError("a table of costs needs a map that is drawn in its letters; give one too")
    name = Path(source).name if isinstance(source, str | os.PathLike) else OWN_MAP
    check_shape(costs.shape, name)
    return GridMap(np.broadcast_to(False, costs.shape), name, costs=costs)


def describe_costs(source: CostSource) -> str:
    """Name costs in a few words, for a report."""
    costs = load_costs(source)
    if isinstance(costs, dict):
        return "with costs " + ", ".join(f"{letter}={costs[letter]}" for letter in sorted(costs))
    return "with an array of costs"


def letters_of(costs: Costs) -> str:
    """Return the letters that a table adds to those that any map may have."""
    if not isinstance(costs, dict):
        return ""
    return "".join(sorted(set(costs) - set(drawing.FLOOR + drawing.WALLS)))


def with_costs(grid_map: GridMap, costs: Costs) -> GridMap:
    """Return the map with these costs. A table's letters become free or, at 0, walls. Other free cells cost 1."""
    if costs is None:
        return grid_map
    if not isinstance(costs, dict):
        return GridMap(grid_map.blocked, grid_map.name, marks=grid_map.marks, costs=costs, doors=grid_map.doors)
    if grid_map.letters is None:
        cause = "is not drawn in letters" if grid_map.costs is None else "has its costs already"
        raise InputError(f"{grid_map.name}: this map {cause}, so a table does not fit; give costs as an array [y, x]")
    for letter in letters_of(costs):
        has_usual_twin = letter.swapcase() in drawing.FLOOR + drawing.WALLS
        if has_usual_twin and ord(letter) not in grid_map.letters:
            raise InputError(f"{grid_map.name}: no cell has the letter {letter!r}; did you mean {letter.swapcase()!r}?")
    table = dict.fromkeys(drawing.WALLS, 0) | costs
    by_code = np.array([table.get(chr(code), 1) for code in range(256)], np.uint8)
    cells = by_code[grid_map.letters]
    return GridMap(cells == 0, grid_map.name, marks=grid_map.marks, costs=cells)


def _cost(letter: object, given: object) -> int:
    """Check an entry of a table, and return its cost, with 0 for a wall."""
    if not (isinstance(letter, str) and len(letter) == 1 and " " <= letter <= "~"):
        raise InputError(f"a table of costs has one ASCII letter for each kind of cell, not {letter!r:.40}")
    if isinstance(given, Real) and not isinstance(given, bool):
        if given == math.inf:
            return 0
        if given in range(DEAREST_CELL + 1):
            return int(float(given))
    raise InputError(
        f"the cost of {letter!r} must be a whole number from 1 to {DEAREST_CELL}, or 0 for a wall, not {given!r:.40}"
    )
