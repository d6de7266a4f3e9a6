"""Slopes of one column that vary with another, for the regression of an outcome.

Plain products and kernel bumps follow a ratio of two columns badly, or a curve that differs between
levels. What they miss confounds an answer as if it were unmeasured.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import chi2

from .._core.types import Floats, Integers
from .._weights.features import MEASURED_ROWS, Features, Kind

N_BANDS = 8
MAX_PAIRS = 3
MAX_WAVES = 48
MAX_CELLS = 100_000_000
INTERCEPT_SCALE = 0.3
# The chance of a pair where there is none. It can be high, as the regression shrinks such a pair.
FALSE_ALARMS = 0.2


@dataclass(frozen=True)
class VaryingSlopes:
    """Lines in standardised `columns`, whose slopes and intercepts are cosines of others' ranks.

    `first_waves` are the positions, among the features, of those other columns' first cosines.
    """

    columns: Integers
    first_waves: Integers
    n_waves: int

    @classmethod
    def left_in(cls, residuals: Floats, features: Features, matrix: Floats) -> Self:
        """Choose pairs by a score test of weighted residuals, on the centred features `matrix`."""
        first_waves = np.flatnonzero(features.kinds == Kind.WAVE)[: len(features.graded)]
        stride = slice(None, None, 1 + len(matrix) // MEASURED_ROWS)
        columns = matrix[stride, : len(features.centre)].astype(float)
        evidence = np.zeros((len(first_waves), columns.shape[1]))
        for other, wave in enumerate(first_waves):
            evidence[other] = _slopes_by_band(residuals[stride], columns, matrix[stride, wave])
            evidence[other, features.graded[other]] = 0
        bar = chi2.isf(FALSE_ALARMS / max(evidence.size, 1), N_BANDS)
        best = np.argsort(-evidence, axis=None, kind="stable")[:MAX_PAIRS]
        others, chosen = np.divmod(best[evidence.flat[best] > bar], columns.shape[1])
        room = max(MAX_CELLS // (2 * MAX_PAIRS * len(matrix)), 1)
        return cls(chosen, first_waves[others], min(int(len(matrix) ** 0.5), MAX_WAVES, room))

    @property
    def parts(self) -> Integers:
        """Number the curves that `at` has features for: the slopes, then the intercepts."""
        return np.arange(2 * len(self.columns)).repeat(self.n_waves)

    def at(self, features: Floats, mean: Floats | None = None) -> Floats:
        """Return the new features for rows of the old, from which `mean` may have been taken."""
        used = np.append(self.columns, self.first_waves)
        slopes, cosines = np.split(features[:, used] + (0 if mean is None else mean[used]), 2, 1)
        orders = np.arange(1, self.n_waves + 1, dtype=np.float32)
        waves = np.cos(np.arccos(cosines.clip(-1, 1))[..., None] * orders)
        curves = np.hstack([slopes[..., None] * waves, INTERCEPT_SCALE * waves])
        return curves.reshape(len(features), -1)


def _slopes_by_band(residuals: Floats, columns: Floats, order: Floats) -> Floats:
    """Return each column's chi-squared for the residuals' slopes within equal bands of `order`."""
    bands = np.searchsorted(np.quantile(order, np.arange(1, N_BANDS) / N_BANDS), order)
    members = np.eye(N_BANDS)[:, bands]
    means = members @ columns / members.sum(axis=1, keepdims=True).clip(1)
    terms = (columns - means[bands]) * residuals[:, None]
    return np.sum((members @ terms) ** 2 / (members @ terms**2).clip(1e-300), axis=0)
