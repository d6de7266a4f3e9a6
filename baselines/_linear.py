"""A control: ridge logistic regression."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from ppdre.interface import (
    Floats,
    Grid,
    SamplePair,
    Seed,
    logistic_loss,
    positive_grid,
    try_settings,
)

from ._baseline import Baseline, log_prior_odds, numerator_labels, pooled_rows


class LinearLogistic(Baseline):
    """A log ratio that is linear in the columns, by cross-validated ridge logistic regression.

    Parameters
    ----------
    penalty : float or sequence of float
        The grid of ridge penalties, each the inverse of scikit-learn's `C`.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. The workers share out the penalties.
    """

    def __init__(
        self,
        *,
        penalty: Grid = (0.01, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4, 1e5),
        cv: int = 5,
        standardize: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            cv=cv,
            standardize=standardize,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.penalty = penalty

    def _check_params(self) -> None:
        super()._check_params()
        positive_grid("penalty", self.penalty)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        penalties = positive_grid("penalty", self.penalty)
        trial = partial(_held_out_loss, folds=list(samples.folds(self.cv, rng)))
        losses = try_settings(trial, penalties, n_jobs=self.n_jobs, verbose=self.verbose)
        penalty = penalties[np.argmin(losses)]
        self._slopes, self._intercept = _fit_line(samples, penalty)
        return self._chosen({"penalty": penalty}, penalty=penalties)

    def _predict_log(self, rows: Floats) -> Floats:
        return rows @ self._slopes + self._intercept


def _fit_line(samples: SamplePair, penalty: float) -> tuple[Floats, float]:
    model = LogisticRegression(C=1 / penalty, max_iter=1000)
    model.fit(pooled_rows(samples), numerator_labels(samples))
    return model.coef_[0], model.intercept_[0] - log_prior_odds(samples)


def _held_out_loss(penalty: float, folds: list[tuple[SamplePair, SamplePair]]) -> float:
    losses = []
    for training, validation in folds:
        slopes, intercept = _fit_line(training, penalty)
        losses.append(logistic_loss(*(sample.rows @ slopes + intercept for sample in validation)))
    return float(np.mean(losses))
