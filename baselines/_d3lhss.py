"""D³-LHSS: uLSIF in a subspace found by least squares."""

from functools import partial
from typing import Any

import numpy as np

from ppdre.interface import (
    Floats,
    SamplePair,
    Seed,
    check_fraction,
    check_integer,
    grid_edges,
    try_settings,
)

from ._baseline import Baseline, floored_log
from ._kernels import KernelSum, draw_centres
from ._subspace import PENALTIES, RELATIVE_BANDWIDTHS, Splits, SubspaceFit, search_subspace


class D3LHSS(Baseline):
    """Direct density ratio estimation with least-squares hetero-distributional subspace search.

    It assumes that the samples differ only within a few linear combinations of the columns.
    The held-out squared loss picks their number, the bandwidth and the penalty. As in uLSIF,
    negative coefficients are set to zero.

    Parameters
    ----------
    max_dimension : int
        The largest subspace to try.
    max_steps : int
        The most rotations of a subspace.
    n_centres : int
        Kernels, centred on rows of the numerator.
    floor : float
        The least value of the ratio, whose estimate is zero far from every kernel.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`, but with two folds by default. The workers share out the dimensions.

    Attributes
    ----------
    subspace_ : ndarray of shape (dimension, columns)
        Orthonormal rows, acting on `transform(X)`.

    References
    ----------
    Sugiyama, Yamada, von Bünau, Suzuki, Kanamori and Kawanabe. Direct Density-ratio Estimation
    with Dimensionality Reduction via Least-squares Hetero-distributional Subspace Search.
    Neural Networks 24(2), 2011.
    """

    def __init__(
        self,
        *,
        max_dimension: int = 5,
        max_steps: int = 200,
        n_centres: int = 100,
        floor: float = 0.01,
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
        self.max_dimension = max_dimension
        self.max_steps = max_steps
        self.n_centres = n_centres
        self.floor = floor

    def _check_params(self) -> None:
        super()._check_params()
        for name in ("max_dimension", "max_steps", "n_centres"):
            check_integer(name, getattr(self, name), 1)
        check_fraction("floor", self.floor)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        folds = list(samples.folds(self.cv, rng))
        fold_centres = [draw_centres(training, self.n_centres, rng) for training, _ in folds]
        starts = [
            np.linalg.qr(rng.standard_normal((samples.n_columns, dimension)))[0].T
            for dimension in range(1, min(self.max_dimension, samples.n_columns) + 1)
        ]
        trial = partial(
            _held_out_loss,
            folds=folds,
            fold_centres=fold_centres,
            max_steps=self.max_steps,
            floor=self.floor,
        )
        losses = try_settings(trial, starts, n_jobs=self.n_jobs, verbose=self.verbose)
        centres = draw_centres(samples, self.n_centres, rng)
        start = starts[np.argmin(losses)]
        best = search_subspace(samples, folds, centres, start, self.max_steps, self.floor)
        fit = SubspaceFit.solve(samples, centres, best.basis, best.bandwidth, best.penalty)
        self.subspace_ = best.basis
        coefficients = np.maximum(fit.coefficients, 0)
        self._ratio = KernelSum(centres @ best.basis.T, coefficients, best.bandwidth)
        chosen = {"dimension": len(start), "bandwidth": best.bandwidth, "penalty": best.penalty}
        self.grid_edges_ = grid_edges(
            chosen | {"bandwidth": best.relative_bandwidth},
            dimension=map(len, starts),
            bandwidth=RELATIVE_BANDWIDTHS,
            penalty=PENALTIES,
        )
        return chosen

    def _predict_log(self, rows: Floats) -> Floats:
        return floored_log(self._ratio(rows @ self.subspace_.T), self.floor)


def _held_out_loss(
    start: Floats, folds: Splits, fold_centres: list[Floats], max_steps: int, floor: float
) -> float:
    losses = [
        search_subspace(fold[0], [fold], centres, start, max_steps, floor).loss
        for fold, centres in zip(folds, fold_centres, strict=True)
    ]
    return float(np.mean(losses))
