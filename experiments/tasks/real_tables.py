"""Real rows, sent to the two samples by a known rule."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata, zscore

from ppdre.interface import Floats, check_choice

from ._arguments import check_number, data_generator
from .catalogue import TABLES
from .ratio import RatioProblem, RatioTask
from .regression import RegressionTable

SHIFTS = ("linear", "folded", "steps")


@dataclass(frozen=True, kw_only=True)
class RealTable(RatioTask):
    """Each row joins the numerator with probability sigmoid(v), and otherwise the denominator.

    v is "linear" in the columns; "folded", the absolute value of a linear function of their
    ranks; or "steps", a threshold on one column plus a product of thresholds on two more.
    A share of the table is held out for scoring, and at most `2 * n_rows` of the rest are used.
    """

    table: str = "abalone"
    shift: str = "linear"
    logit_sd: float = 1.2
    logit_limit: float = 4.0
    held_out: float = 0.25
    min_step_share: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("table", self.table, TABLES)
        check_choice("shift", self.shift, SHIFTS)
        check_number("logit_sd", self.logit_sd, above=0)
        check_number("logit_limit", self.logit_limit, above=0)
        check_number("held_out", self.held_out, above=0, below=1)
        check_number("min_step_share", self.min_step_share, above=0, below=0.5)

    def data_checksum(self) -> str:
        return RegressionTable(self.table).checksum()

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        rows, _ = RegressionTable(self.table).load()
        logit = self.logit_sd * zscore(self._signal(rows, rng))
        logit = logit.clip(-self.logit_limit, self.logit_limit)
        chance = expit(logit)
        # Bayes' rule: the odds of a row, over the odds of the whole table.
        log_ratio = logit - np.log(chance.mean() / (1 - chance.mean()))

        held, rest = np.split(rng.permutation(len(rows)), [round(self.held_out * len(rows))])
        held, used = held[: self.n_evaluation], rest[: 2 * self.n_rows]
        joins = rng.random(len(used)) < chance[used]
        return RatioProblem(rows[used[joins]], rows[used[~joins]], rows[held], log_ratio[held])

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
