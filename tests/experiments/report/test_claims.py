"""The verdicts, on records made up so that the right one is known."""

import re
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from omegaconf import OmegaConf

from ppdre.experiments.report.claims import (
    DIMENSIONS,
    DOSE_CASES,
    PAPER_CASES,
    PLANNED_SEEDS,
    RATE_DIMENSIONS,
    WEIGHT_CASES,
    best_in_most_cases,
    flow_between_kliep_and_ppdre,
    judge_claims,
    most_accurate_in_high_dimensions,
    planned_seeds,
    rate_is_free_of_dimension,
    rrnd_at_times_but_unstable,
    time_in_high_dimensions,
    time_in_low_dimensions,
)
from ppdre.experiments.report.page import Page, results_page
from ppdre.experiments.report.results import Case, Results
from ppdre.experiments.sweep.records import Record

# A world in which the authors are right.
ERRORS = {"ppdre": 1, "fdre": 2, "rrnd": 3, "kliep": 5, "ulsif": 5, "unweighted": 9}
ERRORS |= {"d3lhss": 4, "classifier": 4, "nndre": 4}
SECONDS = dict.fromkeys(ERRORS, 100) | {"ppdre": 10, "ulsif": 8, "kliep": 12, "classifier": 1}
TIMED = [Case("runtime", {"d": d}, "fit_seconds") for d in DIMENSIONS]
CASES = PAPER_CASES
NOT = "not reproduced under this protocol"


def converging(slopes, noise=0.02, n_seeds=3):
    rng = np.random.default_rng(0)
    return [
        Record(
            task="convergence",
            parameters={"d": d, "n_rows": n},
            method="ppdre",
            seed=seed,
            metrics={"rmsle": (seed + 1) * d * n**slope * rng.lognormal(0, noise)},
        )
        for d, slope in zip(RATE_DIMENSIONS, slopes, strict=True)
        for n in (500, 1000, 2000, 4000)
        for seed in range(n_seeds)
    ]


def verdict(claim, records):
    return claim(Results(records)).verdict


def section(records):
    return results_page(Page(Results(records)))


def verdicts_on(page):
    return re.findall(r"^\| \[\d\]\(#claim-\d\) +\|[^|]+\| (.+?) +\|", page, re.MULTILINE)


def test_all_hold_where_the_authors_are_right(made_up):
    noise = dict.fromkeys(ERRORS, 0.002) | {"rrnd": 0.2}
    records = made_up(ERRORS, CASES, 11, noise) + made_up(SECONDS, TIMED) + converging([-0.4] * 3)
    page = section(records)
    assert verdicts_on(page) == ["reproduced"] * 7
    assert "we count 7 reproduced, 0 not reproduced under this protocol and 0 undecided" in page
    assert "fast path for ppDRE, not the authors' code" in page
    assert "written after an earlier run had been seen, and the test was changed" in page
    assert section(records[::-1]) == page


@pytest.mark.parametrize(
    ("levels", "n_seeds"),
    [({}, 5), (ERRORS, 2), ({"ppdre": 1}, 5), ({"oracle": 0, "mine": 1}, 5)],
    ids=["none", "two seeds", "one method", "no claimed method"],
)
def test_missing_evidence_is_undecided(made_up, levels, n_seeds):
    claims = judge_claims(Results(made_up(levels, CASES, n_seeds)))
    assert {claim.verdict for claim in claims} == {"undecided"}
    assert claims[0].what_it_would_take().startswith("Records for the 24 of its cases")


