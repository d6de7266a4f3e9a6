"""Kernel mean matching."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from ppdre.interface import Floats, check_integer, check_positive

from ._kernels import gaussian_kernel, median_distance
from ._weighter import MomentMatcher


@dataclass(kw_only=True)
class KMM(MomentMatcher):
    """The weights w that bring the source's mean in a Gaussian kernel's space nearest the target's.

    They minimise ½ wᵀKw − κᵀw + ½ penalty ‖w − 1‖² within [0, max_weight], where K is the
    source's kernel matrix and κ is n times each source row's mean kernel with the target. For a
    treatment, the kernel is a product of two, and the target is the product of the margins.

    Parameters
    ----------
    relative_bandwidth : float
        σ, as a multiple of the median distance between rows.
    penalty : float
        The pull towards even weights. The paper's program has none, and the default does no more
        than make the solution unique. Many weights are then zero; at 1 they are much more even.
    max_weight : float
        The paper's B.
    max_rows : int
        The kernel matrix takes 0.8 GB at 10,000 rows. A larger sample is refused.
    random_state : optional
        Unused: the weights are not random.

    References
    ----------
    Huang, Smola, Gretton, Borgwardt and Schölkopf. Correcting Sample Selection Bias by Unlabeled
    Data. NIPS 2006.
    """

    relative_bandwidth: float = 1.0
    penalty: float = 1e-3
    max_weight: float = 1000.0
    max_rows: int = 10_000

    def __post_init__(self) -> None:
        for name in ("relative_bandwidth", "penalty", "max_weight"):
            check_positive(name, getattr(self, name))
        check_integer("max_rows", self.max_rows, 1)

    def _importance(self, source: Floats, target: Floats) -> Floats:
        bandwidth = self.relative_bandwidth * median_distance(np.vstack([source, target]))
        means = self._kernel(source, target, bandwidth).mean(axis=1)
        return self._solve(self._kernel(source, source, bandwidth), means)

    def _stabilized(self, treatment: Floats, covariates: Floats) -> Floats:
        first, second = (
            self._kernel(rows, rows, self.relative_bandwidth * median_distance(rows))
            for rows in (treatment, covariates)
        )
        return self._solve(first * second, first.mean(axis=1) * second.mean(axis=1))

    def _kernel(self, rows: Floats, others: Floats, bandwidth: float) -> Floats:
        if (n_rows := max(len(rows), len(others))) > self.max_rows:
            raise ValueError(
                f"Too many rows for KMM: a sample has {n_rows}, and its kernel matrix is square. "
                f"Subsample to {self.max_rows} rows, or raise max_rows."
            )
        return gaussian_kernel(rows, others, bandwidth)

    def _solve(self, kernel: Floats, means: Floats) -> Floats:
        target = len(kernel) * means + self.penalty

        def objective(weights: Floats) -> tuple[float, Floats]:
            gradient = kernel @ weights + self.penalty * weights - target
            return float(weights @ (gradient - target)) / 2, gradient

        start, bounds = np.ones(len(kernel)), Bounds(0, self.max_weight)
        options = {"ftol": 1e-14, "gtol": 1e-3}
        return minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
