from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest

from ppdre.experiments import tasks
from ppdre.experiments.report.figures import (
    CRITICAL_DIFFERENCE,
    FIGURES,
    Palette,
    convergence,
    critical_difference,
    draw_figures,
    error_against_dimension,
    heat_maps,
)
from ppdre.experiments.report.layout import APART, EIGHT, METHOD_ORDER, NO_TREES, OURS
from ppdre.experiments.report.leaderboard import rank_methods
from ppdre.experiments.report.results import Case, Results
from ppdre.experiments.sweep.records import Record


def record(task, parameters, method="ppdre", seed=0, rmsle=1.0, **fields):
    metrics = {"rmsle": rmsle, "fit_seconds": 2.0, "fit_cpu_seconds": 2.0}
    return Record(
        task=task, parameters=parameters, method=method, seed=seed, metrics=metrics, **fields
    )


@pytest.fixture(scope="module")
def records():
    heights = tasks.Scale(n_rows=50).run(tasks.Reference.ORACLE, 0).curves
    curves = tasks.DoseResponse(n_rows=100).run(tasks.Reference.ORACLE, 0).curves
    made = [
        record("scale", {"d": 2}, curves=heights),
        record("dose_response", {}, curves=curves),
        record("confounded_dose", {}, curves=curves),
        record("runtime", {"d": 2}),
        record("wide_planted", {"table": "banking_minilm", "shift": "line"}),
        *(record("stabilized_weights", {"d": d}, rmsle=d) for d in (10, 2)),
        *(record("convergence", {"d": 2, "n_rows": n}, rmsle=n**-0.5) for n in (100, 400)),
    ]
    return made + [replace(r, method="mine", method_label=r"_$\bad{$") for r in made]


def test_rebuilding_gives_the_same_bytes_in_any_order_and_style(records):
    boards = rank_methods(Results(records))
    first = draw_figures(records, boards)
    assert list(first) == [CRITICAL_DIFFERENCE, *FIGURES]
    with mpl.rc_context({"font.size": 20, "savefig.bbox": "tight"}):
        assert draw_figures(records[::-1], boards) == first


def test_a_figure_without_records_is_skipped(records):
    assert list(draw_figures([r for r in records if r.task == "runtime"])) == ["error_against_time"]
    failed = [replace(r, status="failed", metrics={}, curves={}) for r in records]
    undrawable = [
        record("stabilized_weights", {"d": 2}, "oracle", rmsle=0.0),
        record("stabilized_weights", {"d": 2}, "rrnd", rmsle=np.inf),
        record("convergence", {"other": "x"}),
        record("mine", {}),
    ]
    assert draw_figures(failed + undrawable) == {}


def test_lines_show_the_means_and_the_slopes(records):
    more = [*records, record("stabilized_weights", {"d": 2}, seed=1, rmsle=4.0)]
    ax = error_against_dimension(more, Palette.of(more)).axes[0]
    assert ax.lines[0].get_xydata().tolist() == [[2, 3], [10, 10]]
    ax = convergence(records, Palette.of(records)).axes[0]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["−0.50", "−0.50"]


def test_a_figure_has_the_eight_ours_the_users_and_the_best_of_the_others():
    errors = dict.fromkeys(METHOD_ORDER, 2.0) | {NO_TREES: 0.1, "tre": 0.5, "mine": 3.0}
    del errors["ppdre_rescaled"], errors["balanced_weights"]
    every = [record("stabilized_weights", {"d": 2}, m, rmsle=e) for m, e in errors.items()]

    def drawn(records, named=()):
        figure = error_against_dimension(records, Palette.of(records, named))
        return {text.get_text() for text in figure.legends[0].get_texts()}

    assert drawn(every) == {*EIGHT, OURS, "tre", "mine"}
    assert drawn(every, {"knn"}) == {*EIGHT, OURS, "tre", "mine", "knn"}
    few = [r for r in every if r.method in ("ppdre", "tre", "knn", "rulsif")]
    assert len(drawn(few)) == 4


def test_the_truth_comes_first_and_sets_the_colour_scale(records):
    truth = replace(records[0], method="oracle")
    wild = replace(records[0], curves=truth.curves | {"map": np.multiply(truth.curves["map"], 50)})
    axes = heat_maps([wild, truth], Palette.of([wild, truth])).axes
    assert axes[0].get_title() == "Truth"
    assert axes[1].collections[0].get_clim() == (-6, 1)


def test_each_method_has_its_own_look_whoever_else_is_there():
    shipped, users = [*METHOD_ORDER, *APART], [f"mine{j}" for j in range(10)]
    looks = Palette.of([record("scale", {}, method) for method in shipped + users]).looks
    assert len({looks[method].colour for method in shipped}) == len(shipped)
    assert len({looks[method].marker for method in shipped}) == len(shipped)
    assert len({(look.colour, look.marker) for look in looks.values()}) == len(looks)
    assert Palette.of([record("scale", {}, "rrnd")]).looks["rrnd"] == looks["rrnd"]


def test_the_critical_difference_plot_draws_each_rank_and_bar(made_up):
    records = made_up({"a": 1, "b": 2, "c": 2.02, "d": 3}, [Case("scale", {}, "rmsle")])
    (ax,) = critical_difference(rank_methods(Results(records)), Palette.of(records)).axes
    assert [text.get_text() for text in ax.texts] == ["a  1.0", "b  2.5", "2.5  c", "4.0  d"]
    bars = [list(line.get_xdata()) for line in ax.lines if line.get_color() == "black"]
    assert bars == [[2.5, 2.5]]
