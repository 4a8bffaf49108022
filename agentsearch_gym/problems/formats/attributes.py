"""What the named attributes of a NetworkX graph or a GraphML file mean: the edges' cost, and the nodes' places."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import timedelta
from typing import SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.graph import building, geometry, ids
from agentsearch_gym.problems.formats.text_files import as_number

USUAL_COSTS = ("weight", "length")
_IDENTIFIER = re.compile(r"(.*[ _]|osm|edge)?id|key", re.IGNORECASE)
_AMOUNT = re.compile(r"\s*[-+]?[\d.,]*\d\s*[a-zA-Z]{0,3}\s*")

NodeValues: TypeAlias = Callable[[str], Sequence[object]]
"""Gives one attribute of every node, with None where a node lacks it. It may give nothing if all lack it."""
EdgeCosts: TypeAlias = Callable[[str], NDArray[np.float64]]
"""Gives `as_cost` of one attribute of every edge, with NaN where an edge lacks it."""
HasAmounts: TypeAlias = Callable[[str], bool]
"""Says whether `is_amount` holds for any edge's value of one attribute."""


def as_cost(value: object) -> float:
    """Return an edge's cost. None, which OSMnx saves as text, closes an edge in NetworkX, and so is infinite."""
    if value is None or (isinstance(value, str) and value == "None"):
        return math.inf
    return as_number(value)


def is_amount(value: object) -> bool:
    """Say whether a value may be meant as a cost, even if it cannot be read as one, like "1,5" or "12 km"."""
    if isinstance(value, str):
        return bool(_AMOUNT.fullmatch(value)) or not math.isnan(as_number(value))
    return isinstance(value, SupportsFloat | timedelta) and not isinstance(value, bool | np.bool_)


def chosen_costs(
    where: str, names: Collection[str], costs_of: EdgeCosts, has_amounts: HasAmounts, count: int, cost: str | None
) -> tuple[str | None, NDArray[np.float64]]:
    """Return the attribute that is the cost, or None if hops are counted, and the cost of each of `count` edges.

    `names` are those of the attributes that at least one edge has, defaults included.
    """
    if cost is not None and cost in names:
        return cost, costs_of(cost)
    if cost not in (None, building.HOPS) and count:
        raise InputError(f"{where}: no edge has the cost {cost!r}; they have {_listed(names) or 'no attributes'}")
    usual = next((name for name in USUAL_COSTS if name in names), None)
    costs = np.ones(count) if usual is None else costs_of(usual)
    if cost == building.HOPS:
        return None, building.as_hops(costs)
    if usual is not None and (_varies(costs) or np.isnan(costs).all()):
        return usual, costs
    candidates = [name for name in names if not _IDENTIFIER.fullmatch(str(name)) and has_amounts(name)]
    others = (costs_of(name) for name in candidates if name != usual)
    is_plain = len(candidates) == 0 if usual is None else _has_no_rival(costs, others)
    if not is_plain:
        reason = "the edges have no 'weight' or 'length'" if usual is None else f"the edges' {usual!r} never varies"
        raise InputError(
            f"{where}: {reason}, so it is not plain which number is the cost; "
            f"set cost= (--cost) to {_listed(candidates)}, or to {building.HOPS!r} to count each edge as 1"
        )
    return usual, costs


def _has_no_rival(even_costs: NDArray[np.float64], others: Iterable[NDArray[np.float64]]) -> bool:
    """Tell whether a `weight` or `length` that never varies is plainly the cost, beside the edges' other numbers."""
    if (even_costs == 1).any():  # what Gephi and others write where they were given no weight
        return all(np.array_equal(other, even_costs) for other in others)
    return not any(map(_varies, others))


def _varies(costs: NDArray[np.float64]) -> bool:
    finite = costs[np.isfinite(costs)]
    return bool((finite != finite[:1]).any())


def _listed(names: Collection[str]) -> str:
    shown = [f"{name!r:.60}" for name in list(names)[:30]]
    if len(names) > len(shown):
        shown.append("…")
    return ", ".join(shown)


def coordinates_from(values: NodeValues, crs: object) -> geometry.Coordinates | None:
    """Read the nodes' `x` and `y`, or else their `pos`. What a node lacks is NaN."""
    axes = [values(axis) for axis in "xy"]
    if all(any(value is not None for value in axis) for axis in axes):
        xy = np.column_stack([np.fromiter(map(as_number, axis), np.float64) for axis in axes])
    else:
        xy = np.fromiter(map(_point, values("pos")), np.dtype((np.float64, 2)))
        if np.isnan(xy).all():  # there is no `pos`, or it means something else, such as a part of speech
            return None
    return geometry.Coordinates(xy, said_to_be_angles=str(crs).lower().endswith("epsg:4326"))


def _point(place: object) -> tuple[float, float]:
    """Return the first two numbers of a sequence, or of text such as "3, 4". Graphviz ends a fixed place with "!"."""
    if isinstance(place, str):
        place = ids.words_of(place.removesuffix("!"))
    elif isinstance(place, np.ndarray):
        place = place.tolist()
    if isinstance(place, Sequence) and len(place) >= 2:
        return as_number(place[0]), as_number(place[1])
    return math.nan, math.nan
