"""Problems of set lengths on a data set's map, for tests that must not depend on the edition of its problem files."""

from functools import cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from agentsearch_gym import Problem, load_map, load_scenario


@cache
def problems_in_buckets(map_name, *buckets):
    """Draw up to ten problems for each bucket, with their lengths as `listed_cost`."""
    grid_map, random = load_map(map_name), np.random.RandomState(0)
    free = np.pad(~grid_map.blocked, 1)
    stride, cells = free.shape[1], np.flatnonzero(free)
    edges = []
    for dx, dy in ((1, 0), (0, 1), (1, 1), (-1, 1)):
        tails = cells[free.flat[cells + dx] & free.flat[cells + dy * stride] & free.flat[cells + dx + dy * stride]]
        edges.append((np.full(len(tails), np.hypot(dx, dy)), tails, tails + dx + dy * stride))
    costs, tails, heads = map(np.concatenate, zip(*edges, strict=True))
    graph = coo_array((costs, (tails.astype(np.int32), heads.astype(np.int32))), shape=(free.size,) * 2).tocsr()
    graph = graph + graph.T  # once, where directed=False would do it for every search

    problems, wanted = [], dict.fromkeys(buckets, 10)
    for start in random.choice(cells, 150):
        if not any(wanted.values()):
            break
        lengths = dijkstra(graph, indices=start, limit=4 * max(buckets) + 4)
        for bucket in buckets:
            goals = np.flatnonzero((lengths >= 4 * bucket) & (lengths < 4 * bucket + 4))
            if wanted[bucket] and len(goals):
                wanted[bucket] -= 1
                goal = random.choice(goals)
                ends = ((cell % stride - 1, cell // stride - 1) for cell in (start, goal))
                problems.append(Problem(grid_map, *ends, bucket, lengths[goal]))
    return load_scenario(problems)
