"""Building a hierarchy: group a level, make a node of each group, lift the edges, and repeat."""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction import edits, rules
from agentsearch_gym.agents.abstraction.graph import Graph, across, edge_slots, group_of, place_of
from agentsearch_gym.agents.abstraction.variants import Variant
from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.network import Network
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.moves import Movement
from agentsearch_gym.jit import kernel, rng, unsigned

MOST_CELLS = 8192 * 8192
MOST_EXTRA_NODES = 2**24
"""The most abstract nodes beyond two for each cell.

If each level takes only a few leaves off a hub, the total grows as the square of the map's area.
"""

EdgeList = NDArray[np.uint32]
"""A level's edges, as rows of two nodes. Their order gives each node its neighbour order."""


def check_area(shape: tuple[int, int]) -> None:
    if shape[0] * shape[1] > MOST_CELLS:
        raise InputError(f"a hierarchy can cover at most {MOST_CELLS:,} cells, not {shape[1]}×{shape[0]}")


def check_map(grid_map: GridMap) -> None:
    check_area(grid_map.shape)
    if grid_map.costs is not None:
        raise InputError(f"{grid_map.name}: a hierarchy cannot serve terrain costs; give the map without them")


def build_on_map(grid_map: GridMap, movement: Movement, variant: Variant, seed: int) -> Graph:
    check_map(grid_map)
    graph = Graph.of_map(grid_map, movement)
    return _add_levels(graph, np.flatnonzero(graph.moves != 0).astype(np.uint32), variant, seed)


def build_on_network(network: Network, variant: Variant, seed: int) -> Graph:
    variant.check_needs_no_grid(network.name)
    graph = Graph.of_network(network)
    return _add_levels(graph, graph.with_edges(graph.first_placed, graph.first_abstract), variant, seed)


def _add_levels(graph: Graph, nodes: NDArray[np.uint32], variant: Variant, seed: int) -> Graph:
    """Build all the levels above level 0. `nodes` are the nodes of level 0 that have an edge."""
    sizes = graph.level_sizes.tolist()
    stream = rng.new_stream(seed)
    edges: EdgeList = np.empty((0, 2), np.uint32)  # level 0 needs no list, since its edges are in node order
    while len(nodes):
        seeds = rules.shuffled(nodes, stream) if variant.family.is_random else nodes
        level = rules.Level(
            number=len(sizes) - 1, nodes=nodes, seeds=seeds, members=np.empty_like(nodes), stream=stream
        )
        first = int(graph.used.nodes)
        variant.family.rule(graph, level, *variant.arguments)
        sizes.append(int(graph.used.nodes) - first)
        _check_shrinking(graph, variant, sizes)
        graph = _with_room_for_level(graph, sizes[-1])
        _make_parents(graph, level, first)
        graph, edges = _lift_edges(graph, level, edges, first)
        nodes = graph.with_edges(first, first + sizes[-1])
    return graph._replace(level_sizes=np.array(sizes, np.int64)).trimmed()


def _check_shrinking(graph: Graph, variant: Variant, sizes: list[int]) -> None:
    most = 2 * sizes[0] + MOST_EXTRA_NODES
    if graph.used.nodes - graph.first_abstract > most:
        other = "RA(2)" if graph.on_network else "SA(2)"
        raise InputError(
            f"{variant.name} shrinks this map too slowly: level {len(sizes) - 1:,} still has {sizes[-1]:,} nodes, "
            f"and the limit is {most:,} in all; choose another abstraction, such as {other}"
        )


def _with_room_for_level(graph: Graph, size: int) -> Graph:
    """Grow the arrays if the new level needs it, by enough that the levels above it will probably fit too."""
    nodes = int(graph.used.nodes)
    slots = int(graph.used.slots) + edits.FIRST_ROOM * size
    if nodes <= len(graph.parent) and slots <= len(graph.steps):
        return graph
    spare = (nodes - graph.first_abstract) // 2
    return graph.resized(max(nodes + spare, len(graph.parent)), slots + 2 * edits.FIRST_ROOM * spare)


def _lift_edges(graph: Graph, level: rules.Level, edges: EdgeList, first_parent: int) -> tuple[Graph, EdgeList]:
    """Make the next level's edges. Their number is not known beforehand, so if room runs out, try again with more."""
    first_slot = int(graph.used.slots)
    while True:
        lifted = np.empty(((len(graph.steps) - first_slot) // 2 + 1, 2), np.uint32)
        try:
            count = _connect_parents(graph, level, edges, first_parent, lifted)
            return graph, lifted[:count]
        except edits.OutOfRoomError:
            graph.used.slots = first_slot
            graph = graph.resized(len(graph.parent), 2 * len(graph.steps))


@kernel
def _make_parents(graph: Graph, level: rules.Level, first_parent: int) -> None:
    for child in level.nodes:
        edits.add_child(graph, graph.parent[child], child)
        edits.add_to_sums(graph, graph.parent[child], child, 1)
    for node in range(first_parent, graph.used.nodes):
        group_of(graph, node).level = level.number + 1
        edits.recentre(graph, node)


@kernel
def _connect_parents(graph: Graph, level: rules.Level, edges: EdgeList, first_parent: int, lifted: EdgeList) -> int:
    for node in range(first_parent, graph.used.nodes):
        place_of(graph, node).degree = 0
        edits.reserve_slots(graph, node, edits.FIRST_ROOM)
    count = 0
    if level.number == 0:
        for child in level.nodes:
            for slot in edge_slots(graph, child):
                if across(graph, child, slot) > child:  # the lower neighbours come first: for a cell, W, N, NW and NE
                    break
                count += _lift(graph, child, across(graph, child, slot), lifted, count)
    for index in range(len(edges)):
        count += _lift(graph, edges[index, 0], edges[index, 1], lifted, count)
    return count


@kernel
def _lift(graph: Graph, child: int, other: int, lifted: EdgeList, count: int) -> bool:
    """Join the parents of an edge's ends, and write them to row `count` of `lifted`. Return whether that is new."""
    ends = graph.parent[child], graph.parent[other]
    lifted[unsigned(count), 0], lifted[unsigned(count), 1] = ends
    return edits.connect(graph, ends[0], ends[1])
