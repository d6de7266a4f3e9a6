"""What the baselines share beyond the estimator contract."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from threadpoolctl import threadpool_limits

from ppdre.interface import Floats, Integers, RatioEstimator, SamplePair, grid_edges

# Keeps the logarithm finite where a positive estimate underflows.
SMALLEST_RATIO = 1e-12


class Baseline(RatioEstimator):
    """Holds a fit to the threads that `n_jobs` allows. A subclass writes `_tune`."""

    @abstractmethod
    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        """Fit on scaled samples, and return what tuning chose."""

    def _fit(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        with threadpool_limits(effective_n_jobs(self.n_jobs)):
            return self._tune(samples, rng)

    def _chosen(self, chosen: dict[str, Any], **grids: Iterable[float]) -> dict[str, Any]:
        """Set `grid_edges_` from the grids that were searched, and return `chosen`."""
        self.grid_edges_ = grid_edges(chosen, **grids)
        return chosen


def floored_log(ratio: Floats, floor: float = SMALLEST_RATIO) -> Floats:
    return np.log(np.maximum(ratio, floor))


def pooled_rows(samples: SamplePair) -> Floats:
    """Return the numerator's rows, then the denominator's."""
    return np.vstack([sample.rows for sample in samples])


def numerator_labels(samples: SamplePair) -> Integers:
    """Return 1 for each pooled row of the numerator, and 0 for the others."""
    return np.repeat([1, 0], [len(sample) for sample in samples])


def log_prior_odds(samples: SamplePair) -> float:
    """Return what a classifier's logit exceeds the log ratio by."""
    return float(np.log(len(samples.numerator) / len(samples.denominator)))


def draw_seed(rng: np.random.Generator) -> int:
    """Return a seed for a library with a generator of its own."""
    return int(rng.integers(2**31 - 1))


def stop_early(losses: Iterable[float], max_rounds: int, patience: int) -> tuple[float, int]:
    """Return the lowest of the losses after 0, 1, 2 and more rounds, and its number of rounds."""
    lowest, best_round = np.inf, 0
    for n_rounds, loss in enumerate(losses):
        if loss < lowest:
            lowest, best_round = float(loss), n_rounds
        if n_rounds == max_rounds or n_rounds - best_round == patience:
            break
    return lowest, best_round
