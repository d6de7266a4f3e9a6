from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner

from ppdre.experiments.report import main
from ppdre.experiments.report.results import Case
from ppdre.experiments.sweep.records import (
    CellId,
    Planned,
    Record,
    load_run,
    record_path,
    update_plan,
    write_lines,
)


def report(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "standard"
    common = {"task": "information", "parameters": {"p": 2, "rho": 0.8}, "seed": 0}
    for record in [
        Record(**common, method="ulsif", metrics={"mae": 9.0}, key="old", finished="1"),
        Record(**common, method="ulsif", metrics={"mae": 0.25}, key="new", finished="2"),
        Record(**common, method="kliep", status="timeout", reason="Too slow.", key="k"),
    ]:
        write_lines(record_path(folder, record), [record.to_json()])
    return folder


def test_report_writes_the_current_records_and_prints_a_summary(folder):
    (folder / "table1_ase.md").write_text("of records that are gone")
    result = report(folder)
    assert result.exit_code == 0
    assert all(text in result.output for text in ("ulsif", "Too slow.", "results.md"))
    assert len(result.output.splitlines()) < 15
    assert all(
        text in (folder / "table2_mae.md").read_text() for text in ("**0.250**", "1 timeout")
    )
    assert {path.suffix for path in folder.glob("table2_mae.*")} == {".csv", ".md", ".tex"}
    assert not (folder / "table1_ase.md").exists()
    cells = pd.read_csv(folder / "cells.csv")
    assert list(cells) == ["task", "setting", "method", "seed", "status", "metric", "value"]
    assert list(cells["status"]) == ["timeout", "ok"]


def test_methods_leaves_only_those_rows_and_the_records_as_they_are(tmp_path, made_up):
    levels = {
        "ulsif": 1,
        "knn[k=5,p=2]": 2,
        "knn[k=9,p=2]": 2,
        "tre": 3,
        "unweighted": 1,
        "oracle": 1,
    }
    records = made_up(levels, [Case("covariate_shift", {}, "nmse")])
    write_lines(tmp_path / "records" / "all.jsonl", [record.to_json() for record in records])
    for listed, rows in [
        ("tre, knn", ["tre", "knn[k=5,p=2]", "knn[k=9,p=2]"]),
        ("knn[k=5,p=2],ulsif", ["ulsif", "knn[k=5,p=2]"]),
    ]:
        assert report(tmp_path, "--methods", listed).exit_code == 0
        assert list(pd.read_csv(tmp_path / "table3_nmse.csv")["method"]) == rows
        assert list(pd.read_csv(tmp_path / "four_tables.csv")["Method"]) == rows
    assert "the true weights beat none on" in (tmp_path / "table3_nmse.md").read_text()
    assert "claims" not in (tmp_path / "results.md").read_text()
    assert len(load_run(tmp_path).records) == len(records)


def test_methods_takes_the_word_for_the_papers_eight(tmp_path, wide_run):
    records = [record for record in wide_run if record.task == "confounded_dose"]
    write_lines(tmp_path / "records" / "all.jsonl", [record.to_json() for record in records])
    assert report(tmp_path, "--methods", "paper,oracle").exit_code == 0
    assert len(pd.read_csv(tmp_path / "table1_ase.csv")) == 9


def test_methods_refuses_a_name_that_the_run_lacks(folder):
    result = report(folder, "--methods", "ulsif,klip")
    assert result.exit_code == 1
    assert "no method 'klip'. Choose from: ulsif, kliep." in result.output
    assert not (folder / "results.md").exists()


def test_publish_then_check(folder):
    published = folder.with_name("published")
    (published / "benchmarks").mkdir(parents=True)
    (published / "benchmarks" / "speed.json").write_text("{}")
    assert report(folder, "--publish", published).exit_code == 0
    assert load_run(published).records == load_run(folder).records
    assert (published / "benchmarks" / "speed.json").exists()
    assert report("--check", published).exit_code == 0

    (published / "table2_mae.md").write_text("edited")
    result = report("--check", published)
    assert result.exit_code == 1
    assert "changes table2_mae.md." in result.output
    assert (published / "table2_mae.md").read_text() == "edited"


def test_a_run_at_the_papers_size_is_published_inside_and_leads_the_outer_page(folder):
    published, larger = folder.with_name("published"), folder.with_name("paper")
    record = replace(load_run(folder).records[1], profile="paper", metrics={"mae": 0.125})
    write_lines(record_path(larger, record), [record.to_json()])
    assert report(folder, "--publish", published).exit_code == 0
    assert report(larger, "--publish", published / "paper").exit_code == 0
    assert "changes results.md." in report("--check", published).output

    assert report(published).exit_code == report(larger).exit_code == 0

    outer, inner, alone = (
        (f / "results.md").read_text() for f in (published, published / "paper", larger)
    )
    assert ["## The authors' claims" in page for page in (outer, inner, alone)] == [
        True,
        False,
        True,
    ]
    assert ("| 0.125" in outer, "(paper/results.md)" in outer) == (True, True)
    assert "(../results.md)" in inner
    assert "0.250" in (published / "table2_mae.md").read_text()


def test_unfinished_run_has_a_status_and_is_not_published(folder):
    update_plan(folder, {CellId("scale", "d=2", "ulsif", 0): Planned("key")}, [])
    assert "pending: scale [d=2] ulsif seed 0" in report("--status", folder).output
    result = report(folder, "--publish", folder.with_name("published"))
    assert (result.exit_code, "not finished" in result.output) == (1, True)
    assert not folder.with_name("published").exists()


def test_folder_of_runs_is_answered_with_their_names(folder):
    result = report(folder.parent)
    assert result.exit_code == 1
    assert f"Name one run: {folder}" in result.output


@pytest.mark.parametrize("line", ['["scale", "d=2", "ulsif", 0, "key", null]', "not JSON"])
def test_a_plan_of_a_newer_format_is_refused(folder, line):
    write_lines(folder / "plan.jsonl", ['{"format_version": 2}', line])
    result = report("--status", folder)
    assert (result.exit_code, "newer release" in result.output) == (1, True)
