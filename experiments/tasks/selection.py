"""Tasks on a real table whose training rows are a biased selection."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator

from ppdre import ShiftAdapted
from ppdre.interface import Floats, Sample, SamplePair, check_integer

from ._arguments import MIN_ROWS, check_number, data_generator
from .base import Method, Outcome, Reference, Task, Weighter
from .estimates import Estimate, fit_outcome
from .regression import RegressionTable
from .timing import timed


@dataclass(frozen=True)
class BiasedSplit:
    """`log_weights` is the true log ratio at each training row, up to a constant."""

    training: Floats
    training_target: Floats
    test: Floats
    test_target: Floats
    log_weights: Floats

    def weighted_fit(self, learner: BaseEstimator, weights: Floats) -> dict[str, float]:
        return self._nmse(learner.fit(self.training, self.training_target, sample_weight=weights))

    def adapted_fit(self, learner: BaseEstimator, seed: int) -> dict[str, float]:
        model = ShiftAdapted(learner, random_state=seed)
        return self._nmse(model.fit(self.training, self.training_target, target=self.test))

    def _nmse(self, model: BaseEstimator) -> dict[str, float]:
        """Return the mean squared error on the test rows, over the variance of their target."""
        error = np.mean((model.predict(self.test) - self.test_target) ** 2)
        return {"nmse": float(error / self.test_target.var())}


@dataclass(frozen=True, kw_only=True)
class SelectionTask(Task):
    """A row is for training with probability sigmoid(v), and otherwise for the test.

    Parameters
    ----------
    table, target, read
        As in `RegressionTable`.
    n_rows : int
        At most twice this many rows are used.
    logit_sd : float
        The standard deviation of v.
    """

    table: str = "abalone"
    target: str | None = None
    read: Mapping[str, Any] = field(default_factory=dict)
    n_rows: int = 5000
    logit_sd: float = 4.0

    def __post_init__(self) -> None:
        self._source()
        check_integer("n_rows", self.n_rows, MIN_ROWS)
        check_number("logit_sd", self.logit_sd, above=0)

    def data_checksum(self) -> str:
        return self._source().checksum()

    def accepts(self, method: Method) -> bool:
        return True

    def draw(self, seed: int) -> BiasedSplit:
        rng = data_generator(seed)
        rows, target = self._source().load()
        logit = self._logit(rows, target, rng)
        used = rng.permutation(len(rows))[: 2 * self.n_rows]
        trains = rng.random(len(used)) < expit(logit[used])
        training, test = used[trains], used[~trains]
        return BiasedSplit(
            rows[training], target[training], rows[test], target[test], -logit[training]
        )

    def run(self, method: Method, seed: int) -> Outcome:
        split = self.draw(seed)
        if not np.ptp(split.test_target):
            raise ValueError("The target is constant on the test rows, so its error is undefined.")
        if method is Reference.ANSWER:
            return fit_outcome(None, *timed(lambda: self._answer(split, seed)))
        if isinstance(method, Weighter):
            arguments = split.training, split.test
            estimate = Estimate.of_weighter(
                split.log_weights, method.importance_weights, *arguments
            )
        else:
            samples = SamplePair(Sample.unweighted(split.test), Sample.unweighted(split.training))
            estimate = Estimate.of_weights(method, split.log_weights, samples, seed)
        return estimate.outcome(self._score(split, np.exp(estimate.log_ratio)))

    @abstractmethod
    def _logit(self, rows: Floats, target: Floats, rng: np.random.Generator) -> Floats:
        """Return v at each row of the table."""

    @abstractmethod
    def _score(self, split: BiasedSplit, weights: Floats) -> dict[str, float]:
        """Use the training rows' weights, which have mean 1, and return the task's own metrics."""

    @abstractmethod
    def _answer(self, split: BiasedSplit, seed: int) -> dict[str, float]:
        """Return those metrics for the library's own function, with default arguments."""

    def _source(self) -> RegressionTable:
        return RegressionTable(self.table, self.target, self.read)
