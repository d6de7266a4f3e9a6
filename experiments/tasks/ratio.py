"""Tasks that score the ratio itself, on fresh rows."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from ppdre.interface import Floats, Integers, Sample, check_integer

from ._arguments import MIN_ROWS
from .base import Method, Outcome, Reference, Task
from .estimates import Estimate
from .timing import Timed


@dataclass(frozen=True)
class RatioProblem:
    """Two samples to fit on, and fresh rows with their true log ratio.

    `groups` is what `RatioEstimator.fit` takes under that name.
    """

    numerator: Floats
    denominator: Floats
    evaluation: Floats
    log_ratio: Floats
    groups: tuple[Integers, Integers] | None = None

    @classmethod
    def grouped(
        cls, numerator: Sample, denominator: Sample, evaluation: Floats, log_ratio: Floats
    ) -> Self:
        assert numerator.groups is not None
        assert denominator.groups is not None
        groups = numerator.groups, denominator.groups
        return cls(numerator.rows, denominator.rows, evaluation, log_ratio, groups)


@dataclass(frozen=True, kw_only=True)
class RatioTask(Task):
    """A task that is wholly described by `draw`.

    Parameters
    ----------
    n_rows : int
        Rows in each sample.
    n_evaluation : int
        Fresh rows to score on.
    """

    n_rows: int = 5000
    n_evaluation: int = 5000

    def __post_init__(self) -> None:
        check_integer("n_rows", self.n_rows, MIN_ROWS)
        check_integer("n_evaluation", self.n_evaluation, 1)

    @abstractmethod
    def draw(self, seed: int) -> RatioProblem:
        """Draw the problem of `seed`."""

    def run(self, method: Method, seed: int) -> Outcome:
        return self._estimate(method, seed).outcome()

    def _estimate(self, method: Method, seed: int) -> Estimate:
        problem = self.draw(seed)
        if isinstance(method, Reference):
            return Estimate.of_reference(method, problem.log_ratio)
        model = Timed(method, seed).fit(problem.numerator, problem.denominator, problem.groups)
        return Estimate(model.predict_log(problem.evaluation), problem.log_ratio, model)
