"""Solvable problems on fresh maps. A family, a size, a split and a key name one problem for good."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.paths import NO_PATH, KnownMoves, PathSearch, cheapest_cost
from agentsearch_gym.errors import unknown_name, whole_number
from agentsearch_gym.grid.lattice import MARGIN, Lattice, cell_at
from agentsearch_gym.grid.map import GridMap, Position, find_legal_moves
from agentsearch_gym.grid.moves import Movement, make_movement
from agentsearch_gym.jit import kernel, unsigned, wide
from agentsearch_gym.jit.rng import Stream, new_stream, random_below, scramble
from agentsearch_gym.problems.generators import families
from agentsearch_gym.problems.generators.splits import SPLITS, TEST, TRAIN, VALIDATION
from agentsearch_gym.problems.problem import Problem

FAMILIES = ("rooms", "maze", "caves", "traps", "random")
"""The families of maps without costs or doors."""
ALL_FAMILIES = (*FAMILIES, "terrain", "doors")
ROOMS, MAZE, CAVES, TRAPS, RANDOM, TERRAIN, DOORS = range(len(ALL_FAMILIES))
SMALLEST_SIZE = 8
LARGEST_SIZE = 4096

SIZE_WITHOUT_TWINS = 32
"""From this size on, every family has too many maps for one ever to be met again, even turned or mirrored."""

_MAPS_PER_TEST_MAP = 16
_MAPS_PER_VALIDATION_MAP = 64
_ENDS_TRIED_PER_MAP = 8


class Workshop(NamedTuple):
    """The settings and the working arrays of one family's generator. After `generate`, the arrays hold the new map."""

    family: int
    split: int
    avoids_twins: bool  # whether to skip a map whose turned or mirrored twin belongs to a later split
    walled: families.Walls  # the map inside MARGIN blocked cells
    legal_moves: NDArray[np.uint8]  # by cell
    spare: families.Walls  # scratch space, with the map's shape
    doors: NDArray[np.uint16]  # as `GridMap.doors`; it is empty in other families than "doors"
    stream: Stream
    search: PathSearch

    @classmethod
    def of(cls, family: str, size: int, split: str, movement: Movement) -> "Workshop":
        if family not in ALL_FAMILIES:
            raise unknown_name("family", family, ALL_FAMILIES)
        if split not in SPLITS:
            raise unknown_name("split", split, SPLITS)
        size = whole_number("size", size, SMALLEST_SIZE, LARGEST_SIZE)
        grid = Lattice.of((size, size), movement)
        return cls(
            family=ALL_FAMILIES.index(family),
            split=SPLITS.index(split),
            avoids_twins=size < SIZE_WITHOUT_TWINS,
            walled=np.ones((grid.stride, grid.stride), np.int8),
            legal_moves=grid.zeros(np.uint8),
            spare=np.zeros((size, size), np.int8),
            doors=np.zeros((size, size) if family == "doors" else (0, 0), np.uint16),
            stream=new_stream(0),
            search=PathSearch.on(grid),
        )

    @property
    def name(self) -> str:
        return f"{ALL_FAMILIES[self.family]}-{len(self.spare)}-{SPLITS[self.split]}"

    def problem(self, key: int) -> Problem:
        key = whole_number("a generated problem's key", key, 0, 2**63 - 1)
        start, goal, optimal_units = generate(self, key)
        walls = self.walled[MARGIN:-MARGIN, MARGIN:-MARGIN]
        costs = None
        if self.family == TERRAIN:
            costs = np.empty(walls.shape, np.uint8)
            families.draw_costs(costs, walls, key)
        doors = self.doors if self.family == DOORS else None
        grid_map = GridMap(walls.view(bool), f"{self.name}-{key}.map", costs=costs, doors=doors)
        problem = Problem(grid_map, start, goal)
        if costs is None:  # The search that proved the goal reachable has found the optimum too.
            grid = self.search.space
            movement = Movement(straight=grid.straight, diagonal=grid.diagonal, moves=grid.moves)
            problem.remember_optimal_cost(movement, optimal_units / grid.straight)
        return problem


def generate_problem(family: str, size: int = 32, key: int = 0, split: str = "train") -> Problem:
    """Return one problem of a generated family. The same arguments always give the same problem.

    Args:
        family: "rooms", "maze", "caves", "traps", "random", "terrain", or "doors" for rooms whose doors open and shut.
        size: The number of cells along a side of the map.
        key: Which of the family's problems to make.
        split: "train", "validation" or "test". No map is in two splits.
    """
    return Workshop.of(family, size, split, make_movement()).problem(key)


