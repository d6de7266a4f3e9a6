"""Estimates as sums of their rows' influences, so that arithmetic carries their errors along."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import stats
from scipy.sparse import csr_array

from .._core.types import Floats, Integers


@dataclass(frozen=True, eq=False)
class Linear:
    """A number whose error is the sum of independent terms.

    `influence` has a term for each row, or for each group. `bias` has one for each coefficient of
    the regression, whose shrinkage is bias wherever the weights leave that feature unbalanced.
    """

    value: float
    influence: Floats
    bias: Floats

    @classmethod
    def of(
        cls, value: float, influence: Floats, groups: Integers | None, bias: Floats | None = None
    ) -> Self:
        totals = group_totals(influence, groups)
        return cls(float(value), totals, np.empty(0) if bias is None else bias)

    def __sub__(self, other: Self) -> Self:
        size = max(len(self.bias), len(other.bias))
        first, second = (np.pad(each.bias, (0, size - len(each.bias))) for each in (self, other))
        return type(self)(
            self.value - other.value, self.influence - other.influence, first - second
        )

    def through(self, value: float, slope: float) -> Self:
        """Return a function of this number, given the function's value and slope there."""
        return replace(self, value=value, influence=slope * self.influence, bias=slope * self.bias)

    def moved(self, shift: float, doubts: float | Floats) -> Self:
        """Return this number plus `shift`, with further terms of bias."""
        return replace(self, value=self.value + shift, bias=np.append(self.bias, doubts))

    @cached_property
    def error(self) -> float:
        return float(np.hypot(np.linalg.norm(self.influence), np.linalg.norm(self.bias)))

    @cached_property
    def freedom(self) -> float:
        return float(degrees_of_freedom(self.influence))

    def limits(self, tail: float) -> tuple[float, float]:
        """Return the limits that each miss with the chance `tail`."""
        margin = stats.t.isf(tail, self.freedom) * self.error
        return self.value - margin, self.value + margin


def covariance(numbers: Sequence[Linear]) -> Floats:
    size = max(len(number.bias) for number in numbers)
    terms = np.array(
        [np.append(n.influence, np.pad(n.bias, (0, size - len(n.bias)))) for n in numbers]
    )
    return terms @ terms.T


def variances(design: Floats, covariance: Floats) -> Floats:
    """Return those of `design @ values`, given the covariance of the values."""
    return np.sum(design @ covariance * design, axis=-1).clip(0)


def group_totals(influence: Floats, groups: Integers | None) -> Floats:
    """Sum each group's rows, scaled so that the squares add up to an unbiased variance."""
    if groups is None:
        return influence
    _, numbers = np.unique(groups, return_inverse=True)
    rows = np.arange(len(numbers))
    totals = csr_array((np.ones(len(rows), influence.dtype), (numbers, rows))) @ influence
    return totals * (len(totals) / max(len(totals) - 1, 1)) ** 0.5


def degrees_of_freedom(totals: Floats) -> Floats:
    """Satterthwaite's, for the sum of squares of each column. Few large terms give few."""
    squares = (totals / np.maximum(np.abs(totals).max(axis=0), 1e-300)) ** 2
    freedom = 3 * squares.sum(axis=0) ** 2 / np.maximum(np.sum(squares**2, axis=0), 1e-300)
    return np.clip(freedom, 1, max(len(totals) - 1, 1))


def sampling_error(influence: Floats, groups: Integers | None) -> tuple[float, float]:
    """Return a standard error and its degrees of freedom, from each row's part of the error."""
    totals = group_totals(influence, groups)
    return float(np.linalg.norm(totals)), float(degrees_of_freedom(totals))
