"""Dose-response curves for a numeric treatment."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.interpolate import BSpline

from .._core.checks import check_fraction, check_integer, check_weights, make_generator
from .._core.types import Floats, Seed, Table
from .._tables.encoding import OverlapWarning
from .._tables.encoding.alignment import check_same_rows
from .._weights.fitting import rows_needed
from .._weights.inputs import check_row_count, encode_covariates, numeric_column
from .._weights.weights import DETERMINED_TREATMENT, Weighting
from ..interface import RatioEstimator
from ..splines import default_knot_count, evaluate_spline, fit_spline


@dataclass(frozen=True, eq=False)
class DoseResponse:
    """The outcome's mean, or a quantile of it, if every row were given the same dose.

    Call it on doses. Beyond the observed range it holds its end values, and warns.

    Attributes
    ----------
    quantile : float or None
        The quantile that the curve follows; None for the mean.
    dose_range : tuple of float
        The lowest and the highest dose observed.
    n_bootstrap : int
        The number of resamples behind `band`.
    weights : ndarray
        The weight of each row, at mean 1.
    """

    quantile: float | None
    dose_range: tuple[float, float]
    n_bootstrap: int
    weights: Floats = field(repr=False)
    _spline: BSpline = field(repr=False)
    _replicates: tuple[BSpline, ...] = field(repr=False)
    _central_doses: tuple[float, float] = field(repr=False)
    _treatment_name: str = field(repr=False)
    _outcome_name: str = field(repr=False)

    def __call__(self, doses: ArrayLike) -> Floats:
        """Return the curve at each dose, in the shape of `doses`."""
        return evaluate_spline(self._spline, self._checked(doses))[()]

    def band(self, doses: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the lower and upper pointwise confidence limits at each dose."""
        check_fraction("level", level)
        if not self._replicates:
            raise ValueError("There is no band: call dose_response with n_bootstrap=50, say.")
        points = self._checked(doses)
        replicates = [evaluate_spline(spline, points) for spline in self._replicates]
        spread = np.std(replicates, axis=0, ddof=1)
        margin = stats.t.ppf((1 + level) / 2, self.n_bootstrap - 1) * spread
        centre = evaluate_spline(self._spline, points)
        return centre - margin, centre + margin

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


def dose_response(
    treatment: Table,
    outcome: Table,
    covariates: Table | None = None,
    quantile: float | None = None,
    *,
    weights: ArrayLike | None = None,
    n_knots: int | None = None,
    n_bootstrap: int = 0,
    estimator: RatioEstimator | None = None,
    cross_fit: int | None = None,
    clip: float | None = None,
    temper: float = 1.0,
    missing: str = "raise",
    identifiers: str = "raise",
    random_state: Seed = None,
) -> DoseResponse:
    """Fit the outcome on a cubic spline of the treatment, under stabilized weights.

    The curve is causal only if the covariates hold every confounder.

    Parameters
    ----------
    treatment, outcome : array or Series
        One numeric column each, without missing values. Rows are matched by position.
    covariates : array or DataFrame, optional
        The confounders. Needed unless `weights` is given.
    quantile : float, optional
        Follow this quantile of the outcome instead of its mean.
    weights : array, optional
        Use these in place of `covariates`. A band then treats them as known.
    n_knots : int, optional
        Knots of the spline, counting both ends. By default 2 + rows^(1/5).
    n_bootstrap : int
        Resamples for `DoseResponse.band`. Each fits the weights and the curve again.
    estimator, cross_fit, clip, temper, missing, identifiers, random_state
        As in `stabilized_weights`.

    Returns
    -------
    DoseResponse
    """
    weighting = Weighting(estimator, cross_fit, clip, temper)
    _check_options(quantile, n_knots, n_bootstrap)
    if (covariates is None) == (weights is None):
        raise ValueError("Pass either covariates, to estimate the weights, or weights; not both.")
    if weights is not None and weighting != Weighting():
        raise ValueError("estimator, cross_fit, clip and temper do not apply to given weights.")
    doses, outcomes = numeric_column("treatment", treatment), numeric_column("outcome", outcome)
    check_same_rows(
        {"treatment": treatment, "outcome": outcome, "covariates": covariates, "weights": weights}
    )
    n_rows = len(doses)
    needed = rows_needed(cross_fit)
    check_row_count("treatment", n_rows, 2 * needed if n_bootstrap else needed)
    rng = make_generator(random_state)
    if covariates is None:
        used = check_weights("weights", weights, n_rows)
    else:
        others = {"treatment": doses, "outcome": outcomes}
        confounders = encode_covariates(covariates, others, missing, identifiers)
        fitted = weighting.stabilized(doses, confounders, rng)
        fitted.warn_of_poor_overlap(*DETERMINED_TREATMENT)
        used = fitted.weights
    knot_count = n_knots or default_knot_count(n_rows)
    spline = fit_spline(doses, outcomes, used, quantile, knot_count)

    def replicate() -> BSpline:
        # Half of the rows, drawn without replacement, vary about the whole as much as a bootstrap
        # resample does, and hold no copies of a row that could leak across the estimator's folds.
        half = rng.permutation(n_rows)[: n_rows // 2]
        half_weights = (
            used[half]
            if covariates is None
            else weighting.stabilized(doses[half], confounders[half], rng).weights
        )
        return fit_spline(doses[half], outcomes[half], half_weights, quantile, knot_count)

    low, high = np.quantile(doses[used > 0], [0.01, 0.99])
    dose_range = float(spline.t[0]), float(spline.t[-1])
    return DoseResponse(
        quantile=quantile,
        dose_range=dose_range,
        n_bootstrap=n_bootstrap,
        weights=used / used.mean(),
        _spline=spline,
        _replicates=tuple(replicate() for _ in range(n_bootstrap)),
        _central_doses=(low, high) if low < high else dose_range,
        _treatment_name=_name(treatment, "dose"),
        _outcome_name=_name(outcome, "outcome"),
    )


def _check_options(quantile: float | None, n_knots: int | None, n_bootstrap: int) -> None:
    if quantile is not None:
        check_fraction("quantile", quantile)
    if n_knots is not None:
        check_integer("n_knots", n_knots, 2)
    if n_bootstrap != 0:
        check_integer("n_bootstrap", n_bootstrap, 2)


def _name(column: Table, default: str) -> str:
    name = getattr(column, "name", None)
    return default if name is None else str(name)
