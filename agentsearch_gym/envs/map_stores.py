"""Where a batch keeps its maps: listed ones once for all the environments, and generated ones once for each."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core import paths, space
from agentsearch_gym.envs.batch import Batch, begin_trial, set_ends
from agentsearch_gym.envs.episodes import Reals, Records, Rows
from agentsearch_gym.envs.observations import copy_block
from agentsearch_gym.envs.problem_sources import GeneratedProblems, ListedProblems, ProblemSource
from agentsearch_gym.grid.lattice import MARGIN, Lattice, cell_at
from agentsearch_gym.grid.moves import Movement
from agentsearch_gym.grid.terrain import Terrain
from agentsearch_gym.jit import cut_out, kernel, record_type
from agentsearch_gym.jit.threads import count_parts, share_out
from agentsearch_gym.problems.generators.families import draw_costs
from agentsearch_gym.problems.generators.workshop import Workshop, generate
from agentsearch_gym.problems.problem import Problem
from agentsearch_gym.problems.scenario import ROW, Scenario

_PLACE = record_type([(name, np.int64) for name in ("walls_at", "moves_at", "width", "height")])
_MOST_CELLS_FOR_ALL_CORES = 1024 * 1024

_Tools: TypeAlias = tuple[Workshop, paths.PathSearch | None]
"""What a thread needs in order to generate maps. The search finds optimal costs on terrain."""


def store_bytes(source: ProblemSource, count: int, radius: int, changing: bool) -> int:
    """Return what the maps of `count` environments will take, before they are stored."""
    bytes_a_cell = 1  # for the walls
    if source.terrain:
        bytes_a_cell += 1
    if source.doors:
        bytes_a_cell += 2

    def map_bytes(shape: tuple[int, int]) -> int:
        legal_moves = _area(shape, MARGIN)
        return bytes_a_cell * _area(shape, radius) + legal_moves

    if isinstance(source, ListedProblems) and not changing:
        return sum(map_bytes(each.shape) for each in source.maps)
    return count * map_bytes(source.shape)


def count_searchers(searches: int, shape: tuple[int, int], threads: int | None) -> int:
    """Return how many threads are to share this many searches. Each needs some 50 bytes for every cell of the map."""
    cells = shape[0] * shape[1]
    if threads is None and cells > _MOST_CELLS_FOR_ALL_CORES:
        threads = 1
    return count_parts(searches, 8 * cells, threads)


def make_store(
    source: ProblemSource, count: int, radius: int, movement: Movement, changing: bool
) -> "ListedMaps | DrawnMaps":
    """Make the store for a source. It has the maps' arrays that `Batch` describes, and two methods.

    `begin_episodes` sets up the rows' problems where they are new, and puts their walkers on the start.
    `optimal_costs` returns those of the rows' problems.
    """
    if isinstance(source, ListedProblems) and not changing:
        return ListedMaps(source, radius, movement)
    return DrawnMaps(source, count, radius, movement)


class ListedMaps:
    """A store that holds each of a scenario's maps once."""

    def __init__(self, source: ListedProblems, radius: int, movement: Movement) -> None:
        self._source = source
        self._movement = movement
        self.walls, walls_at = _end_to_end([each.walled(radius).ravel() for each in source.maps])
        self.legal_moves, moves_at = _end_to_end([each.legal_moves for each in source.maps])
        self.doors, _ = _end_to_end([each.doors_within(radius) for each in source.maps])
        self.costs = None
        if source.terrain:
            self.costs, _ = _end_to_end([each.costs_within(radius).ravel() for each in source.maps])
        self._places = np.zeros(len(source.maps), _PLACE)
        self._places["walls_at"] = walls_at
        self._places["moves_at"] = moves_at
        self._places["width"] = [each.width for each in source.maps]
        self._places["height"] = [each.height for each in source.maps]
        if isinstance(source.problems, Scenario):
            self._problems = source.problems.rows
        else:
            self._problems = np.zeros(1, ROW)
            self._problems["start"] = source.problem(0).start
            self._problems["goal"] = source.problem(0).goal
        self._optima = np.full(source.count, np.nan)  # each is found when an episode first ends on it

    def begin_episodes(self, batch: Batch, rows: Rows, threads: int | None) -> None:
        _begin_listed(batch, rows, self._problems, self._places)

    def optimal_costs(self, batch: Batch, rows: Rows) -> Reals:
        keys = batch.episodes["key"][rows]
        not_yet_found = keys[np.isnan(self._optima[keys])]
        for key in set(not_yet_found.tolist()):
            self._optima[key] = self._source.problem(key).optimal_cost_under(self._movement)
        return self._optima.take(keys)


