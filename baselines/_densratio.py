"""Runs the stock `densratio` package from a generator of ours."""

from threading import Lock
from typing import Any

import numpy as np
from densratio import densratio

from ppdre.interface import SamplePair

from ._baseline import draw_seed
from ._kernels import KernelSum

_GLOBAL_GENERATOR = Lock()


def run_densratio(
    samples: SamplePair, rng: np.random.Generator, **arguments: Any
) -> tuple[KernelSum, Any]:
    """Return the fitted ratio, and the package's own result."""
    # Its leave-one-out pairs the first rows of each sample, so their order must not matter.
    numerator, denominator = (rng.permutation(sample.rows) for sample in samples)
    # It draws from numpy's global generator, and takes logarithms of kernels that underflow.
    with _GLOBAL_GENERATOR, np.errstate(all="ignore"):
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(draw_seed(rng))  # noqa: NPY002
        try:
            result = densratio(numerator, denominator, verbose=False, **arguments)
        finally:
            np.random.set_state(state)  # noqa: NPY002
    kernel = result.kernel_info
    return KernelSum(kernel.centers, result.theta, float(kernel.sigma)), result
