"""The cases on which claims are judged, and the records of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...sweep.record import Record, setting_name
from ..comparison import scores
from .verdicts import Row

MIN_SEEDS = 3
DIMENSIONS = (2, 10, 30, 50, 100)
TABLES = ("abalone", "billboard_spotify", "cancer_mortality", "computer_activity", "diamond_prices")
ASE_METRICS = ("ase", "ase_q10", "ase_q25", "ase_q50", "ase_q75", "ase_q90")
BASELINES = ("ulsif", "kliep", "d3lhss", "classifier", "nndre", "fdre", "rrnd")


@dataclass(frozen=True)
class Case:
    """One metric on one setting of one task."""

    task: str
    parameters: dict[str, Any]
    metric: str

    @property
    def name(self) -> str:
        setting = f" ({setting_name(self.parameters)})" if self.parameters else ""
        return f"{self.task}{setting}: {self.metric}"


# Fixed, and not read from the records, so that a case which was not run counts as undecided.
DOSE_CASES = [Case("dose_response", {}, metric) for metric in ASE_METRICS]
SHIFT_CASES = [Case("covariate_shift", {"table": table}, "nmse") for table in TABLES]
WEIGHT_CASES = [Case("stabilized_weights", {"d": d}, "rmsle") for d in DIMENSIONS]
PAPER_CASES = [
    *(Case("scale", {"d": d}, "rmsle") for d in (2, 10)),
    *WEIGHT_CASES,
    *DOSE_CASES,
    *(Case("information", {"p": p, "rho": rho}, "mae") for p in (2, 10, 20) for rho in (0.2, 0.8)),
    *SHIFT_CASES,
]


class Results:
    """The records of a run, looked up by case."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = sorted(records, key=_reading_order)
        self._labels = {r.method: r.method_label or r.method for r in self.records}
        self._settings: dict[tuple[str, str], list[Record]] = {}
        for record in self.records:
            self._settings.setdefault(_key(record.task, record.parameters), []).append(record)

    def label(self, method: str) -> str:
        return self._labels.get(method, method)

    def of(self, case: Case) -> list[Record]:
        return self._settings.get(_key(case.task, case.parameters), [])

    def scores(self, case: Case, methods: Sequence[str]) -> pd.DataFrame:
        """Return a row per seed and a column for each of `methods` that has enough evidence.

        A method that lacks a seed has none, since its mean may leave out the hard ones.
        """
        values = scores([r for r in self.of(case) if r.method in methods], case.metric)
        values = values.dropna(axis="columns")
        return values if len(values) >= MIN_SEEDS else values[[]]

    def means(self, case: Case) -> pd.Series:
        """Return each method's mean over the seeds that it finished."""
        return scores(self.of(case), case.metric).mean().dropna()

    def row(self, case: Case, methods: Sequence[str]) -> Row:
        """Start a row of evidence with the means of `methods`."""
        means = self.means(case)
        return {"Case": case.name} | {self.label(m): means.get(m, np.nan) for m in methods}

    def cases(self) -> list[Case]:
        """Return every setting that was run, under the metrics that its task is judged by."""
        return [
            Case(records[0].task, records[0].parameters, metric)
            for records in self._settings.values()
            for metric in _judged_by(records)
        ]


def _judged_by(records: list[Record]) -> list[str]:
    """Return the metrics that count for the records of one setting."""
    if records[0].task == "runtime":
        return ["fit_seconds"]
    found = {metric for record in records for metric in record.metrics}
    downstream = [m for m in (*ASE_METRICS, "mae", "nmse") if m in found]
    if downstream == ["mae"]:  # mutual information is judged by its estimate alone
        return downstream
    return [*downstream, "rmsle"]


def _key(task: str, parameters: dict[str, Any]) -> tuple[str, str]:
    return task, setting_name(dict(sorted(parameters.items())))


def _reading_order(record: Record) -> tuple[Any, ...]:
    """Put d = 2 before d = 10, which the names alone would not."""
    values = [
        (v, "") if isinstance(v, int | float) else (0, str(v)) for v in record.parameters.values()
    ]
    return record.task, values, record.cell
