"""What the runner needs of a task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeAlias

from ppdre.interface import RatioEstimator


class Reference(Enum):
    """Rows that the task supplies itself, outside the estimator contract."""

    UNWEIGHTED = "unweighted"
    ORACLE = "oracle"


Method: TypeAlias = RatioEstimator | Reference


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

    @abstractmethod
    def run(self, method: Method, seed: int) -> Outcome:
        """Draw the samples of `seed`, the same for every method; fit the method; score it."""
