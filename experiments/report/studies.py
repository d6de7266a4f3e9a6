"""The page of the studies, whose records take no part in the rest of a report."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from ..sweep.records import Record, Run, natural_order
from ..sweep.revisions import without_timings
from . import notes
from .layout import grouped
from .render import escape_markdown, rows_to_markdown
from .wording import Row, format_number

STUDIES_PAGE = "studies.md"
PREFIX = "study_"  # of a study's id
LEGEND = (
    "One seed is one run. A share comes with its 95% interval, which counts runs and not the "
    "intervals within one. An error is a root mean square, and any other figure a mean, each ± its "
    "standard error. A ratio also has its range. The last row pools the settings: by the geometric "
    "mean for errors, and otherwise over all runs."
)


def without_studies(run: Run) -> Run:
    return replace(
        run,
        records=[record for record in run.records if not record.task.startswith(PREFIX)],
        pending=[cell for cell in run.pending if not cell.task.startswith(PREFIX)],
        unavailable={c: why for c, why in run.unavailable.items() if not c.task.startswith(PREFIX)},
    )


def study_records(run: Run) -> list[Record]:
    return [record for record in run.records if record.task.startswith(PREFIX)]


def studies_page(run: Run) -> str | None:
    """Return a table for each study of the run, or None if it has none."""
    if not (records := study_records(run)):
        return None
    missing = {cell: why for cell, why in run.unavailable.items() if cell.task.startswith(PREFIX)}
    remarks = [*notes.profiles(records), *notes.unlike_runs(records), *notes.stale(records)]
    blocks = ["# Studies", LEGEND, *map(escape_markdown, [*remarks, *notes.unavailable(missing)])]
    for task, own in sorted(grouped(records, lambda record: record.task).items()):
        blocks.append(f"## {escape_markdown(own[0].task_label or task)}")
        if finished := [record for record in own if record.ok]:
            blocks.append(rows_to_markdown(_table(finished)))
        blocks += map(escape_markdown, notes.failures(own))
    return "\n\n".join(blocks) + "\n"


def _table(records: list[Record]) -> list[Row]:
    """Return a row for each setting. In the studies of coverage, each interval has its own."""
    records = sorted(records, key=lambda record: natural_order([record.setting]))
    settings = [record.setting for record in records]
    runs = pd.DataFrame([without_timings(record.metrics) for record in records], settings)
    by_setting = dict(iter(runs.groupby(level=0, sort=False)))
    if records[0].task.startswith(f"{PREFIX}coverage"):
        rows = [
            _row(f"{setting}: {_heading(name)}", own[[name]].set_axis(["held_share"], axis=1))
            for setting, own in by_setting.items()
            for name in own.dropna(axis=1, how="all")
        ]
        return [*rows, _row("All", runs.mean(axis=1).to_frame("held_share"))]
    rows = [_row(setting, own) for setting, own in by_setting.items()]
    if 1 < len(by_setting) < len(runs):
        errors = (runs.filter(regex="_error$") ** 2).groupby(level=0).mean() ** 0.5
        typical = {_heading(name): format_number(stats.gmean(errors[name]), 3) for name in errors}
        rows.append(_row("All", runs) | typical)
    return rows


def _row(setting: str, runs: pd.DataFrame) -> Row:
    figures = {name: values.dropna() for name, values in runs.items() if values.count()}
    summaries = {_heading(name): _summary(name, values) for name, values in figures.items()}
    return {"Setting": setting, "Runs": str(max(map(len, figures.values()))), **summaries}


def _heading(name: str) -> str:
    return name.removesuffix("_share").replace("_", " ")


def _summary(name: str, values: pd.Series) -> str:
    mean, error = values.mean(), values.sem()
    if name.endswith("_share"):
        # Clopper and Pearson's interval, which is not empty where every run agrees.
        hits, misses = values.sum(), (1 - values).sum()
        low = stats.beta.ppf(0.025, hits, misses + 1) if hits else 0
        high = stats.beta.ppf(0.975, hits + 1, misses) if misses else 1
        return f"{mean:.1%} ({100 * low:.0f}–{100 * high:.0f})"
    if name.endswith("_error"):
        mean = np.sqrt(np.mean(values**2))
        error = (values**2).sem() / (2 * mean) if mean else 0.0  # by the delta method
    text = format_number(mean, 3)
    if len(values) == 1:
        return text
    extent = f" ({values.min():.2f}–{values.max():.2f})" * name.endswith("_ratio")
    return f"{text} ± {format_number(error, 2)}{extent}"
