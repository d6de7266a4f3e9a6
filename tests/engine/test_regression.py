"""The engine under another loss and with another kind of term, neither of which it knows."""

from dataclasses import dataclass

import numpy as np

from ppdre._engine.data import Data
from ppdre._engine.losses import Loss
from ppdre._engine.margins import LINEAR, Margins
from ppdre._engine.model import Model
from ppdre._engine.pursuit import Pursuit
from ppdre._engine.settings import Settings
from ppdre._engine.term import Proposal, Term
from ppdre._engine.terms import KINDS

NOISE = 0.5


class SquaredError(Loss):
    def __init__(self, target):
        self.target = target.astype(np.float32)
        self.baseline, self.size = float(target.mean()), len(target)

    def by_row(self, predictions):
        return (predictions - self.target) ** 2 / (2 * NOISE**2)

    def derivatives(self, predictions):
        return (predictions - self.target) / NOISE**2, np.full_like(self.target, NOISE**-2)


@dataclass(frozen=True, kw_only=True, eq=False)
class Ripple(Term):
    """sin(30 x) of the first column, which the other kinds follow only roughly."""

    @classmethod
    def propose(cls, residuals, terms, scope):
        flat = cls(coefficients=np.zeros(1), variances=np.ones(1))
        return [] if cls.among(terms) else [Proposal((flat,))]

    def jacobian(self, data, transform, rows):
        return [np.sin(30 * data.blocks[0][rows, :1].T, dtype=np.float32)]

    def value(self, data, transform, rows):
        return self.coefficients.astype(np.float32) @ self.jacobian(data, transform, rows)[0]

    def search_cost(self, data):
        return 1.0

    def describe(self):
        return "a ripple"

    def export(self, into):
        x = np.linspace(-4, 4, 2000)
        nodes = into.data.margins.transforms[into.transform].curves[0].log_value(x)
        into.add_curve(np.eye(into.data.n_columns)[0], nodes, self.coefficients * np.sin(30 * x))


def error_of_fit(function, kinds=KINDS):
    rng = np.random.default_rng(0)
    rows, fresh = rng.normal(size=(2, 2000, 5))
    loss, settings = SquaredError(rng.normal(function(rows), NOISE)), Settings()
    data = Data([rows], loss, Margins.measure([rows], transform=True), settings)
    model = Pursuit(rng, kinds=kinds).run(Model.constant(data, LINEAR))
    product, columns, _ = model.export().finish()
    return np.sqrt(
        np.mean((loss.baseline + product.log_ratio(columns.apply(fresh)) - function(fresh)) ** 2)
    )


def test_a_regression_under_squared_error():
    def function(x):
        return 3 + np.sin(x[:, 0] + x[:, 1]) + 0.5 * x[:, 2] + (x[:, 3] > 0.5)

    assert error_of_fit(function) < 0.15  # the function varies by 0.9


def test_a_new_kind_of_term_is_proposed_fitted_and_exported():
    def function(x):
        return np.sin(30 * x[:, 0]) + x[:, 1]

    assert error_of_fit(function, (*KINDS, Ripple)) < 0.1 < 0.2 < error_of_fit(function)
