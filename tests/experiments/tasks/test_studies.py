"""The studies' truths, rivals and configs. The smoke run calls the library in each of them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ppdre import LogisticPPDRE
from ppdre.experiments.sweep.config import Options, select
from ppdre.experiments.sweep.plan import expand
from ppdre.experiments.sweep.revisions import shipped
from ppdre.experiments.tasks import DoseResponse, Reference
from ppdre.experiments.tasks.ablation import AblatedPPDRE, PlantedShift
from ppdre.experiments.tasks.studies import ACIC, Coverage, Divergence, DoseForm, confounding
from ppdre.experiments.tasks.studies.populations import EFFECT, PROBLEMS
from ppdre.experiments.tasks.studies.two_sample import mmd_pvalue


def cells_of(*overrides):
    selection = select(overrides)
    return expand(selection, Options.of(selection))


def test_every_study_but_two_has_smoke_cells_without_data_and_on_one_row(monkeypatch, tmp_path):
    monkeypatch.setenv("PPDRE_DATA", str(tmp_path))
    rows = "method=ppdre_answer,oracle,gaussian"
    cells, unavailable = cells_of("experiment=studies", "profile=smoke", rows)

    studies = {part.id for part in shipped() if part.id.startswith("study_")}
    absent = {"study_acic", "study_sbibm"}
    expected = {(task, "ppdre_answer") for task in studies - {*absent, "study_rules"}}
    assert {(c.blank.task, c.blank.method) for c in cells} == expected | {("study_rules", "oracle")}
    assert {cell.task for cell in unavailable} == absent


def test_the_form_is_turned_off_for_one_of_two_fits_to_table_1s_sample():
    figures = DoseForm(n_rows=100).run(Reference.ANSWER, seed=0).metrics
    own = DoseResponse(n_rows=100, quantiles=()).run(Reference.ANSWER, seed=0).metrics["ase"]
    assert figures["ase"] == own != figures["ase_without_the_form"]


def test_the_seeds_take_the_populations_in_turn():
    assert [Coverage().data_of(seed) for seed in range(26)] == 2 * list(PROBLEMS)
    assert {Coverage(data="ihdp").data_of(seed) for seed in range(3)} == {"ihdp"}


def test_true_weights_recover_a_populations_curve_and_even_ones_do_not():
    population = PROBLEMS["abalone_linear"].population()
    doses, outcomes, _, weights = population.dosed(20_000, np.random.default_rng(0))
    near = np.abs(doses - 1) < 0.3
    gaps = (outcomes - np.sin(doses))[near]
    assert abs(np.average(gaps, weights=weights[near])) < 0.06 < 0.15 < abs(gaps.mean())


@pytest.mark.parametrize("att", [False, True])
def test_the_rival_removes_confounding(att):
    population = PROBLEMS["abalone_linear"].population()
    treated, outcomes, rows = population.trial(2000, np.random.default_rng(0))
    in_scope = expit(population.logit) if att else None
    truth = EFFECT * np.average(population.modifier, weights=in_scope)

    estimate, error = confounding.boosted_aipw(treated, outcomes, rows, n_trees=60, att=att)

    unadjusted = outcomes[treated].mean() - outcomes[~treated].mean()
    assert abs(estimate - truth) < 3 * error < (unadjusted - truth) / 2


def test_acic_scores_the_effect_on_the_treated_of_the_seeds_draw(monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    treated = rng.logistic(x) > 0
    draw = {"z_2": 1 * treated, "y_2": rng.normal(x + treated * (1 + x), 0.1), "effect_2": 1 + x}
    pd.DataFrame({"x_1": x, **draw}).to_csv(tmp_path / "acic.csv")
    monkeypatch.setattr(confounding, "locate", lambda *_: tmp_path / "acic.csv")

    figures = ACIC().run(Reference.ANSWER, seed=11).metrics

    assert abs(figures["ppdre_error"]) < 0.05 < 0.3 < figures["unadjusted_error"]


@pytest.mark.parametrize("pair", ["correlated", "hidden", "shifted", "narrowed"])
def test_a_pair_has_the_stated_divergence(pair):
    first, second = Divergence(pair=pair, d=3, nats=0.7, n_rows=50_000).draw(
        np.random.default_rng(0)
    )

    def log_volume(rows):
        return np.linalg.slogdet(np.cov(rows.T))[1]

    if pair in ("correlated", "hidden"):
        twice = log_volume(first) + log_volume(second) - log_volume(np.hstack([first, second]))
    else:
        twice = np.mean(np.sum(first**2, axis=1)) - 3 - log_volume(first)
    assert twice / 2 == pytest.approx(0.7, abs=0.03)


def test_the_plain_kernel_test_finds_a_shift_and_holds_its_level():
    rng = np.random.default_rng(0)
    pairs = rng.normal(size=(60, 2, 20, 3))
    assert 0.4 < np.mean([mmd_pvalue(*pair, rng) for pair in pairs]) < 0.6
    assert mmd_pvalue(pairs[0, 0], pairs[0, 1] + 1.5, rng) < 0.01


@pytest.mark.parametrize("shift", ["line", "peak", "skewed"])
def test_a_planted_ratio_is_normalised(shift):
    problem = PlantedShift(shift=shift, d=4, n_rows=50, n_evaluation=20_000).draw(0)
    if shift == "skewed":  # it is scored on the denominator, where the mean log ratio is −KL
        assert problem.log_ratio.mean() == pytest.approx(-4.5, abs=0.1)
    else:
        assert np.exp(-problem.log_ratio).mean() == pytest.approx(1, abs=0.03)


def test_the_ablation_changes_the_fit_only_where_a_switch_is_named():
    problem = PlantedShift(shift="line", d=4, n_rows=150, n_evaluation=20).draw(0)
    plain, whole, ablated = (
        model.fit(problem.numerator, problem.denominator).predict_log(problem.evaluation)
        for model in (
            LogisticPPDRE(random_state=0),
            AblatedPPDRE(random_state=0),
            AblatedPPDRE(without="linear+gaussian_start", random_state=0),
        )
    )
    assert np.array_equal(plain, whole)
    assert not np.allclose(plain, ablated)


def test_the_ablation_runs_on_request_with_a_row_for_each_switch():
    request = "task=planted_shifts", "method=ablated", "method.estimator.without=nothing,axes"
    rows = {cell.blank.method for cell in cells_of(*request)[0]}
    assert rows == {"ablated[without=nothing]", "ablated[without=axes]"}
    with pytest.raises(ValueError, match="without"):
        AblatedPPDRE(without="axis").fit(*np.arange(40.0).reshape(2, -1))