@pytest.mark.parametrize(
    ("claim", "change", "finding"),
    [
        (best_in_most_cases, {"nndre": 0.5}, "against"),
        (best_in_most_cases, {"nndre": 1.02}, "tie"),
        (best_in_most_cases, {"unweighted": 0.5}, "against"),
        (most_accurate_in_high_dimensions, {"classifier": 0.5}, "against"),
        (flow_between_kliep_and_ppdre, {"fdre": 6}, "against"),
        (flow_between_kliep_and_ppdre, {"fdre": 4.95}, "tie"),
        (flow_between_kliep_and_ppdre, {"fdre": 0.5}, "for"),
        (rrnd_at_times_but_unstable, {"ulsif": 2}, "against"),
        (rrnd_at_times_but_unstable, {"unweighted": 3}, "tie"),
    ],
)
def test_accuracy_claims_fail_where_contradicted_or_tied(made_up, claim, change, finding):
    judged = claim(Results(made_up(ERRORS | change, CASES)))
    assert judged.verdict == NOT
    assert set(judged.parts[0].findings) == {finding}


def test_ten_seeds_can_decide_a_case_and_a_claim(made_up):
    lost = made_up(ERRORS | {"nndre": 0.5}, WEIGHT_CASES[2:3], 10)
    others = [case for case in CASES if case != WEIGHT_CASES[2]]
    results = Results(lost + made_up(ERRORS, others, 10))
    assert best_in_most_cases(results).parts[0].tally.startswith("23 for, 1 against")
    assert best_in_most_cases(results).verdict == "reproduced"
    assert most_accurate_in_high_dimensions(results).verdict == NOT
    assert verdict(best_in_most_cases, made_up(ERRORS | {"nndre": 0.5}, CASES, 10)) == NOT


def test_the_rescaled_variant_changes_no_verdict_but_each_says_if_it_would(made_up):
    levels = ERRORS | {"nndre": 0.5}
    plain, page = (section(made_up(levels | v, CASES)) for v in ({}, {"ppdre_rescaled": 0.1}))
    assert verdicts_on(page) == verdicts_on(plain) != []
    assert page.count("the verdict would change to *reproduced*") == 2
    assert page.count("the verdict would stay") == 2
    assert "rescaled" not in plain


def test_other_methods_and_tasks_stay_outside_the_claims(made_up):
    records = made_up(ERRORS | {"logistic_ppdre": 0.1, "ppdre_answer": 0.1, "oracle": 0}, CASES)
    records += made_up(ERRORS | {"ppdre": 50}, [Case("confounded_dose", {}, "ase")])
    claim = best_in_most_cases(Results(records))
    assert claim.parts[0].tally == "24 for; 13 of 24 needed"


def test_a_case_that_the_true_weights_do_not_help_counts_against_nobody(made_up):
    weak, telling = CASES[7:], CASES[:7]
    records = made_up(ERRORS | {"ppdre": 50, "oracle": 9}, weak)
    records += made_up(ERRORS | {"oracle": 0.1}, telling)
    claim = best_in_most_cases(Results(records))
    assert claim.parts[0].tally == "7 for, 17 left out; 4 of 7 needed"
    assert claim.verdict == "reproduced"
    assert {row["The first is"] for row in claim.pooled} == {"lower"}


def test_a_failed_rival_is_not_beaten_and_does_not_hide_a_loss(made_up, failing):
    claim, records = most_accurate_in_high_dimensions, made_up(ERRORS, CASES)
    assert verdict(claim, failing(records, "nndre")) == "undecided"
    assert verdict(claim, failing(records, "ppdre")) == "undecided"
    records = made_up(ERRORS | {"fdre": 0.5}, CASES)
    assert verdict(claim, failing(records, "nndre")) == NOT


def test_winning_the_few_cases_that_were_run_is_not_winning_most(made_up):
    assert verdict(best_in_most_cases, made_up(ERRORS, WEIGHT_CASES)) == "undecided"


def test_stability_is_judged_by_the_spread_over_seeds(made_up):
    records = made_up(ERRORS, CASES, 11, dict.fromkeys(ERRORS, 0.2) | {"rrnd": 0})
    parts = rrnd_at_times_but_unstable(Results(records)).parts
    assert [part.verdict for part in parts] == ["reproduced", NOT]


