"""Timing a method's fit."""

import time
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ppdre.interface import Floats, RatioEstimator, SamplePair, Seed


class Timed(RatioEstimator):
    """Hands the samples unchanged to a copy of `estimator`, and times only that copy's `fit`."""

    def __init__(self, estimator: RatioEstimator, random_state: Seed = None) -> None:
        super().__init__(standardize=False, random_state=random_state)
        self.estimator = estimator

    def fit_pair(self, samples: SamplePair) -> Self:
        return self.fit(samples.numerator.rows, samples.denominator.rows, samples.groups)

    def _fit(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        self._model: RatioEstimator = clone(self.estimator)
        if self._model.random_state is None:
            self._model.set_params(random_state=int(rng.integers(2**31)))
        wall, cpu = time.perf_counter(), time.process_time()
        self._model.fit(samples.numerator.rows, samples.denominator.rows, samples.groups)
        self.seconds_ = time.perf_counter() - wall, time.process_time() - cpu
        return self._model.best_params_

    def _predict_log(self, rows: Floats) -> Floats:
        return self._model.predict_log(rows)
