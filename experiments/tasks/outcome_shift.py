"""Real tables shifted partly along their outcome, so that ignoring the shift has a price."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import zscore
from sklearn.linear_model import Ridge

from ppdre import target_mean
from ppdre.interface import Floats

from ._arguments import check_number
from .selection import BiasedSplit, SelectionTask


@dataclass(frozen=True, kw_only=True)
class OutcomeShift(SelectionTask):
    """The logit of selection mixes a linear prediction of the outcome with a random direction.

    It depends on the columns alone, so the outcome's law given them is the same in both samples.

    Parameters
    ----------
    table, target, read, n_rows, logit_sd
        As in `SelectionTask`.
    logit_limit : float
        The logit is clipped to ± this.
    outcome_share : float
        The prediction's share of the variance of the two parts.
    """

    logit_sd: float = 1.5
    logit_limit: float = 3.0
    outcome_share: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("logit_limit", self.logit_limit, above=0)
        check_number("outcome_share", self.outcome_share, above=0, below=1)

    def _logit(self, rows: Floats, target: Floats, rng: np.random.Generator) -> Floats:
        along = zscore(Ridge().fit(rows, target).predict(rows))
        across = rows @ rng.standard_normal(rows.shape[1])
        # On correlated columns, a random direction could otherwise cancel the first part.
        across -= np.mean(across * along) * along
        across /= across.std() or 1.0
        mixed = np.sqrt(self.outcome_share) * along + np.sqrt(1 - self.outcome_share) * across
        return np.clip(-self.logit_sd * mixed, -self.logit_limit, self.logit_limit)


@dataclass(frozen=True, kw_only=True)
class TargetMean(OutcomeShift):
    """`error` is the gap from the weighted training mean to the test mean, in the test's sd."""

    def _score(self, split: BiasedSplit, weights: Floats) -> dict[str, float]:
        return _error(split, float(np.average(split.training_target, weights=weights)))

    def _answer(self, split: BiasedSplit, seed: int) -> dict[str, float]:
        mean = target_mean(split.training_target, split.training, split.test, random_state=seed)
        return _error(split, mean.estimate)


@dataclass(frozen=True, kw_only=True)
class MisspecifiedShift(OutcomeShift):
    """`nmse` is the test error of a weighted ridge regression, too simple for the table."""

    penalty: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("penalty", self.penalty, above=0)

    def _score(self, split: BiasedSplit, weights: Floats) -> dict[str, float]:
        return split.weighted_fit(Ridge(self.penalty), weights)

    def _answer(self, split: BiasedSplit, seed: int) -> dict[str, float]:
        return split.adapted_fit(Ridge(self.penalty), seed)


def _error(split: BiasedSplit, mean: float) -> dict[str, float]:
    return {"error": float(abs(mean - split.test_target.mean()) / split.test_target.std())}
