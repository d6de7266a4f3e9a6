"""The features of the default regression of an outcome."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.samples import Sample
from .._core.types import Floats, Integers
from .._weights.features import Features, Kind
from .ridge import FLAT, FLAT_VARIANCE, Design, Ridge
from .varying_slopes import VaryingSlopes

MAX_PRODUCTS = 400  # of a treatment with the covariates
# Blocks after those of the features' kinds.
LINK, VARYING_SLOPE, EXPECTED_DOSE, SHAPE, PRODUCT = range(len(Kind), len(Kind) + 5)
N_BLOCKS = 2 * PRODUCT
# The prior slope along the selection, in standard deviations of both. The data overrule it, unless
# the samples hardly overlap: a flat prior would then extrapolate noise.
SELECTION_SLOPE = 0.5


@dataclass(frozen=True)
class Regressors:
    """A sample's features, less their `mean`. `modifiers` may interact with a treatment.

    `selection` holds the slopes of a combination of the features, which follows them in `matrix`.
    """

    features: Features
    matrix: Floats
    mean: Floats
    blocks: Integers
    parts: Integers
    modifiers: Integers
    selection: Floats | None = None

    @classmethod
    def of(cls, features: Features, sample: Sample) -> Self:
        kinds, parts = features.kinds, features.columns
        bumps = kinds == Kind.BUMP
        parts[bumps] = np.log2(4 + np.arange(bumps.sum()))  # octaves, from broad to fine
        none = np.empty(0, int)
        matrix, mean = np.empty((len(sample), 0), np.float32), np.empty(0, np.float32)
        empty = cls(features, matrix, mean, none, none, none)
        return empty._extended(features.matrix(sample.rows), sample, kinds, parts, features.coarse)

    def design(self, shapes: Floats | None = None, n_modified: int = 0) -> Design:
        """Return the design [1, shapes, features, the first shapes times the modifiers].

        `shapes` are functions of a treatment. The first is not shrunk.
        """
        shapes = np.empty((len(self.matrix), 0)) if shapes is None else shapes
        shapes, modifiers = shapes.astype(np.float32), self.modifiers_of(n_modified)
        products = [shape[:, None] * self.matrix[:, modifiers] for shape in shapes.T[:n_modified]]
        matrix = np.hstack([np.ones((len(shapes), 1), np.float32), shapes, self.matrix, *products])
        own = np.where(np.arange(1 + shapes.shape[1]) < 2, FLAT, SHAPE)
        blocks = np.concatenate(
            [own, self.blocks, *[PRODUCT + self.blocks[modifiers]] * n_modified]
        )
        parts = np.concatenate([0 * own, self.parts, *[self.parts[modifiers]] * n_modified])
        return Design(matrix, blocks, parts * (N_BLOCKS + 1) + blocks)

    def modifiers_of(self, n_modified: int) -> Integers:
        return self.modifiers[-(MAX_PRODUCTS // max(n_modified, 1)) :]

    def regress(
        self,
        outcomes: Floats,
        sample: Sample,
        folds: Integers,
        shapes: Floats | None = None,
        n_modified: int = 0,
    ) -> "Regression":
        """Fit the outcomes, and fit them again if the residuals show slopes that vary."""
        linked, link = self._with_link(outcomes, sample, folds, shapes)
        ridge = Ridge.fit(linked.design(shapes, n_modified), outcomes, sample, folds)
        residuals = outcomes - ridge.predict_held_out(ridge.matrix)
        varying = VaryingSlopes.left_in(sample.weights * residuals, self.features, self.matrix)
        if len(varying.parts):
            del ridge  # its design is as large as the next
            added = varying.at(self.matrix, self.mean)
            linked = linked._extended(added, sample, VARYING_SLOPE, varying.parts, False)
            ridge = Ridge.fit(linked.design(shapes, n_modified), outcomes, sample, folds)
        return Regression(linked, ridge, link, varying)

    def _with_link(
        self, outcomes: Floats, sample: Sample, folds: Integers, shapes: Floats | None
    ) -> tuple[Self, "Link"]:
        """Add curves of a linear prediction, which follow prices, counts and chances."""
        kept = slice(np.count_nonzero(self.blocks == Kind.COLUMN))
        columns = replace(
            self,
            matrix=self.matrix[:, kept],
            blocks=self.blocks[kept],
            parts=self.parts[kept],
            modifiers=self.modifiers[:0],
        )
        slopes = Ridge.fit(columns.design(shapes), outcomes, sample, folds).held_out[
            :, -kept.stop :
        ]
        index = np.sum(columns.matrix * slopes[folds], axis=1, keepdims=True)
        # Ranks of the folds' own predictions would tell the folds apart where rows tie.
        pooled = columns.matrix @ slopes.mean(axis=0)[:, None]
        curves = Features.fit([Sample.unweighted(pooled)], np.random.default_rng(0))
        added = curves.matrix(index)[:, 1:]
        return self._extended(added, sample, LINK, 0, False), Link(slopes.mean(axis=0), curves)

    def with_expected_dose(self, doses: Floats, sample: Sample, folds: Integers) -> Self:
        """Set the confounded direction apart, or shrinkage credits the dose with its effect."""
        expected = self.matrix @ Ridge.fit(self.design(), doses, sample, folds).coefficients[1:]
        added = (expected / (expected.std() or 1.0)).astype(np.float32)[:, None]
        return self._extended(added, sample, EXPECTED_DOSE, 0, True)

    def slopes_of_selection(self, chosen: Floats, sample: Sample, folds: Integers) -> Floats:
        """Return the combination of the features that best tells which rows are `chosen`.

        Its spread is the share of its fit that holds on unseen rows. In a small, wide table it is
        mostly noise, and adjusting for noise only adds variance.
        """
        ridge = Ridge.fit(self.design(), chosen, sample, folds)
        slopes, unseen = ridge.coefficients[1:], ridge.predict_held_out(ridge.matrix)
        centred = chosen - np.average(chosen, weights=sample.weights)
        total, left, fitted = np.average(
            np.square([centred, chosen - unseen, self.matrix @ slopes]), 1, sample.weights
        )
        if min(total - left, fitted) <= 0:
            return np.zeros(len(slopes), np.float32)
        return (slopes * min((total - left) / fitted, 1) / fitted**0.5).astype(np.float32)

    def with_selection(self, slopes: Floats, sample: Sample) -> Self:
        """Add that combination with a penalty of its own, since shrinkage along it is bias."""
        slopes = slopes * (SELECTION_SLOPE / FLAT_VARIANCE**0.5)
        extended = self._extended(self.matrix @ slopes[:, None], sample, FLAT, 0, False)
        return replace(extended, selection=slopes)

    def _extended(
        self, added: Floats, sample: Sample, blocks: ArrayLike, parts: ArrayLike, modify: ArrayLike
    ) -> Self:
        mean, ones = (
            sample.weights.astype(np.float32) @ added / len(sample),
            np.ones(added.shape[1], int),
        )
        return replace(
            self,
            matrix=np.hstack([self.matrix, added - mean]),
            mean=np.append(self.mean, mean),
            blocks=np.append(self.blocks, ones * blocks),
            parts=np.append(self.parts, ones * parts),
            modifiers=np.append(self.modifiers, len(self.mean) + np.flatnonzero(ones * modify)),
        )


@dataclass(frozen=True)
class Link:
    """Curves of a linear function of the standardised columns."""

    slopes: Floats
    curves: Features


@dataclass(frozen=True)
class Regression:
    """A ridge regression on `regressors`, which end in the link's curves and the varying slopes."""

    regressors: Regressors
    ridge: Ridge
    link: Link
    varying: VaryingSlopes

    def design_at(self, rows: Floats) -> Floats:
        """Return the rows of `regressors.design()` for another sample's."""
        features, mean = self.regressors.features.matrix(rows), self.regressors.mean
        columns = slice(len(self.link.slopes))
        index = (features[:, columns] - mean[columns]) @ self.link.slopes
        curves = self.link.curves.matrix(index[:, None])[:, 1:]
        added = [curves, self.varying.at(features)]
        if (slopes := self.regressors.selection) is not None:
            added.insert(0, features @ slopes[:, None] - mean[: len(slopes)] @ slopes)
        centred = np.hstack([features, *added]) - mean
        return np.insert(centred, 0, 1, axis=1)
