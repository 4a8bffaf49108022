"""Costs multiplied by a weight that need not be whole."""

from dataclasses import replace
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.space import Space, edge_cost, move_back, move_count, neighbour
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.moves import LARGEST_DENOMINATOR


class Weighted(NamedTuple):
    """A space's edges, each at its cost times a weight, to the nearest unit."""

    space: Space
    weight: float


def checked_weight(name: str, value: object, lowest: float, highest: float) -> float:
    """Return `value` as a float, or refuse it by `name`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise InputError(f"{name} must be a number from {lowest:,} to {highest:,}, not {value!r}")
    return float(value)


def weighted(space: Space, weight: float) -> Any:
    """Return a space's edges with their costs multiplied. A plain grid stays one, so that it keeps its speed."""
    if isinstance(space, Lattice):
        return space._replace(straight=round(space.straight * weight), diagonal=round(space.diagonal * weight))
    return Weighted(space=space, weight=weight)


def in_finer_units(agent: Agent, briefing: BaseBriefing, weight: float) -> BaseBriefing:
    """Return a briefing to make a memory from, in whose units a weighted cost is whole.

    A grid's straight move may be a single unit. Under √2 diagonals, and on graphs, units are fine enough to round to.
    """
    parts = Fraction(weight).limit_denominator(LARGEST_DENOMINATOR).denominator
    if parts == 1 or not isinstance(briefing, Briefing) or briefing.movement.straight > LARGEST_DENOMINATOR:
        return briefing
    movement, space = briefing.movement, briefing.space
    movement = movement._replace(straight=movement.straight * parts, diagonal=movement.diagonal * parts)
    finer = replace(briefing, movement=movement, estimate=None)
    if not isinstance(space, Lattice):  # terrain, whose costs are sensed into the first briefing's arrays
        vars(finer)["space"] = space._replace(grid=finer.grid)  # type: ignore[attr-defined]
    return agent.brief(finer)


@edge_cost.on(Weighted)
def _edge_cost(edges: Weighted, cell: int, move: int) -> int:
    cost = edge_cost(edges.space, cell, move)
    return max(int(cost * edges.weight + 0.5), 1)


@move_count.on(Weighted)
def _move_count(edges: Weighted, cell: int) -> int:
    return move_count(edges.space, cell)


@neighbour.on(Weighted)
def _neighbour(edges: Weighted, cell: int, move: int) -> int:
    return neighbour(edges.space, cell, move)


@move_back.on(Weighted)
def _move_back(edges: Weighted, cell: int, move: int) -> int:
    return move_back(edges.space, cell, move)
