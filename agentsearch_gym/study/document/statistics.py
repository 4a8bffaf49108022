"""Means and paired comparisons, with 95% intervals from resampling the problems."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

RESAMPLES = 2000
LARGEST_RESAMPLED = 5000
"""With more values than this, the interval is the normal one, to which the bootstrap's has by then converged."""

_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float | None = None  # a single value gives no interval
    high: float | None = None


def mean_of(values: ArrayLike) -> Estimate | None:
    """Return the mean with its percentile bootstrap interval, or None if there are no values."""
    sample = np.asarray(values, float)
    return _estimate(np.mean, (sample,), sample) if len(sample) else None


def median_of(values: ArrayLike) -> Estimate | None:
    """Return the median with its interval from order statistics, or None if there are no values."""
    sample = np.asarray(values, float)
    if not len(sample):
        return None
    value = float(np.median(sample))
    ends: Any = stats.quantile_test(sample).confidence_interval()
    return Estimate(value, float(ends.low), float(ends.high)) if np.isfinite(ends).all() else Estimate(value)


def share_of(successes: ArrayLike) -> Estimate:
    """Return the share that are true, with Wilson's interval, which unlike the bootstrap's has width at 0 and at 1."""
    sample = np.asarray(successes, bool)
    test: Any = stats.binomtest(int(sample.sum()), len(sample))
    return Estimate(float(sample.mean()), *map(float, test.proportion_ci(method="wilson")))


def paired_difference(values: ArrayLike, baseline: ArrayLike) -> Estimate | None:
    """Return the mean of `values` minus `baseline`, which list the same problems in the same order."""
    return mean_of(np.asarray(values, float) - np.asarray(baseline, float))


def paired_ratio(values: ArrayLike, baseline: ArrayLike) -> Estimate | None:
    """Return the ratio of the two means, resampling problems in pairs. A baseline of zeros gives None."""
    ours, theirs = np.asarray(values, float), np.asarray(baseline, float)
    if not theirs.any():
        return None

    def ratio(above: NDArray[Any], below: NDArray[Any], axis: int = -1) -> Any:
        return above.sum(axis=axis) / below.sum(axis=axis)

    return _estimate(ratio, (ours, theirs), (ours - ratio(ours, theirs) * theirs) / theirs.mean())


def _estimate(statistic: Callable[..., Any], samples: tuple[NDArray[Any], ...], influence: NDArray[Any]) -> Estimate:
    """`influence` is each problem's first-order effect on the statistic, up to a constant."""
    value, count = float(statistic(*samples)), len(influence)
    if count < 2:
        return Estimate(value)
    if count > LARGEST_RESAMPLED:
        margin = _Z * float(stats.sem(influence))
        return Estimate(value, value - margin, value + margin)
    with np.errstate(divide="ignore", invalid="ignore"):  # a resampled baseline may be all zeros
        low, high = stats.bootstrap(
            samples,
            statistic,
            n_resamples=RESAMPLES,
            batch=200,
            vectorized=True,
            paired=True,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
    return Estimate(value, float(low), float(high)) if np.isfinite([low, high]).all() else Estimate(value)
