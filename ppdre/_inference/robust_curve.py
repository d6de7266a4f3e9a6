"""The doubly robust mean curve: a regression's curve, plus a weighted spline of its residuals."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.special import softmax
from sklearn.base import BaseEstimator

from .._core.samples import Sample
from .._core.spline_basis import SplineBasis
from .._core.types import Floats
from .._weights.features import Features
from .estimate import degrees_of_freedom, group_totals
from .outcome import MODEL_FOLDS, RIDGE_FOLDS, fits_by_fold, fold_numbers
from .regressors import Regressors

N_MODIFIED = 4  # the shapes of the dose whose heights may depend on the covariates
LONGEST_STEP = 3.0  # between nodes, in median steps: smoothness means little across a gap
# Sizes that the regression's bias may have, in standard errors of the curve's level.
BIAS_SIZES = np.geomspace(0.03, 100, 22)
N_PROBED_DOSES = 32
PROBED_ROWS = 2000  # of each fold


@dataclass(frozen=True)
class Heights:
    """A curve's heights at the nodes of its basis, and what is known of their error."""

    values: Floats
    covariance: Floats
    freedom: Floats


@dataclass(frozen=True)
class Shapes:
    """Curves that are orthonormal over the rows: a constant, a line, then ever rougher ones.

    `heights` has a column for each. `scales` are their sizes in a smooth curve, against the first
    that bends.
    """

    heights: Floats
    scales: Floats

    @classmethod
    def of(cls, basis: SplineBasis, design: Floats, weights: Floats) -> Self:
        steps = np.diff(basis.nodes)
        steps = np.minimum(steps / np.median(steps), LONGEST_STEP)
        slopes = np.diff(np.eye(len(basis.nodes)), axis=0) / steps[:, None]
        bends = np.diff(slopes, axis=0) / np.sqrt(steps[1:] + steps[:-1])[:, None]
        gram = (design.T * weights) @ design / weights.sum() + 1e-12 * np.eye(len(basis.nodes))
        roughness, heights = eigh(bends.T @ bends, gram)
        line = np.append(0, steps.cumsum())
        line -= gram.sum(axis=0) @ line
        heights[:, 0], heights[:, 1] = 1, line / np.sqrt(line @ gram @ line)
        return cls(heights, np.append([1, 1], np.sqrt(roughness[2:3] / roughness[2:])))


def ridge_curve(
    basis: SplineBasis,
    doses: Floats,
    outcomes: Floats,
    sample: Sample,
    weights: Floats,
    rng: np.random.Generator,
) -> Heights:
    """The default. Uneven weights make the correction noisy, so it is shrunk by its variance."""
    at_doses = basis.design(doses)
    shapes = Shapes.of(basis, at_doses, sample.weights)
    to_heights = shapes.heights * shapes.scales
    n_shapes = len(to_heights)
    n_modified = min(N_MODIFIED, n_shapes - 1)
    folds, of_dose = fold_numbers(sample, RIDGE_FOLDS, rng, doses), at_doses @ to_heights[:, 1:]
    covariates = Regressors.of(Features.fit([sample], rng), sample)
    covariates = covariates.with_expected_dose(of_dose[:, 0], sample, folds)
    regression = covariates.regress(outcomes, sample, folds, of_dose, n_modified)
    covariates, ridge = regression.regressors, regression.ridge
    residuals = outcomes - ridge.predict_held_out(ridge.matrix)

    # The features have mean 0, so the curve is the first coefficients. Each row moves it through
    # its residual, and by being one of the rows that are averaged over.
    own = np.eye(len(ridge.coefficients), n_shapes)
    main, modified = np.split(ridge.coefficients[n_shapes:], [covariates.matrix.shape[1]])
    modifiers = covariates.matrix[:, covariates.modifiers_of(n_modified)]
    averaged = np.column_stack(
        [covariates.matrix @ main, modifiers @ modified.reshape(n_modified, -1).T]
    )
    influence = ridge.leverage(own) * residuals[:, None]
    influence[:, : 1 + n_modified] += averaged * sample.weights[:, None] / len(sample)
    totals = group_totals(influence, sample.groups) @ to_heights.T
    shrinkage = ridge.shrinkage(own @ to_heights.T)

    smoother = _smoother(at_doses @ shapes.heights, weights)
    unexplained = smoother - ridge.leverage(ridge.matrix.T @ smoother.astype(np.float32))
    noise = group_totals(unexplained * residuals[:, None], sample.groups)
    unit = np.linalg.norm(group_totals(sample.weights * residuals, sample.groups)) / len(sample)
    bias, doubt = _shrunk(residuals @ smoother, noise.T @ noise, unit * shapes.scales)
    return Heights(
        to_heights @ ridge.coefficients[:n_shapes] + shapes.heights @ bias,
        totals.T @ totals + shrinkage + shapes.heights @ doubt @ shapes.heights.T,
        degrees_of_freedom(totals),
    )


