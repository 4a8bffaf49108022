"""`distances_to_goal`, against SciPy's Dijkstra."""

import itertools
import math

import numpy as np
import pytest
from scipy.sparse import csgraph, lil_array

from agentsearch_gym import GraphProblem, GridMap, InputError, Problem, load_graph
from agentsearch_gym.envs.by_space import env_for
from tests.graph.samples import random_graph


def moves_of(blocked, costs, connectivity, diagonal_cost):
    """Return the cost of each legal move, between cells that are numbered row by row."""
    height, width = blocked.shape
    matrix = lil_array((blocked.size, blocked.size))
    for y, x, dy, dx in itertools.product(range(height), range(width), (-1, 0, 1), (-1, 0, 1)):
        row, column, is_diagonal = y + dy, x + dx, bool(dx and dy)
        if not (0 <= row < height and 0 <= column < width) or (is_diagonal and connectivity == 4):
            continue
        if not blocked[[y, y, row, row], [x, column, x, column]].any():
            length = diagonal_cost if is_diagonal else abs(dx + dy)
            matrix[y * width + x, row * width + column] = length * (costs[y, x] + costs[row, column]) / 2
    return matrix.tocsr()


@pytest.mark.parametrize("is_terrain", [False, True])
@pytest.mark.parametrize(("connectivity", "diagonal_cost"), [(8, math.sqrt(2)), (8, 1), (8, 1.5), (4, math.sqrt(2))])
def test_on_grids_and_terrain(is_terrain, connectivity, diagonal_cost):
    random = np.random.default_rng(1)
    blocked = random.random((14, 19)) < 0.3
    blocked[6, 8:10] = False
    costs = random.integers(1, 256, blocked.shape) if is_terrain else np.ones(blocked.shape)
    problem = Problem(GridMap(blocked, costs=costs if is_terrain else None), (8, 6), (9, 6))
    movement = env_for(problem, connectivity=connectivity, diagonal_cost=diagonal_cost).movement
    expected = csgraph.dijkstra(moves_of(blocked, costs, connectivity, diagonal_cost), indices=6 * 19 + 9)
    assert 100 < np.isfinite(expected).sum() < (~blocked).sum()
    np.testing.assert_allclose(problem.distances_to_goal(movement), expected.reshape(blocked.shape), rtol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_on_graphs(seed):
    problem = GraphProblem(load_graph(random_graph(seed)), "n0", "n1")
    expected = csgraph.dijkstra(problem.network.matrix(), indices=problem.goal_node)
    np.testing.assert_allclose(problem.distances_to_goal(), expected, rtol=1e-12)


def test_by_default_diagonals_cost_root_two_and_doors_are_open():
    problem = Problem(GridMap([[0, 0, 0], [0, 0, 1]], doors=[[0, 7, 0], [0, 0, 0]]), (2, 0), (0, 1))
    root = math.sqrt(2)
    np.testing.assert_allclose(problem.distances_to_goal(), [[1, root, 1 + root], [0, 1, math.inf]])


def test_rules_of_movement_are_not_a_number():
    with pytest.raises(InputError, match="`movement` of an environment or a result, not 4"):
        Problem("S.G").distances_to_goal(4)
