"""The mean outcome as a function of a dose.

This is the formula of `_doubly_robust` with a smoother in place of the second sum, as in Kennedy,
Ma, McHugh and Small (2017). With a regression m, and weights that make the dose independent of the
covariates, the curve at the dose t is

    θ(t) = the mean over all rows of m(t, xᵢ) + a weighted spline of yᵢ − m(tᵢ, xᵢ) on tᵢ

Uneven weights make that spline noisy. Under the default regression it is therefore shrunk, as far
as its size could be noise. A curve is held as its *heights* at the nodes of a `DoseBasis`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.linalg import block_diag, eigh
from scipy.special import softmax
from scipy.stats import norm, rankdata
from sklearn.base import BaseEstimator

from .._numerics.samples import Sample, stratified_folds, subsample
from .._numerics.spline_basis import SplineBasis
from .._numerics.types import Floats
from ..splines import fit_heights
from ..weights.study import shared_doses
from ._embedding_bias import Embedding, EmbeddingBias
from ._intervals import degrees_of_freedom, design_freedom, group_totals, variances
from ._outcome_model import (
    MODEL_FOLDS,
    RIDGE_FOLDS,
    OutcomeRegression,
    fits_by_fold,
    with_predicted_dose,
)
from ._ridge_regression import FLAT, Block, Regressors, RidgeRegression, TreatmentTerms

N_MODIFIED_BENDS = 3  # more would let each row's curve differ in finer detail, with more noise
# A user's model predicts at so many doses, for so many rows of each fold. More would take longer.
N_PROBES, PROBED_ROWS = 32, 2000
# The sizes that a correction may have beforehand, in standard errors of the curve's level.
CORRECTION_SIZES = np.geomspace(0.03, 100, 22)


@dataclass(frozen=True)
class DoseBasis:
    """A curve has a height at each node of the `spline`, if any, and then at each of `levels`."""

    spline: SplineBasis | None
    levels: Floats

    @classmethod
    def over(cls, doses: Floats, n_knots: int) -> Self:
        levels = shared_doses(doses)
        return cls(SplineBasis.over(doses[~np.isin(doses, levels)], n_knots), levels)

    @property
    def points(self) -> Floats:
        return np.append(self.spline.nodes if self.spline else [], self.levels)

    def design(self, doses: Floats) -> Floats:
        """Return an array of shape (doses, heights). Straight lines join what lies apart."""
        points = self.points
        order = np.argsort(points, kind="stable")
        units = np.eye(len(points))[:, order]
        design = np.transpose([np.interp(doses, points[order], unit) for unit in units])
        if self.spline is not None:
            nodes = self.spline.nodes
            inside = (doses >= nodes[0]) & (doses <= nodes[-1]) & ~np.isin(doses, self.levels)
            design[inside] = 0
            design[inside, : len(nodes)] = self.spline.design(doses[inside])
        return design


@dataclass(frozen=True)
class _Shapes:
    """A constant, a line, a jump at each level, and then ever rougher curves, all of variance 1.

    `heights` has a column for each. `scales` are their sizes in a smooth curve, against the first
    that bends. The first `n_plain` do not bend.
    """

    heights: Floats
    scales: Floats
    n_plain: int

    @classmethod
    def of(cls, basis: DoseBasis, doses: Floats, weights: Floats) -> Self:
        spline, n_levels = basis.spline, len(basis.levels)
        assert spline is not None
        design, steps = spline.design(doses), np.diff(spline.nodes)
        steps = np.minimum(steps / np.median(steps), 3)  # smoothness means little across a gap
        slopes = np.diff(np.eye(len(spline.nodes)), axis=0) / steps[:, None]
        bends = np.diff(slopes, axis=0) / np.sqrt(steps[1:] + steps[:-1])[:, None]
        gram = (design.T * weights) @ design / weights.sum() + 1e-12 * np.eye(len(spline.nodes))
        roughness, smooth = eigh(bends.T @ bends, gram)
        line = np.append(0, steps.cumsum())
        line -= gram.sum(axis=0) @ line
        smooth[:, 0], smooth[:, 1] = 1, line / np.sqrt(line @ gram @ line)
        smooth = np.vstack([smooth, spline.design(basis.levels) @ smooth])
        shares = weights @ (doses[:, None] == basis.levels) / weights.sum()
        jumps = np.eye(len(smooth), n_levels, -len(line)) - shares
        jumps /= np.sqrt(shares * (1 - shares))
        scales = np.append(np.ones(2 + n_levels), np.sqrt(roughness[2:3] / roughness[2:]))
        return cls(np.hstack([smooth[:, :2], jumps, smooth[:, 2:]]), scales, 2 + n_levels)


@dataclass(frozen=True)
class Heights:
    """A curve's heights in its basis, and what is known of their error."""

    values: Floats
    covariance: Floats
    freedom: Floats

    def at(self, design: Floats, doses: Floats) -> Floats:
        return design @ self.values

    def error(self, design: Floats, doses: Floats) -> Floats:
        return np.sqrt(variances(design, self.covariance))


