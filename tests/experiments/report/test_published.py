"""The published runs, and what the README quotes from them."""

import re
from pathlib import Path

import pandas as pd

from ppdre.experiments.report.layout import BASELINES
from ppdre.experiments.sweep.records import load_run

ROOT = Path(__file__).parents[3]
PUBLISHED = ROOT / "results" / "published"
README = (ROOT / "README.md").read_text(encoding="utf-8")


def first_table(text):
    header, _rule, *lines = re.search(r"\| Method .*?\n\n", text, re.DOTALL)[0].strip().splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in (header, *lines)]


def test_the_readmes_four_tables_are_the_published_ones():
    published = (PUBLISHED / "paper" / "four_tables.md").read_text(encoding="utf-8")
    left_out = ("Oracle, square root", "Library answer")
    assert first_table(README) == [row for row in first_table(published) if row[1] not in left_out]


def test_the_readme_quotes_the_published_ranks():
    board = pd.read_csv(PUBLISHED / "leaderboard.csv").query("kind == 'ratios'")
    ours = board.set_index("method").loc["logistic_ppdre"]
    quoted = (
        f"among {len(board)} methods is {ours['rank']:.1f}, and {ours.rank_not_gaussian:.1f} on"
    )
    assert quoted in " ".join(README.split())


def test_the_readme_counts_the_published_verdicts():
    page = (PUBLISHED / "results.md").read_text(encoding="utf-8")
    assert re.search(r"we count .*? undecided", page)[0] in " ".join(README.split())


def test_the_authors_eight_methods_ran_the_same_cells_at_the_papers_size():
    records = load_run(PUBLISHED / "paper").records

    def samples(method):
        return {(r.task, r.setting, r.seed) for r in records if r.method == method}

    assert samples("ppdre")
    assert all(samples(method) == samples("ppdre") for method in BASELINES)
    assert all(record.ok and record.profile == "paper" for record in records)
