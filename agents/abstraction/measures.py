"""The paper's three measures of a hierarchy: n, d and d_E."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction.graph import NONE, Graph, across, edge_slots, group_of
from agentsearch_gym.jit import kernel, record_type, wide


class Measures(NamedTuple):
    """The paper's three measures, kept as sums so that levels and maps can be pooled. A mean over no nodes is NaN.

    Attributes:
        nodes: The number of abstract nodes.
        children: The total number of their children.
        diameters: The sum of their diameters.
        crossed_nodes: The number of nodes on those levels where d_E is defined for some node.
        crossings: The sum, over those levels, of the level's mean d_E times its number of nodes.
    """

    nodes: int
    children: int
    diameters: int
    crossed_nodes: int
    crossings: float

    @classmethod
    def pooled(cls, parts: Iterable["Measures"]) -> "Measures":
        """Add up the measures of several levels or hierarchies."""
        nothing = cls(nodes=0, children=0, diameters=0, crossed_nodes=0, crossings=0.0)
        by_field = zip(nothing, *parts, strict=True)
        return cls(*map(sum, by_field))

    @property
    def n(self) -> float:
        """The mean number of children."""
        return self.children / self.nodes if self.nodes else math.nan

    @property
    def d(self) -> float:
        """The mean diameter: the most edges between two children, using only the node's children."""
        return self.diameters / self.nodes if self.nodes else math.nan

    @property
    def d_E(self) -> float:
        """The mean number of edges that a path uses to enter a group and reach another way out."""
        return self.crossings / self.crossed_nodes if self.crossed_nodes else math.nan


class _Scratch(NamedTuple):
    """The working memory for a breadth-first search within one group."""

    queue: NDArray[np.uint32]
    hops: NDArray[np.int32]  # by node: 1 plus its edges from the search's origin, or 0 if it is not reached
    exits: NDArray[np.int32]  # by node: how many of its edges leave the group


_TOTALS = record_type(children=np.int64, diameters=np.int64, defined=np.int64, crossings=np.float64)


def measure(graph: Graph) -> Measures:
    """Measure each abstract level, and pool them."""
    nodes = int(graph.used.nodes)
    scratch = _Scratch(
        queue=np.empty(nodes, np.uint32), hops=np.zeros(nodes, np.int32), exits=np.zeros(nodes, np.int32)
    )
    totals = np.zeros(len(graph.level_sizes), _TOTALS)
    _add_up(graph, scratch, totals)
    levels = zip(graph.level_sizes[1:].tolist(), totals[1:].tolist(), strict=True)
    return Measures.pooled(
        Measures(
            nodes=size,
            children=children,
            diameters=diameters,
            crossed_nodes=size if defined else 0,
            crossings=size * crossings / max(defined, 1),
        )
        for size, (children, diameters, defined, crossings) in levels
    )


@kernel
def _add_up(graph: Graph, scratch: _Scratch, totals: NDArray[np.void]) -> None:
    for node in range(graph.first_abstract, graph.used.nodes):
        total = totals[group_of(graph, node).level]
        exits = _count_exits(graph, scratch, node)
        diameter, hops_between_exits = 0, 0
        child = group_of(graph, node).first_child
        while child != NONE:
            farthest, hops_to_exits = _walk_from(graph, scratch, child)
            diameter = max(diameter, farthest)
            hops_between_exits += wide(scratch.exits[child]) * hops_to_exits
            total.children += 1
            child = graph.sibling[child]
        total.diameters += diameter
        if exits >= 2:
            total.defined += 1
            total.crossings += 1 + hops_between_exits / (exits * (exits - 1))


@kernel
def _count_exits(graph: Graph, scratch: _Scratch, node: int) -> int:
    exits = 0
    child = group_of(graph, node).first_child
    while child != NONE:
        for slot in edge_slots(graph, child):
            scratch.exits[child] += graph.parent[across(graph, child, slot)] != node
        exits += wide(scratch.exits[child])
        child = graph.sibling[child]
    return exits


@kernel
def _walk_from(graph: Graph, scratch: _Scratch, origin: int) -> tuple[int, int]:
    """Walk breadth-first within a group. Return the most hops, and the sum of the hops to each exit."""
    queue, hops = scratch.queue, scratch.hops
    queue[0] = origin
    hops[origin] = 1
    reached = 1
    done = 0
    hops_to_exits = 0
    while done < reached:
        node = queue[done]
        done += 1
        hops_to_exits += wide(scratch.exits[node]) * (hops[node] - 1)
        for slot in edge_slots(graph, node):
            other = across(graph, node, slot)
            if (graph.parent[other] == graph.parent[origin]) & (hops[other] == 0):
                queue[reached] = other
                hops[other] = hops[node] + 1
                reached += 1
    farthest = hops[queue[reached - 1]] - 1
    for index in range(reached):
        hops[queue[index]] = 0
    return farthest, hops_to_exits
