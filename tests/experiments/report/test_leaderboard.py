from dataclasses import replace

import pytest

from ppdre.experiments.report.leaderboard import rank_methods
from ppdre.experiments.report.render import to_markdown
from ppdre.experiments.report.results import Case, Results
from ppdre.experiments.report.sheets import build_sheets

LEVELS = {"a": 1, "b": 2, "c": 3, "unweighted": 4}
SCALE, RIDGES, CHASM = ([Case(task, {}, "rmsle")] for task in ("scale", "hidden_ridges", "chasms"))


def board(records):
    return rank_methods(Results(records))[0]


def leaderboard(records):
    results = Results(records)
    return build_sheets(results, rank_methods(results))[0]


def test_ranks_tie_within_the_minimum_effect_and_bars_join_the_ties(made_up):
    ranked = board(made_up(LEVELS | {"b": 1.02, "oracle": 0}, SCALE + RIDGES))
    assert ranked.ranks == pytest.approx({"a": 1.5, "b": 1.5, "c": 3, "unweighted": 4})
    assert ranked.groups() == [["a", "b"]]


def test_bars_overlap_along_a_chain_of_small_steps(made_up):
    ranked = board(made_up({"a": 1, "b": 1.04, "c": 1.08, "d": 2}, SCALE))
    assert ranked.groups() == [["a", "b"], ["b", "c"]]


def test_a_task_has_one_vote_however_many_settings_and_seeds(made_up):
    many = [Case("scale", {"d": d}, "rmsle") for d in range(6)]
    records = made_up({"a": 1, "b": 2}, many, 11) + made_up({"a": 2, "b": 1}, RIDGES, 3)
    assert board(records).ranks == pytest.approx({"a": 1.5, "b": 1.5})


@pytest.mark.parametrize("absent", ["a", "b", "c"])
def test_sitting_out_a_hard_task_moves_no_rank(made_up, absent):
    hard = {method: 100 * level for method, level in LEVELS.items() if method != absent}
    records = made_up(LEVELS, SCALE + RIDGES) + made_up(hard, CHASM)
    assert board(records).ranks == pytest.approx(LEVELS)
    marked = [row["Method"] for row in leaderboard(records).rows if "‡" in row["Ratios: rank"]]
    assert marked == [absent]


def test_a_method_of_one_easy_task_is_not_ranked(made_up):
    records = made_up(LEVELS, SCALE + RIDGES + CHASM) + made_up({"picky": 0.1}, SCALE)
    assert board(records).ranks == pytest.approx(LEVELS)
    assert "more than half of the tasks" in to_markdown(leaderboard(records))


def test_a_task_with_no_known_metric_or_an_exact_unweighted_is_not_ranked(made_up):
    unranked = [Case("mine", {}, "my_score"), Case("no_shift", {}, "rmsle")]
    assert list(board(made_up(LEVELS, SCALE + unranked)).tasks) == ["scale"]


def test_a_failed_run_loses_to_everyone(made_up, failing):
    assert board(failing(made_up(LEVELS, SCALE), "a")).ranks["a"] == pytest.approx(1 + 3 / 5)


def test_methods_that_give_only_weights_are_ranked_on_weights_alone(wide_run):
    ratios, weights = rank_methods(Results(wide_run))
    assert set(weights.ranks) - set(ratios.ranks) == {
        "kmm",
        "entropy_balancing",
        "balanced_weights",
    }
    assert list(weights.tasks) == ["confounded_dose", "misspecified_shift", "target_mean"]
    assert board([r for r in wide_run if r.method != "kmm"]).ranks == ratios.ranks


def test_the_first_is_bold_only_if_it_beats_unweighted(made_up):
    records = [replace(r, method_label=f"{r.method}|") for r in made_up(LEVELS, SCALE, noise=0)]
    line = " ".join(to_markdown(leaderboard(records)).splitlines()[4].split())
    assert line == r"| a\| | **1.0** | 0.25 (0.25–0.25) | 1 of 1 |"
    assert "**" not in to_markdown(leaderboard(made_up({"a": 0.99, "unweighted": 1}, SCALE)))


def test_a_first_place_that_rests_on_one_task_is_not_claimed(made_up):
    records = made_up(LEVELS | {"b": 0.5}, SCALE) + made_up(LEVELS | {"b": 3.5}, RIDGES)
    assert next(iter(board(records).ranks)) == "a"
    page = to_markdown(leaderboard(records))
    assert "**" not in page
    assert "no first place is claimed, since it goes to b without hidden_ridges" in page


def test_rows_that_stand_apart_are_not_ranked(made_up):
    apart = {"oracle_root": 0.1, "ppdre_answer": 0.1}
    records = made_up(LEVELS | apart, [Case("target_mean", {}, "error")])
    assert board(records).ranks == pytest.approx(LEVELS)


def test_information_is_ranked_by_the_ratio_where_it_is_known(made_up):
    lucky = made_up({"lucky": 0.1, "right": 1}, [Case("information", {}, "mae")])
    assert list(board(lucky).ranks) == ["lucky", "right"]
    for record in lucky:
        record.metrics["rmsle"] = 1 / record.metrics["mae"]
    assert list(board(lucky).ranks) == ["right", "lucky"]
