import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ppdre import two_sample_test
from ppdre._information.two_sample import permutation_pvalue

scores = st.lists(st.integers(0, 5), min_size=2, max_size=6).map(np.array)


@given(scores, scores)
def test_drawing_counts_agrees_with_listing_every_permutation(first, second):
    first, second = np.append(first, 0), np.append(second, 5)  # so that rounding is exact
    exact = stats.permutation_test(
        (first, second), lambda x, y, axis: x.sum(axis), alternative="greater", n_resamples=np.inf
    )
    pvalue = permutation_pvalue(first, second, 20_000, np.random.default_rng(0))
    assert pvalue == pytest.approx(exact.pvalue, abs=0.015)


def test_constant_scores_give_one(rng):
    assert permutation_pvalue(np.zeros(9), np.zeros(5), 99, rng) == 1
    assert two_sample_test(np.ones(40), np.ones(40), random_state=0).pvalue == 1


def test_a_shift_gives_the_smallest_pvalue_and_not_zero(customers):
    a, b = customers(600, 0.8), customers(600)
    result = two_sample_test(a, b, random_state=0)
    assert result.pvalue == 1 / 10_000
    assert 0.7 < result.auc < 0.85
    assert result.estimator.predict_log(a).mean() > 0 > result.estimator.predict_log(b).mean()


@pytest.mark.parametrize(("location", "scale"), [(0.4, 1), (0, 1.6)])
def test_single_columns_are_tested_when_the_model_is_constant(rng, constant, location, scale):
    a, b = rng.standard_t(3, size=(2, 1500, 10))
    a[:, 4] = location + scale * a[:, 4]
    assert two_sample_test(a, b, estimator=constant, random_state=0).pvalue < 0.01


@pytest.mark.parametrize("estimator", ["normals", "memorizer", "constant"])
def test_the_level_holds_whatever_the_model(request, rng, estimator):
    options = {"estimator": request.getfixturevalue(estimator), "n_permutations": 99}
    pvalues = np.array(
        [
            two_sample_test(*np.split(rows, [25]), random_state=seed, **options).pvalue
            for seed, rows in enumerate(rng.standard_t(2, size=(200, 100, 3)))
        ]
    )
    assert np.mean(pvalues <= 0.05) < 0.09
    assert 0.25 < np.mean(pvalues <= 0.5) < 0.6
