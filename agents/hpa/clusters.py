"""HPA*'s abstract graph: square clusters, the transitions between them, and the distances within each.

An entrance is a longest run of cells along one side of a cluster from which the next cluster can be entered. It has a
transition in its middle, or one at each end if it is 6 cells wide or more. A transition's two cells are nodes.

Each part is worked out when it is first asked for, and again after a wall has changed it. Finding a cluster's nodes is
one update, and one more for each node, as labelling a sector is for Sector-LRTA*. Storing a node's distances is one
update, and the search for them counts as any search does. A cluster with no known wall needs no search.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.core.estimate import WeightedDistance
from agentsearch_gym.core.paths import NO_PATH, PathSearch, a_star, cost_to
from agentsearch_gym.core.space import NO_MOVES, with_move, without_move_if
from agentsearch_gym.core.tally import new_tally
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.moves import MOVE_NAMES, Movement, legal_among
from agentsearch_gym.jit import record_type, wide
from agentsearch_gym.jit.zeros import lazy_zeros

WIDE_ENTRANCE = 6
NO_SLOT = -1
NORTH, EAST, SOUTH, WEST = SIDES = tuple(MOVE_NAMES.index(name) for name in "NESW")

_CLUSTER = record_type(nodes=np.int32, has_nodes=np.bool_, has_walls=np.bool_)
_NODE = record_type(cell=np.uint32, exits=np.uint8, has_distances=np.bool_)


class Clusters(NamedTuple):
    grid: tk.Lattice
    side: int  # the length of a cluster's side, in cells
    across: int  # how many clusters are in one row
    clusters: NDArray[np.void]  # by cluster: how many nodes it has, if they have been found
    nodes: NDArray[np.void]  # [cluster, slot]: a cell, and the set of its moves that are transitions
    distances: NDArray[np.int64]  # [cluster, slot, slot]: the cheapest path within the cluster, or INFINITY

    @classmethod
    def unknown(cls, grid: tk.Lattice, side: int) -> "Clusters":
        across = math.ceil(grid.width / side)
        count = across * math.ceil(grid.height / side)
        slots = 4 * math.ceil(side / 2)  # on each side, every other cell may be a node
        return cls(
            grid=grid,
            side=side,
            across=across,
            clusters=lazy_zeros(count, _CLUSTER),
            nodes=lazy_zeros(count * slots, _NODE).reshape(count, slots),
            distances=lazy_zeros(count * slots**2, np.int64).reshape(count, slots, slots),
        )


@lru_cache(maxsize=2)
def clusters_of(grid_map: GridMap, movement: Movement, side: int) -> Clusters:
    """Return a known map's clusters, with every part worked out. Agents share them, and so must not change them."""
    briefing = tk.Briefing(
        start=(0, 0),
        goal=(0, 0),
        sensing_radius=None,
        map_id=grid_map.digest,
        known_map=grid_map,
        shape=grid_map.shape,
        movement=movement,
        line_of_sight=False,
    )
    graph = Clusters.unknown(briefing.grid, side)
    search = PathSearch.on(briefing.grid)
    belief = tk.Belief.empty(briefing, new_tally())
    graph.clusters["has_walls"] = True
    for first in range(0, len(graph.clusters), graph.across):  # by rows, so that Ctrl-C is heard
        _work_out(graph, belief, search, first, first + graph.across)
    return graph


@tk.kernel
def _work_out(graph: Clusters, belief: tk.Belief, search: PathSearch, first: int, end: int) -> None:
    for cluster in range(first, end):
        for slot in range(count_nodes(graph, belief, cluster)):
            store_distances(graph, belief, search, cluster, slot)


class Within(NamedTuple):
    """A belief that allows no move out of one cluster."""

    belief: tk.Belief
    bounds: tuple[int, int, int, int]


@tk.possible_moves.on(Within)
def _moves_within(within: Within, cell: int) -> int:
    x, y = tk.position_of(within.belief.grid, cell)
    left, top, right, bottom = within.bounds
    moves = tk.possible_moves(within.belief, cell)
    moves = without_move_if(moves, WEST, x == left)
    moves = without_move_if(moves, EAST, x == right)
    moves = without_move_if(moves, NORTH, y == top)
    moves = without_move_if(moves, SOUTH, y == bottom)
    return legal_among(moves)  # drops each diagonal that has lost a straight move beside it


@tk.kernel
def bounds_of(graph: Clusters, cluster: int) -> tuple[int, int, int, int]:
    """Return the x and y of a cluster's first cell, and of its last."""
    left = cluster % graph.across * graph.side
    top = cluster // graph.across * graph.side
    right = min(left + graph.side, graph.grid.width) - 1
    bottom = min(top + graph.side, graph.grid.height) - 1
    return left, top, right, bottom


@tk.kernel
def cluster_of(graph: Clusters, cell: int) -> int:
    x, y = tk.position_of(graph.grid, cell)
    return y // graph.side * graph.across + x // graph.side


