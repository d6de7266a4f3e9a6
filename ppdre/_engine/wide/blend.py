"""Turns held-out scores into log odds, by a logistic regression with no negative weight."""

from typing import NamedTuple

import numpy as np

from ..._core.types import Floats
from ..losses import LogisticLoss


class Blend(NamedTuple):
    """The log odds are `intercept` + scores · `weights`, and `loss` is theirs."""

    weights: Floats
    intercept: float
    loss: float


def blend(scores: Floats, loss: LogisticLoss, *, prior_spread: float = 6.0) -> Blend:
    """`scores` has one column for each model.

    `prior_spread` is that of each model's part in the log odds. It keeps them finite where the
    samples lie apart.
    """
    centres, spreads = scores.mean(axis=0), scores.std(axis=0)
    used = np.flatnonzero(spreads > 0)
    while True:
        standardised = ((scores - centres)[:, used] / spreads[used]).T
        design = np.vstack([np.ones(len(scores)), standardised])
        fitted = _logistic_fit(design, loss, prior_spread**-2)
        if (fitted[1:] >= 0).all():
            break
        used = np.delete(used, np.argmin(fitted[1:]))
    weights = np.zeros(scores.shape[1])
    weights[used] = fitted[1:] / spreads[used]
    cost = loss.value(fitted @ design) + (fitted[1:] @ fitted[1:]) / prior_spread**2 / 2
    return Blend(weights, float(fitted[0] - centres @ weights), float(cost))


def _logistic_fit(design: Floats, loss: LogisticLoss, precision: float) -> Floats:
    start = np.eye(len(design))[0] * loss.baseline

    def cost(weights: Floats) -> float:
        return loss.value(weights @ design) + precision * np.sum((weights - start) ** 2) / 2

    weights, current = start, cost(start)
    for _ in range(50):
        gradient, curvature = loss.derivatives(weights @ design)
        hessian = (design * curvature) @ design.T + precision * np.eye(len(design))
        step = np.linalg.solve(hessian, design @ gradient + precision * (weights - start))
        while (trial := cost(weights - step)) > current + 1e-3:
            step /= 2
        weights, fall, current = weights - step, current - trial, trial
        if fall < 0.01:
            break
    return weights