def model_curve(
    model: BaseEstimator,
    basis: SplineBasis,
    doses: Floats,
    outcomes: Floats,
    sample: Sample,
    weights: Floats,
    rng: np.random.Generator,
) -> Heights:
    """With a user's model of [dose, covariates], whose error is unknown, nothing is shrunk."""
    probes = np.union1d(
        np.quantile(doses, np.linspace(0, 1, N_PROBED_DOSES), method="nearest"), basis.nodes
    )
    at_doses, at_probes = basis.design(doses), np.linalg.pinv(basis.design(probes))
    joined = replace(sample, rows=np.column_stack([doses, sample.rows]))
    folds = fold_numbers(sample, MODEL_FOLDS, rng, doses)
    adjusted, influence = outcomes.copy(), np.zeros(at_doses.shape)
    for copy, unseen in fits_by_fold(model, joined, outcomes, folds, rng):
        probed = rng.permutation(np.flatnonzero(unseen))[:PROBED_ROWS]
        grid = np.column_stack(
            [np.tile(probes, len(probed)), sample.rows[probed].repeat(len(probes), 0)]
        )
        curves = np.reshape(copy.predict(grid), (len(probed), -1))
        shares = sample.weights[probed] / sample.weights[probed].sum()
        average = shares @ curves
        adjusted[unseen] += np.interp(doses[unseen], probes, average)
        adjusted[unseen] -= np.ravel(copy.predict(joined.rows[unseen]))
        influence[probed] = (curves - average) @ at_probes.T * shares[:, None] / MODEL_FOLDS
    smoother = _smoother(at_doses, weights)
    heights = adjusted @ smoother
    # A row that the spline passes through has no residual of its own, so it borrows the others'.
    residuals, free = adjusted - at_doses @ heights, 1 - np.sum(smoother * at_doses, axis=1)
    residuals = np.where(free > 0.01, residuals / np.sqrt(free.clip(0.01)), residuals.std())
    totals = group_totals(influence + smoother * residuals[:, None], sample.groups)
    return Heights(heights, totals.T @ totals, degrees_of_freedom(totals))


def _smoother(design: Floats, weights: Floats) -> Floats:
    """Return S such that `values @ S` are the coefficients of weighted least squares."""
    weighted = design * weights[:, None]
    return weighted @ np.linalg.pinv(design.T @ weighted, hermitian=True)


def _shrunk(measured: Floats, noise: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Return the posterior mean and covariance of a smooth bias of unknown size."""
    if not scales.any():
        return measured, noise
    variances, axes = np.linalg.eigh(noise / np.outer(scales, scales))
    variances, measured = variances.clip(1e-9), measured / scales @ axes
    total = BIAS_SIZES[:, None] ** 2 + variances
    chances = softmax(-np.sum(measured**2 / total + np.log(total), axis=1) / 2)
    kept = BIAS_SIZES[:, None] ** 2 / total
    means = kept * measured
    mean = chances @ means
    covariance = np.diag(chances @ kept * variances) + ((means - mean).T * chances) @ (means - mean)
    back = scales[:, None] * axes
    return back @ mean, back @ covariance @ back.T
