"""What an agent on a grid knows before it has sensed anything, and how it reads an observation."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agentsearch_gym.core.briefing import BaseBriefing, Observation
from agentsearch_gym.core.space import GRID, TERRAIN, Space
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.lattice import Lattice, position_of
from agentsearch_gym.grid.map import DEAREST_CELL, GridMap, Position
from agentsearch_gym.grid.moves import DX, DY, Movement, legal_among
from agentsearch_gym.grid.problem import GridProblem
from agentsearch_gym.grid.sensing import FREE, HIDDEN, View
from agentsearch_gym.grid.sightings import SEEN_BLOCKED, SEEN_FREE, Sightings
from agentsearch_gym.grid.terrain import Terrain, TerrainView, check_exact
from agentsearch_gym.jit import kernel


@dataclass(frozen=True, repr=False)
class Briefing(BaseBriefing):
    """What an agent on a grid is told before its first move.

    Attributes:
        start: The start, as (x, y).
        goal: The goal, as (x, y).
        known_map: The map, if it cannot change and every observation shows all of it, and otherwise None.
        shape: The map's height and width.
        movement: The rules of movement.
        line_of_sight: Whether walls hide what lies behind them.
        terrain: Whether cells have costs.
        grid: The map's size and the rules of movement, without its walls.
    """

    start: Position
    goal: Position
    known_map: GridMap | None
    shape: tuple[int, int]
    movement: Movement
    line_of_sight: bool
    terrain: bool = False
    grid: Lattice = field(init=False, repr=False, compare=False)

    observation_keys = frozenset({"window", "position", "goal"})
    in_view = "the present window"

    def __post_init__(self) -> None:
        grid = Lattice.of(self.shape, self.movement)
        vars(self).update(
            grid=grid,
            kind=TERRAIN if self.terrain else GRID,
            extent=self.shape,
            start_cell=grid.cell(self.start),
            goal_cell=grid.cell(self.goal),
        )

    @classmethod
    def of(
        cls, problem: GridProblem, movement: Movement, radius: int | None, line_of_sight: bool, **flags: bool
    ) -> "Briefing":
        """Make the briefing for a problem. The keywords are `changing` and `slippery`."""
        grid_map = problem.map
        is_given = radius is None and not line_of_sight and not flags.get("changing")
        return cls(
            start=problem.start,
            goal=problem.goal,
            sensing_radius=radius,
            map_id=grid_map.digest,
            known_map=grid_map if is_given else None,
            shape=grid_map.shape,
            movement=movement,
            line_of_sight=line_of_sight,
            terrain=grid_map.costs is not None,
            **flags,
        )

    @cached_property
    def space(self) -> Space:
        if not self.terrain:
            return self.grid
        source = self.sightings or self.known_map
        if source:
            return Terrain.known(self.grid, source.surcharge)
        return Terrain(self.grid, self.grid.zeros(np.uint8), looked_from=self.grid.zeros(np.bool_))

    def new_sightings(self, seen: Iterable[NDArray[np.uint8]] = ()) -> Sightings:
        all_in_sight = self.sensing_radius is None and not self.line_of_sight
        sightings = Sightings.blank(self.grid, self.terrain, all_in_sight)
        if self.known_map:
            sightings.take_for_granted(self.known_map, lasting=False)
            return sightings
        for layer in seen:
            cells = np.flatnonzero(layer)
            sightings.seen[cells] = layer[cells] & (SEEN_FREE | SEEN_BLOCKED)
            if isinstance(self.space, Terrain):
                sightings.surcharge[cells] = self.space.surcharge[cells]
        return sightings

    def starting_at(self, cell: int) -> Self:
        return replace(self, start=position_of(self.grid, cell))

    def action_of(self, move: int) -> int:
        return self.movement.action_of(move)

    def read(self, observation: Observation) -> View | TerrainView:
        try:
            window = observed_walls(observation["window"], observation["visible"] if self.line_of_sight else None)
            x, y = map(int, observation["position"])
            goal_x, goal_y = map(int, observation.get("goal", self.goal))
        except InputError:
            raise
        except (KeyError, IndexError, TypeError, ValueError):
            message = "a search agent needs the environment's own observation, with window and position"
            raise InputError(message) from None
        if not (0 <= x < self.shape[1] and 0 <= y < self.shape[0]):
            raise InputError(f"the observed position ({x}, {y}) is off the map")
        self.check_goal((goal_x, goal_y), self.goal)
        left, top = self._corner(window.shape, x, y)
        legal = _legal_in(window, left, top, x, y, self.shape) & self.movement.moves
        view = View(window, left, top, x, y, self.grid.cell((x, y)), legal)
        return TerrainView(view, observed_costs(observation, window.shape)) if self.terrain else view

    def legal_actions(self, observation: Observation) -> NDArray[np.bool_]:
        """Only the 3×3 cells around the agent are read, and those are always in sight."""
        window = np.array(observation["window"], np.int8, order="C", copy=None)
        height, width = window.shape
        x, y = map(int, observation["position"]) if self.sensing_radius is None else (width // 2, height // 2)
        legal = _legal_in(window, 0, 0, x, y, (height, width))
        moves = map(self.movement.move_of, range(self.movement.connectivity))
        return np.array([legal >> move & 1 for move in moves], bool)

    def senses(self) -> dict[str, int | None]:
        return {
            "sensing_radius": self.sensing_radius,
            "line_of_sight": self.line_of_sight,
            "connectivity": self.movement.connectivity,
            "terrain": self.terrain,
        }

    def as_observed(self, observation: object) -> Self:
        if self.known_map is None or not (isinstance(observation, dict) and "window" in observation):
            return self
        known = self.known_map
        window = np.asarray(observation["window"])
        on_map = slice(known.height), slice(known.width)
        shown = window[on_map]
        costs = observed_costs(observation, window.shape)[on_map] if self.terrain else None
        if np.array_equal(shown, known.blocked) and np.array_equal(costs, known.costs):  # type: ignore[arg-type]
            return self
        if shown.shape != self.shape:
            raise InputError(f"with sensing_radius=None the window must be the whole map, not of shape {shown.shape}")
        altered = GridMap(shown, known.name, costs=None if costs is None else np.maximum(costs, 1))
        check_exact(altered, self.movement)
        return replace(self, known_map=altered)

    def _corner(self, window: tuple[int, ...], x: int, y: int) -> Position:
        """Return the position of the window's top left cell, and refuse a window whose shape does not fit."""
        if len(window) == 2:
            rows, columns = window
            if self.sensing_radius is None and rows >= self.shape[0] and columns >= self.shape[1]:
                return 0, 0
            widest = 2 * (self.sensing_radius or 0) + 1
            has_a_centre = rows == columns and rows % 2 == 1
            if has_a_centre and 3 <= rows <= widest:
                return x - rows // 2, y - rows // 2
        raise InputError(f"a window of shape {window} does not fit sensing_radius={self.sensing_radius}")


