"""A number with its standard error, and how that error is worked out."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import stats

from .._core.checks import check_fraction
from .._core.types import Floats, Integers
from .._weights.diagnosis import Diagnosis
from .._weights.findings import Fault, Finding, warning_lines
from .._weights.weighting import FittedWeights

NOTABLE_SHIFT = 0.25  # in standard errors


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """The outcome of `target_mean` or `treatment_effect`. Print it for a report.

    Attributes
    ----------
    estimate, standard_error : float
        The error covers sampling noise in every sample, and respects groups and design weights.
    unadjusted : float
        The source's own mean, or the plain difference between the arms.
    weights : ndarray
        The weight of each row, at mean 1.
    diagnosis : Diagnosis
        Whether those weights can be trusted.
    description : str
        What was estimated.
    """

    estimate: float
    standard_error: float
    unadjusted: float
    weights: Floats
    diagnosis: Diagnosis
    description: str
    _freedom: float = field(kw_only=True)
    _limits: tuple[float, float] = field(kw_only=True)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the lower and the upper confidence limit."""
        margin = critical_value(level, self._freedom) * self.standard_error
        low, high = np.clip([self.estimate - margin, self.estimate + margin], *self._limits)
        return float(low), float(high)

    def __repr__(self) -> str:
        return "\n".join([*self._lines(), *warning_lines(self.diagnosis.warnings)])

    def _lines(self) -> list[str]:
        found, text = self.diagnosis, partial(rounded, error=self.standard_error)
        return [
            self.description,
            f"Estimate                {text(self.estimate)}",
            f"Standard error          {text(self.standard_error)}",
            f"95% interval            {' to '.join(map(text, self.interval()))}",
            f"Unadjusted              {text(self.unadjusted)}",
            f"Effective sample size   {found.effective_sample_size:,.0f} of {found.n_source:,}",
        ]


def rounded(value: float, error: float) -> str:
    """Write a number to the second digit of its error."""
    if not 1e-8 < error < np.inf:
        return f"{value:.6g}"
    return f"{value:z,.{max(1 - int(np.floor(np.log10(error))), 0)}f}"


def critical_value(level: float, freedom: float | Floats) -> Floats:
    check_fraction("level", level)
    return stats.t.ppf((1 + level) / 2, freedom)


def group_totals(influence: Floats, groups: Integers | None) -> Floats:
    """Sum each group's rows, scaled so that the squares add up to an unbiased variance."""
    if groups is None:
        return influence
    _, numbers = np.unique(groups, return_inverse=True)
    totals = np.zeros((numbers.max() + 1, *influence.shape[1:]))
    np.add.at(totals, numbers, influence)
    return totals * np.sqrt(len(totals) / max(len(totals) - 1, 1))


def degrees_of_freedom(totals: Floats) -> Floats:
    """Satterthwaite's, for the sum of squares of each column. Few large terms give few."""
    squares = (totals / np.maximum(np.abs(totals).max(axis=0), 1e-300)) ** 2
    freedom = 3 * squares.sum(axis=0) ** 2 / np.maximum(np.sum(squares**2, axis=0), 1e-300)
    return np.clip(freedom, 1, max(len(totals) - 1, 1))


def sampling_error(influence: Floats, groups: Integers | None) -> tuple[float, float]:
    """Return a standard error and its degrees of freedom, from each row's part of the error."""
    totals = group_totals(influence, groups)
    return float(np.linalg.norm(totals)), float(degrees_of_freedom(totals))


def outcome_limits(outcomes: Floats) -> tuple[float, float]:
    """The mean of an outcome with two values, such as 0 and 1, lies between them."""
    low, high = float(outcomes.min()), float(outcomes.max())
    return (low, high) if np.isin(outcomes, [low, high]).all() else (-np.inf, np.inf)


def moved_by_adjustments(fitted: FittedWeights, shift: float, error: float) -> tuple[Finding, ...]:
    if not fitted.adjustments or abs(shift) <= NOTABLE_SHIFT * error:
        return ()
    text = (
        f"The estimate is moved by {rounded(shift, error)} through {fitted.adjustments}. That is "
        "bias, which the interval does not cover: do without."
    )
    return (Finding(Fault.ADJUSTED, text),)
