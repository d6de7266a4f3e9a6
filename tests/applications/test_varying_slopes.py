import numpy as np
import pytest
from scipy.special import expit

from ppdre import dose_response, target_mean, treatment_effect
from ppdre._inference.regressors import Regressors
from ppdre._inference.varying_slopes import INTERCEPT_SCALE, VaryingSlopes
from ppdre._weights.features import Features
from ppdre.interface import Sample


def regression_on(rows, outcomes):
    sample = Sample.unweighted(rows)
    features = Features.fit([sample], np.random.default_rng(0))
    return Regressors.of(features, sample).regress(outcomes, sample, np.arange(len(rows)) % 10)


def seen_through_a_product(rng, n_rows):
    """Return a confounder, and columns that give it only as their ratio."""
    confounder, other = rng.normal(size=(2, n_rows))
    return confounder, np.column_stack([other, confounder * other, rng.normal(size=(n_rows, 4))])


def test_a_curve_that_differs_between_levels_is_followed(rng):
    rows = np.column_stack([rng.random(2000) < 0.5, rng.uniform(-1, 1, (2000, 8))])
    truth = (2 * rows[:, 0] - 1) * np.sin(6 * rows[:, 3])
    regression = regression_on(rows, rng.normal(truth, 0.3))
    fitted = regression.ridge.predict_held_out(regression.ridge.matrix)
    assert regression.varying.columns[0] == 0
    assert regression.regressors.features.columns[regression.varying.first_waves[0]] == 3
    assert np.std(fitted - truth) < 0.15
    added = slice(-len(regression.varying.parts), None)
    again = regression.design_at(rows)[:, added]
    np.testing.assert_allclose(again, regression.ridge.matrix[:, added], atol=0.02)


def test_an_additive_outcome_seldom_gets_any(rng):
    rows = rng.normal(size=(20, 300, 4))
    found = [regression_on(each, rng.normal(each.sum(axis=1))).varying for each in rows]
    assert sum(len(varying.columns) > 0 for varying in found) <= 6


def test_the_features_match_their_formula(rng):
    column, rank = rng.normal(size=50), rng.random(50)
    features, mean = np.column_stack([np.cos(np.pi * rank), column]), np.array([0.3, -2.0])
    waves = np.cos(np.pi * np.outer(rank, [1, 2, 3]))
    expected = np.hstack([column[:, None] * waves, INTERCEPT_SCALE * waves])
    varying = VaryingSlopes(np.array([1]), np.array([0]), 3)
    np.testing.assert_allclose(varying.at(features), expected, atol=1e-6)
    np.testing.assert_allclose(varying.at(features - mean, mean), expected, atol=1e-6)


@pytest.mark.parametrize("answer", ["mean", "effect", "curve"])
def test_a_confounder_that_is_a_ratio_of_two_columns_is_adjusted_for(answer, rng):
    confounder, rows = seen_through_a_product(rng, 2000)
    outcomes, chosen = rng.normal(confounder), rng.random(2000) < expit(confounder / 2)
    if answer == "mean":
        found = target_mean(outcomes[~chosen], rows[~chosen], rows[chosen], random_state=0)
        error, spread = found.estimate - confounder[chosen].mean(), found.standard_error
    elif answer == "effect":
        found = treatment_effect(chosen, outcomes, rows, random_state=0)
        error, spread = found.estimate, found.standard_error
    else:
        curve = dose_response(rng.normal(confounder / 4), outcomes, rows, random_state=0)
        error, spread = curve([1.0])[0], curve.standard_error([1.0])[0]
    assert abs(error) < 2.5 * spread < 0.2
