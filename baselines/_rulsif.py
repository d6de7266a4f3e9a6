"""RuLSIF: least squares on the relative ratio, which is bounded."""

from typing import Any

import numpy as np

from ppdre.interface import (
    Floats,
    Grid,
    SamplePair,
    Seed,
    check_fraction,
    check_integer,
    positive_grid,
)

from ._baseline import Baseline
from ._kernels import KernelSum, bandwidth_grid, draw_centres, gaussian_kernel, ridge_path

# Wide kernels are nearly collinear, and need the small ones.
PENALTIES = tuple(10.0**power for power in range(-10, 2))


class RuLSIF(Baseline):
    """Relative unconstrained least-squares importance fitting.

    Gaussian kernels are fitted to s = p / (αp + (1 − α)q), which is at most 1/α however heavy
    the ratio's tail. The estimate is the plain ratio that s implies, (1 − α)s / (1 − αs).
    The held-out squared loss of s picks the bandwidth and the penalty.

    Parameters
    ----------
    alpha : float
        The numerator's share of the mixture, between 0 and 1.
    relative_bandwidth : float or sequence of float
        The grid of σ, in multiples of the median distance between pooled rows.
    penalty : float or sequence of float
        The grid of ridge penalties.
    n_centres : int
        Kernels, centred on rows of the numerator.
    floor : float
        The ratio is held between this and its inverse, since the fit can leave (0, 1/α).
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. `n_jobs` sets the threads of the linear algebra.

    References
    ----------
    Yamada, Suzuki, Kanamori, Hachiya and Sugiyama. Relative Density-Ratio Estimation for Robust
    Distribution Comparison. NIPS 2011.
    """

    def __init__(
        self,
        *,
        alpha: float = 0.1,
        relative_bandwidth: Grid = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0),
        penalty: Grid = PENALTIES,
        n_centres: int = 100,
        floor: float = 0.01,
        cv: int = 5,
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
        self.alpha = alpha
        self.relative_bandwidth = relative_bandwidth
        self.penalty = penalty
        self.n_centres = n_centres
        self.floor = floor

    def _check_params(self) -> None:
        super()._check_params()
        check_fraction("alpha", self.alpha)
        positive_grid("relative_bandwidth", self.relative_bandwidth)
        positive_grid("penalty", self.penalty)
        check_integer("n_centres", self.n_centres, 1)
        check_fraction("floor", self.floor)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        bandwidths = bandwidth_grid(samples, self.relative_bandwidth)
        penalties = np.array(positive_grid("penalty", self.penalty))
        losses = np.zeros((len(bandwidths), len(penalties)))
        for training, validation in samples.folds(self.cv, rng):
            centres = draw_centres(training, self.n_centres, rng)
            for row, bandwidth in zip(losses, bandwidths, strict=True):
                fits = self._solve(training, centres, bandwidth, penalties)
                numerator, denominator = (self._held(fits(s.rows)) for s in validation)
                row += np.mean(self.alpha * numerator**2 - 2 * numerator, axis=0)
                row += (1 - self.alpha) * np.mean(denominator**2, axis=0)
        i, j = np.unravel_index(losses.argmin(), losses.shape)
        centres = draw_centres(samples, self.n_centres, rng)
        self._relative = self._solve(samples, centres, bandwidths[i], penalties[[j]])
        chosen = {"bandwidth": bandwidths[i], "penalty": float(penalties[j])}
        return self._chosen(chosen, bandwidth=bandwidths, penalty=penalties)

    def _solve(
        self, samples: SamplePair, centres: Floats, bandwidth: float, penalties: Floats
    ) -> KernelSum:
        """Return the relative ratio, with a column for each penalty."""
        numerator, denominator = (gaussian_kernel(s.rows, centres, bandwidth) for s in samples)
        gram = self.alpha * numerator.T @ numerator / len(numerator)
        gram += (1 - self.alpha) * denominator.T @ denominator / len(denominator)
        return KernelSum(centres, ridge_path(gram, numerator.mean(axis=0), penalties), bandwidth)

    def _held(self, relative: Floats) -> Floats:
        limits = np.array([self.floor, 1 / self.floor])
        return np.clip(relative, *limits / (self.alpha * limits + 1 - self.alpha))

    def _predict_log(self, rows: Floats) -> Floats:
        relative = self._held(self._relative(rows)[:, 0])
        return np.log((1 - self.alpha) * relative / (1 - self.alpha * relative))
