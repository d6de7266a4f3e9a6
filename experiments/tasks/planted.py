"""Real rows, sent to the two samples by a known rule, so that their ratio is known."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from scipy.stats import zscore

from ppdre.interface import Floats

from ._arguments import check_number, data_generator
from .ratio import RatioProblem, RatioTask


@dataclass(frozen=True, kw_only=True)
class PlantedSelection(RatioTask):
    """Each row joins the numerator with probability sigmoid(v), and otherwise the denominator.

    v is a signal scaled to `logit_sd` and clipped to ± `logit_limit`. A share `held_out` of the
    rows is kept for scoring, and at most `2 * n_rows` of the rest are used.
    """

    logit_sd: float = 1.2
    logit_limit: float = 4.0
    held_out: float = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("logit_sd", self.logit_sd, above=0)
        check_number("logit_limit", self.logit_limit, above=0)
        check_number("held_out", self.held_out, above=0, below=1)

    def draw(self, seed: int) -> RatioProblem:
        rng, rows = data_generator(seed), self._rows()
        logit = self.logit_sd * zscore(self._signal(rows, rng))
        logit = logit.clip(-self.logit_limit, self.logit_limit)
        chance = expit(logit)
        # Bayes' rule: the odds of a row, over the odds of all the rows.
        log_ratio = logit - np.log(chance.mean() / (1 - chance.mean()))

        held, rest = np.split(rng.permutation(len(rows)), [round(self.held_out * len(rows))])
        held, used = held[: self.n_evaluation], rest[: 2 * self.n_rows]
        joins = rng.random(len(used)) < chance[used]
        return RatioProblem(rows[used[joins]], rows[used[~joins]], rows[held], log_ratio[held])

    @abstractmethod
    def _rows(self) -> Floats: ...

    @abstractmethod
    def _signal(self, rows: Floats, rng: np.random.Generator) -> Floats: ...
