"""Quantile curves that cannot cross, from a regression or from weights alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.stats import norm

from .._core.samples import Sample
from .._core.types import Floats
from .._weights.measures import effective_sample_size
from ..splines import fit_heights
from .influence import group_totals
from .robust_curve import Heights, RowCurves, smoother


@dataclass(frozen=True)
class Ladder:
    """Fits at fixed levels from the median outwards, each kept beyond the one before.

    A quantile lies a `fraction` of the way between the last two, so no two quantiles cross.
    """

    rungs: list["Heights | WeightedSpline"]
    side: int
    fraction: float

    @classmethod
    def to(cls, quantile: float, fit: Callable[[float], "Heights | WeightedSpline"]) -> Self:
        tails = np.array([0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05, 0.025, 0.01, 1e-3, 1e-9])
        tail = max(round(min(quantile, 1 - quantile), 12), tails[-1])
        tails, side = tails[: np.sum(tails > tail) + 1], 1 if quantile > 0.5 else -1
        fraction = np.interp(norm.isf(tail), norm.isf(tails[-2:]), [0, 1][-len(tails) :])
        return cls([fit(0.5 + side * (0.5 - each)) for each in tails], side, float(fraction))

    def at(self, design: Floats) -> Floats:
        values = self.side * np.maximum.accumulate([self.side * r.at(design) for r in self.rungs])
        return values[-2:][0] * (1 - self.fraction) + values[-1] * self.fraction

    @property
    def covariance(self) -> Floats:
        return self.rungs[-1].covariance

    @property
    def freedom(self) -> Floats:
        return self.rungs[-1].freedom


@dataclass(frozen=True)
class Warp:
    """Straight in the bulk and logarithmic in far tails. Quantiles pass through it unchanged."""

    centre: float
    scale: float

    @classmethod
    def of(cls, outcomes: Floats) -> Self:
        low, centre, high = np.quantile(outcomes, [0.1, 0.5, 0.9])
        return cls(centre, 2 * (high - low) or float(outcomes.std()) or 1.0)

    def __call__(self, outcomes: Floats) -> Floats:
        return np.arcsinh((outcomes - self.centre) / self.scale)

    def undone(self, values: Floats) -> Floats:
        return self.centre + self.scale * np.sinh(values)


@dataclass(frozen=True)
class RobustQuantiles:
    """The regression moves each row's outcome to every dose, where its quantiles are read off.

    They are then corrected by how often, under the weights, the real outcomes fall below them.
    """

    model: RowCurves
    design: Floats
    outcomes: Floats
    sample: Sample
    weights: Floats

    @cached_property
    def _spreads(self) -> tuple[Floats, Floats]:
        """Return the heights of the residuals' relative size, and their covariance."""
        shapes, sizes = self.model.shapes, np.abs(self.model.residuals)
        sizes = sizes / (sizes.mean() or 1.0) - 1
        basis: Floats = np.eye(self.design.shape[1])
        if shapes is not None:
            basis = shapes.heights[:, : shapes.n_plain + 2]
        through = smoother(self.design @ basis, self.sample.weights)
        noise = group_totals(through * sizes[:, None], self.sample.groups)
        slopes = sizes @ through
        kept = max(1 - np.sum(noise**2) / max(slopes @ slopes, 1e-30), 0)
        return (1 + kept * basis @ slopes).clip(0.2), kept * basis @ noise.T @ noise @ basis.T

    @cached_property
    def _moved(self) -> Floats:
        heights, spreads = self.model.heights, self._spreads[0]
        residuals = self.outcomes - np.sum(heights * self.design, axis=1)
        return heights + np.outer(residuals / (self.design @ spreads), spreads)

    def __call__(self, level: float) -> Heights:
        sample, model = self.sample, self.model
        size = effective_sample_size(sample.weights, sample.groups)
        # Hall and Sheather's bandwidth, for the slope of the quantile function.
        z = norm.ppf(level)
        reach = max(
            size ** (-1 / 3) * (5.76 * norm.pdf(z) ** 2 / (2 * z**2 + 1)) ** (1 / 3), 2 / size
        )
        levels = np.clip([level - reach, level, level + reach], 0, 1)
        low, base, high = _quantiles(self._moved, levels, sample.weights)
        sparsity = (high - low) / (levels[2] - levels[0])

        spreads, at_doses = self.design @ self._spreads[0], self.design @ base
        standard = np.sort(model.residuals / spreads)
        room = (at_doses - self.outcomes + model.residuals) / spreads
        expected = np.searchsorted(standard, room, side="right") / len(standard)
        misses = expected - (self.outcomes <= at_doses)
        misses -= np.average(misses, weights=sample.weights)
        # In a tail, the few rows near a dose may all lie on one side.
        sizes = np.copysign(np.sqrt((misses**2 + expected * (1 - expected)) / 2), misses)
        slopes = self.design @ sparsity
        bias, doubt = model.correction(
            slopes * misses, self.design, sample, self.weights, slopes * sizes
        )
        covariance = model.average.covariance + doubt
        if model.shapes is not None:  # a shrunk correction leaves the errors of the first step
            covariance += level * (1 - level) / size * np.outer(sparsity, sparsity)
            covariance += np.quantile(standard, level) ** 2 * self._spreads[1]
        return Heights(base + bias, covariance, model.average.freedom)


@dataclass(frozen=True)
class WeightedSpline:
    """A spline under fixed weights. `sample` holds the rows of its design, and those weights."""

    sample: Sample
    outcomes: Floats
    n_resamples: int
    seed: int
    quantile: float | None = None

    @cached_property
    def values(self) -> Floats:
        return fit_heights(self.sample.rows, self.outcomes, self.sample.weights, self.quantile)

    def at(self, design: Floats) -> Floats:
        return design @ self.values

    @cached_property
    def covariance(self) -> Floats:
        """Half of the groups, without replacement, vary as much as a bootstrap resample does."""
        sample, rng = self.sample, np.random.default_rng(self.seed)
        labels = np.arange(len(sample)) if sample.groups is None else sample.groups
        distinct, units = np.unique(labels, return_inverse=True)
        halves = (rng.permutation(len(distinct))[units] % 2 == 0 for _ in range(self.n_resamples))
        fits = [
            fit_heights(sample.rows[half], self.outcomes[half], sample.weights[half], self.quantile)
            for half in halves
        ]
        return np.cov(np.transpose(fits))

    @property
    def freedom(self) -> Floats:
        """No more than the resamples, nor than the rows or groups near each node, allow."""
        near = group_totals(self.sample.rows * self.sample.weights[:, None], self.sample.groups)
        sizes = near.sum(axis=0) ** 2 / np.sum(near**2, axis=0)
        return np.clip(sizes - 1, 1, self.n_resamples - 1)


def _quantiles(columns: Floats, levels: Floats, weights: Floats) -> Floats:
    return np.quantile(columns, levels, axis=0, weights=weights, method="inverted_cdf")
