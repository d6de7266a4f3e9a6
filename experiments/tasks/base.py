"""What the runner needs of a task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Protocol, TypeAlias, runtime_checkable

from ppdre.interface import Floats, RatioEstimator, Seed


class Reference(Enum):
    """Rows that the task supplies itself, outside the estimator contract.

    Every task has the first two. `ROOT` is the square root of the true weights. `ANSWER` is the
    library's own function for the task's question, which sees the outcome too.
    """

    UNWEIGHTED = "unweighted"
    ORACLE = "oracle"
    ROOT = "root"
    ANSWER = "answer"


@runtime_checkable
class Weighter(Protocol):
    """A method that weights the rows it is given, and has no ratio to evaluate at others.

    It enters only the tasks that use nothing but weights. Any class with these three members is
    one. The runner sets `random_state`, and the task scales the weights to mean 1.
    """

    random_state: Seed

    def importance_weights(self, source: Floats, target: Floats) -> Floats:
        """Return a weight for each row of `source`, so that they resemble `target`."""

    def stabilized_weights(self, treatment: Floats, covariates: Floats) -> Floats:
        """Return a weight for each row, so that the two matrices are independent."""


Method: TypeAlias = RatioEstimator | Weighter | Reference
"""What a task runs: an estimator of the ratio, a method that only weights, or a reference row."""


class DataUnavailable(FileNotFoundError):
    """A table that does not ship is missing. The message says how to get it."""


@dataclass(frozen=True)
class Outcome:
    """One cell's result, all of it plain JSON.

    `metrics` always has `fit_seconds`. `curves` holds small arrays for figures, and `chosen`
    the hyperparameters that tuning chose.
    """

    metrics: dict[str, float]
    curves: dict[str, list[Any]] = field(default_factory=dict)
    chosen: dict[str, Any] = field(default_factory=dict)


class Task(ABC):
    """One setting of an experiment: a sampler with its truth and its metrics.

    The constructor refuses bad values and does no other work.
    """

    def data_checksum(self) -> str | None:
        """Return the SHA-256 of the file that the task reads, or raise `DataUnavailable`."""
        return None

    def accepts(self, method: Method) -> bool:
        """Say whether the task can score a method. A sweep leaves out those that it cannot."""
        return not isinstance(method, Weighter) and method not in (Reference.ROOT, Reference.ANSWER)

    @abstractmethod
    def run(self, method: Method, seed: int) -> Outcome:
        """Draw the samples of `seed`, the same for every method; fit the method; score it."""
