"""What `fit` refuses or warns of, beyond the columns themselves."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import ppdre
from ppdre import LogisticPPDRE
from ppdre.baselines import GaussianPlugIn

pytestmark = pytest.mark.filterwarnings("error")

P, Q = (pd.DataFrame(rows) for rows in np.random.default_rng(0).normal(50, 5, size=(2, 100, 2)))
SERIES = pd.Series(np.arange(1.0, 101))


@pytest.mark.parametrize(
    "given",
    [
        {"numerator_weight": SERIES[::-1]},
        {"denominator_weight": SERIES[::-1]},
        {"groups": (SERIES, SERIES[::-1])},
    ],
)
def test_a_series_in_another_order_is_refused(given):
    with pytest.raises(ValueError, match=f"{next(iter(given))} have the same index labels in diff"):
        LogisticPPDRE().fit(P, Q, **given)


def test_rows_that_were_dropped_separately_are_refused():
    with pytest.raises(ValueError, match="have different indexes"):
        LogisticPPDRE().fit(P.drop(70), Q, numerator_weight=SERIES.drop(5))


def test_a_series_in_the_same_order_is_used():
    fit = LogisticPPDRE(random_state=0).fit
    weights = np.exp(P[0] / 5)[::-1]
    by_position = fit(P[::-1], Q, numerator_weight=weights.to_numpy()).predict(Q)
    np.testing.assert_array_equal(fit(P[::-1], Q, numerator_weight=weights).predict(Q), by_position)
    assert np.ptp(by_position) > 0


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(), LogisticPPDRE()],
        [PCA(), GaussianPlugIn()],
        [MinMaxScaler(), make_pipeline(GaussianPlugIn())],
    ],
)
def test_a_pipeline_that_transforms_one_sample_is_refused(steps):
    name = type(steps[0]).__name__.lower()
    with pytest.raises(ValueError, match=f"applies '{name}' to the numerator only"):
        make_pipeline(*steps).fit(P.to_numpy(), Q.to_numpy())


def test_a_pipeline_of_fitted_steps_predicts_but_does_not_score():
    step = PCA().fit(pd.concat([P, Q]))
    model = LogisticPPDRE(random_state=0).fit(step.transform(P), step.transform(Q))
    pipeline = make_pipeline(step, model)
    np.testing.assert_array_equal(pipeline.predict(Q), model.predict(step.transform(Q)))
    assert pipeline.get_feature_names_out()[:2] == ["pca0", "pca1"]
    with pytest.raises(ValueError, match="applies 'pca' to the numerator only"):
        pipeline.score(P, Q)


def test_a_pipeline_that_transforms_nothing_is_right():
    pipeline = make_pipeline("passthrough", LogisticPPDRE(random_state=0)).fit(P, Q)
    np.testing.assert_allclose(pipeline.predict(Q), 1, atol=0.3)


WIDE = pd.DataFrame({name: pd.Categorical(np.arange(20_000) % 900) for name in "abcdefgh"})


@pytest.mark.parametrize(
    "call",
    [
        partial(LogisticPPDRE().fit, WIDE, WIDE),
        partial(ppdre.importance_weights, WIDE, WIDE),
        partial(ppdre.two_sample_test, WIDE, WIDE),
        partial(ppdre.stabilized_weights, np.sin(WIDE.index), WIDE),
    ],
)
def test_too_many_columns_are_refused_before_they_are_allocated(call):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"'a' has 900 levels; .* at most \d+ columns after"):
            call()
        assert tracemalloc.get_traced_memory()[1] < 20e6  # the matrix would take 1.2 GB
    finally:
        tracemalloc.stop()
