import itertools
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from agentsearch_gym import load_results, run_study
from agentsearch_gym.study.statistics import (
    Comparison,
    Estimate,
    Sample,
    geometric_mean_of,
    mean_of,
    mean_within,
    median_of,
)


def test_a_cut_off_run_loses_only_to_one_that_finished_within_what_it_spent():
    ours = Sample.of([10, 10, 10, 10, 3, 5, 0.1 + 0.2, 0], [True, True, True, True, False, False, False, False])
    theirs = Sample.of([9, 10, 11, 5, 4, 5, 0.3, 0], [False, False, False, True, False, True, False, False])
    assert Comparison.by_ratio(ours, theirs)[2:6] == (2, 2, 2, 2)
    assert Comparison.by_ratio(ours, theirs).effect.bound == "undecided"


def test_a_ratio_is_a_bound_on_the_side_that_was_cut_off():
    whole, short = Sample.of([2, 2]), Sample.of([4, 16], [False, True])
    assert Comparison.by_ratio(short, whole).effect == pytest.approx((4, None, None, "at least"))
    assert Comparison.by_ratio(whole, short).effect == pytest.approx((1 / 4, None, None, "at most"))
    assert Comparison.by_ratio(short, short).effect.shown(".1f") == ("undecided", "")
    assert mean_of(short).shown(".1f") == ("≥\u00a010.0", "")


def test_a_median_is_exact_if_only_runs_above_it_were_cut_off():
    assert median_of(Sample.of([1, 2, 9], [False, False, True])) == Estimate(2)
    assert median_of(Sample.of([1, 2, 9], [True, False, False])) == Estimate(2, bound="at least")


@given(st.lists(st.tuples(*[st.integers(1, 50)] * 4), min_size=1, max_size=30), st.integers(0, 50))
def test_cutting_runs_off_never_makes_a_claim_that_the_whole_runs_deny(rows, slack):
    ours, theirs, our_caps, their_caps = np.array(rows).T
    capped = [
        Sample.of(np.minimum(*pair), pair[0] > pair[1])
        for pair in ((ours, our_caps + slack), (theirs, their_caps + slack))
    ]
    found, truth = Comparison.by_ratio(*capped), Comparison.by_ratio(Sample.of(ours), Sample.of(theirs))
    assert np.all(np.array(found[2:5]) <= truth[2:5])
    pairs = [
        (statistic(capped[0]), statistic(Sample.of(ours))) for statistic in (mean_of, median_of, geometric_mean_of)
    ]
    medians = [median_of(one / other, even=1) for one, other in (capped, (Sample.of(ours), Sample.of(theirs)))]
    for shown, true in [*pairs, medians, (found.effect, truth.effect)]:
        if shown.bound in ("", "at least"):
            assert shown.value <= true.value + 1e-9
        if shown.bound in ("", "at most"):
            assert shown.value >= true.value - 1e-9


@pytest.mark.parametrize(
    ("ours", "cut_off", "verdict"),
    [
        ([5] * 20, False, "better"),
        ([30] * 20, True, "worse"),
        ([5] * 20, True, "unclear"),
        ([10] * 20, False, "unclear"),
        ([5, 20] * 10, False, "unclear"),
        ([5] * 19 + [9], [False] * 19 + [True], "unclear"),
        ([10.01] * 20, False, "unclear"),
        ([5] * 5, False, "untested"),
    ],
)
def test_a_verdict_follows_from_the_interval_and_not_from_the_wins(ours, cut_off, verdict):
    assert Comparison.by_ratio(Sample.of(ours, cut_off), Sample.of([10] * len(ours))).verdict == verdict


def test_a_difference_is_that_of_the_two_means_and_higher_is_better():
    ours, theirs = Sample.of([1, 1, 0.5, 0] * 50), Sample.of([0.2, 0.3, 0.5, 0.1] * 50)
    found = Comparison.by_difference(ours, theirs)
    assert found.effect.value == pytest.approx(mean_within(ours).value - mean_within(theirs).value)
    assert found[1:] == ("better", 100, 50, 50, 0)
    assert Comparison.by_difference(theirs, ours).verdict == "worse"


def test_pooled_sets_weigh_the_same_whatever_their_sizes():
    pooled = replace(Sample.of([1] * 90 + [0] * 10), sets=np.repeat([0, 1], [90, 10]))
    assert mean_within(pooled).value == pytest.approx(0.5)
    assert mean_within(pooled[80:]).value == pytest.approx(0.5)


@pytest.mark.parametrize("counts", [(4, 4, 4), (50, 50, 50), (100, 20, 5)])
def test_the_interval_of_pooled_sets_holds(counts):
    """Two sets differ little, and in the third a few problems are lost outright."""
    random = np.random.default_rng(0)
    sets = [random.normal(0.05, 0.02, 500), random.normal(0, 0.1, 500), np.where(np.arange(500) < 75, -0.9, 0.03)]
    truth, held = np.mean(sets), 0
    for _ in range(200):
        drawn = np.concatenate([random.choice(each, count) for each, count in zip(sets, counts, strict=True)])
        found = mean_within(replace(Sample.of(drawn), sets=np.repeat(range(3), counts)), -1, 1)
        held += found.low <= truth <= found.high
    assert held >= 180


