"""Statistics over problems, for figures that have heavy tails and that a cut-off run only bounds.

Each is worked out from the least and from the most that every problem's figure can be. An interval allows for the
draw of the maps, or else of the problems, and for the draw of an agent's seeds. docs/reference/statistics.md gives the
methods, and how often the intervals hold.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from agentsearch_gym.core.digits import written

Values: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[np.int64]

AT_LEAST, AT_MOST, UNDECIDED = "at least", "at most", "undecided"
BETTER, WORSE, UNCLEAR, UNTESTED = "better", "worse", "unclear", "untested"

FEWEST_FOR_AN_INTERVAL = 10
_TAIL = 0.025
_SIGNS = {"": "", AT_LEAST: "≥\u00a0", AT_MOST: "≤\u00a0"}


class Estimate(NamedTuple):
    value: float
    low: float | None = None  # the ends of its 95% interval, if it has one
    high: float | None = None
    bound: str = ""  # AT_LEAST or AT_MOST; or UNDECIDED, and then the value is NaN

    def shown(self, spec: str) -> tuple[str, str]:
        """Return the value and the interval as text, with numbers as `format` writes them."""
        if self.bound == UNDECIDED:
            return UNDECIDED, ""
        value, low, high = ("" if number is None else written(number, spec) for number in self[:3])
        return _SIGNS[self.bound] + value, f"({low} to {high})" if low else ""


class _Interval(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Sample:
    """A figure for each run, known to lie from `least` to `most`. The two are equal where the run finished.

    The last axis of the arrays runs over the problems, and any other over the seeds of an agent. So the ratio of two
    agents has an axis for the seeds of each.
    """

    least: Values
    most: Values
    independent: bool = True  # False if one run built on another, and then no interval or test holds
    maps: Numbers | None = None  # a number for each problem's map, if intervals are to hold for other maps too
    sets: Numbers | None = None  # a number for each problem's set, if several sets are pooled

    @classmethod
    def of(cls, spent: ArrayLike, cut_off: ArrayLike = False, maps: Numbers | None = None) -> "Sample":
        """A run that was cut off would have needed what it spent, or any amount more."""
        least = np.asarray(spent, float)
        return cls(least, np.where(cut_off, np.inf, least), maps=maps)

    @property
    def weights(self) -> Values:
        """The weight of each problem. Pooled sets weigh the same, however many problems each has."""
        if self.sets is None:
            return np.ones(len(self))
        return np.asarray(1 / np.bincount(self.sets)[self.sets])

    @property
    def bounded(self) -> NDArray[np.bool_]:
        return self.least < self.most

    @property
    def has_interval(self) -> bool:
        draws = len(self) if self.maps is None else len(np.unique(self.maps))
        return self.independent and draws >= FEWEST_FOR_AN_INTERVAL

    def between(self, least: ArrayLike, most: ArrayLike) -> "Sample":
        """Return other figures of the same runs."""
        return replace(self, least=np.asarray(least, float), most=np.asarray(most, float))

    def over_seeds(self) -> "Sample":
        """Return one figure for each problem: the geometric mean over the seeds."""
        return self.between(_geometric_mean_over_seeds(self.least), _geometric_mean_over_seeds(self.most))

    def __len__(self) -> int:
        return int(self.least.shape[-1])

    def __getitem__(self, problems: slice | NDArray[np.bool_] | NDArray[np.int64]) -> "Sample":
        maps = None if self.maps is None else self.maps[problems]
        sets = None if self.sets is None else self.sets[problems]
        return replace(self, least=self.least[..., problems], most=self.most[..., problems], maps=maps, sets=sets)

    def __truediv__(self, other: "Sample") -> "Sample":
        return self._against(other, ratios)

    def __sub__(self, other: "Sample") -> "Sample":
        return self._against(other, np.subtract)

    def _against(self, other: "Sample", operation: Callable[[Values, Values], Values]) -> "Sample":
        """Set each of our seeds against each of theirs, since equal seeds of two agents have nothing in common."""
        their_seeds = tuple(range(-other.least.ndim, -1))
        least, most = (np.expand_dims(end, their_seeds) for end in (self.least, self.most))
        independent = self.independent and other.independent
        return replace(
            self, least=operation(least, other.most), most=operation(most, other.least), independent=independent
        )


class Comparison(NamedTuple):
    """One agent against another on the same problems. The verdict follows from the effect's interval alone."""

    effect: Estimate | None
    verdict: str
    wins: int
    ties: int
    losses: int
    undecided: int  # the problems that cut-off runs leave open

    @classmethod
    def by_ratio(cls, ours: Sample, theirs: Sample) -> "Comparison":
        """Compare costs, of which less is better, by the geometric mean of their ratios.

        A run that was cut off loses to one that finished within what it spent, and never wins.
        """
        ratio = geometric_mean_of(ours / theirs, even=1)
        each = ours.over_seeds() / theirs.over_seeds()
        wins = int(np.sum((each.least < 1) & (each.most <= 1)))
        ties = int(np.sum((each.least == 1) & (each.most == 1)))
        losses = int(np.sum((each.least >= 1) & (each.most > 1)))
        verdict = _verdict(ratio, even=1, below=BETTER, above=WORSE)
        return cls(ratio, verdict, wins, ties, losses, undecided=len(each) - wins - ties - losses)

    @classmethod
    def by_difference(cls, ours: Sample, theirs: Sample) -> "Comparison":
        """Compare exact scores from 0 to 1, of which more is better, by the mean of their differences."""
        difference = mean_within(ours - theirs, -1, 1)
        each = ratios(_mean_over_seeds(ours.least), _mean_over_seeds(theirs.least))
        wins = int(np.sum(each > 1))
        ties = int(np.sum(each == 1))
        losses = int(np.sum(each < 1))
        verdict = _verdict(difference, even=0, below=WORSE, above=BETTER)
        return cls(difference, verdict, wins, ties, losses, undecided=0)


