import numpy as np
import pytest

from agentsearch_gym.study.document import Estimate, mean_of, paired_difference, paired_ratio, statistics


@pytest.mark.parametrize("count", [400, 20_000])
def test_an_interval_is_about_two_standard_errors_each_way(count):
    values = np.random.default_rng(1).normal(10, 3, count)
    mean, low, high = mean_of(values)
    assert mean == values.mean()
    assert (mean - low, high - mean) == pytest.approx([1.96 * 3 / count**0.5] * 2, rel=0.15)
    assert mean_of(values) == (mean, low, high)


def test_pairs_are_resampled_together():
    baseline = np.arange(1.0, 50) ** 2
    assert paired_difference(baseline + 2, baseline) == (2, 2, 2)
    assert paired_ratio(baseline * 3, baseline) == pytest.approx((3, 3, 3))


def test_the_normal_interval_of_a_ratio_agrees_with_the_bootstrap(monkeypatch):
    random = np.random.default_rng(2)
    baseline = random.exponential(5, 2000)
    values = 2 * baseline + random.exponential(5, 2000)
    resampled = paired_ratio(values, baseline)
    monkeypatch.setattr(statistics, "LARGEST_RESAMPLED", 10)
    assert paired_ratio(values, baseline) == pytest.approx(resampled, abs=0.01)


def test_too_few_values_give_no_interval():
    assert mean_of([]) is None
    assert mean_of([4]) == Estimate(4, None, None)
    assert paired_ratio([1, 2], [0, 0]) is None
    assert paired_ratio([1, 2], [0, 3]) == Estimate(1, None, None)
