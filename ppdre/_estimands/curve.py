"""A fitted dose-response curve, and its band."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._core.samples import Sample
from .._core.spline_basis import SplineBasis
from .._core.types import Floats
from .._inference.estimate import critical_value, group_totals, rounded
from .._inference.robust_curve import Heights
from .._tables.encoding import OverlapWarning
from .._weights.diagnosis import Diagnosis, short_name
from .._weights.findings import warning_lines
from .._weights.single_columns import numeric_column
from ..splines import fit_heights

SHOWN_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
MAX_SHOWN_DOSES = 10


@dataclass(frozen=True)
class WeightedSpline:
    """A spline under fixed weights. `sample` holds the rows of its design, and those weights."""

    sample: Sample
    outcomes: Floats
    quantile: float | None
    n_resamples: int
    seed: int

    @cached_property
    def values(self) -> Floats:
        return fit_heights(self.sample.rows, self.outcomes, self.sample.weights, self.quantile)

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


@dataclass(frozen=True, eq=False, repr=False)
class DoseResponse:
    """The outcome's mean, or a quantile of it, if every row were given the same dose.

    Call it on doses, or print it. Beyond the observed range it holds its end values, and warns.

    Attributes
    ----------
    quantile : float or None
        The quantile that the curve follows; None for the mean.
    dose_range : tuple of float
        The lowest and the highest dose observed.
    n_bootstrap : int
        The argument of that name.
    weights : ndarray
        The weight of each row, at mean 1.
    diagnosis : Diagnosis or None
        Whether those weights can be trusted. None if they were given.
    """

    quantile: float | None
    dose_range: tuple[float, float]
    n_bootstrap: int
    weights: Floats
    diagnosis: Diagnosis | None
    _basis: SplineBasis = field(kw_only=True)
    _heights: Heights | WeightedSpline = field(kw_only=True)
    _doses: Floats = field(kw_only=True)
    _limits: tuple[float, float] = field(kw_only=True)
    _names: tuple[str, str] = field(kw_only=True)

    def __call__(self, doses: ArrayLike) -> Floats:
        """Return the curve at each dose, in the shape of `doses`."""
        return self._at(self._checked(doses))

    def standard_error(self, doses: ArrayLike) -> Floats:
        """Return the curve's standard error at each dose."""
        return self._error(self._checked(doses))

    def band(self, doses: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the lower and upper pointwise confidence limits at each dose."""
        points = self._checked(doses)
        error = self._error(points)
        freedom = 1 / (self._design(points) @ (1 / self._heights.freedom))
        margin, centre = critical_value(level, freedom) * error, self._at(points)
        return np.clip(centre - margin, *self._limits), np.clip(centre + margin, *self._limits)

    def __repr__(self) -> str:
        messages = self.diagnosis.warnings if self.diagnosis else ()
        return "\n".join([*self._lines(), *warning_lines(messages)])

    def _lines(self) -> list[str]:
        treatment, outcome = map(short_name, self._names)
        what = "Mean" if self.quantile is None else f"The {self.quantile:g} quantile"
        title = f"{what} of {outcome} at each dose of {treatment}"
        return [title, self._table().to_string(index=False)]

    def _table(self) -> pd.DataFrame:
        """The curve at a few of the observed doses, as text."""
        doses = np.unique(self._doses)
        if len(doses) > MAX_SHOWN_DOSES:
            doses = np.unique(np.quantile(self._doses, SHOWN_LEVELS, method="nearest"))
        low, high = self.band(doses)
        columns = {"estimate": self(doses), "95% from": low, "to": high}
        error = float(self.standard_error(doses).min())
        table = pd.DataFrame(columns).map(lambda value: rounded(value, error))
        table.insert(0, "dose", [f"{dose:.5g}" for dose in doses])
        return table

    def _design(self, points: Floats) -> Floats:
        return self._basis.design(points.ravel()).reshape(*points.shape, len(self._basis.nodes))

    def _at(self, points: Floats) -> Floats:
        return np.clip(self._design(points) @ self._heights.values, *self._limits)

    def _error(self, points: Floats) -> Floats:
        design = self._design(points)
        return np.sqrt(np.sum(design @ self._heights.covariance * design, axis=-1).clip(0))

    def _checked(self, doses: ArrayLike) -> Floats:
        points = numeric_column("doses", np.ravel(doses)).reshape(np.shape(doses))
        low, high = self.dose_range
        if n_outside := np.count_nonzero((points < low) | (points > high)):
            warnings.warn(
                f"{n_outside} of {points.size} doses lie outside the observed range, {low:.4g} to "
                f"{high:.4g}. The data say nothing there; they get the value at the nearest end.",
                OverlapWarning,
                stacklevel=3,
            )
        return points
