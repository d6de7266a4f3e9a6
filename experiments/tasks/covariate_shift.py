"""Regression on a real table whose training rows are a biased selection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit
from scipy.stats import zscore

from ppdre.interface import Floats, Sample, SamplePair, check_integer

from ._arguments import MIN_ROWS, check_number, check_numbers, data_generator
from .base import Method, Outcome, Task
from .estimates import Estimate
from .kernel_ridge import TunedKernelRidge
from .regression import RegressionTable


@dataclass(frozen=True)
class BiasedSplit:
    """`log_weights` is the true log ratio at each training row, up to a constant."""

    training: Floats
    training_target: Floats
    test: Floats
    test_target: Floats
    log_weights: Floats


@dataclass(frozen=True, kw_only=True)
class CovariateShift(Task):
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

    table: str = "abalone"
    target: str | None = None
    read: Mapping[str, Any] = field(default_factory=dict)
    n_rows: int = 5000
    logit_sd: float = 4.0
    gammas: Sequence[float] = (0.01, 0.1, 1.0)
    penalties: Sequence[float] = (0.001, 0.01, 0.1, 1.0)
    n_folds: int = 3

    def __post_init__(self) -> None:
        self._source()
        check_integer("n_rows", self.n_rows, MIN_ROWS)
        check_number("logit_sd", self.logit_sd, above=0)
        check_numbers("gammas", self.gammas, above=0)
        check_numbers("penalties", self.penalties, above=0)
        check_integer("n_folds", self.n_folds, 2)

    def data_checksum(self) -> str:
        return self._source().checksum()

    def draw(self, seed: int) -> BiasedSplit:
        rng = data_generator(seed)
        rows, target = self._source().load()
        logit = self.logit_sd * zscore(rows @ rng.uniform(-1, 1, rows.shape[1]))
        used = rng.permutation(len(rows))[: 2 * self.n_rows]
        trains = rng.random(len(used)) < expit(logit[used])
        training, test = used[trains], used[~trains]
        return BiasedSplit(
            rows[training], target[training], rows[test], target[test], -logit[training]
        )

    def run(self, method: Method, seed: int) -> Outcome:
        split = self.draw(seed)
        if not np.ptp(split.test_target):
            raise ValueError("The target is constant on the test rows, so NMSE is undefined.")
        samples = SamplePair(Sample.unweighted(split.test), Sample.unweighted(split.training))
        estimate = Estimate.of_weights(method, split.log_weights, samples, seed)
        predicted = TunedKernelRidge(self.gammas, self.penalties, self.n_folds).fit_predict(
            split.training, split.training_target, np.exp(estimate.log_ratio), split.test
        )
        squared_error = np.mean((predicted - split.test_target) ** 2)
        return estimate.outcome({"nmse": float(squared_error / split.test_target.var())})

    def _source(self) -> RegressionTable:
        return RegressionTable(self.table, self.target, self.read)
