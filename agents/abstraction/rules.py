"""The grouping rules of Sturtevant and Jansen (2007).

A rule splits one level into connected groups, by giving each node that has an edge a parent. Each rule's name
begins with `group_`, and its steps follow it.

The paper's numbers for RA(r) do not come from the ball that its text describes. So that ball is called STAR(r) here,
and RA(r) is the rule that gives those numbers.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction.edits import new_node
from agentsearch_gym.agents.abstraction.graph import NONE, Graph, across, adjacent, ancestor, centre, degree, edge_slots
from agentsearch_gym.agents.abstraction.plane import FRACTION_BITS
from agentsearch_gym.grid.lattice import cell_at
from agentsearch_gym.jit import kernel, rng, unsigned, wide


class Level(NamedTuple):
    """The level that is being grouped."""

    number: int
    nodes: NDArray[np.uint32]  # the nodes that have edges, in number order
    seeds: NDArray[np.uint32]  # the same nodes, shuffled if the rule is random
    members: NDArray[np.uint32]  # working memory for the group that is being formed
    stream: rng.Stream


@kernel(allocates=True)
def shuffled(nodes: NDArray[np.uint32], stream: rng.Stream) -> NDArray[np.uint32]:
    order = nodes.copy()
    for last in range(len(order) - 1, 0, -1):
        drawn = rng.random_below(stream, last + 1)
        order[last], order[drawn] = order[drawn], order[last]
    return order


@kernel
def is_free(graph: Graph, node: int) -> bool:
    """Tell whether a node is not yet in a group."""
    return bool(graph.parent[unsigned(node)] == NONE)


@kernel
def free_node_over(graph: Graph, level: Level, x: int, y: int) -> int:
    """Return a cell's ancestor on this level if there is one and it is free, and otherwise NONE."""
    if x >= graph.grid.width or y >= graph.grid.height:
        return unsigned(NONE)
    cell = cell_at(graph.grid, x, y)
    node = ancestor(graph, cell, level.number)
    return node if graph.free[cell] and is_free(graph, node) else unsigned(NONE)


@kernel
def list_free_neighbours(graph: Graph, node: int, found: NDArray[np.uint32]) -> int:
    """Write a node's free neighbours to `found`, in neighbour order, and count them."""
    count = 0
    for slot in edge_slots(graph, node):
        other = across(graph, node, slot)
        found[unsigned(count)] = other
        count += is_free(graph, other)
    return count


def group_cliques(graph: Graph, level: Level) -> None:
    """CA(i): group cliques of four or three nodes, and then pair what is left."""
    _group_fours_and_threes(graph, level)
    _group_leftovers(graph, level)


def group_aligned_cliques(graph: Graph, level: Level) -> None:
    """CA(n): first take the 2×2 blocks that line up with the map, and then do as CA(i) does."""
    spacing = 2**level.number
    if spacing < min(graph.grid.width, graph.grid.height):
        _group_blocks(graph, level, spacing)
    group_cliques(graph, level)


@kernel
def _group_blocks(graph: Graph, level: Level, spacing: int) -> None:
    for x in range(0, graph.grid.width, 2 * spacing):
        for y in range(0, graph.grid.height, 2 * spacing):
            for corner in range(4):
                node = free_node_over(graph, level, x + (corner & 1) * spacing, y + (corner >> 1) * spacing)
                if node == NONE or not _adjacent_to_members(graph, level, node, corner):
                    break
                level.members[corner] = node
            else:
                group = new_node(graph)
                for corner in range(4):
                    graph.parent[level.members[corner]] = group


@kernel
def _adjacent_to_members(graph: Graph, level: Level, node: int, count: int) -> bool:
    joined = True
    for index in range(count):
        joined &= adjacent(graph, node, level.members[index])
    return joined


@kernel
def _group_fours_and_threes(graph: Graph, level: Level) -> None:
    for node in level.nodes:
        if is_free(graph, node):
            count = list_free_neighbours(graph, node, level.members)
            first, second, third = _first_clique(graph, level, count)
            if first != NONE:
                group = new_node(graph)
                for member in (wide(node), first, second, third):
                    if member != NONE:
                        graph.parent[member] = group


@kernel
def _first_clique(graph: Graph, level: Level, count: int) -> tuple[int, int, int]:
    """Among the first `count` members, find the first adjacent triple, or else pair. NONE fills the rest."""
    near = level.members
    pair = NONE, NONE
    for i in range(count):
        for j in range(i + 1, count):
            if not adjacent(graph, near[j], near[i]):
                continue
            if pair[0] == NONE:
                pair = wide(near[i]), wide(near[j])
            for k in range(j + 1, count):
                if adjacent(graph, near[k], near[i]) and adjacent(graph, near[k], near[j]):
                    return wide(near[i]), wide(near[j]), wide(near[k])
    return pair[0], pair[1], NONE


