"""Ridge logistic regression on the columns and all their products: one of TRE's bridges."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ppdre.interface import Floats, SamplePair, logistic_loss

from ._baseline import Baseline, numerator_labels, pooled_rows

PENALTIES = np.logspace(4, -8, 13)
PATIENCE = 2
MAX_ITERATIONS = 50


class QuadraticLogistic(Baseline):
    """log r = c + bᵀx + (xᵀWx − tr W)/√d, where √d gives both parts one size under one penalty.

    The penalty falls, each fit starting from the last, until the held-out loss has risen twice.
    """

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        folds = list(samples.folds(self.cv, rng))
        fits: list[Floats] = [np.zeros(1 + samples.n_columns + samples.n_columns**2)] * len(folds)
        self.held_out_loss_, best, start = np.inf, 0, fits[0]
        for index, penalty in enumerate(PENALTIES):
            fits = [_solve(fold[0], penalty, fit) for fold, fit in zip(folds, fits, strict=True)]
            losses = [
                logistic_loss(*(_log_ratio(fit, sample.rows) for sample in validation))
                for (_, validation), fit in zip(folds, fits, strict=True)
            ]
            if np.mean(losses) < self.held_out_loss_:
                self.held_out_loss_, best, start = float(np.mean(losses)), index, np.mean(fits, 0)
            if index - best == PATIENCE:
                break
        self._coefficients = _solve(samples, PENALTIES[best], start)
        return self._chosen({"penalty": float(PENALTIES[best])}, penalty=PENALTIES)

    def _predict_log(self, rows: Floats) -> Floats:
        return _log_ratio(self._coefficients, rows)


def _log_ratio(coefficients: Floats, rows: Floats) -> Floats:
    d = rows.shape[1]
    matrix = coefficients[1 + d :].reshape(d, d) / np.sqrt(d)
    quadratic = np.einsum("ij,ij->i", rows @ matrix, rows) - np.trace(matrix)
    return coefficients[0] + rows @ coefficients[1 : 1 + d] + quadratic


def _solve(samples: SamplePair, penalty: float, start: Floats) -> Floats:
    """Minimise the log loss, each sample counting half, plus a ridge on all but the constant."""
    rows, labels = pooled_rows(samples), numerator_labels(samples)
    shares = np.concatenate([np.full(len(sample), 0.5 / len(sample)) for sample in samples])
    d = samples.n_columns
    ridge = np.r_[0.0, np.full(d + d * d, penalty / len(rows))]

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        logits = _log_ratio(coefficients, rows)
        residuals = shares * (expit(logits) - labels)
        products = ((rows.T * residuals) @ rows - residuals.sum() * np.eye(d)) / np.sqrt(d)
        gradient = np.r_[residuals.sum(), residuals @ rows, products.ravel()]
        loss = shares @ (np.logaddexp(0, logits) - labels * logits)
        return loss + ridge @ coefficients**2 / 2, gradient + ridge * coefficients

    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-9, "gtol": 1e-9}
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
