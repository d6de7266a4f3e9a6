"""KLIEP, by the stock `densratio` package."""

from typing import Any

import numpy as np

from ppdre.interface import Floats, SamplePair

from ._baseline import floored_log
from ._densratio import run_densratio
from ._kernels import bandwidth_grid
from ._kliep_converged import KernelLikelihood

TOO_NARROW = (
    "KLIEP found no bandwidth with a finite likelihood: some rows lie far from all others. "
    "Transform or remove the outliers, or raise relative_bandwidth."
)


class KLIEP(KernelLikelihood):
    """Kullback-Leibler importance estimation: Gaussian kernels of greatest likelihood.

    The package's likelihood cross-validation runs unchanged, so `groups` has no effect. Its
    solver often stops well short of the maximum, which `ConvergedKLIEP` reaches.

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

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        # The package's own search for σ returns NaN in many dimensions.
        bandwidths = bandwidth_grid(samples, self.relative_bandwidth)
        try:
            self._ratio, _ = run_densratio(
                samples,
                rng,
                method="KLIEP",
                sigma=bandwidths,
                kernel_num=self.n_centres,
                fold=min(self.cv, len(samples.numerator)),
            )
        except TypeError as error:  # with no finite score, the package goes on with σ = None
            raise FloatingPointError(TOO_NARROW) from error
        if not np.isfinite(self._ratio.coefficients).all():
            raise FloatingPointError(TOO_NARROW)
        return self._chosen({"bandwidth": self._ratio.bandwidth}, bandwidth=bandwidths)

    def _predict_log(self, rows: Floats) -> Floats:
        return floored_log(self._ratio(rows))
