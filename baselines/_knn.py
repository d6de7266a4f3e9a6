"""The ratio of the two samples' counts among a row's nearest neighbours."""

from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from ppdre.interface import Floats, IntegerGrid, SamplePair, Seed, integer_grid, logistic_loss

from ._baseline import Baseline, log_prior_odds, numerator_labels, pooled_rows


class NeighbourRatio(Baseline):
    """The odds of the numerator among the k nearest pooled rows, over the odds of the sizes.

    One more neighbour is shared between the samples in proportion to their sizes, which keeps
    both counts positive. Held-out log loss picks k.

    Parameters
    ----------
    k : int or sequence of int
        The grid of neighbours. A value above the number of pooled rows means all of them.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. `n_jobs` sets the threads of the search.
    """

    def __init__(
        self,
        *,
        k: IntegerGrid = (5, 10, 25, 50, 100, 200, 400, 800),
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
        self.k = k

    def _check_params(self) -> None:
        super()._check_params()
        integer_grid("k", self.k)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        sizes = integer_grid("k", self.k)
        losses = np.zeros(len(sizes))
        for training, validation in samples.folds(self.cv, rng):
            neighbours = _Neighbours(training, rng)
            logs = [neighbours.log_ratios(sample.rows, sizes).T for sample in validation]
            losses += [logistic_loss(*pair) for pair in zip(*logs, strict=True)]
        self._neighbours, self._k = _Neighbours(samples, rng), sizes[losses.argmin()]
        return self._chosen({"k": self._k}, k=sizes)

    def _predict_log(self, rows: Floats) -> Floats:
        return self._neighbours.log_ratios(rows, [self._k])[:, 0]


class _Neighbours:
    def __init__(self, samples: SamplePair, rng: np.random.Generator) -> None:
        # The search breaks ties by position, which would otherwise favour the numerator.
        order = rng.permutation(sum(map(len, samples)))
        self._labels = numerator_labels(samples)[order]
        self._search = NearestNeighbors(algorithm="brute").fit(pooled_rows(samples)[order])
        self._offset = log_prior_odds(samples)

    def log_ratios(self, rows: Floats, sizes: list[int]) -> Floats:
        """Return a column for each number of neighbours."""
        counts = np.minimum(sizes, len(self._labels))
        nearest = self._search.kneighbors(rows, counts.max(), return_distance=False)
        numerator = self._labels[nearest].cumsum(axis=1)[:, counts - 1] + self._labels.mean()
        return np.log(numerator / (counts + 1 - numerator)) - self._offset