def workshop_name_of(grid_map: GridMap) -> str | None:
    """Return the name of the workshop that made a map, such as "rooms-32-train", or None for any other map."""
    made = re.fullmatch(rf"((?:{'|'.join(ALL_FAMILIES)})-\d+-(?:{'|'.join(SPLITS)}))-\d+\.map", grid_map.name)
    return made[1] if made else None


def is_held_out(crop: GridMap, source: GridMap) -> bool:
    """A small piece of a generated map can be a whole map of a later split than its source's."""
    workshop = workshop_name_of(source)
    if workshop is None or crop.width >= SIZE_WITHOUT_TWINS:
        return False
    split_of_source = SPLITS.index(workshop.rpartition("-")[2])
    return latest_split_of(crop.walled(MARGIN)) > split_of_source


@kernel(inline=False)
def generate(shop: Workshop, key: int) -> tuple[Position, Position, int]:
    """Draw the problem with this key, and return its start, its goal and its optimal cost in units, terrain aside."""
    grid = shop.search.space
    stream = shop.stream
    walls = shop.walled[MARGIN:-MARGIN, MARGIN:-MARGIN]
    stream[0] = scramble(np.uint64(key))
    while True:
        start, goal = _draw_ends(stream, len(walls))
        _draw_walls(shop, walls, start, goal)
        if _split_of(shop.walled, 0) != shop.split:
            continue
        if shop.avoids_twins and latest_split_of(shop.walled) > shop.split:
            continue
        find_legal_moves(shop.walled, shop.legal_moves)
        searches = 0
        draws = 1 if shop.family == TRAPS else 8 * _ENDS_TRIED_PER_MAP  # a trap was drawn for the first ends alone
        for _ in range(draws):
            here, there = cell_at(grid, start[0], start[1]), cell_at(grid, goal[0], goal[1])
            if shop.legal_moves[here] and shop.legal_moves[there] and searches < _ENDS_TRIED_PER_MAP:
                searches += 1
                cost = cheapest_cost(shop.search, KnownMoves(shop.legal_moves, grid.moves), here, there)
                if cost != NO_PATH:
                    return start, goal, cost
            start, goal = _draw_ends(stream, len(walls))


@kernel
def _draw_walls(shop: Workshop, walls: families.Walls, start: Position, goal: Position) -> None:
    if shop.family in (ROOMS, DOORS):
        families.draw_rooms(walls, shop.stream, shop.doors)
    elif shop.family == MAZE:
        families.draw_maze(walls, shop.stream, shop.spare)
    elif shop.family in (CAVES, TERRAIN):
        families.draw_caves(walls, shop.stream, shop.spare, 108 if shop.family == CAVES else 88)
    elif shop.family == TRAPS:
        families.draw_traps(walls, shop.stream, start, goal)
    else:
        families.draw_noise(walls, shop.stream, 64)


@kernel(inline=False)
def _draw_ends(stream: Stream, size: int) -> tuple[Position, Position]:
    """Draw two cells at least half the map apart."""
    while True:
        start = random_below(stream, size), random_below(stream, size)
        goal = random_below(stream, size), random_below(stream, size)
        if 2 * max(abs(start[0] - goal[0]), abs(start[1] - goal[1])) >= size:
            return start, goal


@kernel(inline=False)
def latest_split_of(walled: families.Walls) -> int:
    """Of the splits that a square map's eight orientations fall in, return the last in the order of `SPLITS`."""
    latest = TRAIN
    for orientation in range(8):
        latest = max(latest, _split_of(walled, orientation))
    return latest


@kernel
def _split_of(walled: families.Walls, orientation: int) -> int:
    """The walls alone decide a map's split, so no map can be in two, whichever keys lead to it.

    The three bits of `orientation` mirror the map from top to bottom, from left to right, and in its diagonal.
    """
    digest = np.uint64(0)
    last = len(walled) - 1
    for y in range(len(walled)):
        weighted = 0
        for x in range(len(walled)):
            row = unsigned(last - y if orientation & 1 else y)
            column = unsigned(last - x if orientation & 2 else x)
            wall = walled[column, row] if orientation & 4 else walled[row, column]
            weighted += wide(wall) * (x * x + 1)
        digest = scramble(digest + np.uint64(weighted))
    if digest % np.uint64(_MAPS_PER_TEST_MAP) == 0:
        return TEST
    return VALIDATION if digest % np.uint64(_MAPS_PER_VALIDATION_MAP) == 1 else TRAIN