@pytest.mark.parametrize(("count", "successes"), [(10, 0), (10, 10), (20, 3), (500, 499)])
def test_the_intervals_of_shares_and_medians_are_the_exact_ones(count, successes):
    share = mean_within(Sample.of(np.arange(count) < successes))
    assert share[1:3] == pytest.approx(stats.binomtest(successes, count).proportion_ci(method="exact"))
    values = np.random.default_rng(0).random(count)
    assert median_of(Sample.of(values))[1:3] == tuple(stats.quantile_test(values).confidence_interval())


def test_with_many_problems_an_interval_is_two_standard_errors_each_way():
    value, low, high, _ = geometric_mean_of(Sample.of(np.random.default_rng(1).lognormal(1, 2, 20_000)))
    assert (math.log(value / low), math.log(high / value)) == pytest.approx([1.96 * 2 / 20_000**0.5] * 2, rel=0.05)


def test_what_has_no_interval_or_no_value():
    assert mean_of(Sample.of(range(1000))) == Estimate(499.5)
    assert geometric_mean_of(Sample.of([2] * 9)) == Estimate(2)
    assert mean_of(Sample.of([])) is None
    assert Comparison.by_ratio(Sample.of([1, 2]), Sample.of([0, 3])).effect is None


def coverage(statistic, values, count, draws=300):
    truth, random = statistic(Sample.of(values)).value, np.random.default_rng(count)
    found = [statistic(Sample.of(random.choice(values, count, replace=False))) for _ in range(draws)]
    return np.mean([each.low <= truth <= each.high for each in found])


def test_an_interval_allows_for_easy_problems_that_the_sample_missed():
    """The shape of two agents' totals on real maps, where Student's interval holds only three times in four."""
    ratios = np.where(np.arange(1000) < 70, 1, np.random.default_rng(0).lognormal(-3.5, 0.2, 1000))
    assert coverage(geometric_mean_of, ratios, 20) >= 0.9


def test_intervals_hold_the_value_of_a_whole_bucket_of_dao(movingai, tmp_path):
    study = {"scenario": "dao", "buckets": [40], "agents": ["lrta", "flrta"], "trials": 1}
    lrta, flrta = (
        load_results(run_study(study, tmp_path, workers=0, report=False)).sort("problem").partition_by("agent")
    )
    ours, theirs = ((each["first_cost"] / each["optimal_cost"]).to_numpy() for each in (lrta, flrta))
    cases = [
        *itertools.product((geometric_mean_of, median_of), (ours, theirs, ours / theirs)),
        (mean_within, np.minimum(1, 1 / ours)),
        (mean_within, ours < 20),
        (lambda sample: mean_within(sample, -1, 1), 1 / ours - 1 / theirs),
    ]
    for (statistic, values), count in itertools.product(cases, (20, 100)):
        assert coverage(statistic, values, count) >= 0.9
    maps = np.unique(lrta["map_key"].to_numpy(), return_inverse=True)[1]
    for statistic, values in cases:
        assert coverage_by_maps(statistic, values, maps, 10) >= 0.9


def coverage_by_maps(statistic, values, maps, count, draws=200):
    """Draw whole maps, with all their problems."""
    truth, random = statistic(Sample.of(values)).value, np.random.default_rng(count)
    chosen = (np.isin(maps, random.choice(maps.max() + 1, count, replace=False)) for _ in range(draws))
    found = [statistic(Sample.of(values, maps=maps)[each]) for each in chosen]
    return np.mean([each.low <= truth <= each.high for each in found])


def test_intervals_hold_for_other_maps_when_maps_differ_and_hold_unequal_numbers_of_problems():
    random = np.random.default_rng(0)
    maps = np.repeat(np.arange(200), random.geometric(1 / 15, 200))
    values = np.exp(random.normal(size=200)[maps] + random.normal(0, 0.3, len(maps)))
    for statistic, figures in ((geometric_mean_of, values), (median_of, values), (mean_within, values < 2)):
        assert coverage_by_maps(statistic, figures, maps, 10) >= 0.9


def coverage_by_seeds(statistic, values, draws=200):
    """Draw three seeds and half of the problems."""
    truth, random = statistic(Sample.of(values)).value, np.random.default_rng(3)
    seeds, problems = values.shape
    chosen = (
        np.ix_(random.choice(seeds, 3, False), random.choice(problems, problems // 2, False)) for _ in range(draws)
    )
    found = [statistic(Sample.of(values[each])) for each in chosen]
    return np.mean([each.low <= truth <= each.high for each in found])


def test_intervals_hold_over_three_seeds_of_a_random_policy(tmp_path):
    agents = [{"agent": "random", "seed": list(range(20))}]
    study = {"scenario": "caves", "size": 10, "sample": 40, "trials": 1, "max_episode_steps": -1, "agents": agents}
    runs = load_results(run_study(study, tmp_path, workers=0, report=False)).sort("seed", "problem")
    costs = runs.select(pl.col("first_cost") / pl.col("optimal_cost")).to_numpy().reshape(20, 40)
    for statistic, values in ((geometric_mean_of, costs), (median_of, costs), (mean_within, 1 / costs)):
        assert coverage_by_seeds(statistic, values) >= 0.9


def test_intervals_hold_over_three_seeds_that_differ_far_more_than_the_problems_do():
    random = np.random.default_rng(0)
    values = np.exp(random.normal(size=(100, 1)) + random.normal(0, 0.3, (100, 400)))
    assert coverage_by_seeds(geometric_mean_of, values) >= 0.9
    lucky, steady = Sample.of(np.array([[0.5], [0.6], [2]]) * values[0]), Sample.of(values[0])
    assert Comparison.by_ratio(lucky, steady).verdict == "unclear"
