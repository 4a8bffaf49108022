"""`Expert`: best moves and distances to the goal for a whole batch. It reads the maps, so it is for training only."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from agentsearch_gym.core import estimate, paths, space
from agentsearch_gym.core.reprs import counted
from agentsearch_gym.envs.aids import tiles
from agentsearch_gym.envs.aids.belief import BeliefEncoder, Memory
from agentsearch_gym.envs.aids.vector_wrapper import VectorLearningAids
from agentsearch_gym.envs.episodes import Flags, Ints, Reals, Records
from agentsearch_gym.envs.map_stores import count_searchers
from agentsearch_gym.envs.vector_env import GridVectorEnv, check_memory
from agentsearch_gym.errors import InputError, true_or_false, unknown_name
from agentsearch_gym.grid.lattice import MARGIN, Lattice, move_cost, neighbour
from agentsearch_gym.grid.map import find_legal_moves
from agentsearch_gym.jit import Record, kernel, unsigned, wide
from agentsearch_gym.jit.threads import check_threads, share_out


class Advice(NamedTuple):
    """What the expert advises. Each array has an entry for each environment.

    Attributes:
        actions: The best action, or the first of them if several are as good.
        distances: The distance to the goal.
        action_costs: The distance to the goal by way of each action, indexed [environment, action]. It is inf for an
            illegal action.
    """

    actions: Ints
    distances: Reals
    action_costs: Reals


class Expert:
    """Advises the environments of a compiled batch, wherever they stand. Nothing that it knows enters an observation.

    It prices each move as if it did not slip. On the map, it takes the doors beyond the next move to be open. On the
    belief, each cell is as it was last seen, and if that leaves no route it gives the map's advice instead. If the map
    has none either, every cost is inf.

    Args:
        envs: A batch from `gym.make_vec`, under any wrappers.
        knows: "map" for true distances. "belief" for those of replanning A*, which takes unseen cells to be free;
            that needs `with_aids(envs, belief=True)`.
        cautious: On the belief, take unseen cells to be blocked once a trial has arrived, and so stop exploring.
        threads: The most threads that search, by default the batch's. The advice is the same for any number.
    """

    def __init__(
        self, envs: VectorEnv[Any, Any, Any], knows: str = "map", cautious: bool = False, threads: int | None = None
    ) -> None:
        base = getattr(envs, "unwrapped", None)
        if not isinstance(base, GridVectorEnv):
            raise InputError("an expert needs a compiled batch of grids from gym.make_vec; it may be a batch of one")
        if base.settings.terrain:
            raise InputError("the expert serves plain grids, not terrain")
        if knows not in ("map", "belief"):
            raise unknown_name("kind of knowledge", knows, ["map", "belief"])
        self._env = base
        self._cautious = true_or_false("cautious", cautious)
        self._threads = check_threads(threads) or base.threads
        self._beliefs = _beliefs_in(envs) if knows == "belief" else None
        grid = Lattice.of(base.source.shape, base.settings.movement)
        count = 1 if self._beliefs else base.num_envs  # on the belief, no labels are kept between calls
        check_memory(8 * grid.size * count, f"the distances of {count:,} environments on maps of this size")
        self._searches = [paths.PathSearch.on(grid)]  # one for each thread
        self._labels = np.empty((count, grid.size), np.int64)
        self._keys = np.full(base.num_envs, -1)  # of the problem that each row of labels is for
        self._on_map: Expert | None = None  # advises where a belief that is out of date leaves no route
        if self._beliefs and base.settings.may_change:
            self._on_map = Expert(envs, threads=threads)

    def __repr__(self) -> str:
        knows = "belief" if self._beliefs else "map"
        return f"Expert({counted(self._env.num_envs, 'environment')}, knows={knows!r})"

    def advise(self) -> Advice:
        """Advise every environment where it now stands.

        True distances take one search for each problem. Those on the belief or in a `changing` batch take one for
        each call.

        Returns:
            The best action, the distance to the goal and the cost of each action, for each environment.
        """
        env = self._env
        beliefs = self._beliefs
        env.require_reset()
        costs = np.empty((env.num_envs, env.settings.movement.connectivity))
        keys = env.episodes.records["key"]
        is_new = (keys != self._keys) | env.settings.changing

        def advise_part(part: slice, search: paths.PathSearch) -> None:
            walkers = env.walkers[part]
            out = costs[part]
            if beliefs:
                _advise_on_beliefs(walkers, part.start, beliefs.memory, self._cautious, search, out)
            else:
                _advise_on_maps(walkers, env.legal_moves, is_new[part], self._labels[part], search, out)
                self._keys[part] = keys[part]

        searches_needed = env.num_envs if beliefs else int(is_new.sum())
        parts = count_searchers(searches_needed, env.source.shape, self._threads)
        share_out(advise_part, env.num_envs, parts, self._searches)
        if self._on_map:
            has_no_route = np.isinf(costs).all(axis=1)
            if has_no_route.any():
                costs[has_no_route] = self._on_map.advise().action_costs[has_no_route]
        elif env.settings.doors and not beliefs:
            costs[~env.action_masks()] = np.inf
        distances = np.where(env.walkers["cell"] == env.walkers["goal"], 0, costs.min(axis=1))
        return Advice(actions=costs.argmin(axis=1), distances=distances, action_costs=costs)


def _beliefs_in(envs: object) -> BeliefEncoder:
    while envs is not None:
        if isinstance(envs, VectorLearningAids) and isinstance(envs.aids.encoder, BeliefEncoder):
            return envs.aids.encoder
        envs = getattr(envs, "env", None)
    raise InputError('knows="belief" needs environments under with_aids(envs, belief=True)')


@kernel
def _advise_on_maps(
    walkers: Records,
    legal_moves: NDArray[np.uint8],
    is_new: Flags,
    labels: Ints,
    shared: paths.PathSearch,
    costs: Reals,
) -> None:
    """The environments share one open list, so a new problem is searched to the end, and only its labels are kept."""
    for row, walker in enumerate(walkers):
        grid = _grid_of(walker, shared.space)
        search = paths.PathSearch(
            space=grid, labels=labels[row], reached=shared.reached, open=shared.open, state=shared.state
        )
        known = paths.KnownMoves(legal_moves[walker.moves_at :], search.space.moves)
        if is_new[row]:
            labels[row, : (walker.height + 2 * MARGIN) * walker.stride] = paths.UNREACHED
            paths.begin(search, walker.goal)
            _search_until(search, known, walker, paths.NO_PATH)
        _write_costs(search, known, walker, costs[row])


@kernel(allocates=True)
def _advise_on_beliefs(
    walkers: Records, first_row: int, memory: Memory, cautious: bool, shared: paths.PathSearch, costs: Reals
) -> None:
    walls = np.empty(len(shared.labels), np.int8)
    moves = np.empty(len(shared.labels), np.uint8)
    for row, walker in enumerate(walkers, first_row):
        lines = walker.height + 2 * MARGIN
        believed = walls[: lines * walker.stride].reshape(lines, walker.stride)
        keeps_to_the_seen = cautious and memory.walks[row].has_arrived
        _draw_belief(memory, row, keeps_to_the_seen, believed, moves)
        grid = _grid_of(walker, shared.space)
        search = paths.PathSearch(
            space=grid, labels=shared.labels, reached=shared.reached, open=shared.open, state=shared.state
        )
        paths.begin(search, walker.goal)
        _write_costs(search, paths.KnownMoves(moves, search.space.moves), walker, costs[row - first_row])


@kernel(inline=False)
def _draw_belief(memory: Memory, row: int, cautious: bool, walls: NDArray[np.int8], moves: NDArray[np.uint8]) -> None:
    """Fill in the walls that an agent has seen, inside MARGIN blocked cells, and the moves that they leave.

    If it is `cautious`, the cells that it has not seen are walls too.
    """
    height, width = walls.shape[0] - 2 * MARGIN, walls.shape[1] - 2 * MARGIN
    walls[:, :] = 1
    for top in range(0, height, tiles.SIDE):
        for left in range(0, width, tiles.SIDE):
            tile = memory.tiles.counts[tiles.to_read(memory.tiles, row, 0, left, top)[0]]
            for y in range(min(tiles.SIDE, height - top)):
                line = walls[MARGIN + top + y, MARGIN + left :]
                for x in range(min(tiles.SIDE, width - left)):
                    cell = tile[unsigned(y), unsigned(x)]
                    line[unsigned(x)] = 1 - cell.free if cautious else cell.walls
    find_legal_moves(walls, moves)


@kernel
def _grid_of(walker: Record, largest: Lattice) -> Lattice:
    """Return the lattice of a walker's map, given that of the batch's largest."""
    _, _, _, straight, diagonal, moves = largest
    return Lattice(wide(walker.width), wide(walker.height), wide(walker.stride), straight, diagonal, moves)


@kernel(inline=False)
def _search_until(search: paths.PathSearch, known: paths.KnownMoves, walker: Record, cell: int) -> None:
    """Go on with A* from the goal towards the walker, until it has the true distance of `cell`."""
    paths.resume(search, known, estimate.OpenDistance(wide(walker.cell)), cell, paths.NO_LIMIT)


@kernel
def _write_costs(search: paths.PathSearch, known: paths.KnownMoves, walker: Record, costs: Reals) -> None:
    """Work out the distance to the goal by way of each action, searching further wherever that is needed."""
    grid = search.space
    for action in range(len(costs)):
        move = action * (8 // len(costs))
        costs[action] = np.inf
        if space.has_move(space.possible_moves(known, walker.cell), move):
            cell = wide(neighbour(grid, walker.cell, move))
            if not paths.is_closed(search, cell):
                _search_until(search, known, walker, cell)
            if paths.cost_to(search, cell) < space.INFINITY:
                costs[action] = (move_cost(grid, move) + paths.cost_to(search, cell)) / grid.straight
