"""Confounding by an embedding that is too intricate for the rows at hand to learn.

Whatever the regression and the propensity both fail to learn acts as a hidden confounder. How much
that is can be estimated where the function cannot, as a genetic covariance is. If the outcome and
the treatment are Gaussian processes of one kernel, the treatment's coefficient is unbiased once
the treatment's own smoothed value is a covariate (Hahn, Carvalho, Puelz and He, 2018).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.metrics.pairwise import euclidean_distances

from .._core.types import Floats, Integers
from .._weights.features import Kind
from .._weights.findings import Fault, Finding
from .engine import Engine
from .quantities import Contrast
from .regression import PooledRidge
from .regressors import Block
from .ridge import FLAT


@dataclass(frozen=True)
class Unlearned:
    """What to add to each arm's mean, and each arm's share in one more term of error."""

    shifts: Floats
    doubts: Floats

    @classmethod
    def measure(
        cls,
        engine: Engine,
        corrections: Floats,
        rng: np.random.Generator,
        *,
        n_rows: int = 2000,
        trust: float = 0.7,
    ) -> Self | None:
        """Return None unless the outcome bends with an embedding.

        `corrections` are the arms' weighted residuals. The model overshoots where it is wrong, so
        its answer is taken with this `trust`.
        """
        regression, outcomes = engine.regression, engine.outcomes
        if not isinstance(regression, PooledRidge):
            return None
        regressors, sample = regression.fit.regressors, outcomes.sample
        scaling = regressors.features.scaling
        if not scaling.embedded.any():
            return None
        # A row's relatives would pass for fine detail, so each group gives one row.
        rows = rng.permutation(np.flatnonzero(outcomes.seen))
        if sample.groups is not None:
            rows = rows[np.sort(np.unique(sample.groups[rows], return_index=True)[1])]
        share, rows = min(n_rows / len(rows), 1), rows[:n_rows]
        points = scaling.standard(sample.rows[rows])[:, scaling.embedded]
        squares = euclidean_distances(points, squared=True)
        squares /= np.median(squares) or 1.0
        arms = regression.settings[outcomes.arms[rows]]
        # The outcomes as if all were in the first arm, so that what is left of an effect is bias.
        values = (
            engine.predictions[0, rows] + engine.residuals[rows] - corrections[outcomes.arms[rows]]
        )
        others = _other_parts(regression, rows)

        some = slice(1000)
        rates, evidence = np.array([0.03, 0.5, 1.5, 4]), []
        for rate in rates:
            variances, axes = _spectrum(squares[some, some], rate)
            evidence.append(_noise(variances, (values - others)[some] @ axes)[1])
        if (bent := expit(max(evidence[1:]) - evidence[0])) < 0.05:
            return None
        variances, axes = _spectrum(squares, rates[1 + np.argmax(evidence[1:])])
        values, others, arms = values @ axes, others @ axes, axes.T @ arms
        smoothed = [arm * variances / (variances + _noise(variances, arm)[0]) for arm in arms.T]
        roots = (variances + _noise(variances, values - others)[0]) ** -0.5
        design = np.column_stack([arms, *smoothed, others]) * roots[:, None]
        slopes = np.linalg.lstsq(design, values * roots, rcond=1e-6)[0]
        moves = regression.settings @ slopes[: arms.shape[1]]
        # Rows beyond those that the kernel saw have taught the regression more.
        return cls(trust * bent * share * moves, (bent * share) ** 0.5 * moves / 2)

    def findings(self, contrasts: list[Contrast]) -> Iterator[Finding]:
        errors = [Contrast(each.first, each.second).error for each in contrasts]
        if np.ptp(self.shifts) <= min(errors):
            return
        yield Finding(
            Fault.OUTCOME,
            "The outcome and the treatment both follow an embedding in more detail than these rows "
            "can teach, so some confounding remains. The difference between the arms was moved by "
            f"{np.ptp(self.shifts):.2g} for that, and its interval widened. It may still be off. "
            "Add more rows, or columns that state what matters in the embedding.",
        )


def _other_parts(regression: PooledRidge, rows: Integers) -> Floats:
    """Return what the fit owes to features that the kernel would not follow."""
    regressors = regression.fit.regressors
    blocks, embedded = regressors.blocks, regressors.features.scaling.embedded
    slopes = regression.fit.ridge.coefficients[1 + regression.settings.shape[1] :][: len(blocks)]
    other = ~np.isin(blocks, [Kind.COLUMN, Kind.BUMP, Block.LINK, FLAT])
    if np.sum(blocks == Kind.COLUMN) == len(embedded):  # and not their components
        other[: len(embedded)] = ~embedded
    return regressors.matrix[rows][:, other] @ slopes[other]


def _spectrum(squares: Floats, rate: float) -> tuple[Floats, Floats]:
    """Return a centred Gaussian kernel's eigenvalues at mean 1, and its axes but the constant."""
    kernel = np.expm1(-rate * squares)
    kernel -= kernel.mean(axis=0)
    kernel -= kernel.mean(axis=1, keepdims=True) + 1 / len(kernel)
    variances, axes = np.linalg.eigh(kernel)
    variances = variances[1:].clip(0).astype(float)
    return variances / (variances.mean() or 1.0), axes[:, 1:]


def _noise(variances: Floats, values: Floats) -> tuple[float, float]:
    """Return the likeliest ratio of noise to signal, and its log likelihood."""
    ratios = np.geomspace(0.01, 300, 30)
    total = variances + ratios[:, None]
    sizes = np.mean(values**2 / total, axis=1) + 1e-300
    likelihood = -(len(values) * np.log(sizes) + np.log(total).sum(axis=1)) / 2
    return float(ratios[likelihood.argmax()]), float(likelihood.max())
