"""Radius abstraction, in two forms.

STAR(r) is the breadth-first ball of radius r that the paper's text describes. The paper's numbers for RA(r)
come from something else: a depth-first walk to depth r + 1 that never enters a node twice.
"""

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.agents.abstraction.graph import Graph, across, edge_slots, new_node
from agentsearch_gym.agents.abstraction.rules.level import Level, grow_breadth_first, is_free
from agentsearch_gym.jit import kernel


def group_balls(graph: Graph, level: Level, radius: int) -> None:
    grow_breadth_first(graph, level, level.in_random_order(), radius, len(level.nodes))


def group_walks(graph: Graph, level: Level, radius: int) -> None:
    _grow_depth_first(graph, level, level.in_random_order(), radius + 1)


@kernel
def _grow_depth_first(graph: Graph, level: Level, seeds: NDArray[np.uint32], deepest: int) -> None:
    trail = level.members  # by depth
    for seed in seeds:
        if not is_free(graph, seed):
            continue
        graph.parent[seed], trail[0] = new_node(graph), seed
        depth = 0
        while depth >= 0:
            for slot in edge_slots(graph, trail[depth]):
                other = across(graph, trail[depth], slot)
                if is_free(graph, other):
                    graph.parent[other] = graph.parent[seed]
                    if depth + 1 < deepest:
                        depth += 1
                        trail[depth] = other
                        break
            else:
                depth -= 1
