"""Effect sizes from paired log errors. Every method sees the same samples, so seeds pair up."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy import special, stats

from ppdre.interface import Floats

LEVEL = 0.05
MIN_SEEDS = 3
MIN_SEEDS_FOR_SPREAD = 5
# With fewer, not even a clean sweep passes the sign test, once it is corrected for 25 methods.
MIN_SEEDS_FOR_SIGNS = 10
# An error of zero or infinity has no logarithm, and one wild seed should not outweigh the rest.
MAX_RATIO = 1000


@dataclass(frozen=True)
class Effect:
    """An estimate with its standard error, which is infinite if the seeds are too few."""

    value: float
    error: float = math.inf
    freedom: float = 1

    @property
    def testable(self) -> bool:
        return self.error < math.inf

    def __neg__(self) -> Self:
        return type(self)(-self.value, self.error, self.freedom)

    def interval(self) -> tuple[float, float]:
        margin = float(special.stdtrit(self.freedom, 1 - LEVEL / 2)) * self.error
        return self.value - margin, self.value + margin

    def p_below(self, limit: float) -> float:
        """Return the one-sided p-value, which is small if the true effect is below `limit`."""
        if not self.error:
            return float(self.value >= limit)
        return float(special.stdtr(self.freedom, (self.value - limit) / self.error))

    def with_seeds(self, n_seeds: int) -> Self:
        """Return the effect that at least `n_seeds` would give, at the same mean and spread."""
        n_now = self.freedom + 1
        n_then = max(n_now, n_seeds)
        return type(self)(self.value, self.error * math.sqrt(n_now / n_then), n_then - 1)


@dataclass(frozen=True)
class MedianEffect(Effect):
    """The median of `values`, under the exact sign test, which no diverged fit can mislead.

    The test takes their signs to come from `freedom` + 1 seeds.
    """

    values: tuple[float, ...] = ()

    @property
    def testable(self) -> bool:
        return True

    def __neg__(self) -> Self:
        return replace(self, value=-self.value, values=tuple(-value for value in self.values))

    def interval(self) -> tuple[float, float]:
        """Return the limits that the test does not reject, which are two of the values."""
        ordered = sorted(self.values)
        n_beyond = int(stats.binom.ppf(LEVEL / 2, len(ordered), 0.5)) - 1
        return ordered[n_beyond], ordered[-1 - n_beyond]

    def p_below(self, limit: float) -> float:
        n_seeds, n_below = round(self.freedom) + 1, sum(value < limit for value in self.values)
        return _sign_test(n_below * n_seeds // len(self.values), n_seeds)

    def with_seeds(self, n_seeds: int) -> Self:
        return replace(self, freedom=max(self.freedom, n_seeds - 1))


@cache
def _sign_test(n_below: int, n_seeds: int) -> float:
    return float(stats.binomtest(n_below, n_seeds, alternative="greater").pvalue)


def log_errors(errors: Floats) -> Floats:
    """Return finite logarithms, under which two zeros are equal and so are two infinities."""
    limits = np.finfo(float)
    return np.log(np.clip(errors, limits.tiny, limits.max))


def log_ratios(first: Floats, second: Floats) -> Floats:
    """Subtract log errors seed by seed."""
    return np.clip(first - second, -math.log(MAX_RATIO), math.log(MAX_RATIO))


def mean_effect(values: Floats, weights: Floats | None = None) -> Effect:
    """Average over the seeds, which are the columns, and then over the rows with `weights`.

    NaN marks a seed that a row lacks. Rows share their seeds and need not be independent, so each
    seed's deviations are added up before they are squared. With one row this is the t-test.
    """
    values = np.atleast_2d(values)
    weights = np.full(len(values), 1 / len(values)) if weights is None else weights
    counts, means = np.isfinite(values).sum(axis=1), np.nanmean(values, axis=1)
    value = float(weights @ means)
    if counts.min() < MIN_SEEDS:
        return Effect(value)
    scales = weights / np.sqrt(counts * (counts - 1))
    deviations = np.nan_to_num(values - means[:, None]) * scales[:, None]
    sizes = np.unique(counts)
    variances = np.array([np.sum(deviations[counts == n].sum(axis=0) ** 2) for n in sizes])
    freedom = sizes[0] - 1.0
    if len(sizes) > 1 and variances.any():  # Welch and Satterthwaite's approximation
        freedom = 1 / np.sum((variances / variances.sum()) ** 2 / (sizes - 1))
    return Effect(value, float(np.linalg.norm(deviations.sum(axis=0))), float(freedom))


def typical_effect(values: Floats) -> Effect:
    """Average each seed's rows and take the median seed or, if they are too few, `mean_effect`."""
    by_seed = np.atleast_2d(values).mean(axis=0)
    by_seed = by_seed[np.isfinite(by_seed)]
    if len(by_seed) < MIN_SEEDS_FOR_SIGNS:
        return mean_effect(values)
    median, freedom = float(np.median(by_seed)), len(by_seed) - 1
    return MedianEffect(median, freedom=freedom, values=tuple(by_seed.tolist()))


def spread_effect(first: Floats, second: Floats) -> Effect:
    """Return the log ratio of two standard deviations over the seeds that both have.

    Its error comes from the jackknife, since the F-test fails on errors with heavy tails.
    """
    pairs = np.array([first, second])[:, np.isfinite(first - second)]
    n_seeds = pairs.shape[1]

    def log_ratio(sample: Floats) -> float:
        spreads = (sample - sample[:, :1]).std(axis=1)  # exactly 0 for a constant
        return float(log_ratios(*log_errors(spreads)))

    if n_seeds < MIN_SEEDS_FOR_SPREAD:
        return Effect(log_ratio(pairs))
    left_out = [log_ratio(np.delete(pairs, seed, axis=1)) for seed in range(n_seeds)]
    return Effect(log_ratio(pairs), float(np.std(left_out)) * math.sqrt(n_seeds - 1), n_seeds - 1)