@tk.kernel
def add_wall(graph: Clusters, cell: int) -> None:
    """Forget the nodes of a new wall's cluster, and of those that it borders on."""
    graph.clusters[cluster_of(graph, cell)].has_walls = True
    graph.clusters[cluster_of(graph, cell)].has_nodes = False
    x, y = tk.position_of(graph.grid, cell)
    for move in SIDES:
        if 0 <= x + tk.DX[move] < graph.grid.width and 0 <= y + tk.DY[move] < graph.grid.height:
            graph.clusters[cluster_of(graph, tk.neighbour(graph.grid, cell, move))].has_nodes = False


@tk.kernel
def count_nodes(graph: Clusters, belief: tk.Belief, cluster: int) -> int:
    """Return how many nodes a cluster has, finding them first if need be. Call this before reading them."""
    if not graph.clusters[cluster].has_nodes:
        _find_nodes(graph, belief, cluster)
    return wide(graph.clusters[cluster].nodes)


@tk.kernel
def slot_of(graph: Clusters, cluster: int, cell: int) -> int:
    """Return a cell's place among its cluster's nodes, or NO_SLOT."""
    for slot in range(graph.clusters[cluster].nodes):
        if graph.nodes[cluster, slot].cell == cell:
            return slot
    return NO_SLOT


@tk.kernel(inline=False)
def _find_nodes(graph: Clusters, belief: tk.Belief, cluster: int) -> None:
    grid = graph.grid
    left, top, right, bottom = bounds_of(graph, cluster)
    graph.clusters[cluster].nodes = 0
    graph.clusters[cluster].has_nodes = True
    for way_out in SIDES:
        x = right if way_out == EAST else left
        y = bottom if way_out == SOUTH else top
        corner = tk.cell_at(grid, x, y)
        runs_across = way_out in (NORTH, SOUTH)
        along = 1 if runs_across else grid.stride  # from one cell of this side to the next
        length = right - left + 1 if runs_across else bottom - top + 1
        width = 0  # of the entrance so far
        for place in range(length + 1):
            if place < length and tk.has_move(tk.possible_moves(belief, corner + place * along), way_out):
                width += 1
            elif width > 0:
                first, last = place - width, place - 1
                if width < WIDE_ENTRANCE:
                    first = last = (first + last) // 2
                _add_transition(graph, cluster, corner + first * along, way_out)
                _add_transition(graph, cluster, corner + last * along, way_out)
                width = 0
    belief.tally.updates += 1 + graph.clusters[cluster].nodes


@tk.kernel
def _add_transition(graph: Clusters, cluster: int, cell: int, way_out: int) -> None:
    slot = slot_of(graph, cluster, cell)
    if slot == NO_SLOT:
        slot = wide(graph.clusters[cluster].nodes)
        graph.clusters[cluster].nodes += 1
        new = graph.nodes[cluster, slot]
        new.cell = cell
        new.exits = NO_MOVES
        new.has_distances = False
    graph.nodes[cluster, slot].exits = with_move(wide(graph.nodes[cluster, slot].exits), way_out)


@tk.kernel
def store_distances(graph: Clusters, belief: tk.Belief, search: PathSearch, cluster: int, slot: int) -> None:
    """Store a node's distances to the other nodes of its cluster, unless they are stored already."""
    node = graph.nodes[cluster, slot]
    if not node.has_distances:
        measure_from(graph, belief, search, wide(node.cell), wide(node.cell), graph.distances[cluster, slot])
        node.has_distances = True


@tk.kernel(inline=False)
def measure_from(
    graph: Clusters, belief: tk.Belief, search: PathSearch, cell: int, other: int, distances: NDArray[np.int64]
) -> int:
    """Fill in the distances from a cell to its cluster's nodes.

    Return the distance to `other` within the cluster, or INFINITY if there is no such path.
    """
    cluster = cluster_of(graph, cell)
    has_walls = graph.clusters[cluster].has_walls
    if has_walls:
        search_within(search, Within(belief, bounds_of(graph, cluster)), cell, NO_PATH)
    for slot in range(count_nodes(graph, belief, cluster)):
        node = wide(graph.nodes[cluster, slot].cell)
        distances[slot] = cost_to(search, node) if has_walls else tk.open_distance(graph.grid, cell, node)
    belief.tally.updates += 1
    if cluster_of(graph, other) != cluster:
        return tk.INFINITY
    return cost_to(search, other) if has_walls else tk.open_distance(graph.grid, cell, other)


@tk.kernel
def search_within(search: PathSearch, within: Within, cell: int, target: int) -> None:
    """Run A* within a cluster. If `target` is NO_PATH, run Dijkstra's algorithm to every cell that can be reached."""
    weight = 0.0 if target == NO_PATH else 1.0
    estimate = WeightedDistance(target=target, weight=weight, highest=tk.INFINITY, consistent=True)
    a_star(search, within, estimate, cell)
    tk.count_search(within.belief.tally, search.state.expansions, search.state.reached)
