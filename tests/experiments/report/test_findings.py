"""The sentences that open the results page."""

import re
from dataclasses import replace
from pathlib import Path

from ppdre.experiments.report.claims import DOSE_CASES, SHIFT_CASES, WEIGHT_CASES
from ppdre.experiments.report.layout import EIGHT, NO_TREES, OURS
from ppdre.experiments.report.leaderboard import rank_methods
from ppdre.experiments.report.page import Page, results_page
from ppdre.experiments.report.results import Case, Results
from ppdre.experiments.report.writing import write_report
from ppdre.experiments.sweep.records import Record, Run


def found(records, **parts):
    results = Results(records)
    page = results_page(Page(results, rank_methods(results), **parts))
    return page.partition("## What was found")[2].partition("\n## ")[0]


def test_the_leaders_are_named_with_and_without_the_gaussian_tasks(made_up):
    levels = {method: 9.0 + 2 * j for j, method in enumerate(EIGHT[::-1])}
    normal = [Case(task, {}, "rmsle") for task in ("scale", "chasms")]
    records = made_up(levels | {OURS: 1, NO_TREES: 2, "tre": 4}, normal)
    records += made_up(levels | {OURS: 2, NO_TREES: 4, "tre": 1}, [Case("shapes", {}, "rmsle")])

    text = found(records)

    assert f"those of {OURS} (1.3), tre (2.3) and {EIGHT[-1]} (4.0)." in text
    assert f"Without the Gaussian tasks, they are those of tre (1.0), {OURS} (2.0) and" in text
    assert f"{EIGHT[-1]} (4.0) leads the paper's eight, and ppdre (11.0) is number 8." in text


def test_counts_the_settings_on_which_ours_is_the_plug_in(made_up):
    records = made_up({OURS: 1.005, "gaussian": 1}, WEIGHT_CASES[:3], noise=0)
    records += made_up({OURS: 0.98, "gaussian": 1}, WEIGHT_CASES[3:], noise=0)
    assert "In 3 of their 5 settings" in found(records)


def test_says_what_the_librarys_answers_are_made_of(made_up):
    records = made_up({"ppdre_answer": 2, "unweighted": 2}, SHIFT_CASES[:2], noise=0)
    records += made_up({"ppdre_answer": 1, "unweighted": 2}, [SHIFT_CASES[2], DOSE_CASES[0]])
    study = Record(task="study_dose_form", parameters={}, method="ppdre_answer", seed=0)
    studies = [replace(study, metrics={"ase": x, "ase_without_the_form": 2 * x}) for x in (1, 2)]

    text = found(records, studies=studies)

    assert "declines to weight on 10 of 15 samples" in text
    assert "Without that form its ASE is 3.0, against 1.5." in text


def test_every_link_of_the_page_leads_somewhere(wide_run, tmp_path):
    files = write_report(Run(wide_run, [], {}, []), tmp_path).files
    page = files[Path("results.md")].decode()
    headings = re.findall(r"^#+ (.+)$", page, re.MULTILINE)
    anchors = {"#" + re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
    targets = set(re.findall(r"\]\((.+?)\)", page))
    assert len(targets) > 20
    assert targets <= anchors | set(map(str, files))
