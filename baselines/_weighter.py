"""What the methods that give only weights have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils import check_array, check_consistent_length

from ppdre.interface import Floats, Seed


@dataclass(kw_only=True)
class MomentMatcher(ABC):
    """Checks and standardises the columns, and scales a subclass's weights to mean 1."""

    random_state: Seed = None

    def importance_weights(self, source: ArrayLike, target: ArrayLike) -> Floats:
        """Return a weight for each row of `source`, so that they resemble `target`."""
        source, target = _matrix(source, "source"), _matrix(target, "target")
        if source.shape[1] != target.shape[1]:
            raise ValueError(f"source has {source.shape[1]} columns, and target {target.shape[1]}.")
        scaler = StandardScaler().fit(np.vstack([source, target]))
        weights = self._importance(scaler.transform(source), scaler.transform(target))
        return weights / weights.mean()

    def stabilized_weights(self, treatment: ArrayLike, covariates: ArrayLike) -> Floats:
        """Return a weight for each row, so that the treatment is independent of the covariates."""
        treatment, covariates = _matrix(treatment, "treatment"), _matrix(covariates, "covariates")
        check_consistent_length(treatment, covariates)
        weights = self._stabilized(scale(treatment), scale(covariates))
        return weights / weights.mean()

    @abstractmethod
    def _importance(self, source: Floats, target: Floats) -> Floats: ...

    @abstractmethod
    def _stabilized(self, treatment: Floats, covariates: Floats) -> Floats: ...


def _matrix(values: ArrayLike, name: str) -> Floats:
    rows = check_array(values, dtype=float, ensure_2d=False, ensure_min_samples=2, input_name=name)
    return rows.reshape(len(rows), -1)
