"""Selections planted on the regression tables."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata, zscore

from ppdre.interface import Floats, check_choice

from ._arguments import check_number
from .catalogue import TABLES
from .planted import PlantedSelection
from .regression import RegressionTable

SHIFTS = ("linear", "folded", "steps")


@dataclass(frozen=True, kw_only=True)
class RealTable(PlantedSelection):
    """A selection planted on a regression table.

    v is "linear" in the columns; "folded", the absolute value of a linear function of their
    ranks; or "steps", a threshold on one column plus a product of thresholds on two more.
    """

    table: str = "abalone"
    shift: str = "linear"
    min_step_share: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("table", self.table, TABLES)
        check_choice("shift", self.shift, SHIFTS)
        check_number("min_step_share", self.min_step_share, above=0, below=0.5)

    def data_checksum(self) -> str:
        return RegressionTable(self.table).checksum()

    def _rows(self) -> Floats:
        return RegressionTable(self.table).load()[0]

    def _signal(self, rows: Floats, rng: np.random.Generator) -> Floats:
        if self.shift == "linear":
            return rows @ rng.standard_normal(rows.shape[1])
        if self.shift == "folded":
            return np.abs(zscore(rankdata(rows, axis=0)) @ rng.standard_normal(rows.shape[1]))
        steps = (rows > np.median(rows, axis=0)).astype(float)
        # A threshold that few rows pass would leave the samples all but equal.
        usable = np.flatnonzero(steps.mean(axis=0) >= self.min_step_share)
        first, second, third = steps[:, rng.choice(usable, 3, replace=False)].T
        return first + second * third
