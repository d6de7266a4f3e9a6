"""Tilting weights until the weighted sample agrees with its target.

A ratio leaves out any shift too weak to pay for its parameters, and differences that are due to
chance. Both bias a weighted mean, and balancing removes both.
"""

import numpy as np

from .._core.types import Floats
from .measures import effective_sample_size
from .tilting import Tilting

# Ridge penalties, in units of one over the rows. Weights serve outcomes with little noise too, so
# they go down the list. An answer has a regression to remove what is left, so it takes the first.
STRENGTHS = (10.0, 2.0, 0.5, 0.1)
BESIDE_A_REGRESSION = STRENGTHS[:1]
KEPT_SIZE = 0.7  # a closer balance must keep this share of the first one's effective size
PLENTY = 100  # rows for each feature, past which the penalty hardly matters
TOLERANCE = 1e-3  # in squared standard errors
EXACT = 1e-8  # in standard deviations


def balanced(
    features: Floats, goal: Floats, start: Floats, n_rows: float, strengths: tuple[float, ...]
) -> Floats:
    """Return weights of mean 1 that bring the features' means close to `goal`.

    `n_rows` is the number of independent rows behind the two sets of means.
    """
    problem = Tilting(features, goal, start / start.mean())
    tilt = problem.solve(strengths[0] / n_rows, TOLERANCE / n_rows)
    least_size = KEPT_SIZE * effective_sample_size(tilt.weights)
    plenty = n_rows > PLENTY * features.shape[1]
    for strength in strengths[1:][-1:] if plenty else strengths[1:]:
        closer = problem.solve(strength / n_rows, TOLERANCE / n_rows, tilt)
        if effective_sample_size(closer.weights) < least_size:
            break
        tilt = closer
    return tilt.weights / tilt.weights.mean()


def raked(
    deviations: Floats, start: Floats, bounds: tuple[float, float] = (0.0, np.inf)
) -> Floats | None:
    """Return weights of mean 1 under which every column has mean 0, or None if there are none."""
    spread = np.sqrt(np.mean(deviations**2, axis=0))
    standard = deviations[:, spread > 0] / spread[spread > 0]
    problem = Tilting(standard, np.zeros(standard.shape[1]), start / start.mean(), bounds)
    tilt = problem.solve(0.0, 1e-24)
    return tilt.weights if np.abs(tilt.gaps).max() < EXACT else None