def _verdict(effect: Estimate | None, even: float, below: str, above: str) -> str:
    if effect is None or effect.low is None or effect.high is None:
        return UNTESTED
    if effect.high < even:
        return below
    if effect.low > even:
        return above
    return UNCLEAR


def ratios(above: Values, below: Values) -> Values:
    """Divide, taking figures that differ only by rounding as equal. Two zeros are equal too."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.isclose(above, below, rtol=1e-12, atol=0), 1.0, above / below)


def mean_of(sample: Sample | None) -> Estimate | None:
    """Return the mean. It has no interval: a few long runs rule it, and a sample cannot tell that it missed them."""
    return _estimate(lambda values, runs: Estimate(_mean(values, runs)), sample)


def mean_within(sample: Sample, lowest: float = 0, highest: float = 1) -> Estimate | None:
    """Return the mean of a figure with a fixed range, such as a share or SPL."""

    def statistic(values: Values, runs: Sample) -> Estimate:
        mean, low, high = _mean_between(values, runs, lowest, highest)
        return Estimate(mean, max(low, float(lowest)), min(high, float(highest)))

    return _estimate(statistic, sample)


def geometric_mean_of(sample: Sample | None, even: float | None = None) -> Estimate | None:
    """Return the geometric mean, or None if a figure is 0 or infinite for certain. See `_estimate` for `even`."""
    if sample is None or (sample.most == 0).any() or np.isinf(sample.least).any():
        return None
    return _estimate(_geometric_mean, sample, even)


def median_of(sample: Sample | None, even: float | None = None) -> Estimate | None:
    """Return the median of one set, which is exact in spite of cut-off runs if they all lie above it."""
    return _estimate(_median, sample, even)


def _estimate(
    statistic: Callable[[Values, Sample], Estimate], sample: Sample | None, even: float | None = None
) -> Estimate | None:
    """Work out a statistic that rises with every value. Its interval allows for all that the cut-off runs could do.

    Args:
        even: For a comparison, the value that favours neither side. The bound that tells the side is then given.
    """
    if sample is None or not len(sample):
        return None
    lower = statistic(sample.least, sample)
    upper = statistic(sample.most, sample) if sample.bounded.any() else lower
    if not sample.has_interval:
        lower, upper = Estimate(lower.value), Estimate(upper.value)
    if lower.value == upper.value:
        return Estimate(lower.value, lower.low, upper.high) if math.isfinite(lower.value) else None
    has_only_a_lower_bound = lower.value > 0 and upper.value == math.inf
    has_only_an_upper_bound = lower.value == 0 and upper.value < math.inf
    if even is None or lower.value >= even or has_only_a_lower_bound:
        return Estimate(lower.value, lower.low, upper.high, AT_LEAST)
    if upper.value <= even or has_only_an_upper_bound:
        return Estimate(upper.value, lower.low, upper.high, AT_MOST)
    return Estimate(math.nan, lower.low, upper.high, UNDECIDED)


def _median(values: Values, runs: Sample) -> Estimate:
    """The interval holds each value that half of the figures may lie below. That is so for any distribution."""
    ordered = np.unique(values)

    def share_up_to(value: float) -> _Interval:
        return _mean_between((values <= value).astype(float), runs, 0, 1)

    def first_where_share_below_passes_half(end_of: Callable[[_Interval], float]) -> float:
        at = bisect_left(ordered, True, key=lambda value: end_of(share_up_to(value)) > 0.5)
        return float(ordered[min(at, len(ordered) - 1)])

    # The share's upper end passes a half sooner than its lower end, so it gives the lower end of the median.
    low = first_where_share_below_passes_half(lambda share: share.high)
    high = first_where_share_below_passes_half(lambda share: share.low)
    return Estimate(float(np.median(values)), low, high)


def _geometric_mean(values: Values, runs: Sample) -> Estimate:
    """Ratios have no fixed range, so one is assumed: twice as far out as any that was seen, or as a tie."""
    if values.min() == 0 or values.max() == math.inf:
        value = 0.0 if values.min() == 0 else math.inf
        return Estimate(value, value, value)
    logs = np.log(values)
    seen, _ = _draws(logs, runs)
    lowest = min(seen.min(), 0) - math.log(2)
    highest = max(seen.max(), 0) + math.log(2)
    mean, low, high = _mean_between(logs, runs, lowest, highest)
    return Estimate(math.exp(mean), math.exp(low), math.exp(high))


def _geometric_mean_over_seeds(values: Values) -> Values:
    by_seed = values.reshape(math.prod(values.shape[:-1]), values.shape[-1])
    if len(by_seed) == 1:  # Logarithms would round it.
        return np.asarray(by_seed[0])
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.exp(np.log(by_seed).mean(axis=0)))


def _mean_over_seeds(values: Values) -> Values:
    return np.asarray(values.mean(axis=tuple(range(values.ndim - 1))))


def _mean(values: Values, runs: Sample) -> float:
    return float(np.average(_mean_over_seeds(values), weights=runs.weights))


def _draws(values: Values, runs: Sample) -> tuple[Values, Values]:
    """Return the mean of each independent draw, which is a map or else a problem, and the weight of its problems."""
    by_problem = _mean_over_seeds(values)
    weights = runs.weights
    if runs.maps is None:
        return by_problem, weights
    sizes = np.bincount(runs.maps, weights)
    sums = np.bincount(runs.maps, by_problem * weights)
    return sums[sizes > 0] / sizes[sizes > 0], np.asarray(sizes[sizes > 0], float)


def _mean_between(values: Values, runs: Sample, lowest: float, highest: float) -> _Interval:
    """Return the mean and its interval, in which the margins for problems and for seeds add as independent errors."""
    mean = _mean(values, runs)
    draws, sizes = _draws(values, runs)
    low = 0 - _upper_end(-draws, sizes, -lowest)  # Subtracting from 0 never gives -0.0, as a plain minus would.
    high = _upper_end(draws, sizes, highest)
    by_seed = np.asarray(np.average(values, axis=-1, weights=runs.weights))
    for_seeds = _margin_for_seeds(by_seed)
    if for_seeds:
        low = mean - math.hypot(mean - low, for_seeds)
        high = mean + math.hypot(high - mean, for_seeds)
    return _Interval(mean, low, high)


def _margin_for_seeds(by_seed: Values) -> float:
    """Return half the width of Student's interval over the seeds' own means, which have an axis for each agent."""
    margins = []
    for axis, seeds in enumerate(by_seed.shape):
        if seeds > 1:
            means = np.moveaxis(by_seed, axis, 0).reshape(seeds, -1).mean(axis=1)
            margins.append(special.stdtrit(seeds - 1, 1 - _TAIL) * means.std(ddof=1) / math.sqrt(seeds))
    return math.hypot(*margins)


def _upper_end(draws: Values, sizes: Values, highest: float) -> float:
    """Bound the mean as if there had been one more draw, with the highest figure possible.

    The bound is a quantile of the mean under random weights, as in a Bayesian bootstrap, and comes from the beta
    distribution with the same range, mean and variance. For zeros and ones it is exactly Clopper and Pearson's.
    Draws of unequal sizes count as fewer of equal size, by Kish's formula.
    """
    lowest = draws.min()
    if lowest >= highest:
        return float(highest)
    weights = np.append(sizes * sizes.sum() / np.square(sizes).sum(), 1)
    scaled = (np.append(draws, highest) - lowest) / (highest - lowest)
    mean = np.average(scaled, weights=weights)
    variance = np.average((scaled - mean) ** 2, weights=weights) / (weights.sum() + 1)
    size = mean * (1 - mean) / variance - 1
    return float(lowest + (highest - lowest) * special.betaincinv(mean * size, (1 - mean) * size, 1 - _TAIL))
