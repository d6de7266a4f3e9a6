"""Slopes of one column that vary with another, for the regression of an outcome.

Plain products and kernel bumps follow a ratio of two columns badly, or a curve that differs between
levels. What they miss confounds an answer as if it were unmeasured.
"""

import numpy as np
from scipy.stats import chi2

from .._core.types import Floats, Integers
from .._weights.scaling import rank_curve


def varying_slopes(
    standard: Floats, rows: Integers, residuals: Floats, *, n_pairs: int = 3, n_bands: int = 8
) -> tuple[Floats, Integers]:
    """Return lines in some columns, whose slopes and intercepts are cosines of others' ranks.

    A score test of the weighted `residuals`, at `rows`, chooses the pairs. The second result
    numbers the curve that each feature belongs to.
    """
    columns = standard[rows]
    evidence = np.zeros((columns.shape[1],) * 2)
    graded = [j for j, column in enumerate(columns.T) if len(np.unique(column)) > 2]
    for other in graded:
        evidence[other] = _slopes_by_band(residuals, columns, columns[:, other], n_bands)
        evidence[other, other] = 0
    # False alarms can be frequent, as the regression shrinks such a pair.
    bar = chi2.isf(0.2 / max(len(graded) * len(evidence), 1), n_bands)
    best = np.argsort(-evidence, axis=None, kind="stable")[:n_pairs]
    others, chosen = np.divmod(best[evidence.flat[best] > bar], len(evidence))
    n_waves = min(int(len(rows) ** 0.5), 48, max(10**8 // (2 * n_pairs * len(standard)), 1))
    curves = [standard[:, :0]]
    for other, column in zip(others, chosen, strict=True):
        ranks = np.interp(standard[:, other], *rank_curve(standard[:, other])) / 12**0.5 + 0.5
        waves = np.cos(np.pi * np.outer(ranks, np.arange(1, n_waves + 1)), dtype=np.float32)
        curves += [standard[:, [column]] * waves, 0.3 * waves]
    return np.hstack(curves), np.arange(2 * len(chosen)).repeat(n_waves)


def _slopes_by_band(residuals: Floats, columns: Floats, order: Floats, n_bands: int) -> Floats:
    """Return each column's chi-squared for the residuals' slopes within equal bands of `order`."""
    bands = np.searchsorted(np.quantile(order, np.arange(1, n_bands) / n_bands), order)
    members = np.eye(n_bands, dtype=np.float32)[:, bands]
    means = members @ columns / members.sum(axis=1, keepdims=True).clip(1)
    scaled = (residuals / max(np.abs(residuals).max(), 1e-300)).astype(np.float32)
    terms = (columns - means[bands]) * scaled[:, None]
    return np.sum((members @ terms) ** 2 / (members @ terms**2).clip(1e-10), axis=0)
