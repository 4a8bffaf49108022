"""Base classes for the parameters that agents share: `heuristic` with its weight, `lookahead` and `budget`."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.agents.search.belief import AnyBelief, Belief
from agentsearch_gym.agents.search.heuristic import Heuristic
from agentsearch_gym.agents.search.lookahead import Lookahead, check_lookahead
from agentsearch_gym.agents.search.plan import Plan, review_planner
from agentsearch_gym.agents.search.weighting import checked_weight
from agentsearch_gym.core.agent import Agent, CompiledAgent, M
from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.estimate import Estimate, Tabulated, WeightedDistance, first_estimate, is_inflated
from agentsearch_gym.core.registry import load_attribute
from agentsearch_gym.core.space import GRID, Space, each_move, edge_cost, neighbour, possible_moves, unit_of
from agentsearch_gym.core.tally import new_tally
from agentsearch_gym.errors import InputError, unknown_name, whole_number
from agentsearch_gym.graph.briefing import GraphBriefing
from agentsearch_gym.graph.network import STRAIGHT_LINE, TILES
from agentsearch_gym.grid.briefing import Briefing
from agentsearch_gym.grid.lattice import Lattice, position_of
from agentsearch_gym.jit import Kernel, Record, kernel, new_record

EstimateSource: TypeAlias = str | os.PathLike[str] | ArrayLike | Callable[[Any], ArrayLike] | None

USUAL_BUDGET = 100
_NAMES = ("zero", "octile", "euclidean", "manhattan")
_HEAVIEST_WEIGHT = 10**6


class HeuristicAgent(CompiledAgent[M]):
    """A compiled agent whose `Heuristic.to_goal` begins with an estimate of the user's choice.

    Args:
        heuristic: "zero", "octile", "euclidean" or "manhattan"; a table of distances to the goal, as an array or a
            .npy file; or a function that takes the briefing and returns a table. By default the space's own.
            A table must be finite and not negative, on walls too. Estimates are rounded down to whole units, and the
            goal's is 0.
        heuristic_weight: A factor for the estimate, from 0 to 1,000,000.
    """

    heuristic: EstimateSource = None
    heuristic_weight = 1.0
    keeps_count_of: tuple[str, ...] = ("learned", "g_updates")  # the toolkit counts both

    def __init__(self, heuristic: EstimateSource = None, heuristic_weight: float = 1) -> None:
        self.heuristic_weight = checked_weight("heuristic_weight", heuristic_weight, 0, _HEAVIEST_WEIGHT)
        self.heuristic = _checked(heuristic)
        is_zero = self.heuristic_weight == 0 or (isinstance(self.heuristic, str) and self.heuristic == "zero")
        is_at_most_the_usual = heuristic is None and self.heuristic_weight <= 1
        if not (is_zero or is_at_most_the_usual):
            self.optimal = False  # any other estimate may be too high in some world

    def brief(self, briefing: BaseBriefing) -> BaseBriefing:
        if self.heuristic is None and self.heuristic_weight == 1:
            return briefing
        estimate = _estimate(self.heuristic, self.heuristic_weight, briefing)
        return briefing.with_space_of(briefing, estimate=estimate)

    def learned(self) -> dict[str, NDArray[Any]]:
        """Return its estimates as "h", if its memory has a `Heuristic` of that name."""
        h = getattr(self.memory, "h", None)
        return {"h": h.distances()} if isinstance(h, Heuristic) else {}


def _checked(heuristic: EstimateSource) -> EstimateSource:
    """Return a name, a function, a table or None."""
    if heuristic is None or callable(heuristic):
        return heuristic
    if not isinstance(heuristic, str | os.PathLike):
        return _table(heuristic)
    name = os.fspath(heuristic)
    if name.lower().endswith(".npy"):
        try:
            return _table(np.load(Path(name).expanduser()))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{name}: cannot be used as a heuristic: {error}") from None
    if ":" in name:
        return _checked(load_attribute(name, "heuristic"))
    if name.lower() not in _NAMES:
        raise unknown_name("heuristic", name, [*_NAMES, "FILE.npy", "module:function"])
    return name.lower()


def _table(given: ArrayLike) -> NDArray[np.float64]:
    try:
        table = np.asarray(given).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"a heuristic's table must be an array of numbers: {error}") from None
    is_valid = np.isfinite(table) & (table >= 0)
    if not is_valid.all():
        place = np.argwhere(~is_valid)[0].tolist()
        value = table[tuple(place)]
        hint = "; on walls any number will do, such as 0" if value == np.inf else ""
        raise InputError(f"an estimate must be finite and not negative, but {place} is {value}{hint}")
    return table


def _estimate(heuristic: EstimateSource, weight: float, briefing: BaseBriefing) -> Estimate:
    # The cap is above the cost of any path, and on a grid it leaves the four bits that `best_neighbour` needs.
    highest = 2**56 if briefing.kind == GRID else 2**59
    goal = briefing.goal_cell
    if callable(heuristic):
        heuristic = _table(heuristic(briefing))
    if isinstance(heuristic, np.ndarray):
        return _from_table(heuristic, weight, highest, briefing)
    if heuristic == "zero":
        return WeightedDistance(target=goal, weight=0.0, highest=highest, consistent=True)
    own_name = _own_name(briefing)
    if heuristic in (None, own_name):
        return WeightedDistance(target=goal, weight=weight, highest=highest, consistent=weight <= 1)
    if not isinstance(briefing, Briefing):
        choices = "'zero' or a table"
        if own_name:
            choices = f"{own_name!r}, {choices}"
        raise InputError(f"this graph has no {heuristic} distance; give {choices}")
    diagonal = 2.0 if heuristic == "manhattan" else math.sqrt(2)
    return GridDistance(
        target=goal,
        grid=briefing.grid,
        euclidean=heuristic == "euclidean",
        diagonal=diagonal,
        scale=weight * unit_of(briefing.space),
        weight=weight,
        highest=highest,
        consistent=weight <= 1 and weight * diagonal <= briefing.movement.diagonal_cost + 1e-15,
    )


def _own_name(briefing: BaseBriefing) -> str | None:
    """Name the space's own estimate."""
    if isinstance(briefing, GraphBriefing):
        return {STRAIGHT_LINE: "euclidean", TILES: "manhattan"}.get(briefing.estimator.kind)
    if isinstance(briefing, Briefing) and briefing.movement.connectivity == 8:
        return "octile"
    return "manhattan"


