"""The default regression: a ridge on fixed features, and on those that its residuals ask for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from .._core.types import Floats, Integers
from .._weights.features import MEASURED_ROWS, chunks
from .engine import Mean, Outcomes
from .interactions import Factors, Leftover, find_terms
from .regressors import Block, Exposure, Regressors
from .ridge import FLAT, Ridge
from .varying_slopes import varying_slopes

N_FOLDS = 10


@dataclass(frozen=True)
class Fit:
    regressors: Regressors
    ridge: Ridge
    exposure: Exposure

    @classmethod
    def of(
        cls, regressors: Regressors, outcomes: Floats, folds: Integers, exposure: Exposure
    ) -> Self:
        """Outcomes that are NaN take no part."""
        regressors, sample = regressors.with_link(outcomes, folds, exposure), regressors.sample
        ridge = Ridge.fit(regressors.design(exposure), outcomes, sample, folds)
        richer = _enriched(regressors, ridge, outcomes, exposure)
        if richer is not regressors:
            del ridge, regressors  # each is as large as the next
            ridge = Ridge.fit(richer.design(exposure), outcomes, sample, folds)
        return cls(richer, ridge, exposure)

    def slopes(self, coefficients: Floats) -> Floats:
        """Return, for every row, the coefficient of 1 and of each modified shape.

        Those of the shapes themselves are left out, so each column has mean 0.
        """
        matrix, n_modified = self.regressors.matrix, self.exposure.n_modified
        rest = coefficients[1 + self.exposure.shapes.shape[1] :].astype(np.float32)
        main, modified = np.split(rest, [matrix.shape[1]])
        modifiers = matrix[:, self.regressors.modifiers_of(n_modified)]
        return np.column_stack([matrix @ main, modifiers @ modified.reshape(n_modified, -1).T])


@dataclass(frozen=True)
class PooledRidge:
    """A `Regression` that pools the arms, and shrinks the differences between their slopes.

    `settings` has each arm's shapes.
    """

    fit: Fit
    settings: Floats

    @classmethod
    def of(cls, regressors: Regressors, outcomes: Outcomes, folds: Integers) -> Self:
        n_arms, weights = outcomes.n_arms, outcomes.sample.weights
        settings = np.eye(n_arms) - np.bincount(outcomes.arms, weights) / weights.sum()
        settings = settings[:, n_arms < 3 :]  # of two arms, one's indicator says all
        exposure = Exposure(
            settings[outcomes.arms], np.full(settings.shape[1], FLAT), settings.shape[1]
        )
        return cls(Fit.of(regressors, outcomes.values, folds, exposure), settings)

    def predict(self, arm: int) -> Floats:
        return self.fit.ridge.predict_held_out(self.fit.regressors.matrix, self._at(arm))

    def extrapolation(self, mean: Mean) -> tuple[Floats, Floats]:
        gaps = (mean.population - mean.weights).astype(np.float32) @ self.fit.regressors.matrix
        combination = self._at(mean.arm)[1:].T @ gaps
        return self.fit.ridge.leverage(combination), self.fit.ridge.shrinkage(combination)

    def _at(self, arm: int) -> Floats:
        """Return the matrix that takes [1, features] to the design's row in that arm."""
        setting, identity = self.settings[arm], np.eye(len(self.fit.regressors.blocks))
        modified = identity[:, self.fit.regressors.modifiers_of(len(setting))]
        slopes = np.hstack([identity, *(shape * modified for shape in setting)])
        return block_diag(np.append(1, setting), slopes)


def _enriched(
    regressors: Regressors, ridge: Ridge, outcomes: Floats, exposure: Exposure
) -> Regressors:
    """Add the varying slopes, the steps and the products for which the residuals give evidence."""
    sample, scaling = regressors.sample, regressors.features.scaling
    seen = np.flatnonzero(ridge.weights)
    rows = seen[:: 1 + len(seen) // MEASURED_ROWS]
    matrix, weights = ridge.matrix[rows], ridge.weights[rows]
    unseen = outcomes[rows] - ridge.predict_held_out(ridge.matrix)[rows]
    standard = scaling.standard(sample.rows[rows])
    columns = _searched(standard, outcomes[rows], unseen, ~scaling.in_vector)
    scale = outcomes[rows].std()
    if not len(columns) or not scale:
        return regressors
    intercept, slopes = ridge.coefficients[0], ridge.coefficients[1:].astype(np.float32)
    residuals = (outcomes[rows] - intercept - matrix[:, 1:] @ slopes) / scale
    roots, inverse = np.sqrt(weights).astype(np.float32), ridge.inverse
    matrix *= roots[:, None]
    if len(rows) < len(seen):
        inverse = np.linalg.inv(matrix.T.astype(float) @ matrix + np.diag(ridge.penalties))
    groups = None if sample.groups is None else sample.groups[rows]
    left = Leftover(matrix, inverse, (roots * residuals).astype(np.float32), roots, groups)
    left = left.without_outliers()
    factors, shapes = Factors.of(standard[:, columns]), exposure.shapes[rows, : exposure.n_modified]
    terms = find_terms(factors, standard[:, columns], shapes, scaling.owners[columns], left)

    every = np.vstack([scaling.standard(sample.rows[c])[:, columns] for c in chunks(len(sample))])
    curves, parts = varying_slopes(every, rows, weights * unseen)
    if len(parts):
        regressors = regressors.extended(curves, Block.VARYING_SLOPE, parts, False)
    if terms:
        added = np.column_stack([factors.at(every, np.array(term)).prod(axis=1) for term in terms])
        modify = list(terms.values())
        regressors = regressors.extended(added, Block.INTERACTION, np.arange(len(terms)), modify)
    return regressors


def _searched(
    standard: Floats,
    outcomes: Floats,
    residuals: Floats,
    usable: NDArray[np.bool_],
    n_columns: int = 200,
) -> Integers:
    """Of very many columns, return those that the outcome or its noise follows most."""
    signs = np.array([outcomes, residuals, np.abs(residuals)])
    signs = (signs - signs.mean(axis=1, keepdims=True)) / signs.std(axis=1, keepdims=True).clip(
        1e-30
    )
    signs, squares = signs.astype(np.float32), standard.clip(-3, 3) ** 2
    scores = np.sum((signs @ standard) ** 2 + (signs @ squares) ** 2 / 2, axis=0)
    columns = np.flatnonzero(usable & (np.ptp(standard, axis=0) > 0))
    return np.sort(columns[np.argsort(-scores[columns], kind="stable")[:n_columns]])
