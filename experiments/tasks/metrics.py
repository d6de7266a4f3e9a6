"""Errors of an estimated ratio."""

import numpy as np

from ppdre.interface import Floats, ratio_from_log

RATIO_FLOOR = 1e-12


def rmsle(estimate: Floats, truth: Floats) -> float:
    """Return the root mean square gap between two log ratios, each floored."""
    floor = np.log(RATIO_FLOOR)
    return _root_mean_square(np.maximum(estimate, floor) - np.maximum(truth, floor))


def bounded_error(estimate: Floats, truth: Floats) -> float:
    """Return the mean of |r̂ − r| / (r̂ + r), from log ratios. No row adds more than 1/n."""
    return float(np.mean(np.tanh(np.abs(estimate - truth) / 2)))


def ratio_metrics(estimate: Floats, truth: Floats) -> dict[str, float]:
    """Score log ratios. `ess` is the effective sample size of the estimate, as a share of rows."""
    weights = np.exp(estimate - estimate.max())
    return {
        "rmsle": rmsle(estimate, truth),
        "bounded_error": bounded_error(estimate, truth),
        "rmse": _root_mean_square(ratio_from_log(estimate) - ratio_from_log(truth)),
        "ess": float(weights.mean() ** 2 / np.mean(weights**2)),
    }


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
