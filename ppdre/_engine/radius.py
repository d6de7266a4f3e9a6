"""The distance from a centre, as a column that a fitted model can act on."""

from dataclasses import dataclass

import numpy as np

from .._core.types import Floats, Integers
from .curve import TabulatedCurve


@dataclass(frozen=True, eq=False)
class Radius:
    """log(1 + |`scaling` · (t − `centre`)|²), where t maps each column of `support` by its curve.

    The log of a Student density is a straight line in it. It grows slowly, so one smooth curve can
    follow both a narrow peak and heavy tails.
    """

    support: Integers
    curves: tuple[TabulatedCurve, ...]
    centre: Floats
    scaling: Floats

    def apply(self, rows: Floats) -> Floats:
        pairs = zip(self.curves, self.support, strict=True)
        mapped = np.array([curve.log_value(rows[:, column]) for curve, column in pairs])
        return np.log1p(np.sum((self.scaling @ (mapped - self.centre[:, None])) ** 2, axis=0))

    def describe(self, names: list[str], number: int) -> str:
        shown = [names[column] for column in self.support]
        if len(shown) > 4:
            shown = [*shown[:2], f"{shown[2]} and {len(shown) - 3} more"]
        return f"radius {number} of {', '.join(shown)}"
