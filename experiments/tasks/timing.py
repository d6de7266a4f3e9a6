"""Timing a method's fit."""

import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import clone

from ppdre.interface import Floats, RatioEstimator, SamplePair, Seed

from .base import Weighter

Result = TypeVar("Result")


def timed(call: Callable[[], Result]) -> tuple[Result, tuple[float, float]]:
    """Return a call's result, and its seconds of wall and of CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = call()
    return result, (time.perf_counter() - wall, time.process_time() - cpu)


class Timed(RatioEstimator):
    """Hands the samples unchanged to a copy of `estimator`, and times only that copy's `fit`.

    `best_params_` holds the copy's, and under "grid_edges" its `grid_edges_` if it has any.
    """

    seconds_: tuple[float, float]

    def __init__(self, estimator: RatioEstimator | Weighter, random_state: Seed = None) -> None:
        super().__init__(standardize=False, random_state=random_state)
        self.estimator = estimator

    def fit_pair(self, samples: SamplePair) -> Self:
        return self.fit(samples.numerator.rows, samples.denominator.rows, samples.groups)

    def _fit(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        if isinstance(self.estimator, Weighter):
            name = type(self.estimator).__name__
            raise TypeError(f"{name} gives weights only, and this task needs a ratio at new rows.")
        self._model: RatioEstimator = clone(self.estimator)
        if self._model.random_state is None:
            self._model.set_params(random_state=int(rng.integers(2**31)))
        rows = samples.numerator.rows, samples.denominator.rows
        _, self.seconds_ = timed(lambda: self._model.fit(*rows, samples.groups))
        edges = getattr(self._model, "grid_edges_", None)
        return self._model.best_params_ | ({"grid_edges": edges} if edges else {})

    def _predict_log(self, rows: Floats) -> Floats:
        return self._model.predict_log(rows)
