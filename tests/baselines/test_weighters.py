"""The methods that give only weights, against weights known in closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppdre import importance_weights, stabilized_weights
from ppdre.baselines import KMM, BalancedWeights, EntropyBalancing

each_matcher = pytest.mark.parametrize("method", [KMM(), EntropyBalancing(penalty=1e-8)], ids=repr)


@each_matcher
def test_weights_of_two_coins(method):
    weights = method.importance_weights(np.repeat([0, 1], [20, 60]), np.repeat([0, 1], [30, 10]))
    np.testing.assert_allclose(weights, np.repeat([3, 1 / 3], [20, 60]), rtol=1e-3)


@each_matcher
def test_stabilized_weights_of_a_two_by_two_table(method):
    counts = [40, 10, 20, 30]
    treatment, covariate = np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)
    expected = np.repeat(np.divide([30, 20, 30, 20], counts), counts)
    np.testing.assert_allclose(method.stabilized_weights(treatment, covariate), expected, rtol=1e-3)


@given(seed=st.integers(0, 10**6), shift=st.floats(-0.7, 0.7), unit=st.floats(1e-3, 1e3))
def test_entropy_balancing_matches_the_means_with_log_linear_weights(seed, shift, unit):
    source, target = np.random.default_rng(seed).normal(size=(2, 200, 3))
    method = EntropyBalancing(penalty=1e-8)
    weights = method.importance_weights(unit * source, unit * (target + shift))
    np.testing.assert_allclose(weights @ source / 200, target.mean(axis=0) + shift, atol=1e-5)
    assert np.linalg.lstsq(np.c_[np.ones(200), source], np.log(weights))[1] < 1e-12


def test_kmm_matches_a_variance_too():
    source, target = np.random.default_rng(0).normal(size=(2, 300)) * [[1.0], [0.5]]
    weights = KMM().importance_weights(source, target)
    assert weights @ source**2 / 300 == pytest.approx(np.mean(target**2), rel=0.02)


@pytest.mark.parametrize("method", [KMM(), EntropyBalancing()], ids=repr)
def test_a_target_out_of_reach_still_gives_weights(method):
    source = np.c_[np.linspace(0, 1, 50), np.ones(50)]
    weights = method.importance_weights(source, source + 3)
    assert weights.mean() == pytest.approx(1)
    assert weights.argmax() == 49


@each_matcher
def test_bad_input_is_named(method):
    rows = np.ones((20, 2))
    with pytest.raises(ValueError, match="target contains NaN"):
        method.importance_weights(rows, rows * np.nan)
    with pytest.raises(ValueError, match="source has 2 columns, and target 1"):
        method.importance_weights(rows, rows[:, 0])
    with pytest.raises(ValueError, match="inconsistent numbers"):
        method.stabilized_weights(rows[1:], rows)


def test_kmm_refuses_a_square_matrix_before_it_is_built():
    with pytest.raises(ValueError, match="Subsample to 10000 rows"):
        KMM().importance_weights(np.arange(10_001.0), np.arange(50.0))


def test_balanced_weights_are_the_librarys_default():
    first, second = np.random.default_rng(0).normal(size=(2, 150, 1)) + np.c_[[0, 0.3]][:, None]
    method = BalancedWeights(random_state=0)
    for function in (importance_weights, stabilized_weights):
        given = getattr(method, function.__name__)(first, second)
        np.testing.assert_array_equal(given, function(first, second, random_state=0))
