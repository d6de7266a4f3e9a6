"""A curve under weights that the user gives, and its error from resamples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.samples import Sample
from .._core.types import Floats
from ..splines import fit_heights
from .influence import group_totals, variances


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

    def at(self, design: Floats, doses: Floats) -> Floats:
        return design @ self.values

    def error(self, design: Floats, doses: Floats) -> Floats:
        return np.sqrt(variances(design, self.covariance))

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
