"""What a model leaves unexplained, from which each kind of term makes its proposals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.types import Floats, Integers
from .data import Data


def whitening(covariance: Floats, ridge: float = 0.0) -> Floats:
    """Return W with W C Wᵀ = I, leaving out directions in which nothing varies."""
    values, vectors = np.linalg.eigh(covariance.astype(float))
    varying = values > 1e-5 * max(values[-1], 1e-6)
    return (vectors[:, varying] / np.sqrt(values[varying] + ridge)).T


@dataclass(frozen=True)
class Residuals:
    """`values` are the loss's negated gradient at each row."""

    data: Data
    transform: str
    values: Floats
    curvature: Floats

    @property
    def columns(self) -> Floats:
        return self.data.columns(self.transform)

    @cached_property
    def total_curvature(self) -> float:
        return float(self.curvature.sum())

    @cached_property
    def centred(self) -> Floats:
        return self.columns - (self.columns @ self.curvature / self.total_curvature)[:, None]

    @cached_property
    def second_moment(self) -> Floats:
        return (self.centred * self.values) @ self.centred.T

    @cached_property
    def covariance(self) -> Floats:
        scaled = self.centred * np.sqrt(self.curvature / self.total_curvature)
        return scaled @ scaled.T

    @cached_property
    def whitening(self) -> Floats:
        return whitening(self.covariance, ridge=1 / self.total_curvature)

    def whitening_of(self, support: Integers) -> Floats:
        if len(support) == self.data.n_columns:
            return self.whitening
        return whitening(self.covariance[np.ix_(support, support)], 1 / self.total_curvature)
