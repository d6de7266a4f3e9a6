"""KLIEP, with its objective solved to the end."""

from typing import Any

import numpy as np

from ppdre.interface import Floats, Grid, SamplePair, Seed, check_integer, positive_grid

from ._baseline import Baseline
from ._kernels import bandwidth_grid
from ._likelihood import tune_likelihood

RELATIVE_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


class KernelLikelihood(Baseline):
    """The arguments that both solvers of KLIEP take."""

    def __init__(
        self,
        *,
        relative_bandwidth: Grid = RELATIVE_BANDWIDTHS,
        n_centres: int = 100,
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
        self.relative_bandwidth = relative_bandwidth
        self.n_centres = n_centres

    def _check_params(self) -> None:
        super()._check_params()
        positive_grid("relative_bandwidth", self.relative_bandwidth)
        check_integer("n_centres", self.n_centres, 1)


class ConvergedKLIEP(KernelLikelihood):
    """The model and the objective of `KLIEP`, solved by EM to within 0.001 nats of the maximum.

    The likelihood on held-out rows of both samples picks the bandwidth.

    Parameters
    ----------
    relative_bandwidth : float or sequence of float
        The grid of σ, in multiples of the median distance between pooled rows.
    n_centres : int
        Kernels, centred on rows of the numerator.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. `n_jobs` sets the threads of the linear algebra.
    """

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        bandwidths = bandwidth_grid(samples, self.relative_bandwidth)
        self._log_ratio = tune_likelihood(samples, bandwidths, self.n_centres, self.cv, rng)
        return self._chosen({"bandwidth": self._log_ratio.bandwidth}, bandwidth=bandwidths)

    def _predict_log(self, rows: Floats) -> Floats:
        return self._log_ratio(rows)
