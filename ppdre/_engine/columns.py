"""The columns that a fitted model acts on: monotone maps of the encoded ones, then rules."""

from dataclasses import dataclass

import numpy as np

from .._core.types import Floats
from .curve import TabulatedCurve
from .radius import Radius


@dataclass(frozen=True)
class Condition:
    """A column lies above a threshold, or not. An `indicator` column holds only 0 and 1."""

    column: int
    threshold: float
    above: bool
    indicator: bool

    def holds(self, rows: Floats) -> Floats:
        return (rows[:, self.column] > self.threshold) == self.above

    def describe(self, names: list[str]) -> str:
        name = names[self.column]
        if self.indicator:
            return name if self.above else f"not {name}"
        return f"{name} {'>' if self.above else '<='} {self.threshold:.6g}"


@dataclass(frozen=True)
class ColumnMap:
    """One monotone curve per column, a 0/1 column for each rule, and one for each radius.

    A rule is a set of conditions.
    """

    curves: tuple[TabulatedCurve, ...] | None
    rules: tuple[tuple[Condition, ...], ...] = ()
    radii: tuple[Radius, ...] = ()

    def apply(self, rows: Floats) -> Floats:
        if self.curves is None:
            mapped = list(rows.T)
        else:
            mapped = [c.log_value(x) for c, x in zip(self.curves, rows.T.copy(), strict=True)]
        mapped += [np.all([c.holds(rows) for c in rule], axis=0) for rule in self.rules]
        mapped += [radius.apply(rows) for radius in self.radii]
        return np.array(mapped, dtype=float).T

    def names(self, encoded_names: list[str]) -> list[str]:
        described = [" & ".join(c.describe(encoded_names) for c in rule) for rule in self.rules]
        for number, radius in enumerate(self.radii, start=1):
            described.append(radius.describe(encoded_names, number))
        return encoded_names + [f"[{column}]" for column in described]
