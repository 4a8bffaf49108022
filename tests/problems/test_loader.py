"""The one loader of the commands and the studies."""

import numpy as np
import pytest

from agentsearch_gym import InputError, run_study
from agentsearch_gym.cli import main
from agentsearch_gym.problems.loader import Source

DRAWN_ON = ["streets-8", "caves-128.map"]


def ends(problems):
    return [(each.start, each.goal) for each in problems]


@pytest.mark.parametrize(
    ("name", "first", "number", "numbered"),
    [
        ("streets-8", (61, 53), 2**32 + 150, (18, 42)),
        ("caves-128.map", ((43, 30), (122, 5)), 7, ((35, 45), (45, 54))),
    ],
)
def test_a_seed_draws_the_problems_that_it_always_has(name, first, number, numbered):
    source = Source(name)
    assert ends(source.offer(3, seed=5).problems)[0] == first
    assert ends([source.numbered(number)]) == [numbered]


@pytest.mark.parametrize("name", DRAWN_ON)
def test_in_lots_a_larger_draw_extends_a_smaller_and_numbers_find_its_problems(name):
    source = Source(name)
    few, many = (source.offer(count, seed=2, in_lots=True) for count in (3, 130))
    assert ends(few.problems) == ends(many.problems)[:3]
    assert source.numbered(many.numbers[120]) == many.problems[120]


def test_terrain_that_is_too_dear_is_refused_before_any_problem_is_chosen(tmp_path, monkeypatch, capsys):
    """No two free cells touch, so choosing a problem first would end in another message."""
    monkeypatch.chdir(tmp_path)
    np.save("dear.npy", np.where(np.indices((1800, 1800)).sum(axis=0) % 2, np.inf, 255).astype(np.float16))
    for command in ("compare", "run", "run costs --problem 3", "run --start 0,0 --goal 2,2"):
        with pytest.raises(SystemExit):
            main([*command.split(), "--costs", "dear.npy"])
        assert "exact costs could overflow" in capsys.readouterr().err
    with pytest.raises(InputError, match="exact costs could overflow"):
        run_study({"costs": "dear.npy", "agents": ["lrta"]}, "out", workers=0)
