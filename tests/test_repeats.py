"""Copies of rows give one warning, and rows that repeat by chance give none."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ppdre
from ppdre._tables.repeats import unexplained_copies
from ppdre.baselines import GaussianPlugIn


def measurements(rng, n_rows):
    return rng.normal(size=(n_rows, 3))


def customers(rng, n_rows):
    plans = np.eye(3)[rng.integers(3, size=n_rows)]
    return np.column_stack([rng.integers(18, 80, n_rows), rng.integers(9000, size=n_rows), plans])


def one_column(rng, n_rows):
    return rng.normal(size=(n_rows, 1))


def many_answers(rng, n_rows):
    return rng.integers(4, size=(n_rows, 15)).astype(float)


@pytest.mark.parametrize("draw", [measurements, customers, one_column, many_answers])
@pytest.mark.parametrize(("times", "n_other"), [(2, 400), (5, 1000), (5, 100), (20, 5000)])
def test_copies_are_counted(draw, times, n_other):
    rng = np.random.default_rng(0)
    rows, other = draw(rng, 200), draw(rng, n_other)
    assert unexplained_copies(rng.permutation(np.repeat(rows, times, 0)), other) == 200 * (
        times - 1
    )
    assert unexplained_copies(rows, other) == 0


@given(
    st.integers(1, 12),
    st.integers(2, 12),
    st.sampled_from([0, 0.5, 0.9]),
    st.sampled_from([0, 1, 3]),
    st.sampled_from([(50, 50), (1500, 1500), (1500, 50)]),
    st.booleans(),
)
def test_discrete_columns_explain_their_repeats(width, n_values, correlation, shift, sizes, hot):
    rng = np.random.default_rng(0)

    def draw(n_rows, mean):
        common, own = rng.normal(size=(n_rows, 1)), rng.normal(size=(n_rows, width))
        latent = correlation**0.5 * common + (1 - correlation) ** 0.5 * own + mean
        codes = np.digitize(latent, np.linspace(-2, 2, n_values + 1)[1:-1])
        rows = np.eye(n_values)[codes].reshape(n_rows, -1) if hot else codes
        return np.column_stack([rows, np.full(n_rows, 2020.0 + mean)])

    first, second = draw(sizes[0], 0), draw(sizes[1], shift)
    assert unexplained_copies(first, second) == unexplained_copies(second, first) == 0
    assert unexplained_copies(first, None) == 0


def test_a_common_row_is_no_copy():
    rng = np.random.default_rng(0)
    first, second = (measurements(rng, 500) * (rng.random((500, 1)) < 0.5) for _ in range(2))
    assert unexplained_copies(first, second) == unexplained_copies(first, None) == 0


UNITS = np.repeat(np.arange(60), 4)
FIRST, SECOND = (
    pd.DataFrame(measurements(np.random.default_rng(seed), 60)[UNITS], columns=list("abc"))
    for seed in (0, 1)
)
PAIR = (UNITS, UNITS + 60)
QUICK = {"estimator": GaussianPlugIn(), "random_state": 0}
CALLS = {
    "fit": (lambda **given: GaussianPlugIn().fit(FIRST, SECOND, **given), PAIR),
    "weights": (
        lambda **given: ppdre.importance_weights(FIRST, SECOND, cross_fit=3, **QUICK, **given),
        PAIR,
    ),
    "test": (lambda **given: ppdre.two_sample_test(FIRST, SECOND, **QUICK, **given), PAIR),
    "divergence": (lambda **given: ppdre.kl_divergence(FIRST, SECOND, **QUICK, **given), PAIR),
    "stabilized": (
        lambda **given: ppdre.stabilized_weights(SECOND["a"], FIRST, **QUICK, **given),
        UNITS,
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_each_call_warns_once_unless_it_has_groups(name):
    call, groups = CALLS[name]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
        call(groups=groups)
    (message,) = [str(w.message) for w in caught if "Repeated rows" in str(w.message)]
    assert "180 of the 240 rows" in message
    assert "groups=" in message