class DrawnMaps:
    """A store with room for one map for each environment, which is drawn or copied for each new problem."""

    def __init__(self, source: ProblemSource, count: int, radius: int, movement: Movement) -> None:
        self._source = source
        self._movement = movement
        self.walls = np.ones(count * _area(source.shape, radius), np.int8)
        self.legal_moves = np.zeros(count * _area(source.shape, MARGIN), np.uint8)
        self.costs = np.zeros(len(self.walls), np.uint8) if source.terrain else None
        self.doors = np.zeros(len(self.walls) if source.doors else 0, np.uint16)
        self._optima = np.zeros(count)
        self._tools: list[_Tools] = []  # one for each thread; there are none if the maps are copied and not generated
        if isinstance(source, GeneratedProblems):
            search = None
            if source.terrain:
                grid = Lattice.of(source.shape, movement)
                search = paths.PathSearch.on(Terrain.known(grid, grid.zeros(np.uint8)))
            self._tools.append((source.workshop, search))

    def begin_episodes(self, batch: Batch, rows: Rows, threads: int | None) -> None:
        def draw(part: slice, tools: _Tools) -> None:
            shop, search = tools
            _draw_generated(batch, new[part], shop, self.doors, self._optima)
            if search:
                _lay_terrain(batch, new[part], search, self._optima)

        new = rows[batch.episodes["is_new"][rows]]
        if self._tools:
            share_out(draw, len(new), count_searchers(len(new), self._source.shape, threads), self._tools)
        else:
            for row in new.tolist():
                problem = self._source.problem(int(batch.episodes["key"][row]))
                self.lay(batch, row, problem)
                set_ends(batch, row, problem.start, problem.goal)
        _begin_trials(batch, rows)

    def optimal_costs(self, batch: Batch, rows: Rows) -> Reals:
        return self._optima[rows]

    def lay(self, batch: Batch, row: int, problem: Problem) -> None:
        """Copy a problem's map into a row's room."""
        grid_map = problem.map
        radius = batch.radius
        count = len(batch.walkers)
        walker = batch.walkers[row]
        walker.walls_at = row * len(self.walls) // count
        walker.moves_at = row * len(self.legal_moves) // count
        walker.height, walker.width = grid_map.shape
        self.legal_moves[walker.moves_at : walker.moves_at + len(grid_map.legal_moves)] = grid_map.legal_moves
        room = slice(walker.walls_at, walker.walls_at + _area(grid_map.shape, radius))
        self.walls[room] = grid_map.walled(radius).ravel()
        if self.costs is not None:
            self.costs[room] = grid_map.costs_within(radius).ravel()
        if len(self.doors):
            self.doors[room] = grid_map.doors_within(radius)
        self._optima[row] = problem.least_cost_under(self._movement)


def _area(shape: tuple[int, int], margin: int) -> int:
    return (shape[0] + 2 * margin) * (shape[1] + 2 * margin)


def _end_to_end(arrays: list[NDArray[space.Scalar]]) -> tuple[NDArray[space.Scalar], list[int]]:
    """Join arrays, and say where each begins. A single array is not copied."""
    starts = np.cumsum([0, *map(len, arrays[:-1])]).tolist()
    joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return joined, starts


@kernel
def _begin_listed(batch: Batch, rows: Rows, problems: Records, places: Records) -> None:
    for row in rows:
        walker = batch.walkers[row]
        episode = batch.episodes[row]
        if episode.is_new:
            problem = problems[episode.key]
            start, goal = problem.start, problem.goal
            place = places[problem.map]
            walker.walls_at = place.walls_at
            walker.moves_at = place.moves_at
            walker.width, walker.height = place.width, place.height
            set_ends(batch, row, (start[0], start[1]), (goal[0], goal[1]))
        begin_trial(batch, row)


@kernel
def _draw_generated(batch: Batch, rows: Rows, shop: Workshop, doors: NDArray[np.uint16], optima: Reals) -> None:
    """Generate each row's map in the workshop, and copy it into the row's room."""
    size = len(shop.spare)
    pitch = size + 2 * batch.radius
    for row in rows:
        walker = batch.walkers[row]
        start, goal, units = generate(shop, batch.episodes[row].key)
        optima[row] = units / space.unit_of(shop.search.space)
        walker.walls_at = row * pitch * pitch
        walker.moves_at = row * len(shop.legal_moves)
        walker.width = walker.height = size
        inside = walker.walls_at + batch.radius * (pitch + 1)  # the map's first cell, within the border
        for y in range(size):
            copy_block(batch.walls, inside + y * pitch, 0, shop.walled[y + MARGIN], MARGIN, 0, (1, size))
        for y in range(len(shop.doors)):
            for x in range(size):
                doors[inside + y * pitch + x] = shop.doors[y, x]
        legal_moves = batch.legal_moves[walker.moves_at :]
        for cell in range(len(shop.legal_moves)):
            legal_moves[cell] = shop.legal_moves[cell]
        set_ends(batch, row, start, goal)


@kernel
def _lay_terrain(batch: Any, rows: Rows, search: paths.PathSearch, optima: Reals) -> None:
    """Give the rows' fresh maps their costs, and find their optima again."""
    grid = search.space.grid
    radius = batch.radius
    shape = (grid.height, grid.width)
    layout = (len(batch.walkers), grid.height + 2 * radius, grid.width + 2 * radius)  # indexed [row, y, x]
    for row in rows:
        walker = batch.walkers[row]
        costs = cut_out(batch.costs.reshape(layout)[row], radius, radius, shape)
        walls = cut_out(batch.walls.reshape(layout)[row], radius, radius, shape)
        draw_costs(costs, walls, batch.episodes[row].key)
        for y in range(grid.height):
            for x in range(grid.width):
                search.space.surcharge[cell_at(grid, x, y)] = max(costs[y, x], 1) - 1
        known = paths.KnownMoves(batch.legal_moves[walker.moves_at :], grid.moves)
        units = paths.cheapest_cost(search, known, walker.start, walker.goal)
        optima[row] = units / space.unit_of(search.space)


@kernel
def _begin_trials(batch: Batch, rows: Rows) -> None:
    for row in rows:
        begin_trial(batch, row)
