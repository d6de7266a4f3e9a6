"""KLIEP's objective, solved by EM: the kernels' weights are those of a mixture."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from ppdre.interface import Floats, SamplePair

from ._baseline import SMALLEST_RATIO
from ._kernels import draw_centres, squared_distances

GAP_NATS = 1e-3
MAX_ITERATIONS = 10_000


@dataclass(frozen=True)
class LogKernelSum:
    """The logarithm of a sum of Gaussian kernels, which does not underflow far from them all."""

    centres: Floats
    log_coefficients: Floats
    bandwidth: float

    def __call__(self, rows: Floats) -> Floats:
        exponents = _exponents(rows, self.centres, self.bandwidth) + self.log_coefficients
        return np.maximum(logsumexp(exponents, axis=1), np.log(SMALLEST_RATIO))


def maximise_likelihood(samples: SamplePair, centres: Floats, bandwidth: float) -> LogKernelSum:
    """Maximise E_P log θᵀφ with θ ≥ 0 and E_Q θᵀφ = 1.

    The shares θ_l E_Q φ_l lie on the simplex. EM multiplies each by the objective's slope in it,
    and the logarithm of the largest slope bounds the gap to the maximum.
    """
    numerator, denominator = (_exponents(sample.rows, centres, bandwidth) for sample in samples)
    log_means = logsumexp(denominator, axis=0) - np.log(len(denominator))
    components = softmax(numerator - log_means, axis=1)  # a row's scale does not move the maximum
    components[components < 1e-100] = 0.0  # denormal numbers are slow
    shares = np.full(len(centres), 1 / len(centres))
    for _ in range(MAX_ITERATIONS):
        slopes = 1 / (components @ shares) @ components / len(components)
        shares = np.maximum(shares * slopes, 1e-100)
        if np.log(slopes.max()) < GAP_NATS:
            break
    return LogKernelSum(centres, np.log(shares) - log_means, bandwidth)


def tune_likelihood(
    samples: SamplePair,
    bandwidths: list[float],
    n_centres: int,
    n_folds: int,
    rng: np.random.Generator,
) -> LogKernelSum:
    """Pick the bandwidth by the held-out E_P log r − log E_Q r, and fit on all the rows."""
    scores = np.zeros(len(bandwidths))
    for training, validation in samples.folds(n_folds, rng) if len(bandwidths) > 1 else ():
        centres = draw_centres(training, n_centres, rng)
        for index, bandwidth in enumerate(bandwidths):
            log_ratio = maximise_likelihood(training, centres, bandwidth)
            numerator, denominator = (log_ratio(sample.rows) for sample in validation)
            scores[index] += numerator.mean() - logsumexp(denominator, b=1 / len(denominator))
    centres = draw_centres(samples, n_centres, rng)
    return maximise_likelihood(samples, centres, bandwidths[scores.argmax()])


def _exponents(rows: Floats, centres: Floats, bandwidth: float) -> Floats:
    return squared_distances(rows, centres, -0.5 / bandwidth**2)