def observed_walls(window: ArrayLike, visible: ArrayLike | None) -> NDArray[np.int8]:
    """Check a window, and return it as a `View` has it, with HIDDEN for each cell that is not `visible`."""
    walls = _as_flags("a window", window, "0 (free) and 1 (blocked)").view(np.int8)
    if visible is None:
        return walls
    is_visible = _as_flags("visible", visible, "0 and 1")
    if is_visible.shape != walls.shape:
        raise InputError(f"visible must have the window's shape {walls.shape}, not {is_visible.shape}")
    return np.where(is_visible, walls, np.int8(HIDDEN))


def _as_flags(name: str, given: ArrayLike, allowed: str) -> NDArray[np.bool_]:
    values = np.asarray(given, order="C")
    if values.dtype.char in "?bB" and not values.tobytes().strip(b"\0\1"):  # the usual case, tested three times faster
        return values.view(bool)
    flags: NDArray[np.bool_] = values == 1
    if values.dtype.kind not in "biuf" or np.count_nonzero(values) != np.count_nonzero(flags):
        wrong = [value for value in values.ravel().tolist() if value not in (0, 1)] or [values.dtype]
        raise InputError(f"{name} may hold only {allowed}, not {wrong[0]!r:.40}")
    return flags


def observed_costs(observation: Observation, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Check an observation's `costs`, which must have the shape of its window."""
    costs = np.asarray(observation.get("costs"))
    if costs.shape != shape or not _are_costs(costs):
        raise InputError("on terrain an agent needs the environment's own `costs`: whole numbers, shaped as the window")
    return np.ascontiguousarray(costs, np.uint8)


def _are_costs(values: NDArray[Any]) -> bool:
    if values.dtype == np.uint8:
        return True
    if values.dtype.kind in "iu":  # this is far quicker than the general test, and wide windows need it at each move
        return bool(values.min(initial=0) >= 0 and values.max(initial=0) <= DEAREST_CELL)
    return bool(np.isin(values, range(DEAREST_CELL + 1)).all())


@kernel
def _legal_in(window: NDArray[np.int8], left: int, top: int, x: int, y: int, shape: tuple[int, int]) -> int:
    """Return the legal moves at (x, y), from a window whose top left cell is (left, top) on a map of this shape."""
    free = 0
    for move in range(8):
        to_x, to_y = x + DX[move], y + DY[move]
        if 0 <= to_x < shape[1] and 0 <= to_y < shape[0] and window[to_y - top, to_x - left] == FREE:
            free |= 1 << move
    return legal_among(free)
