"""Weighted mean and quantile regression on a spline of one variable."""

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import linprog

from ._core.types import Floats

__all__ = ["evaluate_spline", "fit_spline"]


def default_knot_count(n_rows: int) -> int:
    """Grows at the rate that suits a twice differentiable curve: 6 at 1000 rows, 12 at 100,000."""
    return round(n_rows**0.2) + 2


def fit_spline(
    x: Floats, y: Floats, weights: Floats, quantile: float | None, n_knots: int
) -> BSpline:
    """Fit a cubic spline or, if x has few distinct values, one level for each, joined by lines."""
    x, y, weights = (values[weights > 0] for values in (x, y, weights))
    distinct = np.unique(x)
    if len(distinct) < 2:
        raise ValueError("treatment has a single value, or too few rows with any other.")
    if len(distinct) <= n_knots + 2:
        degree, breaks = 1, distinct
    else:
        # Quantiles of the distinct values do not pile up where many rows tie, as at dose 0.
        degree, breaks = 3, np.quantile(distinct, np.linspace(0, 1, n_knots))
    knots = np.pad(breaks, degree, mode="edge")
    basis = BSpline.design_matrix(x, knots, degree).toarray()
    # The solvers' tolerances are absolute. A B-spline basis sums to 1, so this is undone exactly.
    centre = np.median(y)
    scale = np.abs(y - centre).mean() or 1.0
    standard, weights = (y - centre) / scale, weights / weights.mean()
    if quantile is None:
        coefficients = least_squares(basis, standard, weights)
    else:
        coefficients = least_check_loss(basis, standard, weights, quantile)
    return BSpline(knots, centre + scale * coefficients, degree)


def evaluate_spline(spline: BSpline, x: Floats) -> Floats:
    """Hold the end values beyond the knots."""
    return spline(np.clip(x, spline.t[0], spline.t[-1]))


def least_squares(basis: Floats, y: Floats, weights: Floats) -> Floats:
    root = np.sqrt(weights)
    return np.linalg.lstsq(basis * root[:, None], y * root)[0]


def least_check_loss(basis: Floats, y: Floats, weights: Floats, quantile: float) -> Floats:
    """Solve the dual program, which has a constraint per coefficient instead of one per row."""
    solution = linprog(
        -y,
        A_eq=basis.T,
        b_eq=np.zeros(basis.shape[1]),
        bounds=np.outer(weights, [quantile - 1, quantile]),
        method="highs-ipm",
        options={"presolve": False},
    )
    if not solution.success:
        raise ArithmeticError(f"The quantile regression failed: {solution.message}")
    return -solution.eqlin.marginals
