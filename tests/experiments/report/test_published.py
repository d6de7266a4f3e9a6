"""The published runs, and what the README quotes from them."""

import re
from pathlib import Path

import pandas as pd
import pytest

from ppdre.experiments.sweep.store import load_run

ROOT = Path(__file__).parents[3]
PUBLISHED = ROOT / "results" / "published"
RANKED = ["dose_response", "information", "covariate_shift", "hidden_ridges", "real_tables"]


def test_the_readmes_table_is_the_published_one():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    _header, _rule, *lines = re.search(r"\| Method \|.*?\n\n", readme, re.DOTALL)[0].splitlines()
    rows = [line.replace("*", "").strip("| ").split(" | ") for line in lines if line]
    ranks = pd.read_csv(PUBLISHED / "mean_ranks.csv", index_col=["label", "task"])["mean"]
    minutes = pd.read_csv(PUBLISHED / "table4_runtime.csv", index_col=["label", "setting"])["mean"]

    assert {row[0] for row in rows} == set(ranks.index.unique("label"))
    for label, *shown, seconds in rows:
        assert shown == [f"{ranks[label, task]:.1f}" for task in RANKED]
        assert float(seconds) == pytest.approx(60 * minutes[label, "d=30"], abs=0.005)


def test_the_paper_trial_proves_every_published_method():
    trial = load_run(PUBLISHED / "paper-trial").records

    assert {record.method for record in trial} == {r.method for r in load_run(PUBLISHED).records}
    assert all(record.ok and record.profile == "paper" for record in trial)