@dataclass(frozen=True)
class RowCurves:
    """A regression: each row's own heights, and its residual by a fit that has not seen it.

    `average` is the curve of the whole sample. A correction of it is shrunk if there are `shapes`.
    `shifts` remove what an embedding confounds, which no correction can see, so they come last.
    """

    heights: Floats
    residuals: Floats
    average: Heights
    shifts: Floats
    shapes: _Shapes | None = None
    ridge: RidgeRegression | None = None
    # This is the form of the truth in the benchmark's table 1, so a study measures it turned off.
    may_scale: ClassVar[bool] = True

    @classmethod
    def fit(
        cls,
        basis: DoseBasis,
        doses: Floats,
        outcomes: Floats,
        covariates: Regressors,
        rng: np.random.Generator,
    ) -> tuple[Self, EmbeddingBias]:
        """Fit the default regression, and return it with the bias that an embedding leaves."""
        sample = covariates.sample
        shapes = _Shapes.of(basis, doses, sample.weights)
        folds = stratified_folds(sample, RIDGE_FOLDS, rng, doses)
        to_heights = shapes.heights * shapes.scales
        of_dose, n_shapes = basis.design(doses) @ to_heights[:, 1:], len(to_heights)
        for shape in of_dose.T[: shapes.n_plain - 1]:
            covariates = with_predicted_dose(covariates, shape, folds)
        blocks = np.where(np.arange(1, n_shapes) < shapes.n_plain, FLAT, Block.DOSE_CURVE)
        # The covariates may change the line, the jumps and the first few bends. They may also
        # scale the whole curve, as a row that responds strongly to one dose often does so to all.
        mixes = np.eye(n_shapes - 1)[:, : shapes.n_plain - 1 + N_MODIFIED_BENDS]
        families = np.zeros(mixes.shape[1], int)
        if cls.may_scale:
            rough = covariates.fit_linear(outcomes, folds, TreatmentTerms.additive(of_dose, blocks))
            whole = rough.coefficients[1:n_shapes]
            mixes = np.column_stack([mixes, whole / ((of_dose @ whole).std() or 1)])
            families = np.append(families, 1)
        terms = TreatmentTerms(of_dose, blocks, of_dose @ mixes, families)
        fit = OutcomeRegression.fit(covariates, outcomes, folds, terms)
        ridge, residuals = fit.ridge, outcomes - fit.ridge.predict_held_out()

        # The features have mean 0, so the curve is the first coefficients. Each row moves it
        # through its residual, and by being one of the rows that are averaged over.
        own = np.eye(len(ridge.coefficients), n_shapes) @ to_heights.T
        deviations = fit.row_slopes(terms) @ (to_heights @ block_diag(1, mixes)).T
        leverage = ridge.leverage(own)
        influence = fit.optimism * leverage * residuals[:, None]
        influence += deviations * sample.weights[:, None] / len(sample)
        totals, bias = group_totals(influence, sample.groups), ridge.shrinkage(own)
        values = ridge.coefficients @ own
        variance_parts = group_totals(leverage, sample.groups) ** 2
        freedom = np.minimum(degrees_of_freedom(totals), design_freedom(variance_parts))

        # An embedding's false slope is on the normal score of the dose's rank.
        scores, embedded = norm.ppf((rankdata(doses) - 0.5) / len(doses)), EmbeddingBias()
        if embedding := Embedding.find(covariates, np.ones(len(doses), bool)):
            embedded = embedding.bias(outcomes - basis.design(doses) @ values, residuals, scores)
        gaps = scores.mean() - np.interp(basis.points, np.sort(doses), np.sort(scores))
        bias = np.column_stack([bias, embedded.error * gaps])
        average = Heights(values, totals.T @ totals + bias @ bias.T, freedom)
        shifts = embedded.slope * gaps
        return cls(values + deviations, residuals, average, shifts, shapes, ridge), embedded

    def correction(
        self, residuals: Floats, design: Floats, sample: Sample, weights: Floats, sizes: Floats
    ) -> tuple[Floats, Floats]:
        """Return the heights of a weighted spline of `residuals`, and their covariance.

        `sizes` stand for the residuals in the noise. Uneven weights make that large, so the spline
        is shrunk by it.
        """
        to_heights = np.eye(design.shape[1]) if self.shapes is None else self.shapes.heights
        noisy = through = smoother(design @ to_heights, weights)
        if self.ridge is not None:  # the part that the regression has not taken up already
            noisy = through - self.ridge.leverage(self.ridge.matrix.T @ through.astype(np.float32))
        noise = group_totals(noisy * sizes[:, None], sample.groups)
        bias: Floats = residuals @ through
        covariance: Floats = noise.T @ noise
        if self.shapes is not None:
            unit = np.linalg.norm(group_totals(sample.weights * sizes, sample.groups)) / len(sample)
            bias, covariance = _shrunk(bias, covariance, unit * self.shapes.scales)
        return to_heights @ bias, to_heights @ covariance @ to_heights.T

    def mean_curve(self, design: Floats, sample: Sample, weights: Floats) -> Heights:
        """Return θ(t)."""
        bias, covariance = self.correction(self.residuals, design, sample, weights, self.residuals)
        values = self.average.values + bias + self.shifts
        return Heights(values, self.average.covariance + covariance, self.average.freedom)