class GridDistance(NamedTuple):
    """A named distance, such as the Euclidean, on a grid whose own estimate is another."""

    target: int
    grid: Lattice
    euclidean: bool
    diagonal: float  # the length of a diagonal, unless it is Euclidean
    scale: float  # from a length to units, with the weight
    weight: float
    highest: int
    consistent: bool


@first_estimate.on(GridDistance)
def _across_grid(estimate: GridDistance, space: Space, cell: int) -> int:
    x, y = position_of(estimate.grid, cell)
    goal_x, goal_y = position_of(estimate.grid, estimate.target)
    dx, dy = abs(x - goal_x), abs(y - goal_y)
    shorter, longer = min(dx, dy), max(dx, dy)
    length = math.hypot(shorter, longer) if estimate.euclidean else shorter * estimate.diagonal + longer - shorter
    return int(min(estimate.scale * length, estimate.highest))


@is_inflated.on(GridDistance)
def _has_weight_above_one(estimate: GridDistance) -> bool:
    return estimate.weight > 1


def _from_table(table: NDArray[np.float64], weight: float, highest: int, briefing: BaseBriefing) -> Tabulated:
    if table.shape != briefing.extent:
        order = "indexed [y, x]" if len(briefing.extent) == 2 else "with an entry for each node"
        raise InputError(f"a heuristic's table must have shape {briefing.extent}, {order}, not {table.shape}")
    space = briefing.space
    unit = unit_of(space)
    values = space.zeros(np.int64)
    # Paths cost whole units, so an estimate is rounded down. The allowance is for the table's own rounding.
    allowance = min(0.5, 1e-6 * unit)
    in_units = np.minimum(table, highest) * weight * unit + allowance
    space.as_map(values)[:] = np.minimum(in_units, highest)
    values[briefing.goal_cell] = 0
    checkable = isinstance(briefing, Briefing) or briefing.known_map is not None
    cells = space.as_map(np.arange(space.size)).ravel()
    unseen = replace(briefing, sightings=None) if briefing.sightings else briefing  # walls that were seen may go
    consistent = checkable and _is_consistent(unseen.space, Belief.empty(unseen, new_tally()), values, cells)
    return Tabulated(target=briefing.goal_cell, values=values, consistent=consistent)


@kernel
def _is_consistent(space: Space, belief: AnyBelief, values: NDArray[np.int64], cells: NDArray[np.int64]) -> bool:
    """Test every move that may exist. Sensing only takes moves away, or makes them dearer."""
    for cell in cells:
        for move in each_move(possible_moves(belief, cell)):
            if values[cell] > edge_cost(space, cell, move) + values[neighbour(space, cell, move)]:
                return False
    return True


class LookaheadMemory(NamedTuple):
    """What LSS-LRTA* remembers.

    Attributes:
        belief: What it has sensed.
        h: Its learned estimates.
        search: The latest lookahead.
        plan: The moves that it has yet to take.
        tally: Its counters.
    """

    belief: AnyBelief
    h: Heuristic
    search: Lookahead
    plan: Plan
    tally: Record

    @classmethod
    def empty(cls, lookahead: int, briefing: BaseBriefing, tally: Record) -> "LookaheadMemory":
        search = Lookahead.of_depth(lookahead, briefing)
        return cls(
            belief=Belief.empty(briefing, tally),
            h=Heuristic.to_goal(briefing, tally),
            search=search,
            plan=Plan.within(search),
            tally=tally,
        )


class LookaheadAgent(HeuristicAgent[Any]):
    """An agent with a `LookaheadMemory`, to which a subclass need add only an `act_kernel`.

    Args:
        lookahead: The most expansions in one search, from 1 to 1,000,000. With √2 diagonals on plain maps of over
            1,000 cells a side the limit falls, to about 30,000 on the largest.
        heuristic: The first estimate; see `HeuristicAgent`.
        heuristic_weight: A factor for that estimate.
    """

    review_kernel: ClassVar[Kernel[[Any, bool], bool]] = review_planner

    def __init__(self, lookahead: int = 10, heuristic: EstimateSource = None, heuristic_weight: float = 1) -> None:
        super().__init__(heuristic, heuristic_weight)
        self.lookahead = check_lookahead(lookahead)

    def new_memory(self, briefing: BaseBriefing, tally: Record) -> Any:
        return LookaheadMemory.empty(self.lookahead, briefing, tally)


class BudgetedAgent(Agent):
    """An agent with a `budget` of work for each move. By default that is the run's `work_per_move`, or else 100.

    Attributes:
        allowance: A record for the memory to hold, whose `work` is the budget in force.
    """

    def set_budget(self, budget: int | None) -> None:
        self.budget = None if budget is None else whole_number("budget", budget)
        self.allowance = new_record(work=self.budget or USUAL_BUDGET)

    def pace(self, work_per_move: int | None) -> None:
        self.allowance.work = self.budget or work_per_move or USUAL_BUDGET
