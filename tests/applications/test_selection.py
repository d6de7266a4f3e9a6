import numpy as np
import pytest
from scipy.special import expit

from ppdre._inference.regressors import Regressors
from ppdre._weights.features import Features
from ppdre.interface import Sample


def regressors_of(rows):
    sample = Sample.unweighted(rows)
    features = Features.fit([sample], np.random.default_rng(0))
    return Regressors.of(features, sample), sample, np.arange(len(rows)) % 10


def selection_of(rows, chosen):
    regressors, sample, folds = regressors_of(rows)
    return regressors.matrix @ regressors.slopes_of_selection(1.0 * chosen, sample, folds)


def test_a_clear_selection_is_found_and_keeps_its_spread(rng):
    rows = rng.normal(size=(2000, 4))
    chance = expit(2 * np.abs(rows[:, 0]) - 1.5)
    found = selection_of(rows, rng.random(2000) < chance)
    assert np.corrcoef(found, chance)[0, 1] > 0.9
    assert 0.7 < found.std() < 1.001


def test_a_selection_at_random_fades_in_a_wide_table(rng):
    tables = rng.normal(size=(20, 150, 40))
    assert np.mean([selection_of(rows, rng.random(150) < 0.5).std() for rows in tables]) < 0.3


def test_constant_columns_select_nothing():
    assert not selection_of(np.ones((100, 2)), np.arange(100) < 40).any()


def test_other_rows_get_the_same_feature(rng):
    rows = rng.normal(3, 2, size=(500, 3))
    regressors, sample, folds = regressors_of(rows)
    slopes = regressors.slopes_of_selection(1.0 * (rng.normal(rows[:, 0]) > 3), sample, folds)
    regression = regressors.with_selection(slopes, sample).regress(rows[:, 1], sample, folds)
    position = 1 + len(slopes)
    fitted = regression.ridge.matrix[:, position]
    assert fitted.std() > 0.01
    assert regression.design_at(rows)[:, position] == pytest.approx(fitted, abs=1e-5)


def test_shrinkage_does_not_credit_the_treatment_with_the_confounders(rng):
    def slope_of_treatment(regressors):
        shapes = (treated - treated.mean())[:, None]
        return regressors.regress(outcomes, sample, folds, shapes).ridge.coefficients[1]

    slopes = []
    for rows in rng.normal(size=(10, 300, 30)):
        confounder = rows.sum(axis=1) / 30**0.5
        treated, outcomes = 1.0 * (rng.logistic(2 * confounder) > 0), rng.normal(confounder, 2)
        plain, sample, folds = regressors_of(rows)
        guarded = plain.with_selection(plain.slopes_of_selection(treated, sample, folds), sample)
        slopes.append([slope_of_treatment(plain), slope_of_treatment(guarded)])
    without, with_selection = np.mean(slopes, axis=0)
    assert abs(with_selection) < without / 2