def model_curve(
    model: BaseEstimator,
    basis: DoseBasis,
    doses: Floats,
    outcomes: Floats,
    sample: Sample,
    weights: Floats,
    rng: np.random.Generator,
) -> Heights:
    """With a user's model of [dose, covariates], whose error is unknown, nothing is shrunk."""
    probes = np.quantile(doses, np.linspace(0, 1, N_PROBES), method="nearest")
    probes = np.unique([*probes, *basis.levels, *(basis.spline.nodes if basis.spline else ())])
    at_doses, at_probes = basis.design(doses), np.linalg.pinv(basis.design(probes))
    joined = replace(sample, rows=np.column_stack([doses, sample.rows]))
    folds = stratified_folds(sample, MODEL_FOLDS, rng, doses)
    adjusted, influence = outcomes.copy(), np.zeros(at_doses.shape)
    for copy, unseen in fits_by_fold(model, joined, outcomes, folds, rng):
        probed = subsample(np.flatnonzero(unseen), PROBED_ROWS)
        repeated = sample.rows[probed].repeat(len(probes), 0)
        grid = np.column_stack([np.tile(probes, len(probed)), repeated])
        curves = np.reshape(copy.predict(grid), (len(probed), -1))
        shares = sample.weights[probed] / sample.weights[probed].sum()
        average = shares @ curves
        adjusted[unseen] += np.interp(doses[unseen], probes, average)
        adjusted[unseen] -= np.ravel(copy.predict(joined.rows[unseen]))
        influence[probed] = (curves - average) @ at_probes.T * shares[:, None] / MODEL_FOLDS
    through = smoother(at_doses, weights)
    heights = adjusted @ through
    # A row that the spline passes through has no residual of its own, so it borrows the others'.
    residuals, free = adjusted - at_doses @ heights, 1 - np.sum(through * at_doses, axis=1)
    residuals = np.where(free > 0.01, residuals / np.sqrt(free.clip(0.01)), residuals.std())
    totals = group_totals(influence + through * residuals[:, None], sample.groups)
    return Heights(heights, totals.T @ totals, degrees_of_freedom(totals))


def smoother(design: Floats, weights: Floats) -> Floats:
    """Return S such that `values @ S` are the coefficients of weighted least squares."""
    weighted = design * weights[:, None]
    return weighted @ np.linalg.pinv(design.T @ weighted, hermitian=True)


def _shrunk(measured: Floats, noise: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Return the posterior mean and covariance of a smooth bias of unknown size."""
    if not scales.any():
        return measured, noise
    spreads, axes = np.linalg.eigh(noise / np.outer(scales, scales))
    spreads, measured = spreads.clip(1e-9), measured / scales @ axes
    priors = CORRECTION_SIZES[:, None] ** 2
    total = priors + spreads
    posterior = softmax(-np.sum(measured**2 / total + np.log(total), axis=1) / 2)
    kept = priors / total
    means = kept * measured
    mean = posterior @ means
    covariance = np.diag(posterior @ kept * spreads) + ((means - mean).T * posterior) @ (
        means - mean
    )
    back = scales[:, None] * axes
    return back @ mean, back @ covariance @ back.T


@dataclass(frozen=True)
class WeightedSpline:
    """A spline under weights that the user gives. `sample` holds its design, and those weights."""

    sample: Sample
    outcomes: Floats
    n_resamples: int
    seed: int
    quantile: float | None = None

    @cached_property
    def values(self) -> Floats:
        return fit_heights(self.sample.rows, self.outcomes, self.sample.weights, self.quantile)

    def at(self, design: Floats, doses: Floats) -> Floats:
        return design @ self.values

    def error(self, design: Floats, doses: Floats) -> Floats:
        return np.sqrt(variances(design, self.covariance))

    @cached_property
    def covariance(self) -> Floats:
        """Half of the groups, without replacement, vary as much as a bootstrap resample does."""
        sample, rng = self.sample, np.random.default_rng(self.seed)
        labels = np.arange(len(sample)) if sample.groups is None else sample.groups
        distinct, units = np.unique(labels, return_inverse=True)
        halves = (rng.permutation(len(distinct))[units] % 2 == 0 for _ in range(self.n_resamples))
        fits = [
            fit_heights(sample.rows[half], self.outcomes[half], sample.weights[half], self.quantile)
            for half in halves
        ]
        return np.cov(np.transpose(fits))

    @property
    def freedom(self) -> Floats:
        """No more than the resamples, nor than the rows or groups near each node, allow."""
        near = group_totals(self.sample.rows * self.sample.weights[:, None], self.sample.groups)
        sizes = near.sum(axis=0) ** 2 / np.sum(near**2, axis=0)
        return np.clip(sizes - 1, 1, self.n_resamples - 1)
