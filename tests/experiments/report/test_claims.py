"""The verdicts, on records made up so that the right one is known."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from ppdre.experiments.report.claims import accuracy, cases, judge, timing, write_results_page
from ppdre.experiments.report.claims.cases import Results
from ppdre.experiments.report.claims.losses import logistic_losses, true_weights_against_none
from ppdre.experiments.report.claims.rates import (
    RATE_DIMENSIONS,
    convergence_slope,
    rate_is_free_of_dimension,
)
from ppdre.experiments.report.claims.verdicts import Finding, Part
from ppdre.experiments.sweep.record import Record

# A world in which the authors are right.
ERRORS = {"ppdre": 1, "fdre": 2, "rrnd": 3, "kliep": 5, "ulsif": 5}
ERRORS |= {"d3lhss": 4, "classifier": 4, "nndre": 4}
SECONDS = dict.fromkeys(ERRORS, 100) | {"ppdre": 10, "ulsif": 8, "kliep": 12, "classifier": 1}


def made_up(levels, where=cases.PAPER_CASES, n_seeds=5, unstable="rrnd"):
    rng, records = np.random.default_rng(0), {}
    for case in where:
        for method, level in levels.items():
            for seed in range(n_seeds):
                record = Record(
                    task=case.task, parameters=case.parameters, method=method, seed=seed
                )
                noise = rng.normal(0, 0.3 if method == unstable else 0.01)
                records.setdefault(record.cell, record).metrics[case.metric] = level + noise
    return list(records.values())


def timed(seconds):
    where = [cases.Case("runtime", {"d": d}, "fit_seconds") for d in cases.DIMENSIONS]
    return made_up(seconds, where)


def converging(slopes, noise=0.02):
    return [
        Record(
            task="convergence",
            parameters={"d": d, "n_rows": n},
            method="ppdre",
            seed=seed,
            metrics={"rmsle": d * n**slope * np.exp(noise * (seed - 1))},
        )
        for d, slope in zip(RATE_DIMENSIONS, slopes, strict=True)
        for n in (500, 1000, 2000, 4000)
        for seed in range(3)
    ]


def failing(records, method):
    return [
        replace(r, status="failed", metrics={}) if (r.method, r.seed) == (method, 0) else r
        for r in records
    ]


def verdict(claim, records):
    return claim(Results(records)).verdict


def test_all_hold_where_the_authors_are_right(tmp_path):
    records = made_up(ERRORS) + timed(SECONDS) + converging([-0.4] * 3)
    page = write_results_page(records, tmp_path).read_text(encoding="utf-8")
    assert page.count(": held\n") == 7
    assert "fast path for ppDRE, not the authors' code" in page
    assert write_results_page(records[::-1], tmp_path).read_text(encoding="utf-8") == page


@pytest.mark.parametrize(
    "records",
    [[], made_up(ERRORS, n_seeds=2), made_up({"ppdre": 1}), made_up({"oracle": 0, "mine": 1})],
    ids=["none", "two seeds", "one method", "no claimed method"],
)
def test_missing_evidence_is_unclear(records):
    assert {claim.verdict for claim in judge(Results(records))} == {"unclear"}


@pytest.mark.parametrize(
    ("claim", "change"),
    [
        (accuracy.best_in_most_cases, {"nndre": 0.5}),
        (accuracy.most_accurate_in_high_dimensions, {"classifier": 0.5}),
        (accuracy.flow_between_kliep_and_ppdre, {"fdre": 6}),
        (accuracy.flow_between_kliep_and_ppdre, {"fdre": 0.5}),
        (accuracy.rrnd_at_times_but_unstable, {"ulsif": 2}),
    ],
)
def test_accuracy_claims_fail_where_contradicted(claim, change):
    assert verdict(claim, made_up(ERRORS | change)) == "did not hold"


def test_our_estimator_and_the_controls_do_not_compete_with_ppdre():
    records = made_up(ERRORS | {"logistic_ppdre": 0.1, "gaussian": 0.1, "oracle": 0})
    assert verdict(accuracy.best_in_most_cases, records) == "held"


def test_a_tie_is_unclear():
    records = made_up(ERRORS | {"fdre": 5})
    assert verdict(accuracy.flow_between_kliep_and_ppdre, records) == "unclear"


def test_a_failed_rival_is_not_beaten_and_does_not_hide_a_loss():
    claim = accuracy.most_accurate_in_high_dimensions
    assert verdict(claim, failing(made_up(ERRORS), "nndre")) == "unclear"
    assert verdict(claim, failing(made_up(ERRORS), "ppdre")) == "unclear"
    assert verdict(claim, failing(made_up(ERRORS | {"fdre": 0.5}), "nndre")) == "did not hold"


def test_winning_the_few_cases_that_were_run_is_not_winning_most():
    assert verdict(accuracy.best_in_most_cases, made_up(ERRORS, cases.WEIGHT_CASES)) == "unclear"


def test_stability_is_judged_by_the_spread_over_seeds():
    records = made_up(ERRORS, unstable="none")
    steady = [
        replace(r, metrics=dict.fromkeys(r.metrics, 3.0)) if r.method == "rrnd" else r
        for r in records
    ]
    parts = accuracy.rrnd_at_times_but_unstable(Results(steady)).parts
    assert [part.verdict for part in parts] == ["held", "did not hold"]


@pytest.mark.parametrize(
    ("change", "low", "high"),
    [
        ({"ppdre": 0.5}, "held", "held"),
        ({"ppdre": 30}, "did not hold", "held"),
        ({"ppdre": 400}, "did not hold", "did not hold"),
        ({"rrnd": 15}, "did not hold", "held"),
        ({"rrnd": 30}, "unclear", "held"),
    ],
)
def test_time_claims(change, low, high):
    records = timed(SECONDS | change)
    assert verdict(timing.time_in_low_dimensions, records) == low
    assert verdict(timing.time_in_high_dimensions, records) == high


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (converging([-0.4, -0.4, -0.1]), "did not hold"),
        (converging([0.02, 0.02, 0.02]), "did not hold"),
        (converging([-0.4] * 3, noise=0.25), "unclear"),
        (converging([-0.4] * 3)[:24], "unclear"),
        (failing(converging([-0.4] * 3), "ppdre"), "unclear"),
    ],
)
def test_rate_claim(records, expected):
    assert verdict(rate_is_free_of_dimension, records) == expected


def test_slope_recovers_the_exponent():
    assert convergence_slope(converging([-0.4] * 3, noise=0)[:12]).value == pytest.approx(-0.4)


@given(st.lists(st.sampled_from(Finding), min_size=1, max_size=9), st.sampled_from(Finding))
def test_filling_in_missing_evidence_never_overturns_a_verdict(findings, found):
    filled = [found if finding is Finding.MISSING else finding for finding in findings]
    for part in (Part.in_most, Part.in_all):
        assert part("", "", findings).verdict in ("unclear", part("", "", filled).verdict)


def test_losses_name_the_winners_and_count_failures():
    first, second, third = ([case] for case in cases.SHIFT_CASES[:3])
    records = made_up({"logistic_ppdre": 2, "gaussian": 1, "unweighted": 1.5, "ulsif": 3}, first)
    records += made_up({"logistic_ppdre": 2, "oracle": 0, "ulsif": 3}, second)
    records += failing(made_up({"logistic_ppdre": 2, "ulsif": 3}, third), "logistic_ppdre")
    (beaten, failed), n_cases = logistic_losses(Results(records))
    assert n_cases == 3
    assert beaten["Distinguishably lower"] == "gaussian, unweighted"
    assert failed["Failed"] == "1 of 5 seeds"


def test_worse_weights_are_a_loss_even_if_the_weighted_fit_is_better():
    records = made_up({"logistic_ppdre": 1, "ulsif": 2}, cases.SHIFT_CASES[:1])
    for record in records:
        record.metrics["rmsle"] = 3 - record.metrics["nmse"]
    (loss,), n_cases = logistic_losses(Results(records))
    assert (loss["Case"], n_cases) == ("covariate_shift (table=abalone): rmsle", 2)


@pytest.mark.parametrize(
    ("oracle", "word"), [(1, "better"), (2, "not distinguishable"), (3, "worse")]
)
def test_true_weights_against_none(oracle, word):
    records = made_up(
        {"oracle": oracle, "unweighted": 2}, cases.SHIFT_CASES[:1] + cases.WEIGHT_CASES
    )
    assert [row["True weights are"] for row in true_weights_against_none(Results(records))] == [
        word
    ]


def test_page_survives_infinite_errors_and_keeps_labels_as_text(tmp_path):
    records = made_up(
        ERRORS | {"rrnd": np.inf, "logistic_ppdre": 1, "mine": 0.5}, cases.SHIFT_CASES
    )
    records = [replace(r, method_label="<b>a|b</b>") if r.method == "mine" else r for r in records]
    page = write_results_page(records, tmp_path).read_text(encoding="utf-8")
    assert r"\<b\>a\|b\</b\>" in page
    assert "<b>" not in page


@pytest.mark.parametrize("profile", ["standard", "paper"])
def test_the_full_profiles_run_every_case(profile):
    def settings(task):
        return OmegaConf.load(files("ppdre.configs") / "task" / f"{task}.yaml").settings[profile]

    assert all(case.parameters in settings(case.task) for case in cases.PAPER_CASES)
    assert tuple(setting.d for setting in settings("runtime")) == cases.DIMENSIONS
    assert {setting.d for setting in settings("convergence")} >= set(RATE_DIMENSIONS)
