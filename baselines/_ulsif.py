"""uLSIF, by the stock `densratio` package."""

from typing import Any

import numpy as np

from ppdre.interface import Floats, Grid, SamplePair, Seed, check_integer, positive_grid

from ._baseline import Baseline, floored_log
from ._densratio import run_densratio


class ULSIF(Baseline):
    """Unconstrained least-squares importance fitting: Gaussian kernels under the squared loss.

    The package's leave-one-out selection runs unchanged, so `cv` and `groups` have no effect.

    Parameters
    ----------
    bandwidth, penalty : float or sequence of float, optional
        The grids of σ and λ. The package's default for each is 10^linspace(−3, 1, 9).
    n_centres : int
        Kernels, centred on rows of the numerator.
    max_rows : int
        The package builds square matrices as long as the smaller sample, 0.8 GB each at
        10,000 rows. A larger one is refused.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. `n_jobs` sets the threads of the linear algebra.

    References
    ----------
    Kanamori, Hido and Sugiyama. A Least-squares Approach to Direct Importance Estimation.
    JMLR 10, 2009.
    """

    def __init__(
        self,
        *,
        bandwidth: Grid | None = None,
        penalty: Grid | None = None,
        n_centres: int = 100,
        max_rows: int = 10_000,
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
        self.bandwidth = bandwidth
        self.penalty = penalty
        self.n_centres = n_centres
        self.max_rows = max_rows

    def _check_params(self) -> None:
        super()._check_params()
        _grid("bandwidth", self.bandwidth)
        _grid("penalty", self.penalty)
        check_integer("n_centres", self.n_centres, 1)
        check_integer("max_rows", self.max_rows, 1)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        n_rows = min(len(sample) for sample in samples)
        if n_rows > self.max_rows:
            raise ValueError(
                f"Too many rows for ULSIF: the smaller sample has {n_rows}, and its selection "
                f"builds {n_rows} × {n_rows} matrices. Subsample to {self.max_rows} rows, "
                "or raise max_rows."
            )
        bandwidths = _grid("bandwidth", self.bandwidth)
        penalties = _grid("penalty", self.penalty)
        self._ratio, result = run_densratio(
            samples,
            rng,
            method="uLSIF",
            sigma=bandwidths,
            lambda_=penalties,
            kernel_num=self.n_centres,
        )
        chosen = {"bandwidth": self._ratio.bandwidth, "penalty": float(result.lambda_)}
        return self._chosen(chosen, bandwidth=bandwidths, penalty=penalties)

    def _predict_log(self, rows: Floats) -> Floats:
        return floored_log(self._ratio(rows))


def _grid(name: str, grid: Grid | None) -> list[float]:
    return (10 ** np.linspace(-3, 1, 9)).tolist() if grid is None else positive_grid(name, grid)
