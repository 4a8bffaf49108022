"""A problem on a grid: a map, a start and a goal."""

from copy import copy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.paths import NO_PATH, KnownMoves, is_reachable
from agentsearch_gym.core.problem import BaseProblem, Luck, SearchTask
from agentsearch_gym.core.space import GRID, TERRAIN, Space
from agentsearch_gym.core.world import replay
from agentsearch_gym.errors import InputError, UnreachableGoalError, whole_number
from agentsearch_gym.grid.hazards import Hazards
from agentsearch_gym.grid.lattice import MARGIN, Lattice
from agentsearch_gym.grid.map import GridMap, Position
from agentsearch_gym.grid.moves import Movement, make_movement
from agentsearch_gym.grid.picture import GOAL, START
from agentsearch_gym.grid.sensing import Senses
from agentsearch_gym.grid.terrain import Terrain, check_exact
from agentsearch_gym.grid.world import GridGround, GridWorld, TerrainWorld, new_walker


@dataclass(frozen=True)
class GridProblem(BaseProblem):
    """A problem on a map that is already loaded. Make one as a `Problem`, which describes the fields."""

    map: GridMap
    start: Position
    goal: Position
    bucket: int | None = field(compare=False)
    listed_cost: float | None = field(compare=False)
    index: int | None = field(compare=False, repr=False)
    _optima: dict[Movement, float] = field(default_factory=dict, init=False, repr=False, compare=False)
    _is_known_reachable = False  # a `Scenario` has checked all of its problems at once

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.map!r}, start={self.start}, goal={self.goal})"

    def _repr_png_(self) -> bytes:
        """Return the picture that a notebook shows: the map, with the start in blue and the goal in green."""
        return self.map.layers().png({START: self.start, GOAL: self.goal})

    @property
    def space(self) -> str:
        return GRID if self.map.costs is None else TERRAIN

    @property
    def has_doors(self) -> bool:
        return self.map.doors is not None

    def optimal_cost_under(self, movement: Movement | None) -> float:
        movement = movement or make_movement()
        if movement not in self._optima:
            task = self.search_task(movement)
            units = task.cheapest_units()
            if units == NO_PATH:
                raise self.unreachable()
            self._optima[movement] = units / task.unit
        return self._optima[movement]

    def remember_optimal_cost(self, movement: Movement, cost: float) -> None:
        """Take an optimal cost that has been found already, so that it is not searched for again."""
        self._optima[movement] = cost

    def search_task(self, movement: Movement | None) -> SearchTask:
        movement = movement or make_movement()
        check_exact(self.map, movement)
        grid = Lattice.of(self.map.shape, movement)
        if self.map.costs is None:
            return self._task_in(grid, grid, unit=grid.straight)
        return self._task_in(Terrain.known(grid, self.map.surcharge), grid, unit=2 * grid.straight)

    def check_reachable(self) -> None:
        if self._optima or self._is_known_reachable:
            return
        grid = Lattice.of(self.map.shape, make_movement())  # neither costs nor movement decide what can be reached
        task = self._task_in(grid, grid, unit=grid.straight)
        if not is_reachable(task.space, task.known, task.start, task.goal):
            raise self.unreachable()

    def _task_in(self, space: Space, grid: Lattice, unit: int) -> SearchTask:
        known = KnownMoves(self.map.legal_moves, grid.moves)
        return SearchTask(space=space, known=known, start=grid.cell(self.start), goal=grid.cell(self.goal), unit=unit)

    def unreachable(self) -> UnreachableGoalError:
        return UnreachableGoalError(f"{super().unreachable()}{unplayable_hint(self.map)}")

    def places_along(self, moves: NDArray[np.uint8], movement: Movement | None, luck: Luck) -> NDArray[np.int64]:
        grid = Lattice.of(self.map.shape, movement or make_movement())
        walker = new_walker(grid, self.start, self.goal)
        walker.luck = luck.seed
        walker.played = luck.played
        hazards = Hazards(doors=self.map.doors_within(0), slip=luck.slip)
        ground = GridGround(legal_moves=self.map.legal_moves, costs=None, border=0, hazards=hazards)
        cells = np.empty(len(moves) + 1, np.int64)
        replay(ground, walker, moves, cells)
        return np.column_stack([cells % grid.stride, cells // grid.stride]) - MARGIN

    def new_world(
        self, movement: Movement, radius: int | None, line_of_sight: bool, changing: bool = False, slip: float = 0.0
    ) -> GridWorld:
        """Make a world. It shares the map's arrays, unless it may change or has doors."""
        grid_map = self.map
        grid = Lattice.of(grid_map.shape, movement)
        border = radius or 0
        window = grid_map.shape if radius is None else (2 * radius + 1, 2 * radius + 1)
        walls = grid_map.walled(border)
        legal_moves = grid_map.legal_moves
        costs = None if grid_map.costs is None else grid_map.costs_within(border)
        may_change = changing or self.has_doors
        if may_change:
            walls = walls.copy()
            legal_moves = legal_moves.copy()
            costs = copy(costs)
        hazards = None
        if may_change or slip:
            hazards = Hazards(doors=grid_map.doors_within(border), slip=slip)
        flat_costs = None if costs is None else costs.ravel()
        pane = np.zeros(window, np.int8)
        # These are made at each reset on a new problem, and keywords would slow that on a small map.
        ground = GridGround(legal_moves, flat_costs, border, hazards)
        senses = Senses(walls, border, line_of_sight, pane, costs)
        walkers = np.array([new_walker(grid, self.start, self.goal)])
        last_trial = grid.zeros(np.uint32)
        kind = GridWorld if costs is None else TerrainWorld
        return kind(walkers, ground, last_trial, senses)

    def columns(self) -> dict[str, int | str | None]:
        start_x, start_y = self.start
        goal_x, goal_y = self.goal
        return {"start_x": start_x, "start_y": start_y, "goal_x": goal_x, "goal_y": goal_y, "bucket": self.bucket}

    def description(self) -> dict[str, object]:
        return {"map": self.map.name, "problem": self.index, "start": self.start, "goal": self.goal}


def position_on(shape: tuple[int, int], map_name: str, role: str, given: object) -> Position:
    """Return the user's (x, y) as ints, or refuse it if it is not a cell of a map of this shape."""
    try:
        x, y = (whole_number(role, value, lowest=-(2**62)) for value in given)  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        raise InputError(f"{role} must be two whole numbers (x, y), not {given!r}") from None
    if not (0 <= x < shape[1] and 0 <= y < shape[0]):
        size = f"{shape[1]} wide and {shape[0]} high"
        raise InputError(f"{map_name}: {role} ({x}, {y}) is off the map, which is {size}")
    return x, y


def unplayable_hint(grid_map: GridMap) -> str:
    """If no move can be made on a map, return a hint that its walls and floor may be swapped. Otherwise return ""."""
    blocked = grid_map.blocked
    none_upright = (blocked[1:] | blocked[:-1]).all()
    if none_upright and (blocked[:, 1:] | blocked[:, :-1]).all():
        return "; no two free cells are connected (in an array 1 means blocked, and in a picture only white is free)"
    return ""
