"""The learner of the covariate shift task."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold

from ppdre.interface import Floats


class TunedKernelRidge(RegressorMixin, BaseEstimator):
    """Gaussian kernel ridge regression, tuned by importance-weighted cross-validation.

    The kernel is exp(−gamma × the mean squared gap per column). Folds are runs of consecutive
    rows, so the rows must come shuffled.
    """

    def __init__(self, gammas: Sequence[float], penalties: Sequence[float], n_folds: int) -> None:
        self.gammas = gammas
        self.penalties = penalties
        self.n_folds = n_folds

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.level_ = np.average(y, weights=weights)  # the model has no intercept
        centred = y - self.level_
        gammas = np.divide(self.gammas, X.shape[1])
        errors = np.zeros((len(gammas), len(self.penalties)))
        for row, gamma in zip(errors, gammas, strict=True):
            kernel = rbf_kernel(X, gamma=gamma)
            for kept, held in KFold(self.n_folds).split(X):
                inner = kernel[np.ix_(kept, kept)]
                duals = _duals(inner, centred[kept], weights[kept], self.penalties)
                row += (duals @ kernel[np.ix_(kept, held)] - centred[held]) ** 2 @ weights[held]
        i, j = divmod(int(errors.argmin()), len(self.penalties))
        self.gamma_, self.rows_ = gammas[i], X
        kernel = rbf_kernel(X, gamma=self.gamma_)
        (self.dual_,) = _duals(kernel, centred, weights, [self.penalties[j]])
        return self

    def predict(self, X: Floats) -> Floats:
        return self.level_ + rbf_kernel(X, self.rows_, gamma=self.gamma_) @ self.dual_


def _duals(kernel: Floats, target: Floats, weights: Floats, penalties: Sequence[float]) -> Floats:
    """Return the rows' coefficients under each penalty."""
    roots = np.sqrt(weights)
    weighted, duals = kernel * roots * roots[:, None], []
    for penalty in penalties:
        system = weighted.copy()
        system.flat[:: len(system) + 1] += penalty
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        duals.append(roots * cho_solve(factor, roots * target, check_finite=False))
    return np.array(duals)
