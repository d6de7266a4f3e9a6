"""The learner of the covariate shift task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict

from ppdre.interface import Floats


@dataclass(frozen=True)
class TunedKernelRidge:
    """Gaussian kernel ridge regression, tuned by importance-weighted cross-validation.

    The kernel is exp(−gamma × the mean squared gap per column). Folds are runs of consecutive
    rows, so the rows must come shuffled.
    """

    gammas: Sequence[float]
    penalties: Sequence[float]
    n_folds: int

    def fit_predict(self, rows: Floats, target: Floats, weights: Floats, new: Floats) -> Floats:
        level = np.average(target, weights=weights)  # the model has no intercept
        centred = target - level
        errors = {}
        for gamma in np.divide(self.gammas, rows.shape[1]):
            kernel = rbf_kernel(rows, gamma=gamma)
            for penalty in self.penalties:
                held_out = cross_val_predict(
                    KernelRidge(alpha=penalty, kernel="precomputed"),
                    kernel,
                    centred,
                    cv=self.n_folds,
                    params={"sample_weight": weights},
                )
                errors[gamma, penalty] = np.average((held_out - centred) ** 2, weights=weights)
        gamma, penalty = min(errors, key=errors.__getitem__)
        model = KernelRidge(alpha=penalty, kernel="rbf", gamma=gamma)
        return level + model.fit(rows, centred, sample_weight=weights).predict(new)
