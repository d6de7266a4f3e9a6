"""The results page, beyond the claims."""

from dataclasses import replace

import numpy as np
import pytest

from ppdre.experiments.report.claims import SHIFT_CASES, WEIGHT_CASES
from ppdre.experiments.report.details import (
    BEATEN_COLUMN,
    ORACLE_COLUMN,
    grid_edges,
    library_answers,
    logistic_by_task,
    logistic_losses,
    sat_out,
    true_weights_against_none,
)
from ppdre.experiments.report.layout import OURS
from ppdre.experiments.report.page import Page, results_page
from ppdre.experiments.report.results import Results
from ppdre.experiments.report.sheets import in_brief


def test_losses_name_the_winners_and_count_failures(made_up, failing):
    first, second, third, fourth = ([case] for case in SHIFT_CASES[:4])
    records = made_up({OURS: 2, "gaussian": 1, "unweighted": 1.5, "ulsif": 3}, first)
    records += made_up({OURS: 2, "oracle": 0, "ulsif": 3}, second)
    records += failing(made_up({OURS: 2, "ulsif": 3}, third), OURS)
    records += made_up({OURS: 2, "ulsif": 1.98}, fourth)
    (beaten, failed, tied), n_cases = logistic_losses(Results(records))
    assert n_cases == 4
    assert beaten[BEATEN_COLUMN] == "gaussian; unweighted"
    assert failed["Failed"] == "1 of 5 seeds"
    assert (tied["Ours is"], tied[BEATEN_COLUMN]) == ("tie", "")


def test_worse_weights_are_a_loss_even_if_the_weighted_fit_is_better(made_up):
    records = made_up({OURS: 1, "ulsif": 2}, SHIFT_CASES[:1])
    for record in records:
        record.metrics["rmsle"] = 3 - record.metrics["nmse"]
    (loss,), n_cases = logistic_losses(Results(records))
    assert (loss["Case"], n_cases) == ("covariate_shift (table=abalone): rmsle", 2)


def test_a_task_is_pooled_against_the_strongest_rival(made_up):
    records = made_up({OURS: 1, "ulsif": 2, "knn": 3}, SHIFT_CASES[:1], noise=0)
    records += made_up({OURS: 8, "ulsif": 1, "knn": 3}, SHIFT_CASES[1:2], noise=0)
    (row,) = logistic_by_task(Results(records))
    assert (row["Strongest rival"], row["Ours ÷ its"]) == ("ulsif", "2.00 (2.00–2.00)")


@pytest.mark.parametrize(("oracle", "word"), [(1, "lower"), (2, "tie"), (3, "higher")])
def test_true_weights_against_none(made_up, oracle, word):
    records = made_up({"oracle": oracle, "unweighted": 2}, SHIFT_CASES[:1] + WEIGHT_CASES)
    (row,) = true_weights_against_none(Results(records))
    assert row[ORACLE_COLUMN] == word


def test_the_librarys_answer_stands_beside_the_others_and_beats_nobody(made_up):
    results = Results(
        made_up({"ppdre_answer": 1, OURS: 2, "unweighted": 4}, SHIFT_CASES[:1], noise=0)
    )
    (row,) = library_answers(results)
    assert row["Ratio of the means"] == pytest.approx(0.25)
    assert row["Lowest of the others"].endswith(OURS)
    assert logistic_losses(results) == ([], 1)


def test_the_brief_table_has_no_mean_for_a_method_that_lacks_a_setting(made_up):
    records = made_up({"ppdre": 1, "ulsif": 1, "knn": 1}, SHIFT_CASES[:1])
    records += made_up({"ppdre": 3}, SHIFT_CASES[1:2])
    _, (whole, partial), _ = in_brief(Results(records))
    assert whole["3. Covariate shift, NMSE"] == pytest.approx(2, rel=0.05)
    assert partial == {"Method": "ulsif"}


def harder_at_first(records):
    return [
        replace(r, metrics={"nmse": r.metrics["nmse"] * (9 if r.seed < 2 else 1)}) for r in records
    ]


def test_the_brief_table_has_a_users_method_and_compares_on_shared_seeds(made_up):
    records = made_up({"ppdre": 1, "knn": 1}, SHIFT_CASES[:1]) + made_up(
        {"mine": 2}, SHIFT_CASES[:1], 2
    )
    _, rows, _ = in_brief(Results(harder_at_first(records)))
    means = dict(row.values() for row in rows)
    assert means == pytest.approx({"ppdre": 9, "mine": 18}, rel=0.05)
    assert len(in_brief(Results(records), named={"knn"})[0]) == 3


def test_a_rival_with_fewer_seeds_is_judged_on_those_seeds(made_up):
    records = made_up({OURS: 2, "ppdre_answer": 3, "unweighted": 4}, SHIFT_CASES[:1])
    results = Results(harder_at_first(records + made_up({"tre": 1.5}, SHIFT_CASES[:1], 2)))
    (loss,), _ = logistic_losses(results)
    assert loss["Strongest rival"] == "tre"
    results = Results(records + made_up({"tre": 0.1}, SHIFT_CASES[:1], 2))
    assert library_answers(results)[0]["Lowest of the others"].endswith(OURS)


def test_says_who_sat_out_what(wide_run):
    records = [r for r in wide_run if (r.method, r.parameters.get("p")) != ("tre", 20)]
    found = dict(row.values() for row in sat_out(Results(records)))
    assert found.keys() == {"fdre", "tre", "kmm", "entropy_balancing", "balanced_weights"}
    assert (found["fdre"], found["tre"]) == ("chasms", "information (2 of 6 settings)")
    assert found["kmm"] == "chasms, information and natural_shift"


def test_says_which_records_are_stale(made_up):
    records = made_up({"ulsif": 1, "gaussian": 1}, SHIFT_CASES[:1])
    assert "Stale" not in results_page(Page(Results(records)))
    records[1:5] = [replace(record, method_revision=0) for record in records[1:5]]
    assert "- The method ulsif: 4 records." in results_page(Page(Results(records)))


def test_counts_choices_on_each_edge_of_a_grid(made_up):
    records = made_up({"ulsif": 1, "gaussian": 1}, SHIFT_CASES[:1], 4)
    for record, place in zip(records, ["low", "high", "high", "inside"], strict=False):
        record.chosen["grid_edges"] = {"bandwidth": place}
    (row,) = grid_edges(Results(records))
    assert list(row.values()) == ["ulsif", "bandwidth", "4", "25%", "50%"]
    assert "## Choices on the edge of a grid" in results_page(Page(Results(records)))


def test_page_survives_infinite_errors_and_keeps_labels_as_text(made_up):
    levels = {"ppdre": 1, "rrnd": np.inf, "ulsif": np.inf, "kliep": 0, OURS: 1, "mine": 0.5}
    records = made_up(levels, SHIFT_CASES)
    records = [replace(r, method_label="<b>a|b</b>") if r.method == "mine" else r for r in records]
    page = results_page(Page(Results(records)))
    assert r"\<b\>a\|b\</b\>" in page
    assert "<b>" not in page
    assert "nan" not in page
