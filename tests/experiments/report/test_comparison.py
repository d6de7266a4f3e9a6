"""The marks in one column of a table."""

from dataclasses import replace

import numpy as np
import pytest

from ppdre.experiments.report.comparison import judge_column, ranks
from ppdre.experiments.report.results import Case
from ppdre.experiments.sweep.record import Record

CASE = [Case("scale", {"d": 2}, "rmsle")]


def column(**errors):
    return [
        Record(task="scale", parameters={}, method=method, seed=seed, metrics={"rmsle": error})
        for method, own in errors.items()
        for seed, error in enumerate(own)
    ]


@pytest.mark.parametrize(
    ("levels", "marks", "winner"),
    [
        ({"a": 0.25, "b": 0.3, "unweighted": 1, "oracle": 0}, {"a": "best"}, "a"),
        ({"a": 0.25, "b": 0.253, "c": 0.3, "unweighted": 1}, {"a": "best", "b": "tied"}, None),
        ({"a": 0.98, "b": 2, "unweighted": 1}, {}, None),
        ({"a": 0, "b": 2, "unweighted": 0}, {}, None),
    ],
    ids=["a win", "a tiny gap", "no better than none", "none is exact"],
)
def test_marks(made_up, levels, marks, winner):
    standing = judge_column(made_up(levels, CASE), "rmsle")
    assert (standing.marks, standing.winner) == (marks, winner)
    assert standing.no_better_than_none == (not marks)


def test_one_wild_seed_does_not_make_a_tie():
    standing = judge_column(column(a=[0.34] * 5, wild=[2, 3, 2.5, 4, 229883]), "rmsle")
    assert standing.marks == {"a": "best"}


def test_pairing_sees_a_steady_gap_under_large_differences_between_seeds():
    hardness = np.array([1.0, 50.0, 9.0, 300.0])
    standing = judge_column(column(a=hardness, b=hardness * [1.2, 1.21, 1.19, 1.2]), "rmsle")
    assert (standing.winner, standing.outcomes) == ("a", {"b": "higher"})


def test_a_failed_method_ranks_last_whatever_its_other_seeds(made_up, failing):
    records = failing(made_up({"a": 1, "b": 2, "lucky": 0.1, "oracle": 0}, CASE), "lucky")
    assert judge_column(records, "rmsle").marks == {"a": "best"}
    assert ranks(records, "rmsle").to_dict() == {"a": 1, "b": 2, "lucky": 3}


def test_a_method_of_few_seeds_neither_leads_by_easy_ones_nor_hides_the_rest():
    records = column(early=[1.0, 9.0], steady=[2.0, 4.0], few=[2.5])
    assert judge_column(records, "rmsle").marks == {"steady": "best"}
    records[3] = replace(records[3], status="failed", metrics={})
    assert judge_column(records, "rmsle").marks == {"early": "best"}
    assert ranks(records, "rmsle").to_dict() == {"early": 1, "few": 2, "steady": 3}


def test_one_seed_names_the_lowest_and_claims_nothing():
    standing = judge_column(column(a=[1.0], b=[1.01], c=[1.0], unweighted=[5.0]), "rmsle")
    assert (standing.marks, standing.winner) == ({"a": "best", "c": "best"}, None)


def test_picking_the_lowest_of_equals_rarely_makes_a_winner():
    runs = np.random.default_rng(0).lognormal(0, 1, (150, 3, 5))
    winners = [judge_column(column(a=a, b=b, c=c), "rmsle").winner for a, b, c in runs]
    assert winners.count(None) >= 0.95 * len(runs)
