"""Which columns a term uses: what naming them costs, and which it does better without."""

from math import lgamma, log

import numpy as np

from ..._core.types import Floats, Integers


def support_cost(size: int, n_columns: int) -> float:
    """The nats that name `size` of the columns. Naming all of them is free."""
    choices = lgamma(n_columns + 1) - lgamma(size + 1) - lgamma(n_columns - size + 1)
    return 0.0 if size == n_columns else choices + log(size)


def eliminate(
    values: Floats, covariance: Floats, pivot: float, n_columns: int
) -> tuple[Integers, Floats]:
    """Return the positions and values of the loadings with most evidence under a normal posterior.

    Loadings are set to zero one at a time, the least significant first. A non-zero `pivot` is
    one more loading, which always stays.
    """
    values, covariance = values.copy(), covariance.copy()
    alive = np.ones(len(values), dtype=bool)
    path, spent = [], 0.0
    for size in range(len(values) + bool(pivot), 0, -1):
        variance = (values @ values + pivot**2) / size + 1e-12
        cost = spent + size * np.log(variance) / 2 + support_cost(size, n_columns)
        path.append((cost, np.flatnonzero(alive), values[alive]))
        if size > 1:
            spread = np.maximum(covariance.diagonal(), 1e-12)
            weakest = np.argmin(np.where(alive, values**2 / spread, np.inf))
            spent += (values[weakest] ** 2 / spread[weakest] + np.log(spread[weakest]) - 1) / 2
            pull = covariance[weakest] / spread[weakest]
            values -= pull * values[weakest]
            covariance -= np.outer(pull, covariance[weakest])
            alive[weakest] = False
    return min(path, key=lambda entry: entry[0])[1:]
