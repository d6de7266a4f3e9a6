"""Publishing merges, refuses or is interrupted, and never loses a record."""

import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from ppdre.experiments.report import main, publish, writing
from ppdre.experiments.report.results import Results
from ppdre.experiments.sweep.records import Record, in_order, load_run, record_path, write_lines
from ppdre.experiments.sweep.revisions import shipped


def report(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def cell(task="information", method="ulsif", seed=0, mae=1.0, **fields):
    fields = {"profile": "standard", "sampler": {"n_rows": 2000}, "parameters": {}} | fields
    return Record(task=task, method=method, seed=seed, metrics={"mae": mae}, **fields)


OLD = in_order([cell(), cell(seed=1), cell(method="kliep"), cell("mine"), cell("yours")])
NEW = [cell(mae=2.0), cell("mine", mae=2.0), cell("theirs")]
MERGED = in_order(({r.cell: r for r in OLD} | {r.cell: r for r in NEW}).values())


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".work" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture
def run_of(tmp_path):
    numbers = count()

    def write(records):
        folder = tmp_path / f"run{next(numbers)}"
        for record in records:
            write_lines(record_path(folder, record), [record.to_json()])
        return folder

    return write


@pytest.fixture
def tiny_report(monkeypatch):
    tiny = writing.Report(Results([]), [], {Path("results.md"): b"results"})
    monkeypatch.setattr(writing, "_build", lambda *_: tiny)


@pytest.fixture
def target(tmp_path):
    folder = tmp_path / "published"
    for task in {record.task for record in OLD}:
        lines = [record.to_json() for record in OLD if record.task == task]
        write_lines(folder / "records" / f"{task}.jsonl", lines)
    return folder


@pytest.mark.parametrize(
    ("flags", "records", "account"),
    [([], MERGED, "3 kept, 0 dropped"), (["--replace"], NEW, "0 kept, 3 dropped")],
)
def test_only_the_flag_drops_records_and_other_files_survive(
    target, run_of, flags, records, account
):
    others = ["benchmarks/speed.json", "paper/records/mine.jsonl", "records/README", "a.md"]
    for name in others:
        write_lines(target / name, ["kept"])
    result = report(run_of(NEW), "--publish", target, *flags)
    assert f"1 added, 2 replaced, {account}" in result.output
    assert load_run(target).records == records
    assert all((target / name).read_text() == "kept\n" for name in others)
    assert report("--check", target).exit_code == 0


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (cell("theirs", profile="smoke"), "Its profile is 'smoke'"),
        (cell("mine", sampler={"n_rows": 100}), "overwritten with another sampler.n_rows"),
        (cell("mine", estimator={"cv": 2}), "overwritten with another estimator.cv"),
        (cell("mine", data_checksum="other"), "overwritten with another data_checksum"),
        (cell(method_revision=0), "an older revision of the method ulsif"),
        (cell(seed=7, sampler={"n_rows": 100}), "task information would differ in config"),
        (cell(seed=7, estimator={"cv": 2}), "ulsif on information would differ in config"),
    ],
)
def test_an_unlike_run_is_refused_with_the_reason(target, run_of, record, reason):
    before = contents(target)
    result = report(run_of([record]), "--publish", target)
    assert (result.exit_code, reason in result.output) == (1, True)
    assert contents(target) == before


def test_other_code_is_merged_with_a_warning(target, run_of, tiny_report):
    result = report(run_of([cell(method_code="newer")]), "--publish", target)
    assert (result.exit_code, "UNLIKE RUNS" in result.output) == (0, True)


@pytest.mark.parametrize("line", ['{"format_version":1,"ta', cell("yours", mae=5.0).to_json()])
def test_a_line_that_cannot_be_kept_is_never_dropped_silently(target, run_of, tiny_report, line):
    with (target / "records" / "yours.jsonl").open("a") as file:
        file.write(line)
    before, run = contents(target), run_of(NEW)
    refusal = report(run, "--publish", target)
    assert (refusal.exit_code, "yours.jsonl, line 2" in refusal.output) == (1, True)
    assert contents(target) == before
    assert "yours.jsonl, line 2" in report(run, "--publish", target, "--replace").output


def test_a_raised_revision_allows_a_new_config(target, run_of, tiny_report):
    for method in ("kliep", "ulsif"):
        shipped()["method", method]["revision"] = 2
    run = run_of([cell(method="kliep", estimator={"cv": 2}, method_revision=2)])
    output = report(run, "--publish", target).output
    assert "Still stale: 4 records of the method ulsif" in output
    assert "records of the method kliep" not in output


def killed_at(step, work):
    """Do `work` in a process that gets kill -9 before its file operation number `step`."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0
    steps = count()

    def fatal(operation):
        def counted(*arguments, **options):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return operation(*arguments, **options)

        return counted

    try:
        for name in ("fsync", "mkdir", "replace", "unlink"):
            setattr(os, name, fatal(getattr(os, name)))
        Path.open = fatal(Path.open)
        work()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.parametrize(("drop", "after"), [(False, MERGED), (True, NEW)])
def test_a_kill_at_any_point_leaves_one_whole_set(target, run_of, tiny_report, drop, after):
    source, extra = run_of(NEW), run_of([cell("extra")])
    run, found = load_run(source), []
    for step in count():
        copy = shutil.copytree(target, target.with_name(f"copy{step}"))
        if not killed_at(step, lambda: publish.publish(run, source, copy, drop)):  # noqa: B023
            break
        found.append(load_run(copy).records)
        assert found[-1] in (OLD, after)
        publish.publish(load_run(extra), extra, copy, False)
        assert load_run(copy).records == [cell("extra"), *found[-1]]
        assert not (copy / "incoming.jsonl").exists()
    assert (found[0], found[-1]) == (OLD, after)


def test_check_fails_on_an_interrupted_publication(target):
    write_lines(target / "incoming.jsonl", [record.to_json() for record in NEW])
    assert "was interrupted" in report("--check", target).output


def test_two_publishers_keep_each_others_cells(target, run_of, tiny_report, monkeypatch):
    both_have_read, read = threading.Barrier(2), publish._read_published

    def read_and_linger(folder):
        published = read(folder)
        with pytest.raises(threading.BrokenBarrierError):  # the lock keeps the other one out
            both_have_read.wait(0.3)
        return published

    monkeypatch.setattr(publish, "_read_published", read_and_linger)
    added = [replace(OLD[0], seed=seed) for seed in (8, 9)]
    runs = [run_of([record]) for record in added]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda run: publish.publish(load_run(run), run, target, False), runs))
    assert load_run(target).records == in_order([*OLD, *added])
