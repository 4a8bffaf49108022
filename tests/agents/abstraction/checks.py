"""What must hold of every hierarchy, worked out afresh with SciPy from the map and the public views."""

import math

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, shortest_path

VARIANTS = ["CA(n)", "CA(i)", "SA(2)", "SA(3)", "RA(1)", "STAR(2)", "NLA(3)", "LA(2,n)", "LA(3,n)", "LA(4,i)"]


def random_map(rng, largest=28):
    height, width = rng.integers(1, largest, 2)
    return rng.random((height, width)) < rng.choice([0, 0.1, 0.25, 0.4])


def cell_edges(blocked, connectivity=8):
    """Return the pairs of free cells, numbered row by row, that one legal move joins."""
    number = {(x, y): index for index, (y, x) in enumerate(np.argwhere(~blocked).tolist())}
    steps = [(1, 0), (0, 1), (1, 1), (-1, 1)][: connectivity // 2]
    return {
        (index, number[x + dx, y + dy])
        for (x, y), index in number.items()
        for dx, dy in steps
        if {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= number.keys()
    }


def matrix(size, edges, weights=None):
    edges = np.array(list(edges), int).reshape(-1, 2)
    weights = np.ones(len(edges)) if weights is None else weights
    return coo_array((weights, tuple(edges.T)), shape=(size, size)).tocsr()


def optimal_costs(blocked, diagonal_cost=2**0.5, connectivity=8):
    """Return the free cells as (x, y), and the cost between each two."""
    cells, edges = np.argwhere(~blocked)[:, ::-1], sorted(cell_edges(blocked, connectivity))
    costs = [diagonal_cost if (cells[a] != cells[b]).all() else 1 for a, b in edges]
    return cells, shortest_path(matrix(len(cells), edges, np.array(costs, float)), directed=False)


def check_invariants(hierarchy, blocked, connectivity=8):
    assert np.array_equal(hierarchy.blocked, blocked)
    levels = [hierarchy.level(number) for number in range(len(hierarchy.level_sizes))]
    assert [len(level.positions) for level in levels] == hierarchy.level_sizes
    expected_edges, roots = cell_edges(blocked, connectivity), np.full(blocked.shape, -1)
    for number, level in enumerate(levels):
        size, parents, covered = len(level.positions), level.parents, level.labels >= 0
        assert sorted(map(tuple, level.edges.tolist())) == sorted(expected_edges)
        assert set(np.flatnonzero(parents >= 0)) == set(level.edges.ravel())

        inside = [(a, b) for a, b in expected_edges if parents[a] == parents[b]]
        parts = connected_components(matrix(size, inside), directed=False)[0] if size else 0
        groups = hierarchy.level_sizes[number + 1] if number + 1 < len(levels) else 0
        assert parts == groups + np.count_nonzero(parents < 0), "a group is empty or not connected"

        cells = np.bincount(level.labels[covered], minlength=size)
        for axis, coordinates in enumerate(np.nonzero(covered)[::-1]):
            centroids = np.bincount(level.labels[covered], coordinates, size) / cells
            assert np.abs(level.positions[:, axis] - centroids).max(initial=0) < 2**-15

        roots[covered] = number * blocked.size + level.labels[covered]
        lifted = {tuple(sorted((parents[a], parents[b]))) for a, b in expected_edges}
        expected_edges = {(a, b) for a, b in lifted if a != b}
    assert len(levels[-1].edges) == 0
    assert same_partition(roots, ndimage.label(~blocked)[0])


def same_partition(labels, others):
    pairs = set(zip(labels.ravel().tolist(), others.ravel().tolist(), strict=True))
    return len(pairs) == len(np.unique(labels)) == len(np.unique(others))


def groups_of(level):
    """Yield each group's size, diameter and d_E, straight from their definitions."""
    for parent in range(level.parents.max(initial=-1) + 1):
        children = np.flatnonzero(level.parents == parent)
        inside = level.parents[level.edges] == parent
        edges = np.searchsorted(children, level.edges[inside.all(axis=1)])
        hops = shortest_path(matrix(len(children), edges), directed=False)
        leaving = level.edges[inside & ~inside.all(axis=1, keepdims=True)]
        exits = np.bincount(np.searchsorted(children, leaving), minlength=len(children))
        pairs = len(leaving) * (len(leaving) - 1)
        yield len(children), hops.max(), 1 + exits @ hops @ exits / pairs if pairs else math.nan


def check_route(route, blocked, start, goal, diagonal_cost=2**0.5, connectivity=8):
    x, y = route.cells.T
    assert [tuple(route.cells[0]), tuple(route.cells[-1])] == [tuple(start), tuple(goal)]
    assert not blocked[y, x].any()
    assert not (blocked[y[1:], x[:-1]] | blocked[y[:-1], x[1:]]).any()
    steps = np.abs(np.diff(route.cells, axis=0))
    assert (steps.max(axis=1) == 1).all()
    diagonals = np.count_nonzero(steps.all(axis=1))
    assert connectivity == 8 or diagonals == 0
    assert math.isclose(route.cost, len(steps) + (diagonal_cost - 1) * diagonals)
