"""k-NN, RuLSIF, converged KLIEP and TRE against answers known in closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import norm

from ppdre.baselines import NeighbourRatio, RuLSIF, TelescopingRatio
from ppdre.baselines._kernels import gaussian_kernel
from ppdre.baselines._likelihood import maximise_likelihood
from ppdre.baselines._waymarks import draw_waymarks, waymark_angles
from ppdre.experiments.tasks import Chasm
from ppdre.interface import Sample, SamplePair


def pair(*matrices):
    return SamplePair(*map(Sample.unweighted, matrices))


def test_neighbours_are_counted_and_smoothed():
    model = NeighbourRatio(k=4, random_state=0).fit(np.arange(10.0), 9.5 + np.arange(30.0))
    # The extra neighbour is a quarter the numerator's, and the sizes' odds are 1 to 3.
    counts = np.array([4, 2, 0])
    expected = 3 * (counts + 0.25) / (4 - counts + 0.75)
    np.testing.assert_allclose(model.predict([0.0, 9.25, 30.0]), expected)


def test_tied_neighbours_favour_neither_sample():
    model = NeighbourRatio(k=200, random_state=0).fit(np.arange(800) % 2, np.arange(800) % 2)
    np.testing.assert_allclose(model.predict([0, 1]), 1, atol=0.35)


@pytest.mark.parametrize("alpha", [0.1, 0.5, 0.9])
def test_rulsif_gives_the_plain_ratio_whatever_its_mixture(alpha):
    model = RuLSIF(alpha=alpha, relative_bandwidth=0.1, penalty=1e-8, random_state=0)
    model.fit(np.repeat([0, 1], [300, 100]), np.repeat([0, 1], [200, 600]))
    np.testing.assert_allclose(model.predict([0, 1]), [3, 1 / 3], rtol=1e-4)


@given(seed=st.integers(0, 10**6), bandwidth=st.floats(0.3, 3))
def test_em_reaches_the_maximum_that_a_general_solver_finds(seed, bandwidth):
    numerator, denominator = np.random.default_rng(seed).normal(size=(2, 60, 2))
    numerator, centres = numerator + 0.5, numerator[:5]
    first, second = (gaussian_kernel(rows, centres, bandwidth) for rows in (numerator, denominator))
    general = minimize(
        lambda theta: -np.log(first @ theta).mean(),
        np.full(5, 1 / second.mean(axis=0).sum()),
        bounds=[(1e-12, None)] * 5,
        constraints={"type": "eq", "fun": lambda theta: (second @ theta).mean() - 1},
    )
    fit = maximise_likelihood(pair(numerator, denominator), centres, bandwidth)
    assert np.exp(fit(denominator)).mean() == pytest.approx(1)
    assert fit(numerator).mean() > -general.fun - 1.1e-3


@pytest.mark.parametrize(
    ("task", "largest_error"),
    [(Chasm(pair="peaked", d=1, n_rows=2000), 1.0), (Chasm(d=10, n_rows=1500), 0.8)],
)
def test_telescoping_crosses_a_chasm(task, largest_error):
    outcome = task.run(TelescopingRatio(bridge="quadratic", cv=2), 0)
    assert outcome.metrics["rmsle"] < largest_error


def test_telescoping_picks_the_network_where_no_quadratic_fits():
    rng = np.random.default_rng(0)
    numerator = rng.normal(rng.choice([-0.95, 0.95], 400), 0.3)
    model = TelescopingRatio(n_bridges=2, cv=2, random_state=0).fit(numerator, rng.normal(size=400))
    rows = rng.normal(rng.choice([-0.95, 0.95], 200), 0.3)
    truth = np.log(norm.pdf(rows[:, None], [-0.95, 0.95], 0.3).mean(axis=1) / norm.pdf(rows))
    assert model.best_params_ == {"bridge": "network"}
    assert np.linalg.norm(model.predict_log(rows) - truth) < 0.5 * np.linalg.norm(truth)


def test_telescoping_does_not_blend_a_discrete_column():
    model = TelescopingRatio(n_bridges=3, bridge="quadratic", cv=2, random_state=0)
    model.fit(np.repeat([0, 1], [300, 100]), np.repeat([0, 1], [200, 600]))
    np.testing.assert_allclose(model.predict([0, 1]), [3, 1 / 3], rtol=0.15)


def test_waymarks_are_even_between_like_margins_and_geometric_towards_a_peak():
    rows = np.random.default_rng(0).normal(size=(500, 1))
    rows -= rows.mean()
    even = np.sin(waymark_angles(pair(rows, rows), 4))
    np.testing.assert_allclose(even, [0, 0.25, 0.5, 0.75, 1], atol=0.005)
    steep = waymark_angles(pair(1e-6 * rows, rows), 3)
    np.testing.assert_allclose(np.sin(steep[1:3]), [1e-4, 1e-2], rtol=0.25)
    mirrored = waymark_angles(pair(rows, 1e-6 * rows), 3)
    np.testing.assert_allclose(np.cos(mirrored[1:3]), [1e-2, 1e-4], rtol=0.25)


def test_a_row_that_is_paired_twice_stays_in_one_fold():
    samples = pair(np.arange(20.0)[:, None], np.arange(90.0)[:, None])
    waymarks, folds = draw_waymarks(samples, np.array([0, 1, 2]), 3, np.random.default_rng(0))
    assert len(set(zip(waymarks[0][:, 0], folds, strict=True))) == 20
    assert sorted(waymarks[-1][:, 0]) == list(range(90))


@pytest.mark.parametrize(
    "model",
    [NeighbourRatio(k=0), RuLSIF(alpha=1), TelescopingRatio(bridge="cubic")],
    ids=["k", "alpha", "bridge"],
)
def test_bad_arguments_are_named(model, request):
    with pytest.raises(ValueError, match=f"{request.node.callspec.id} must"):
        model.fit(np.arange(20.0), np.arange(20.0))
