"""A method's log ratios beside the truth, and the outcome that they make."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ppdre.interface import Floats, SamplePair
from ppdre.normalization import normalized

from .base import Method, Outcome, Reference
from .metrics import RATIO_FLOOR, ratio_metrics
from .timing import Timed, timed


@dataclass(frozen=True)
class Estimate:
    """Log ratios at the rows that are scored.

    A reference row has no `model`. Nor has a `Weighter`, whose wall and CPU time are `seconds`.
    """

    log_ratio: Floats
    truth: Floats
    model: Timed | None = None
    seconds: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of_reference(cls, reference: Reference, truth: Floats) -> Self:
        if reference is Reference.ROOT:
            return cls(np.log(normalized(truth / 2)), truth)
        return cls(truth if reference is Reference.ORACLE else np.zeros_like(truth), truth)

    @classmethod
    def of_weights(cls, method: Method, truth: Floats, samples: SamplePair, seed: int) -> Self:
        """Score the method's own ratio at the denominator's rows, as weights of mean 1."""
        truth = np.log(normalized(truth))
        if isinstance(method, Reference):
            return cls.of_reference(method, truth)
        model = Timed(method, seed).fit_pair(samples)
        return cls(np.log(normalized(model.predict_log(samples.denominator.rows))), truth, model)

    @classmethod
    def of_weighter(cls, truth: Floats, weigh: Callable[..., Floats], *tables: Floats) -> Self:
        """Score the weights that `weigh(*tables)` gives, at mean 1."""
        weights, seconds = timed(lambda: np.asarray(weigh(*tables), dtype=float))
        if weights.shape != truth.shape or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise ValueError(
                f"{weigh.__qualname__} must give one finite weight for each of the {len(truth)} "
                "rows: none negative, and not all zero."
            )
        log_weights = np.log(np.maximum(weights / weights.mean(), RATIO_FLOOR))
        return cls(log_weights, np.log(normalized(truth)), seconds=seconds)

    def outcome(
        self, metrics: dict[str, float] | None = None, curves: dict[str, Floats] | None = None
    ) -> Outcome:
        """Add a task's own metrics and curves to those that every task has."""
        metrics = {**(metrics or {}), **ratio_metrics(self.log_ratio, self.truth)}
        return fit_outcome(self.model, metrics, self.seconds, curves)


def fit_outcome(
    model: Timed | None,
    metrics: dict[str, float],
    seconds: tuple[float, float] = (0.0, 0.0),
    curves: dict[str, Floats] | None = None,
) -> Outcome:
    """Add the time and the choices of a fit to its metrics. `seconds` stands in for no model."""
    wall, cpu = seconds if model is None else model.seconds_
    return Outcome(
        metrics={**metrics, "fit_seconds": wall, "fit_cpu_seconds": cpu},
        curves={name: _compact(values) for name, values in (curves or {}).items()},
        chosen={} if model is None else model.best_params_,
    )


def _compact(values: Floats) -> list[Any]:
    """Two decimals are finer than a figure can show, and keep the records small."""
    return (values.round(2) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
