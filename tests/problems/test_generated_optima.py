"""A generated problem comes with the optimal cost that its generator found."""

import pytest

from agentsearch_gym import Problem
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.problems.generators.workshop import ALL_FAMILIES, Workshop

MOVEMENTS = [make_movement(), make_movement(1.5), make_movement(connectivity=4)]


@pytest.mark.parametrize("family", ALL_FAMILIES)
def test_it_is_what_a_new_search_finds_under_any_movement(family):
    for key, drawn_under in enumerate(MOVEMENTS * 3):
        generated = Workshop.of(family, 24, "train", drawn_under).problem(key)
        anew = Problem(generated.map, generated.start, generated.goal)
        for movement in MOVEMENTS:
            assert generated.optimal_cost_under(movement) == anew.optimal_cost_under(movement)
