import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ppdre.experiments.report.effects import (
    log_errors,
    log_ratios,
    mean_effect,
    spread_effect,
    typical_effect,
)


@given(st.integers(0, 1000), st.integers(3, 12), st.integers(1, 3))
def test_is_the_t_test_of_each_seeds_mean(seed, n_seeds, n_settings):
    gaps = np.random.default_rng(seed).normal(size=(n_settings, n_seeds))
    effect, by_seed = mean_effect(gaps), gaps.mean(axis=0)
    assert effect.p_below(0.3) == pytest.approx(
        stats.ttest_1samp(by_seed, 0.3, alternative="less")[1]
    )
    assert effect.interval() == pytest.approx(stats.ttest_1samp(by_seed, 0).confidence_interval())


def test_zeros_and_infinities_give_bounded_ratios():
    first, second = log_errors(np.array([[0, np.inf, 0, np.inf, 2e200], [0, np.inf, 1, 1, 1e200]]))
    assert np.exp(log_ratios(first, second)) == pytest.approx([1, 1, 0.001, 1000, 2])


def test_two_seeds_are_not_tested_even_if_they_agree():
    effect = mean_effect(np.array([-2.0, -2.0, np.nan]))
    assert (effect.value, effect.testable, effect.p_below(0)) == (-2, False, 0.5)


def test_pooled_interval_covers_with_unequal_seeds_and_dependent_settings():
    rng = np.random.default_rng(0)
    gaps = rng.normal(size=(2000, 1, 20)) + 0.5 * rng.normal(size=(2000, 6, 20))
    gaps[:, :2, 5:] = gaps[:, 2:4, 11:] = np.nan
    intervals = np.array([mean_effect(run).interval() for run in gaps])
    assert 0.92 < np.mean(intervals.prod(axis=1) < 0) < 0.97


@pytest.mark.parametrize("freedom", [5, 1000], ids=["heavy tails", "normal"])
def test_interval_of_a_ratio_of_spreads_covers(freedom):
    pairs = np.random.default_rng(0).standard_t(freedom, (500, 2, 11)) * [[2], [1]]
    low, high = np.array([spread_effect(*pair).interval() for pair in pairs]).T
    assert 0.92 < np.mean((low < math.log(2)) & (math.log(2) < high)) < 0.98


def test_more_seeds_shrink_the_error_by_their_root():
    effect = mean_effect(np.arange(5.0))
    assert effect.with_seeds(20).error == pytest.approx(effect.error / 2)
    assert effect.with_seeds(3) == effect


@given(st.integers(0, 1000), st.integers(10, 40))
def test_ten_seeds_or_more_get_the_exact_test_of_their_median(seed, n_seeds):
    gaps = np.random.default_rng(seed).standard_cauchy(n_seeds)
    effect = typical_effect(np.append(gaps, np.nan))
    assert effect.value == np.median(gaps)
    assert effect.p_below(0.3) == pytest.approx(
        stats.quantile_test(gaps, q=0.3, alternative="less").pvalue
    )
    assert (-effect).p_below(-0.3) == pytest.approx(stats.binom.cdf(sum(gaps < 0.3), n_seeds, 0.5))
    assert effect.interval() == tuple(stats.quantile_test(gaps).confidence_interval())
    assert typical_effect(gaps[:9]) == mean_effect(gaps[:9])


def test_more_seeds_keep_the_share_of_signs():
    effect = typical_effect(np.arange(10.0)).with_seeds(100)
    assert effect.p_below(6.5) == pytest.approx(stats.binom.sf(69, 100, 0.5))
