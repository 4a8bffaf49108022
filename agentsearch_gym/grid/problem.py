"""A problem: a map, a start and a goal."""

from dataclasses import dataclass, field
from typing import Any

from agentsearch_gym.errors import InputError, UnreachableGoalError, whole_number
from agentsearch_gym.grid.lattice import Lattice
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.moves import Movement, make_movement
from agentsearch_gym.grid.paths import NO_PATH, PathSearch, optimal_units


@dataclass(frozen=True)
class Problem:
    """A start and a goal, as (x, y), on free cells of a map."""

    map: GridMap
    start: Position
    goal: Position
    bucket: int | None = field(default=None, compare=False)  # as its problem file lists it
    listed_cost: float | None = field(default=None, compare=False)  # likewise; not always right
    _optima: dict[Movement, int] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", _free_cell(self.map, "start", self.start))
        object.__setattr__(self, "goal", _free_cell(self.map, "goal", self.goal))

    @property
    def optimal_cost(self) -> float:
        """The length of a shortest path with eight moves and √2 diagonals, as computed here."""
        return self.optimal_cost_under(make_movement())

    def optimal_cost_under(self, movement: Movement) -> float:
        """Return the length of a shortest path, or raise `UnreachableGoalError`."""
        if movement not in self._optima:
            grid = Lattice.of(self.map.shape, movement)
            ends = grid.cell(self.start), grid.cell(self.goal)
            self._optima[movement] = optimal_units(PathSearch.on(grid), self.map.legal_moves, *ends)
        if self._optima[movement] == NO_PATH:
            raise self.unreachable()
        return movement.distance(self._optima[movement])

    def unreachable(self) -> UnreachableGoalError:
        """Make the error for a goal that cannot be reached."""
        return UnreachableGoalError(f"{self.map.name}: goal {self.goal} is unreachable from start {self.start}")


def position_on(shape: tuple[int, int], map_name: str, role: str, given: Any) -> Position:
    """Return the user's (x, y) as ints, or refuse it if it is not a cell of a map of this shape."""
    try:
        x, y = (whole_number(role, value, lowest=-(2**62)) for value in given)
    except (TypeError, ValueError):
        raise InputError(f"{role} must be two whole numbers (x, y), not {given!r}") from None
    if not (0 <= x < shape[1] and 0 <= y < shape[0]):
        size = f"{shape[1]} wide and {shape[0]} high"
        raise InputError(f"{map_name}: {role} ({x}, {y}) is off the map, which is {size}")
    return x, y


def _free_cell(grid_map: GridMap, role: str, given: Any) -> Position:
    x, y = position_on(grid_map.shape, grid_map.name, role, given)
    if grid_map.blocked[y, x]:
        raise InputError(f"{grid_map.name}: {role} ({x}, {y}) is on a blocked cell")
    return x, y
