"""Smooth losses of one prediction for each row, in nats."""

from abc import ABC, abstractmethod

import numpy as np

from .._core.types import Floats, Integers


class Loss(ABC):
    """A negated log likelihood, so that it can be weighed against a model's complexity.

    `baseline` is the best constant prediction. `size` is the number of independent rows that
    limits what can be learnt.
    """

    baseline: float
    size: float

    @abstractmethod
    def by_row(self, predictions: Floats) -> Floats: ...

    @abstractmethod
    def derivatives(self, predictions: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and the curvature at each row, as float32."""

    def value(self, predictions: Floats) -> float:
        return float(np.sum(self.by_row(predictions), dtype=float))


class LogisticLoss(Loss):
    """Predictions are the log odds of `label`. Weights count independent rows."""

    def __init__(self, label: Floats, weights: Floats) -> None:
        self.label, self.weights = label.astype(np.float32), weights.astype(np.float32)
        ones, zeros = (float(weights[label == value].sum()) for value in (1, 0))
        self.baseline, self.size = float(np.log(ones / zeros)), min(ones, zeros)
        self._wrong_way = 1 - 2 * self.label

    def take(self, rows: Integers | slice) -> "LogisticLoss":
        return LogisticLoss(self.label[rows], self.weights[rows])

    def by_row(self, predictions: Floats) -> Floats:
        margin = predictions * self._wrong_way
        softplus = np.maximum(margin, 0) + np.log1p(np.exp(-np.minimum(np.abs(margin), 30)))
        return softplus * self.weights

    def derivatives(self, predictions: Floats) -> tuple[Floats, Floats]:
        odds = np.exp(np.clip(predictions * self._wrong_way, -30, 30))
        right = 1 / (1 + odds)
        wrong = odds * right * self.weights
        return self._wrong_way * wrong, wrong * right
