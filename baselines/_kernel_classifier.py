"""Kernel logistic regression."""

from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from ppdre.interface import (
    Floats,
    Grid,
    Integers,
    SamplePair,
    Seed,
    check_integer,
    logistic_loss,
    positive_grid,
)

from ._baseline import Baseline, log_prior_odds, numerator_labels, pooled_rows
from ._kernels import KernelSum, bandwidth_grid, gaussian_kernel

BANDWIDTHS = tuple(2.0**power for power in range(-5, 4))
PENALTIES = tuple(4.0**power for power in range(-9, 4))


class KernelClassifier(Baseline):
    """Logistic regression with a Gaussian kernel at every row, solved exactly by Newton's method.

    Held-out log loss picks the setting. The search walks along each grid for as long as that loss
    falls: from the middle bandwidth, and from the strongest penalty.

    Parameters
    ----------
    relative_bandwidth : float or sequence of float
        The grid of σ, in multiples of the median distance between pooled rows.
    penalty : float or sequence of float
        The grid of ridge penalties, on the summed log loss.
    max_rows : int
        A fit holds three square matrices as long as both samples together, 0.8 GB each at 10,000
        rows. More rows than this are refused.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`, but with two folds by default. `n_jobs` sets the threads of the
        linear algebra.
    """

    def __init__(
        self,
        *,
        relative_bandwidth: Grid = BANDWIDTHS,
        penalty: Grid = PENALTIES,
        max_rows: int = 20_000,
        cv: int = 2,
        standardize: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            cv=cv,
            standardize=standardize,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.relative_bandwidth = relative_bandwidth
        self.penalty = penalty
        self.max_rows = max_rows

    def _check_params(self) -> None:
        super()._check_params()
        positive_grid("relative_bandwidth", self.relative_bandwidth)
        positive_grid("penalty", self.penalty)
        check_integer("max_rows", self.max_rows, 1)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        rows, labels = pooled_rows(samples), numerator_labels(samples)
        if len(rows) > self.max_rows:
            raise ValueError(
                f"Too many rows for KernelClassifier: the samples have {len(rows)} together. "
                f"Subsample to {self.max_rows} rows, or raise max_rows."
            )
        bandwidths = sorted(bandwidth_grid(samples, self.relative_bandwidth))
        penalties = sorted(positive_grid("penalty", self.penalty), reverse=True)
        folds = np.concatenate(samples.fold_numbers(self.cv, rng))
        offset = log_prior_odds(samples)

        def kernel_at(place: int) -> Floats:
            return gaussian_kernel(rows, rows, bandwidths[place]) + 1  # 1 gives an intercept

        @cache
        def best_at(place: int) -> tuple[float, float, Floats]:
            return _best_penalty(kernel_at(place), labels, offset, folds, penalties)

        place = len(bandwidths) // 2
        for step in (1, -1):
            while 0 <= place + step < len(bandwidths):
                if best_at(place + step)[0] >= best_at(place)[0]:
                    break
                place += step
        _, penalty, start = best_at(place)
        duals = _solve(kernel_at(place), labels, offset, penalty, start, tolerance=1e-6)
        self._kernel_sum = KernelSum(rows, duals, bandwidths[place])
        chosen = {"bandwidth": bandwidths[place], "penalty": penalty}
        return self._chosen(chosen, bandwidth=bandwidths, penalty=penalties)

    def _predict_log(self, rows: Floats) -> Floats:
        return self._kernel_sum(rows) + self._kernel_sum.coefficients.sum()


def _best_penalty(
    kernel: Floats, labels: Integers, offset: float, folds: Integers, penalties: list[float]
) -> tuple[float, float, Floats]:
    """Return the lowest held-out loss, its penalty, and the folds' mean coefficients under it."""
    masks = [folds != fold for fold in np.unique(folds)]
    inner = [kernel[np.ix_(kept, kept)] for kept in masks]
    duals, found = np.zeros((len(masks), len(labels))), list[tuple[float, float, Floats]]()
    for penalty in penalties:
        for own, kept, block in zip(duals, masks, inner, strict=True):
            own[kept] = _solve(block, labels[kept], offset, penalty, own[kept], tolerance=0.01)
        held_out = (duals @ kernel)[folds, np.arange(len(folds))]
        loss = logistic_loss(held_out[labels == 1], held_out[labels == 0])
        found.append((loss, penalty, duals.mean(axis=0)))
        # Under strong penalties the loss is all but flat, and a tiny rise means nothing.
        if loss > 1.002 * min(each for each, *_ in found):
            break
    return min(found, key=lambda each: each[0])


def _solve(
    kernel: Floats, labels: Integers, offset: float, penalty: float, duals: Floats, tolerance: float
) -> Floats:
    """Minimise the summed log loss of offset + Kα plus ½ penalty αᵀKα, from α = `duals`.

    It ends at a step that gains less than the share `tolerance`.
    """

    def objective(duals: Floats) -> tuple[float, Floats]:
        fitted = kernel @ duals
        losses = np.logaddexp(0, (1 - 2 * labels) * (offset + fitted))
        return float(losses.sum() + penalty * duals @ fitted / 2), expit(offset + fitted)

    (value, chances), system = objective(duals), np.empty_like(kernel)
    gain = np.inf
    while gain > tolerance * value:
        inverse_curvature = penalty / np.maximum(chances * (1 - chances), 1e-12)
        np.copyto(system, kernel)
        system.flat[:: len(system) + 1] += inverse_curvature
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        residuals = inverse_curvature * ((labels - chances) / penalty - duals)
        step = cho_solve(factor, residuals, check_finite=False)
        while (trial := objective(duals + step))[0] > value:
            step /= 2
        duals, gain, (value, chances) = duals + step, value - trial[0], trial
    return duals
