"""The factors that the search for interactions multiplies: columns, and steps in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.types import Floats, Integers
from .._weights.scaling import REACH


@dataclass(frozen=True)
class Factors:
    """Columns, where `knots` is NaN, and then steps. Each has mean 0 and variance 1."""

    columns: Integers
    knots: Floats
    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, standard: Floats, n_steps: int = 500) -> Self:
        graded = [j for j, column in enumerate(standard.T) if len(np.unique(column)) > 2]
        n_knots = int(np.clip(min(n_steps // max(len(graded), 1), len(standard) // 30), 1, 31))
        levels = np.arange(1, n_knots + 1) / (n_knots + 1)
        places = [(j, np.nan) for j in range(standard.shape[1])]
        for j in graded:
            knots = np.unique(np.quantile(standard[:, j], levels, method="lower"))
            places += [(j, knot) for knot in knots[knots < standard[:, j].max()]]
        columns, knots = np.transpose(places)
        raw = cls(columns.astype(int), knots, np.zeros(len(knots)), np.ones(len(knots)))
        values = raw.at(standard, np.arange(len(knots)))
        return cls(raw.columns, knots, values.mean(axis=0), values.std(axis=0).clip(0.1))

    def at(self, standard: Floats, chosen: Integers) -> Floats:
        values, knots = standard[:, self.columns[chosen]], self.knots[chosen]
        values = np.where(np.isnan(knots), values.clip(-REACH, REACH), values > knots)
        return ((values - self.centres[chosen]) / self.spreads[chosen]).astype(np.float32)

    def middle_steps(self) -> Iterator[int]:
        steps = np.flatnonzero(~np.isnan(self.knots))
        for column in np.unique(self.columns[steps]):
            own = steps[self.columns[steps] == column]
            yield int(own[len(own) // 2])
