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
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances

from .._core.types import Floats, Integers
from .._weights.features import Kind
from .._weights.findings import Fault, Finding
from .._weights.scaling import Scaling, move_together
from .engine import Engine
from .quantities import Contrast
from .regression import PooledRidge
from .regressors import Block


@dataclass(frozen=True)
class Unlearned:
    """What to add to each arm's mean, and each arm's share in further terms of error."""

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
        trust: float = 0.8,
    ) -> Self | None:
        """Return None if there is no embedding.

        `corrections` are the arms' weighted residuals. Kernels of three widths are averaged by
        their likelihood. They overshoot where they are wrong, so they are taken with this `trust`.
        """
        regression, outcomes = engine.regression, engine.outcomes
        if not isinstance(regression, PooledRidge):
            return None
        regressors, sample = regression.fit.regressors, outcomes.sample
        scaling = regressors.features.scaling
        if not (embedded := _coordinates(scaling, sample.rows)).any():
            return None
        # A row's relatives would pass for fine detail, so each group gives one row.
        rows = rng.permutation(np.flatnonzero(outcomes.seen))
        if sample.groups is not None:
            rows = rows[np.sort(np.unique(sample.groups[rows], return_index=True)[1])]
        share, rows = min(n_rows / len(rows), 1), rows[:n_rows]
        points = scaling.standard(sample.rows[rows])[:, embedded]
        squares = euclidean_distances(points, squared=True)
        squares /= np.median(squares) or 1.0
        arms = regression.settings[outcomes.arms[rows]]
        # The outcomes as if all were in the first arm, so that what is left of an effect is bias.
        values = (
            engine.predictions[0, rows] + engine.residuals[rows] - corrections[outcomes.arms[rows]]
        )
        others = _other_parts(regression, rows, embedded)

        fits = [_kernel_fit(squares, rate, values, others, arms) for rate in (0.03, 0.5, 1.5)]
        evidence, slopes, errors = map(np.array, zip(*fits, strict=True))
        slopes[0] = errors[0] = 0  # that kernel is all but linear, which the regression learns
        chances, moves = softmax(evidence), slopes @ regression.settings.T
        mean, roots = chances @ moves, np.sqrt(chances)[:, None]
        noise = np.sqrt(chances @ errors**2) * regression.settings
        doubts = np.vstack([roots * (moves - mean), roots * moves * 0.4, noise.T])
        # Rows beyond those that the kernel saw have taught the regression more.
        return cls(trust * share * mean, share**0.5 * doubts.T)

    def findings(self, contrasts: list[Contrast]) -> Iterator[Finding]:
        errors = [Contrast(each.first, each.second).error for each in contrasts]
        doubt = np.linalg.norm(np.ptp(self.doubts, axis=0))
        if 2 * doubt**2 <= min(errors) ** 2:  # which include it
            return
        yield Finding(
            Fault.OUTCOME,
            "The outcome and the treatment may both follow an embedding, or the like, in "
            "more detail than these rows can teach, which would leave some confounding. The "
            f"difference between the arms was moved by {np.ptp(self.shifts):.2g} for that, and its "
            "interval widened. To narrow it, add rows, or columns that state what matters.",
        )


def _kernel_fit(
    squares: Floats, rate: float, values: Floats, others: Floats, arms: Floats
) -> tuple[float, Floats, Floats]:
    """Return the kernel's log likelihood, and the posterior mean and error of the arms' slopes."""
    variances, axes = _spectrum(squares, rate)
    values, others, arms = values @ axes, others @ axes, axes.T @ arms
    noise, evidence = _noise(variances, values - others)
    totals = variances[:, None] + [_noise(variances, arm)[0] for arm in arms.T]
    roots, own = (variances + noise) ** -0.5, slice(arms.shape[1])
    design = np.column_stack([arms, arms * variances[:, None] / totals, others]) * roots[:, None]
    through = np.linalg.pinv(design, rcond=1e-6)
    slopes = through @ (values * roots)
    chance = np.mean((values * roots - design @ slopes) ** 2) * np.sum(through[own] ** 2, axis=1)
    # No bias exceeds what the two signals allow, so half of that is its prior standard deviation.
    signals = np.mean(((values - others) * roots) ** 2) * np.mean(arms**2 / totals, axis=0)
    prior = signals / np.mean(arms**2, axis=0).clip(1e-9) ** 2 / 4
    kept = prior / (prior + chance + 1e-300)
    return evidence, kept * slopes[own], np.sqrt(kept * chance)


def _coordinates(scaling: Scaling, rows: Floats) -> NDArray[np.bool_]:
    """Mark the columns of embeddings. To miss one is to miss a bias, so the bar is low here."""
    marked, some = scaling.embedded.copy(), scaling.standard(rows[:: 1 + len(rows) // 500])
    marked[scaling.graded] = move_together(some[:, scaling.graded], min_columns=64, share=0.8)
    return marked


def _other_parts(regression: PooledRidge, rows: Integers, embedded: NDArray[np.bool_]) -> Floats:
    """Return what the fit owes to features that the kernel would not follow."""
    regressors = regression.fit.regressors
    blocks = regressors.blocks
    slopes = regression.fit.ridge.coefficients[1 + regression.settings.shape[1] :][: len(blocks)]
    other = np.isin(blocks, [Block.VARYING_SLOPE, Block.INTERACTION])
    of_one = np.isin(blocks, [Kind.SQUARE, Kind.WAVE])
    if np.sum(blocks == Kind.COLUMN) == len(embedded):  # and not their components
        of_one |= blocks == Kind.COLUMN
    other[of_one] = ~embedded[regressors.parts[of_one]]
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
