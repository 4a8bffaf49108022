import numpy as np
import polars as pl
import pytest

from agentsearch_gym.agents.abstraction import PAPER_VARIANTS
from agentsearch_gym.study.abstractions.summary import correlations, differences, published_tables


def r_of(*arguments):
    return list(correlations(*arguments).values())


def test_the_published_tables_have_the_nineteen_variants():
    assert published_tables()["variant"].to_list() == list(PAPER_VARIANTS)
    assert len(PAPER_VARIANTS) == 19


def test_the_published_correlations_follow_from_the_published_tables():
    assert r_of(published_tables()) == pytest.approx([0.80, 0.74, 0.81, 0.92], abs=0.01)
    assert r_of(published_tables(), "d") == pytest.approx([0.786, 0.739, 0.674, 0.843], abs=0.001)


def test_a_correlation_needs_three_variants_and_its_reference_point():
    assert r_of(published_tables()[:2]) == [None] * 4
    assert [each is None for each in r_of(published_tables()[2:])] == [False, True, False, True]


def test_differences_are_relative_but_for_suboptimality():
    measured = published_tables().with_columns(pl.col("n") * 1.1, pl.col("pra_suboptimality") + 0.5)
    assert np.allclose(differences(measured).drop("variant").to_numpy(), [10, 0, 0, 0.5, 0, 0, 0])
