"""Doubly robust quantile curves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.stats import norm

from .._core.samples import Sample
from .._core.types import Floats
from .._weights.measures import effective_sample_size
from .dose_basis import DoseBasis
from .robust_curve import Heights, RowCurves, smoother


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
class Corrected(Heights):
    """The heights correct a `base` that is known on a `grid` of doses."""

    grid: Floats
    base: Floats

    def at(self, design: Floats, doses: Floats) -> Floats:
        return design @ self.values + np.interp(doses, self.grid, self.base)


@dataclass(frozen=True)
class RobustQuantiles:
    """The regression moves each row's outcome to every dose, where its quantiles are read off.

    They are then corrected by how often, under the weights, the real outcomes fall below them.
    """

    model: RowCurves
    basis: DoseBasis
    doses: Floats
    outcomes: Floats
    sample: Sample
    weights: Floats

    @cached_property
    def _spreads(self) -> Floats:
        """The heights of the residuals' relative size."""
        sizes = np.abs(self.model.residuals)
        sizes = sizes / (sizes.mean() or 1.0) - 1
        return (1 + self._by_dose(sizes, sizes)[0]).clip(0.2)

    def _by_dose(self, values: Floats, sizes: Floats) -> tuple[Floats, Floats]:
        """Smooth without the weights, which is less noisy."""
        plain = replace(self.model, ridge=None)
        return plain.correction(values, self._design, self.sample, self.sample.weights, sizes)

    @cached_property
    def _design(self) -> Floats:
        return self.basis.design(self.doses)

    @cached_property
    def _grid(self) -> Floats:
        """Fine, as the spread has a corner wherever the rows' curves cross."""
        doses, levels = self.doses, self.basis.levels
        beside = [np.nextafter(levels, side) for side in (-np.inf, np.inf)]
        spread = (
            np.quantile(doses, np.linspace(0, 1, 80)),
            np.linspace(doses.min(), doses.max(), 40),
        )
        return np.unique(np.concatenate([*spread, levels, *beside]))

    @cached_property
    def _moved(self) -> tuple[Floats, Floats]:
        """For each dose of the grid, the moved outcomes in order, and their cumulative shares."""
        rows = slice(None, None, 1 + len(self.doses) // 50_000)
        heights, design = self.model.heights[rows], self._design[rows]
        residuals = (self.outcomes[rows] - np.sum(heights * design, axis=1)) / (
            design @ self._spreads
        )
        moved = self.basis.design(self._grid) @ (heights + np.outer(residuals, self._spreads)).T
        order, weights = np.argsort(moved), self.sample.weights[rows]
        shares = (weights[order].cumsum(axis=1) - weights[order] / 2) / weights.sum()
        return np.take_along_axis(moved, order, axis=1), shares

    def _quantile(self, level: float) -> Floats:
        return np.array(
            [np.interp(level, shares, own) for own, shares in zip(*self._moved, strict=True)]
        )

    def __call__(self, level: float) -> Corrected:
        sample, model = self.sample, self.model
        size = effective_sample_size(sample.weights, sample.groups)
        # Hall and Sheather's bandwidth, for the slope of the quantile function.
        z = norm.ppf(level)
        reach = max(
            size ** (-1 / 3) * (5.76 * norm.pdf(z) ** 2 / (2 * z**2 + 1)) ** (1 / 3), 2 / size
        )
        levels = np.clip([level - reach, level, level + reach], 0, 1)
        low, base, high = map(self._quantile, levels)
        sparsity = (high - low) / (levels[2] - levels[0])

        spreads, at_doses = self._design @ self._spreads, np.interp(self.doses, self._grid, base)
        standard = np.sort(model.residuals / spreads)
        room = (at_doses - self.outcomes + model.residuals) / spreads
        expected = np.searchsorted(standard, room, side="right") / len(standard)
        expected += np.average((self.outcomes <= at_doses) - expected, weights=sample.weights)
        slopes, moved = np.interp(self.doses, self._grid, sparsity), 0 * self._spreads
        variances = (expected * (1 - expected)).clip(0)
        # The residuals' shape may change with the dose. Newton's steps follow that.
        for _ in range(3):
            misses = expected - (self.outcomes <= at_doses + self._design @ moved)
            # In a tail, the few rows near a dose may all lie on one side.
            sizes = slopes * np.copysign(np.sqrt((misses**2 + variances) / 2), misses)
            moved, first_doubt = self._by_dose(self._design @ moved + slopes * misses, sizes)
        misses = expected - (self.outcomes <= at_doses + self._design @ moved)
        bias, doubt = model.correction(slopes * misses, self._design, sample, self.weights, sizes)
        covariance = model.average.covariance + doubt
        if model.shapes is not None:  # a shrunk correction leaves the errors of the first steps
            at_nodes = np.interp(self.basis.points, self._grid, sparsity)
            covariance += first_doubt + level * (1 - level) / size * np.outer(at_nodes, at_nodes)
            # The distance from the median is known no better than a spread of the rows nearby.
            offsets = np.interp(self.basis.points, self._grid, base - self._quantile(0.5))
            through = smoother(self._design, self.weights) * offsets
            covariance += through.T @ through / 2
        return Corrected(moved + bias, covariance, model.average.freedom, self._grid, base)
