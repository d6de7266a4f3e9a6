"""The rows of both tables as one sample, and a logistic model of which table a row is from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from .._core.samples import Sample
from .._core.types import Floats, Integers
from .._weights.measures import effective_sample_size

RIDGE = 0.2  # for features with a range of about 1
TOLERANCE = 0.05  # in units of deviance
MAX_STEPS = 30


@dataclass(frozen=True)
class Pool:
    """The source's rows, then the target's. A table's weights add up to its effective size."""

    is_target: NDArray[np.bool_]
    weights: Floats
    groups: Integers | None

    @classmethod
    def of(cls, source: Sample, target: Sample) -> Self:
        is_target = np.arange(len(source) + len(target)) >= len(source)
        groups = None
        if source.groups is not None and target.groups is not None:
            groups = np.concatenate([source.groups, target.groups])
        return cls._scaled(is_target, np.concatenate([source.weights, target.weights]), groups)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def sides(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        return ~self.is_target, self.is_target

    @cached_property
    def target_share(self) -> float:
        return float(np.average(self.is_target, weights=self.weights))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the rows are independent and of equal weight."""
        return self.groups is None and bool(np.allclose(self.weights, 1))

    def take(self, rows: Integers) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return self._scaled(self.is_target[rows], self.weights[rows], groups)

    def thinned(self, n_rows: int, rng: np.random.Generator) -> Integers:
        """Choose at most `n_rows` rows of each table."""
        chosen = [rng.permutation(np.flatnonzero(side))[:n_rows] for side in self.sides]
        return np.sort(np.concatenate(chosen))

    def shares(self, codes: Integers, n_codes: int) -> Floats:
        """Return each code's weighted share of the source and of the target, as two rows."""
        totals = np.bincount(codes + n_codes * self.is_target, self.weights, 2 * n_codes)
        totals = totals.reshape(2, n_codes)
        return totals / totals.sum(axis=1, keepdims=True)

    @classmethod
    def _scaled(
        cls, is_target: NDArray[np.bool_], weights: Floats, groups: Integers | None
    ) -> Self:
        weights = weights.copy()
        for side in (~is_target, is_target):
            weights[side] *= effective_sample_size(weights[side]) / weights[side].sum()
        return cls(is_target, weights, groups)


@dataclass(frozen=True)
class Membership:
    """A ridge logistic regression of being in the target. The first feature is the constant."""

    pool: Pool
    features: Floats
    coefficients: Floats

    @classmethod
    def constant(cls, pool: Pool) -> Self:
        return cls(pool, np.ones((len(pool), 1)), special.logit([pool.target_share]))

    def extended(self, features: Floats) -> Self:
        start = np.append(self.coefficients, np.zeros(features.shape[1]))
        return type(self)(self.pool, np.hstack([self.features, features]), start)._fitted()

    def without(self, dropped: slice) -> Self:
        kept = np.delete(np.arange(len(self.coefficients)), dropped)
        return type(self)(self.pool, self.features[:, kept], self.coefficients[kept])._fitted()

    @cached_property
    def chances(self) -> Floats:
        return special.expit(self.features @ self.coefficients)

    @cached_property
    def residuals(self) -> Floats:
        return self.pool.weights * (self.pool.is_target - self.chances)

    @cached_property
    def variances(self) -> Floats:
        return self.pool.weights * self.chances * (1 - self.chances)

    @cached_property
    def absorbed(self) -> Floats:
        """For a new feature f, |f @ absorbed|² is the variance that the model accounts for."""
        whitened = linalg.solve_triangular(self._root, self.features.T, lower=True)
        return np.ascontiguousarray((whitened * self.variances).T)

    @cached_property
    def deviance(self) -> float:
        """Twice the penalised loss."""
        logits = self.features @ self.coefficients
        losses = np.logaddexp(0, np.where(self.pool.is_target, -logits, logits))
        return float(2 * self.pool.weights @ losses + self._ridge @ self.coefficients**2)

    @property
    def fair_deviance(self) -> float:
        """The deviance, plus what the coefficients would gain from noise alone."""
        inverse = linalg.cho_solve((self._root, True), np.diag(self._ridge))
        return self.deviance + len(inverse) - float(np.trace(inverse))

    @property
    def _ridge(self) -> Floats:
        return np.append(1e-9, np.full(len(self.coefficients) - 1, RIDGE))

    @cached_property
    def _root(self) -> Floats:
        scaled = self.features * np.sqrt(self.variances)[:, None]
        return np.linalg.cholesky(scaled.T @ scaled + np.diag(self._ridge))

    def _fitted(self) -> Self:
        model = self
        for _ in range(MAX_STEPS):
            gradient = model.residuals @ self.features - self._ridge * model.coefficients
            step = linalg.cho_solve((model._root, True), gradient)
            if gradient @ step < TOLERANCE:
                break
            trials = (
                type(self)(self.pool, self.features, model.coefficients + step / 2**halvings)
                for halvings in range(MAX_STEPS)
            )
            model = next((trial for trial in trials if trial.deviance < model.deviance), model)
        return model
