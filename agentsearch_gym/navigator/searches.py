"""The searches of a team's sightings that are not an agent's: for a cell to aim at, and for a way round strangers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core import paths
from agentsearch_gym.core.estimate import OpenDistance, WeightedDistance
from agentsearch_gym.core.space import INFINITY, each_move, possible_moves, without_move
from agentsearch_gym.grid.lattice import cell_at, move_cost, neighbour, open_distance, position_of
from agentsearch_gym.grid.sightings import SEEN_BLOCKED, Sightings
from agentsearch_gym.jit import kernel, wide


class _Avoiding(NamedTuple):
    """The sightings, without the moves into some cells. A diagonal move may still pass such a cell."""

    sightings: Sightings
    avoided: NDArray[np.bool_]  # by cell


@possible_moves.on(_Avoiding)
def _moves_avoiding(ground: _Avoiding, cell: int) -> int:
    moves = possible_moves(ground.sightings, cell)
    for move in each_move(moves):
        if ground.avoided[neighbour(ground.sightings.grid, cell, move)]:
            moves = without_move(moves, move)
    return moves


@kernel
def nearest_open(sightings: Sightings, avoided: NDArray[np.bool_], goal: int, here: int) -> int:
    """Return the cell nearest the goal that is neither a wall nor avoided. Ties go to the one nearest `here`.

    It tries ever larger squares round the goal, until none of their cells can be as near as the best.
    """
    grid = sightings.grid
    goal_x, goal_y = position_of(grid, goal)
    best, best_rank = here, (INFINITY, INFINITY)
    for radius in range(max(grid.width, grid.height)):
        if radius * grid.straight > best_rank[0]:
            break
        for y in range(max(goal_y - radius, 0), min(goal_y + radius + 1, grid.height)):
            is_whole_row = abs(y - goal_y) == radius
            for x in range(goal_x - radius, goal_x + radius + 1, 1 if is_whole_row else 2 * radius):
                cell = wide(cell_at(grid, x, y))
                if 0 <= x < grid.width and not sightings.seen[cell] & SEEN_BLOCKED and not avoided[cell]:
                    rank = open_distance(grid, cell, goal), open_distance(grid, cell, here)
                    if rank < best_rank:
                        best, best_rank = cell, rank
    return best


@kernel
def nearest_reached(sightings: Sightings, search: paths.PathSearch, goal: int, here: int) -> int:
    """Return the cell nearest the goal among those that the latest search reached, with ties as in `nearest_open`."""
    grid = sightings.grid
    best, best_rank = here, (INFINITY, INFINITY)
    for reached in search.reached[: search.state.reached]:
        cell = wide(reached)
        rank = open_distance(grid, cell, goal), open_distance(grid, cell, here)
        if rank < best_rank:
            best, best_rank = cell, rank
    return best


def doubtful_walls_round(sightings: Sightings, cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the walls that share a side with any of these cells, and are not lasting. One may be listed twice."""
    stride = sightings.grid.stride
    sides = [cells + offset for offset in (-stride, -1, 1, stride)]
    walls = np.concatenate([side[sightings.seen[side] & SEEN_BLOCKED != 0] for side in sides])
    doubtful: NDArray[np.int64] = walls[~sightings.past["is_lasting"][walls]]
    return doubtful


@kernel
def spread(sightings: Sightings, search: paths.PathSearch, middle: int, count: int) -> None:
    """Reach the `count` cells that are the shortest walk from one cell, and their neighbours."""
    paths.begin(search, middle)
    no_estimate = WeightedDistance(target=middle, weight=0.0, highest=0, consistent=True)
    paths.resume(search, sightings, no_estimate, paths.NO_PATH, count)


@kernel
def has_way_round(
    sightings: Sightings, search: paths.PathSearch, avoided: NDArray[np.bool_], here: int, aim: int
) -> bool:
    """Search for a shortest way that enters no avoided cell. It begins at the aim, for `next_on_way` to follow."""
    if avoided[aim]:
        return False
    return paths.a_star(search, _Avoiding(sightings, avoided), OpenDistance(here), aim) != paths.NO_PATH


@kernel
def next_on_way(sightings: Sightings, search: paths.PathSearch, cell: int) -> int:
    """Return the neighbour by which the way to where the latest search began is the shortest."""
    grid = sightings.grid
    best, least = cell, INFINITY
    for move in each_move(possible_moves(sightings, cell)):
        there = wide(neighbour(grid, cell, move))
        cost = move_cost(grid, move) + paths.cost_to(search, there)
        if cost < least:
            best, least = there, cost
    return best