@kernel
def _group_leftovers(graph: Graph, level: Level) -> None:
    """Pair the nodes that are in no clique. One that finds no partner stays alone, unless it is a leaf."""
    for index in range(len(level.nodes) - 1, -1, -1):
        node = level.nodes[index]
        if not is_free(graph, node):
            continue
        if list_free_neighbours(graph, node, level.members):
            graph.parent[node] = graph.parent[level.members[0]] = new_node(graph)
        elif degree(graph, node) == 1:
            graph.parent[node] = graph.parent[across(graph, node, edge_slots(graph, node).start)]
        else:
            graph.parent[node] = new_node(graph)


@kernel
def group_sectors(graph: Graph, level: Level, k: int) -> None:
    """SA(k): a group is a connected part of a square, whose side grows k-fold with each level."""
    side = k ** (level.number + 1) << FRACTION_BITS
    for seed in level.nodes:
        if not is_free(graph, seed):
            continue
        x, y = centre(graph, seed)
        left, top = x - x % side, y - y % side
        graph.parent[seed] = new_node(graph)
        level.members[0] = seed
        waiting = 1
        while waiting:
            waiting -= 1
            node = level.members[waiting]
            for slot in edge_slots(graph, node):
                other = across(graph, node, slot)
                x, y = centre(graph, other)
                if 0 <= x - left < side and 0 <= y - top < side and is_free(graph, other):
                    graph.parent[other] = graph.parent[seed]
                    level.members[waiting] = other
                    waiting += 1


def group_balls(graph: Graph, level: Level, radius: int) -> None:
    """STAR(r): grow a breadth-first ball of radius r from each random seed."""
    _grow_breadth_first(graph, level, level.seeds, radius, len(level.nodes))


def group_up_to_limit(graph: Graph, level: Level, k: int) -> None:
    """NLA(k): grow breadth-first from each random seed, until the group holds k nodes."""
    _grow_breadth_first(graph, level, level.seeds, len(level.nodes), k)


@kernel
def _grow_breadth_first(graph: Graph, level: Level, seeds: NDArray[np.uint32], radius: int, limit: int) -> None:
    """From each seed that is still free, group free nodes up to `radius` edges away and `limit` in all."""
    members = level.members
    for seed in seeds:
        if not is_free(graph, seed):
            continue
        group = new_node(graph)
        graph.parent[seed] = group
        members[0] = seed
        size = 1
        done = 0  # how many members have had their neighbours added
        depth = 0
        end_of_ring = 1  # the members before this are at most `depth` edges from the seed
        while done < size < limit and depth < radius:
            for slot in edge_slots(graph, members[done]):
                other = across(graph, members[done], slot)
                if size < limit and is_free(graph, other):
                    graph.parent[other] = group
                    members[size] = other
                    size += 1
            done += 1
            if done == end_of_ring:
                depth += 1
                end_of_ring = size


@kernel
def group_walks(graph: Graph, level: Level, radius: int) -> None:
    """RA(r): from each random seed, walk depth-first to depth r + 1, never entering a node twice."""
    trail = level.members  # by depth: the nodes from the seed to where the walk stands
    for seed in level.seeds:
        if not is_free(graph, seed):
            continue
        graph.parent[seed] = new_node(graph)
        trail[0] = seed
        depth = 0
        while depth >= 0:
            for slot in edge_slots(graph, trail[depth]):
                other = across(graph, trail[depth], slot)
                if is_free(graph, other):
                    graph.parent[other] = graph.parent[seed]
                    if depth < radius:
                        depth += 1
                        trail[depth] = other
                        break
            else:
                depth -= 1


@kernel
def group_chains(graph: Graph, level: Level, k: int) -> None:
    """LA(k,i): group random chains of k nodes."""
    for seed in level.seeds:
        if not is_free(graph, seed):
            continue
        graph.parent[seed] = new_node(graph)
        newest = seed
        for _ in range(k - 1):
            choices = list_free_neighbours(graph, newest, level.members)
            if choices == 0:
                break
            newest = level.members[rng.random_below(level.stream, choices)]
            graph.parent[newest] = graph.parent[seed]


def group_aligned_lines(graph: Graph, level: Level, k: int) -> None:
    """LA(k,n): first take the straight chains, and then do as LA(k,i) does."""
    spacing = k ** (level.number // 2)
    if spacing < max(graph.grid.width, graph.grid.height):
        _group_straight_lines(graph, level, k, spacing)
    group_chains(graph, level, k)


@kernel
def _group_straight_lines(graph: Graph, level: Level, k: int, spacing: int) -> None:
    """Lines run along x on even levels and along y on odd ones. A line that falls short is given up whole."""
    line = level.members
    dx, dy = (0, spacing) if level.number & 1 else (spacing, 0)
    for x in range(0, graph.grid.width, k * spacing):
        for y in range(0, graph.grid.height, k * spacing if dy else spacing):
            length = 0
            while length < k:
                node = free_node_over(graph, level, x + length * dx, y + length * dy)
                if node == NONE or (length and not adjacent(graph, node, line[length - 1])):
                    break
                line[length] = node
                graph.parent[node] = graph.used.nodes  # reserve it, so that this line cannot take it twice
                length += 1
            group = new_node(graph) if length == k else NONE
            for index in range(length):
                graph.parent[line[index]] = group
