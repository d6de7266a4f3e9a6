"""Whether a choice lies on the edge of its grid, from an estimator through to a record."""

import numpy as np
import pytest

from ppdre import PPDRE
from ppdre.baselines import ULSIF, GaussianPlugIn, LinearLogistic
from ppdre.experiments.tasks import MeanShift


@pytest.mark.parametrize(
    ("penalty", "edges"),
    [
        ([1e5, 1e4], {"penalty": "low"}),
        ([1e-3, 1e-2], {"penalty": "high"}),
        ([1e-3, 10.0, 1e7], {"penalty": "inside"}),
        (1.0, None),
    ],
)
def test_a_record_says_where_the_choice_lies(penalty, edges):
    outcome = MeanShift(d=20, n_rows=300).run(LinearLogistic(penalty=penalty), 0)
    assert outcome.chosen.get("grid_edges") == edges


def test_a_method_without_a_grid_records_none():
    assert MeanShift(d=2, n_rows=50).run(GaussianPlugIn(), 0).chosen == {}


def test_edges_stay_out_of_the_choices_so_that_these_can_be_passed_back():
    numerator, denominator = np.random.default_rng(0).normal(size=(2, 50))
    model = ULSIF(bandwidth=[0.001, 1.0], penalty=0.1).fit(numerator, denominator)
    assert model.grid_edges_ == {"bandwidth": "high"}
    assert ULSIF(**model.best_params_).bandwidth == 1.0


def test_a_limit_that_is_reached_is_a_high_edge():
    numerator, denominator = np.random.default_rng(0).normal(size=(2, 200))
    model = PPDRE(n_basis=10, penalty=0.5, learning_rate=0.1, floor=0.1, max_factors=1, cv=2)
    assert model.fit(numerator + 1, denominator).grid_edges_ == {"n_factors": "high"}