@pytest.mark.parametrize(
    ("change", "low", "high"),
    [
        ({"ppdre": 0.5}, "reproduced", "reproduced"),
        ({"ppdre": 30}, NOT, "reproduced"),
        ({"ppdre": 400}, NOT, NOT),
        ({"rrnd": 15}, NOT, "reproduced"),
        ({"rrnd": 30}, "undecided", "reproduced"),
    ],
)
def test_time_claims(made_up, change, low, high):
    records = made_up(SECONDS | change, TIMED)
    assert verdict(time_in_low_dimensions, records) == low
    assert verdict(time_in_high_dimensions, records) == high


def test_rate_claim(failing):
    claim, steady = rate_is_free_of_dimension, converging([-0.4] * 3)
    assert verdict(claim, converging([-0.4, -0.4, -0.1])) == NOT
    assert verdict(claim, converging([0.02] * 3)) == NOT
    assert verdict(claim, steady[:24]) == verdict(claim, failing(steady, "ppdre")) == "undecided"
    exact = claim(Results(converging([-0.4] * 3, noise=0)))
    assert exact.evidence[0]["Slope"] == "-0.40 (-0.40 to -0.40)"


def test_an_undecided_claim_names_a_number_of_seeds_that_settles_it():
    records = converging([-0.4] * 3, noise=0.2, n_seeds=5)
    claim = rate_is_free_of_dimension(Results(records))
    assert claim.verdict == "undecided"
    assert f"**What it would take.** {claim.what_it_would_take()}" in section(records)
    n_seeds = int(claim.what_it_would_take().split()[5])
    assert claim.with_seeds(n_seeds).verdict != "undecided"


@pytest.mark.parametrize(("n_seeds", "named"), [(11, False), (5, True), (12, True)])
def test_the_page_names_a_departure_from_the_planned_seeds(made_up, n_seeds, named):
    records = made_up({"ppdre": 1}, CASES[:1], 11) + made_up({"ulsif": 1}, CASES[:1], n_seeds)
    page = section([replace(record, profile="standard") for record in records])
    assert (f"`scale` has {n_seeds} in place of 11" in page) == named


def test_a_run_at_the_papers_size_decides_every_claim_whose_tasks_it_has(made_up):
    standard = made_up(ERRORS | {"nndre": 0.5}, CASES, 11) + converging([-0.4] * 3, n_seeds=40)
    paper = made_up(ERRORS, [c for c in CASES if c not in DOSE_CASES], 10)
    paper += made_up(ERRORS, DOSE_CASES, 40) + made_up(SECONDS, TIMED, 3)
    standard, paper = (
        [replace(record, profile=name) for record in own]
        for name, own in (("standard", standard), ("paper", paper))
    )

    alone, both = (results_page(Page(Results(standard), paper=own)) for own in ((), paper))

    assert verdicts_on(alone)[:2] == [NOT, NOT]
    assert [verdicts_on(both)[j] for j in (0, 1, 6)] == ["reproduced"] * 3
    assert "The standard profile gives the records of `convergence`." in both
    assert "exactly the seeds that were planned" in both
    assert ("reuses samples" in alone, "reuses samples" in both) == (False, True)


@pytest.mark.parametrize("profile", ["standard", "paper"])
def test_the_full_profiles_run_every_case(profile):
    def settings(task):
        return OmegaConf.load(files("ppdre.configs") / "task" / f"{task}.yaml").settings[profile]

    assert all(case.parameters in settings(case.task) for case in PAPER_CASES)
    assert tuple(setting.d for setting in settings("runtime")) == DIMENSIONS
    assert {setting.d for setting in settings("convergence")} >= set(RATE_DIMENSIONS)


@pytest.mark.parametrize(
    ("profile", "task"), [(name, task) for name, own in PLANNED_SEEDS.items() for task in own]
)
def test_the_profiles_have_the_planned_seeds(profile, task):
    config = OmegaConf.load(files("ppdre.configs") / "profile" / f"{profile}.yaml")
    entry = config.tasks.get(task, {})
    for method in ["ppdre"] if task == "convergence" else ERRORS:
        assert method not in entry.get("skip", [])
        n_seeds = entry.get("method_seeds", {}).get(method, entry.get("seeds", config.seeds))
        assert n_seeds == planned_seeds(profile, task, method)
