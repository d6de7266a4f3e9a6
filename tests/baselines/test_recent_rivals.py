"""Time score matching, the kernel classifier and the boosted reweighter, against closed forms."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from ppdre.baselines import BoostedReweighter, KernelClassifier, TimeScoreRatio
from ppdre.baselines._time_network import conditional_scores
from ppdre.experiments.tasks import RealTable, Reference, TwoFactors


@pytest.mark.parametrize(
    ("model", "share"),
    [
        (KernelClassifier(), 0.5),
        (BoostedReweighter(max_depth=3, min_leaf=50), 0.6),
        (TimeScoreRatio(bridge_variance=0.5, width=32, learning_rate=0.01, max_steps=1600), 0.6),
    ],
    ids=["kernel", "boosted", "time score"],
)
def test_recovers_a_shifted_and_a_bimodal_direction(model, share):
    task = TwoFactors(d=2, n_rows=700, n_evaluation=1000)
    error, none = (task.run(row, 0).metrics["rmsle"] for row in (model, Reference.UNWEIGHTED))
    assert error < share * none


@pytest.mark.parametrize(
    "model",
    [KernelClassifier(), BoostedReweighter(min_leaf=20, max_depth=2)],
    ids=["kernel", "boosted"],
)
def test_two_values_get_the_ratio_of_their_shares(model):
    numerator, denominator = np.repeat([0, 1], [300, 100]), np.repeat([0, 1], [200, 600])
    ratios = model.set_params(random_state=0).fit(numerator, denominator).predict([0, 1])
    np.testing.assert_allclose(ratios, [3, 1 / 3], rtol=0.1)


@pytest.mark.parametrize("margin", [1e-5, 0.3])
def test_a_margin_gives_the_ratio_between_the_bridges_laws_at_its_ends(margin):
    # From N(-1/2, 1) to N(1/2, 1), the bridge's law is N(t - 1/2, 1).
    samples = np.random.default_rng(0).normal([[0.5], [-0.5]], size=(2, 10_000))
    model = TimeScoreRatio(bridge_variance=2, time_margin=margin, width=32, max_steps=800)
    model.set_params(standardize=False, random_state=0).fit(*samples)
    x = np.linspace(-1.5, 1.5, 7)
    np.testing.assert_allclose(model.predict_log(x), (1 - 2 * margin) * x, atol=0.2)


def test_the_time_score_leaves_off_the_ends_on_collinear_columns():
    task = RealTable(table="abalone", shift="linear", n_rows=1500, n_evaluation=1000)
    model = TimeScoreRatio(bridge_variance=2, max_steps=400)
    tuned = task.run(model, 0).metrics["rmsle"]
    whole = task.run(model.set_params(time_margin=1e-5), 0).metrics["rmsle"]
    assert tuned < 0.8 * whole


@given(st.floats(0.05, 0.95), st.floats(-3, 3), st.floats(-3, 3), st.floats(0.2, 3))
def test_the_conditional_time_score_is_the_log_densitys_derivative(t, gap, noise, variance):
    def law(t):
        return norm(t * gap, np.sqrt(variance * t * (1 - t)))

    x = law(t).mean() + noise * law(t).std()
    derivative = (law(t + 1e-6).logpdf(x) - law(t - 1e-6).logpdf(x)) / 2e-6
    score = conditional_scores(*torch.tensor([t, gap, noise], dtype=torch.float64), variance)
    assert float(score) == pytest.approx(derivative, abs=1e-4)


@pytest.mark.parametrize("penalty", [0.01, 1.0])
def test_the_kernel_classifier_is_logistic_regression_on_the_kernels_features(penalty):
    numerator, denominator = (
        np.random.default_rng(0).normal(size=(2, 60, 2)) + np.c_[[1, 0]][:, None]
    )
    model = KernelClassifier(relative_bandwidth=0.5, penalty=penalty, standardize=False)
    rows = np.vstack([numerator, denominator])
    ours = model.fit(numerator, denominator).predict_log(rows)
    kernel = 1 + rbf_kernel(rows, gamma=0.5 / model.best_params_["bandwidth"] ** 2)
    values, vectors = np.linalg.eigh(kernel)
    features = vectors * np.sqrt(values.clip(0))
    plain = LogisticRegression(C=1 / penalty, fit_intercept=False, tol=1e-10, max_iter=5000)
    plain.fit(features, np.repeat([1, 0], 60))
    np.testing.assert_allclose(ours, plain.decision_function(features), rtol=0.01, atol=0.01)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (KernelClassifier(penalty=0), "penalty must"),
        (KernelClassifier(max_rows=30), "raise max_rows"),
        (BoostedReweighter(max_trees=5), "max_trees must"),
        (TimeScoreRatio(bridge_variance=[]), "bridge_variance must"),
        (TimeScoreRatio(time_margin=[0.1, 0.5]), "time_margin must be below"),
    ],
)
def test_bad_arguments_are_named(model, named):
    with pytest.raises(ValueError, match=named):
        model.fit(np.arange(20.0), np.arange(20.0))
