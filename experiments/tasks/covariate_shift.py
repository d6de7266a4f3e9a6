"""Kernel ridge regression under a strong shift in a random direction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import zscore

from ppdre.interface import Floats, check_integer

from ._arguments import check_numbers
from .kernel_ridge import TunedKernelRidge
from .selection import BiasedSplit, SelectionTask


@dataclass(frozen=True, kw_only=True)
class CovariateShift(SelectionTask):
    """A row is for training with probability sigmoid(v), where v is a random linear function.

    Parameters
    ----------
    table, target, read
        As in `RegressionTable`.
    n_rows : int
        At most twice this many rows are used.
    logit_sd : float
        The standard deviation of v.
    gammas, penalties, n_folds
        The grid and the folds of the kernel ridge regression.
    """

    gammas: Sequence[float] = (0.01, 0.1, 1.0)
    penalties: Sequence[float] = (0.001, 0.01, 0.1, 1.0)
    n_folds: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_numbers("gammas", self.gammas, above=0)
        check_numbers("penalties", self.penalties, above=0)
        check_integer("n_folds", self.n_folds, 2)

    def _logit(self, rows: Floats, target: Floats, rng: np.random.Generator) -> Floats:
        return self.logit_sd * zscore(rows @ rng.uniform(-1, 1, rows.shape[1]))

    def _score(self, split: BiasedSplit, weights: Floats) -> dict[str, float]:
        return split.weighted_fit(self._learner(), weights)

    def _answer(self, split: BiasedSplit, seed: int) -> dict[str, float]:
        return split.adapted_fit(self._learner(), seed)

    def _learner(self) -> TunedKernelRidge:
        return TunedKernelRidge(self.gammas, self.penalties, self.n_folds)
