"""Ridge regression that learns a penalty for each block of features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri

from .._core.samples import Sample
from .._core.types import Floats, Integers
from .._weights.features import chunks
from .._weights.measures import effective_sample_size
from .estimate import group_totals

N_UPDATES = 8
# In units of the outcome's variance. The noise floor keeps float32 sums well conditioned.
MIN_NOISE, MIN_VARIANCE, FLAT_VARIANCE = 1e-5, 1e-7, 100.0
FLAT = -1  # the block of features that are not shrunk
BLOCK_PULL = 1.0  # how many coefficients' worth of evidence hold a part to its block's variance


@dataclass(frozen=True)
class Design:
    """Features with mean 0, after a first one that is 1. Each lies in a block, and in a part of it.

    Parts, such as the waves of one column, let an outcome depend on a few columns only.
    """

    matrix: Floats
    blocks: Integers
    parts: Integers


@dataclass(frozen=True)
class Ridge:
    """The fit on all rows, and one for each fold that leaves that fold out.

    `inverse` is (ZᵀWZ + diag(penalties))⁻¹, and `noise` the variance that makes it a covariance.
    """

    matrix: Floats
    weights: Floats
    coefficients: Floats
    held_out: Floats
    folds: Integers
    inverse: Floats
    penalties: Floats
    noise: float

    @classmethod
    def fit(cls, design: Design, outcomes: Floats, sample: Sample, folds: Integers) -> Self:
        centre = np.average(outcomes, weights=sample.weights)
        scale = np.sqrt(np.average((outcomes - centre) ** 2, weights=sample.weights)) or 1.0
        standard = (outcomes - centre) / scale
        sums = [
            _moments(design.matrix, standard, sample.weights, np.flatnonzero(folds == fold))
            for fold in range(folds.max() + 1)
        ]
        total = np.sum(sums, axis=0)
        penalties, noise = _penalties(total, design, _independent_rows(standard, sample))
        fits = np.array([_solve(part, penalties)[0] for part in (total, *(total - sums))]) * scale
        fits[:, 0] += centre
        root = _inverse_root(_solve(total, penalties)[1])
        return cls(
            design.matrix,
            sample.weights,
            fits[0],
            fits[1:],
            folds,
            root.T @ root,
            penalties,
            noise * scale**2,
        )

    def predict_held_out(self, matrix: Floats) -> Floats:
        """Predict at features of the fitted rows, each by the fit that has not seen it."""
        parts = (np.sum(matrix[c] * self.held_out[self.folds[c]], 1) for c in chunks(len(matrix)))
        return np.concatenate(list(parts))

    def leverage(self, combinations: Floats) -> Floats:
        """Return how much each row's outcome moves `coefficients @ combinations`."""
        through = self.matrix @ (self.inverse @ combinations).astype(np.float32)
        return (self.weights * through.T).T

    def shrinkage(self, combinations: Floats) -> Floats:
        """Return the expected square of the bias that the penalties give that product."""
        pull = (self.inverse @ combinations).T
        return self.noise * (pull * self.penalties) @ pull.T


def _moments(matrix: Floats, outcomes: Floats, weights: Floats, rows: Integers) -> Floats:
    """Return Σ w v vᵀ for v = (features, outcome)."""
    total = np.zeros((matrix.shape[1] + 1,) * 2)
    for part in (rows[chunk] for chunk in chunks(len(rows))):
        scaled = np.column_stack([matrix[part], outcomes[part]]) * np.sqrt(weights[part])[:, None]
        total += scaled.T @ scaled
    return total


def _independent_rows(standard: Floats, sample: Sample) -> float:
    terms = sample.weights * standard
    effect = np.sum(group_totals(terms, sample.groups) ** 2) / (np.sum(terms**2) or 1.0)
    return effective_sample_size(sample.weights) / max(float(effect), 1.0)


def _solve(moments: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    factor = cho_factor(moments[:-1, :-1] + np.diag(penalties), lower=True, check_finite=False)
    return cho_solve(factor, moments[:-1, -1], check_finite=False), factor[0]


def _inverse_root(factor: Floats) -> Floats:
    return np.tril(dtrtri(factor, lower=1)[0])


def _penalties(moments: Floats, design: Design, n_rows: float) -> tuple[Floats, float]:
    """Raise the evidence by MacKay's updates, and return the penalties and the noise."""
    flat = design.blocks == FLAT
    blocks, parts = design.blocks + 1, np.unique(design.parts, return_inverse=True)[1]
    noise = 0.3 * moments[0, 0] / n_rows
    variances = np.where(flat, FLAT_VARIANCE, 1 / np.bincount(blocks)[blocks] ** 0.5)
    for update in range(N_UPDATES):
        penalties = noise / variances
        coefficients, factor = _solve(moments, penalties)
        freedom = np.clip(1 - penalties * np.sum(_inverse_root(factor) ** 2, axis=0), 0, 1)
        residual = np.append(-coefficients, 1)
        left = max(n_rows - freedom.sum(), n_rows / 10)
        noise = max(residual @ moments @ residual / left, MIN_NOISE)
        squares = coefficients**2
        variances = (np.bincount(blocks, squares) / (np.bincount(blocks, freedom) + 1e-9))[blocks]
        if update >= N_UPDATES // 2:
            own = np.bincount(parts, squares)[parts] + BLOCK_PULL * variances
            variances = own / (np.bincount(parts, freedom)[parts] + BLOCK_PULL)
        variances = np.where(flat, FLAT_VARIANCE, variances.clip(MIN_VARIANCE, FLAT_VARIANCE))
    return noise / variances, float(noise)
