"""Each task's truth, checked against its own draws by a route that shares no formula with it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial import KDTree
from scipy.special import digamma, gammaln
from sklearn.linear_model import LogisticRegression

from ppdre.experiments import tasks
from ppdre.experiments.tasks import ihdp
from ppdre.experiments.tasks.information import PAIRS
from ppdre.experiments.tasks.real_tables import SHIFTS

MANY = {"n_rows": 100_000, "n_evaluation": 100_000}

# The task, the law that its fresh rows follow, and a radius within which weights are moderate.
SYNTHETIC = [
    (tasks.Scale(d=3, **MANY), "denominator", 4),
    (tasks.MeanShift(d=3, **MANY), "denominator", 4),
    (tasks.StabilizedWeights(d=2, **MANY), "denominator", 2.5),
    (tasks.HiddenRidges(d=4, **MANY), "numerator", 1.4),
    (tasks.TwoFactors(d=3, **MANY), "numerator", 1.8),
    (tasks.Shapes(shape="mixture", d=3, **MANY), "numerator", 2.5),
    *((tasks.Information(p=2, rho=0.5, pair=pair, **MANY), "numerator", 2.5) for pair in PAIRS),
]


def largest_z(reweighted, weights, other, radius):
    """Compare the means of a few waves within a ball, in standard errors."""
    frequencies = np.random.default_rng(0).normal(size=(other.shape[1], 12))

    def waves(rows):
        inside = np.linalg.norm(rows, axis=1, keepdims=True) < radius
        return inside * np.cos(rows @ frequencies + np.arange(12))

    return np.abs(stats.ttest_ind(weights[:, None] * waves(reweighted), waves(other))[0]).max()


@pytest.mark.parametrize(("task", "scored_on", "radius"), SYNTHETIC)
def test_true_ratio_turns_one_law_into_the_other(task, scored_on, radius):
    problem = task.draw(0)
    on_numerator = scored_on == "numerator"
    other = problem.denominator if on_numerator else problem.numerator
    weights = np.exp(-problem.log_ratio if on_numerator else problem.log_ratio)
    even = np.ones_like(weights)
    assert largest_z(problem.evaluation, weights, other, radius) < 4
    assert largest_z(problem.evaluation, even, getattr(problem, scored_on), radius) < 4
    assert largest_z(problem.evaluation, weights**0.7, other, radius) > 4  # the check has power


@pytest.mark.parametrize("shape", ["eight_gaussians", "checkerboard", "two_spirals"])
@pytest.mark.parametrize("d", [2, 4])
def test_a_shapes_true_ratio_counts_normal_rows_where_the_shape_is_dense(shape, d):
    problem = tasks.Shapes(shape=shape, d=d, n_rows=20_000, n_evaluation=20_000).draw(0)
    if d == 2:  # the share of q's rows near each fresh row, over the share of p's
        near = [
            KDTree(rows).query_ball_point(problem.evaluation[:2000], 0.05, return_length=True)
            for rows in (problem.numerator, problem.denominator)
        ]
        assert near[1].sum() == pytest.approx(near[0] @ np.exp(-problem.log_ratio[:2000]), rel=0.06)
    else:  # a rotation keeps the ratio, and the rest is standard normal
        flat = tasks.Shapes(shape=shape, n_rows=20_000, n_evaluation=20_000).draw(1)
        assert problem.log_ratio.mean() == pytest.approx(flat.log_ratio.mean(), abs=0.03)
        assert np.sum(problem.numerator.var(0)) == pytest.approx(
            flat.numerator.var(0).sum() + 2, abs=0.06
        )


@pytest.mark.parametrize("shift", ["line", "fold", "many"])
def test_a_planted_wide_ratio_turns_one_sample_into_the_other(shift):
    problem = tasks.WidePlanted(shift=shift, n_rows=3000).draw(0)
    share = len(problem.numerator) / 6000
    chances = 1 / (1 + (1 - share) / share * np.exp(-problem.log_ratio))
    expected = np.average(problem.evaluation, axis=0, weights=chances - chances.min())
    expected -= problem.evaluation.mean(axis=0)
    seen = problem.numerator.mean(axis=0) - problem.denominator.mean(axis=0)
    assert chances.mean() == pytest.approx(share, abs=0.02)
    assert np.corrcoef(expected, seen)[0, 1] > 0.5
    assert problem.log_ratio.std() == pytest.approx(1.2, abs=0.1)


def test_no_shift_draws_student_columns_everywhere():
    problem = tasks.NoShift(d=3).draw(0)
    assert not problem.log_ratio.any()
    for rows in (problem.numerator, problem.denominator, problem.evaluation):
        assert stats.kstest(rows.ravel(), stats.t(4).cdf).pvalue > 0.01


def test_hidden_ridges_have_their_stated_moments():
    task = tasks.HiddenRidges(d=5, **MANY)
    along = task.draw(1).numerator @ task.directions(1).T
    skew_mean = 1.1 * 4 / np.sqrt(17) * np.sqrt(2 / np.pi)
    assert along.mean(axis=0) == pytest.approx([0, skew_mean - 0.9, 0], abs=0.01)
    variances = [0.9**2 + 0.19, 1.1**2 - skew_mean**2, (0.35**2 + 1) / 2]
    assert along.var(axis=0) == pytest.approx(variances, abs=0.015)


@pytest.mark.parametrize("pair", PAIRS)
def test_information_is_the_mean_log_ratio_and_has_its_closed_form(pair):
    task = tasks.Information(p=3, rho=0.8, pair=pair, n_rows=50, n_evaluation=100_000)
    expected = -1.5 * np.log(1 - 0.8**2)
    if pair == "student":
        f = [gammaln(k / 2) - k / 2 * digamma(k / 2) for k in (3, 3 + 3, 3 + 6)]
        expected += f[0] - 2 * f[1] + f[2]
    assert task.information() == pytest.approx(expected)
    assert task.draw(0).log_ratio.mean() == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("shift", SHIFTS)
def test_real_table_labels_are_calibrated_to_the_true_ratio(shift):
    problem = tasks.RealTable(shift=shift, held_out=0.001).draw(3)
    # One seed has one rule, so holding out every row reveals the truth at each.
    whole = tasks.RealTable(shift=shift, held_out=0.99999).draw(3)
    truth = dict(zip(map(bytes, whole.evaluation), whole.log_ratio, strict=True))
    samples = [problem.denominator, problem.numerator]
    log_ratio = np.array([[truth[bytes(row)]] for row in np.vstack(samples)])
    labels = np.repeat([0, 1], [*map(len, samples)])
    fit = LogisticRegression(C=1e6).fit(log_ratio, labels)
    assert fit.coef_.item() == pytest.approx(1, abs=0.12)
    assert fit.intercept_.item() == pytest.approx(
        np.log(labels.mean() / (1 - labels.mean())), abs=0.06
    )
    assert whole.log_ratio.std() == pytest.approx(1.2, abs=0.06)


def test_real_table_scores_rows_that_no_method_saw():
    problem = tasks.RealTable(n_rows=500).draw(0)
    seen = np.vstack([problem.numerator, problem.denominator])
    assert len(seen) == 1000
    assert not set(map(bytes, seen)) & set(map(bytes, problem.evaluation))


def test_true_weights_balance_the_biased_split():
    split = tasks.CovariateShift(logit_sd=0.8).draw(0)
    weighted = np.average(split.training, axis=0, weights=np.exp(split.log_weights))
    assert np.abs(split.training.mean(axis=0) - split.test.mean(axis=0)).max() > 0.4
    assert weighted == pytest.approx(split.test.mean(axis=0), abs=0.12)


def test_ihdp_has_its_published_shape_and_constants():
    table, children = pd.read_csv(ihdp.IHDP_PATH), ihdp.Children.load()
    assert table.shape == (747, 25)
    assert children.covariates[:, [3, *range(6, 15)]].mean() == pytest.approx(0.29234, abs=1e-5)
    doses = np.linspace(0, 1, 11)
    expected = 1.85034 * np.sin(3 * np.pi * doses) / (1.2 - doses)
    assert children.curve(doses, None, 0.5) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_true_quantile_curves_match_simulated_outcomes(quantile):
    children, doses = ihdp.Children.load(), np.array([0.05, 0.33, 0.5, 0.7, 0.87])
    noise = np.random.default_rng(0).normal(0, 0.5, (400, 747))
    for dose, truth in zip(doses, children.curve(doses, quantile, 0.5), strict=True):
        outcomes = children.response * np.sin(3 * np.pi * dose) / (1.2 - dose) + noise
        assert np.mean(outcomes < truth) == pytest.approx(quantile, abs=0.003)


def test_true_stabilized_weights_remove_the_confounding():
    # More noise in the treatment gives weights of finite variance, whose means can be checked.
    samples = [tasks.DoseResponse(treatment_noise_sd=1.5).draw(seed) for seed in range(30)]
    doses, weights, covariates = (
        np.concatenate(parts)
        for parts in zip(
            *((s.doses, np.exp(s.log_weights), s.covariates) for s in samples), strict=True
        )
    )

    def confounding(weights):
        covariance = np.cov(doses, covariates.T, aweights=weights)
        return np.abs(covariance[0] / np.sqrt(covariance[0, 0] * np.diag(covariance)))[1:].max()

    assert weights.mean() == pytest.approx(1, abs=0.02)
    assert confounding(None) > 0.15
    assert confounding(weights) < 0.03
