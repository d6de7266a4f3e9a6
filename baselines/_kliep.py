"""KLIEP, by the stock `densratio` package."""

from typing import Any

import numpy as np

from ppdre.interface import Floats, Grid, SamplePair, Seed, check_integer, positive_grid

from ._baseline import Baseline, floored_log, pooled_rows
from ._densratio import run_densratio
from ._kernels import KernelSum, median_distance

RELATIVE_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


class KLIEP(Baseline):
    """Kullback-Leibler importance estimation: Gaussian kernels of greatest likelihood.

    The package's likelihood cross-validation runs unchanged, so `groups` has no effect.

    Parameters
    ----------
    relative_bandwidth : float or sequence of float
        The grid of σ, in multiples of the median distance between pooled rows.
    n_centres : int
        Kernels, centred on rows of the numerator.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. `n_jobs` sets the threads of the linear algebra.

    References
    ----------
    Sugiyama, Nakajima, Kashima, von Bünau and Kawanabe. Direct Importance Estimation with Model
    Selection and Its Application to Covariate Shift Adaptation. NIPS 2007.
    """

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

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        self._ratio = fit_kliep(samples, self.relative_bandwidth, self.n_centres, self.cv, rng)
        return {"bandwidth": self._ratio.bandwidth}

    def _predict_log(self, rows: Floats) -> Floats:
        return floored_log(self._ratio(rows))


def fit_kliep(
    samples: SamplePair,
    relative_bandwidth: Grid,
    n_centres: int,
    n_folds: int,
    rng: np.random.Generator,
) -> KernelSum:
    # The package's own search for σ returns NaN in many dimensions.
    median = median_distance(pooled_rows(samples))
    bandwidths = median * np.array(positive_grid("relative_bandwidth", relative_bandwidth))
    too_narrow = FloatingPointError(
        "KLIEP found no bandwidth with a finite likelihood: some rows lie far from all others. "
        "Transform or remove the outliers, or raise relative_bandwidth."
    )
    try:
        ratio, _ = run_densratio(
            samples,
            rng,
            method="KLIEP",
            sigma=bandwidths,
            kernel_num=n_centres,
            fold=min(n_folds, len(samples.numerator)),
        )
    except TypeError as error:  # with no finite score, the package goes on with σ = None
        raise too_narrow from error
    if not np.isfinite(ratio.coefficients).all():
        raise too_narrow
    return ratio
