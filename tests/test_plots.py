import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ppdre
from ppdre import plots

pytestmark = pytest.mark.filterwarnings("error", "ignore::ppdre.OverlapWarning")

BAD_MATH = r"cost $\frac$"
LONG = "How satisfied were you overall with the service you received in the last twelve months"


@pytest.fixture
def ax():
    """Rendered after the test, when bad mathtext or a collapsed layout would fail."""
    figure = Figure(layout="constrained")
    yield figure.subplots()
    figure.savefig(io.BytesIO(), dpi=30)


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    return [
        pd.DataFrame(rng.normal(mean, size=(500, 3)), columns=[BAD_MATH, LONG, "two\nlines"])
        for mean in (0, [1, 0.5, 0])
    ]


def test_factor_draws_the_curve_and_its_loadings(samples, ax):
    model = ppdre.LogisticPPDRE(random_state=0).fit(*samples)
    assert plots.factor(model, ax=ax) is ax
    assert ax.lines[-1].get_xydata() == pytest.approx(model.factor_curve(0).to_numpy())
    assert f"{model.directions_.loc[0, BAD_MATH]:+.2f} × {BAD_MATH}" in ax.get_xlabel()
    with pytest.raises(ValueError, match="no factor 99"):
        plots.factor(model, 99, ax=ax)


def test_a_model_without_factors_says_so(samples, ax):
    model = ppdre.LogisticPPDRE(random_state=0).fit(samples[0], samples[0])
    assert "No shift" in plots.factor(model, ax=ax).get_title()


def test_balance_puts_the_worst_columns_first(samples, ax):
    source, target = samples
    found = ppdre.diagnose(source.assign(year=1), target.assign(year=2), np.ones(500))
    assert plots.balance(found, max_columns=3, ax=ax) is ax
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[:2] == ["year", BAD_MATH]
    assert labels[2].endswith("months")
    assert "3 of 4" in ax.get_title()
    assert ax.lines[-1].get_xdata()[1] == found.balance.loc[BAD_MATH, "after"]


@pytest.mark.parametrize("weights", [[1, 1, 1], [0, 0, 5], [1e-200, 1, 1e9], [0.9, 1, 1.1]])
def test_every_weight_is_in_the_histogram(weights, ax):
    assert plots.weights(weights, ax=ax) is ax
    assert [patch.get_data().values.sum() for patch in ax.patches] == pytest.approx([1, 1])


def test_dose_response_draws_the_curve_and_its_band(samples, ax):
    table = samples[0]
    curve = ppdre.dose_response(table[BAD_MATH], table[LONG], weights=np.ones(500), n_bootstrap=5)
    assert plots.dose_response(curve, ax=ax) is ax
    doses, values = ax.lines[0].get_data()
    assert values == pytest.approx(curve(doses))
    assert (len(ax.collections), ax.get_xlabel()) == (1, BAD_MATH)


def test_without_an_ax_a_figure_is_made():
    from matplotlib import pyplot

    figure = plots.weights([1, 2, 3]).figure
    assert figure is pyplot.gcf()
    pyplot.close(figure)


def test_the_contours_of_sensitivity_mark_the_robustness():
    rng = np.random.default_rng(0)
    x, treated = rng.normal(size=200), rng.random(200) < 0.5
    found = ppdre.treatment_effect(
        treated, rng.normal(x + treated), x, random_state=0
    ).sensitivity()
    ax = ppdre.plots.sensitivity(found, ax=Figure().subplots())
    erased = np.vstack([path.vertices for path in ax.collections[0].get_paths()])
    assert np.abs(erased - found.robustness).sum(axis=1).min() < 0.02
