"""A method's log ratios beside the truth, and the outcome that they make."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ppdre.interface import Floats, SamplePair
from ppdre.normalization import normalized

from .base import Method, Outcome, Reference
from .metrics import ratio_metrics
from .timing import Timed


@dataclass(frozen=True)
class Estimate:
    """Log ratios at the rows that are scored. A reference row has no `model`."""

    log_ratio: Floats
    truth: Floats
    model: Timed | None = None

    @classmethod
    def of_reference(cls, reference: Reference, truth: Floats) -> Self:
        return cls(truth if reference is Reference.ORACLE else np.zeros_like(truth), truth)

    @classmethod
    def of_weights(cls, method: Method, truth: Floats, samples: SamplePair, seed: int) -> Self:
        """Score the method's own ratio at the denominator's rows, as weights of mean 1."""
        truth = np.log(normalized(truth))
        if isinstance(method, Reference):
            return cls.of_reference(method, truth)
        model = Timed(method, seed).fit_pair(samples)
        return cls(np.log(normalized(model.predict_log(samples.denominator.rows))), truth, model)

    def outcome(
        self, metrics: dict[str, float] | None = None, curves: dict[str, Floats] | None = None
    ) -> Outcome:
        """Add a task's own metrics and curves to those that every task has."""
        wall, cpu = (0.0, 0.0) if self.model is None else self.model.seconds_
        return Outcome(
            metrics={
                **(metrics or {}),
                **ratio_metrics(self.log_ratio, self.truth),
                "fit_seconds": wall,
                "fit_cpu_seconds": cpu,
            },
            curves={name: _compact(values) for name, values in (curves or {}).items()},
            chosen={} if self.model is None else self.model.best_params_,
        )


def _compact(values: Floats) -> list[Any]:
    """Two decimals are finer than a figure can show, and keep the records small."""
    return (values.round(2) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
