"""reuse=verified, and leaving the timed cells for later."""

from dataclasses import replace

import pytest

from ppdre.experiments.sweep import published
from ppdre.experiments.sweep.cells import Cell
from ppdre.experiments.sweep.record import Record
from ppdre.experiments.sweep.store import load_run, write_lines
from ppdre.experiments.sweep.vouching import Vouching

SEEDS = "seed=0,1,2"


@pytest.fixture(autouse=True)
def no_published_run(tmp_path, monkeypatch):
    monkeypatch.setattr(published, "FOLDER", tmp_path / "published")


def made(seed, code="old", metrics=None, **fields):
    metrics = metrics or {"mae": 1.0 + seed, "fit_seconds": 3.0}
    fields |= {"method_code": code, "key": f"{code}{seed}"}
    return Record(task="t", parameters={}, method="m", seed=seed, metrics=metrics, **fields)


def waiting(*seeds, timed=False):
    return [Cell(made(seed, "new"), {}, {}, {} if timed else None, ()) for seed in seeds]


def reused(own, theirs=(), timed=False):
    vouching = Vouching(waiting(1, 2, timed=timed), own, list(theirs))
    return [record.seed for record in vouching.reusable()]


OLD = [made(seed) for seed in range(3)]


def test_a_sweep_runs_one_seed_and_reuses_the_published_rest(bench):
    bench.run(SEEDS)
    before = bench.records
    lines = [replace(record, key="old", method_code="old").to_json() for record in before]
    write_lines(published.FOLDER / "records" / "shift.jsonl", lines)
    bench.folder = bench.desk / "again" / "smoke"

    assert bench.run("seed=0,1,2,3", "reuse=verified")
    assert bench.started == ["Line 1 0", "Line 1 3"]
    probe, *adopted, _ = bench.records
    assert [record.verified for record in adopted] == [probe.key] * 2
    assert [r.metrics for r in adopted] == [{"mae": r.metrics["mae"]} for r in before[1:]]
    assert "UNLIKE" not in bench.tables["table2_mae"]


@pytest.mark.parametrize(
    ("again", "seeds"),
    [
        (made(0, "new", {"mae": 1.0, "fit_seconds": 9.0}), [1, 2]),
        (made(0, "new", {"mae": 1.00001}), []),
        (made(0, "new", {"mae": 1.0, "added": 1.0}), []),
        (made(0, "new", status="failed"), []),
        (made(0, "new", verified="key"), []),
        (made(0, "new", estimator={"cv": 2}), []),
        (made(7, "new"), []),
    ],
)
def test_only_a_fresh_run_that_agrees_vouches(again, seeds):
    assert reused([*OLD, again]) == reused([again], OLD) == seeds


def test_a_seed_speaks_only_for_the_code_that_made_it():
    own = [*OLD[:2], made(2, "older"), made(0, "new")]
    assert reused(own) == [1]
    assert [cell.blank.seed for cell in Vouching(waiting(1, 2), own, []).probes()] == [2]


def test_published_records_of_todays_code_are_tried_too():
    theirs = [made(seed, "new") for seed in range(3)]
    assert (reused([], theirs), reused(theirs[:1], theirs)) == ([], [1, 2])


def test_timed_stale_and_failed_records_are_not_reused():
    assert not reused([*OLD, made(0, "new")], timed=True)
    assert reused([OLD[0], made(1, status="timeout"), OLD[2], made(0, "new")]) == [2]
    write_lines(published.FOLDER / "stale.yaml", ["- {method: m, reason: Changed.}"])
    assert not reused([made(0, "new")], OLD)


def test_timed_cells_can_wait_for_an_idle_machine(bench):
    assert bench.run("timed_tasks=[shift]", "skip_timed=true")
    assert (bench.started, len(load_run(bench.folder).pending)) == ([], 1)
