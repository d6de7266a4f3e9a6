"""A control: the ratio of two fitted normal densities."""

from typing import Any

import numpy as np
from scipy.stats import Covariance, multivariate_normal
from sklearn.preprocessing import StandardScaler

from ppdre.interface import Floats, SamplePair

from ._baseline import Baseline, pooled_rows


class GaussianPlugIn(Baseline):
    """Fits a normal distribution to each sample: the correct model on every Gaussian task.

    Each column's variance gains one row's share of its pooled variance, which keeps the
    covariances invertible. Nothing is tuned, and the arguments are those of `RatioEstimator`.
    """

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        ridge = StandardScaler().fit(pooled_rows(samples)).scale_ ** 2 / sum(map(len, samples))
        self._normals = [
            (sample.rows.mean(axis=0), np.linalg.cholesky(np.cov(sample.rows.T) + np.diag(ridge)))
            for sample in samples
        ]
        return {}

    def _predict_log(self, rows: Floats) -> Floats:
        numerator, denominator = (
            multivariate_normal.logpdf(rows, mean, Covariance.from_cholesky(factor))
            for mean, factor in self._normals
        )
        return np.reshape(numerator - denominator, len(rows))
