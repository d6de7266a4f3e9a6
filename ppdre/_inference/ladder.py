"""Quantile curves that cannot cross."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.stats import norm

from .._core.types import Floats


class Curve(Protocol):
    """`design` is a basis at the `doses`. Each height in that basis has its degrees of freedom."""

    def at(self, design: Floats, doses: Floats) -> Floats: ...

    def error(self, design: Floats, doses: Floats) -> Floats: ...

    @property
    def freedom(self) -> Floats: ...


@dataclass(frozen=True)
class Ladder:
    """Fits at fixed levels from the median outwards, each kept beyond the one before.

    A quantile lies a `fraction` of the way between the last two, so no two quantiles cross.
    """

    rungs: list[Curve]
    side: int
    fraction: float

    @classmethod
    def to(cls, quantile: float, fit: Callable[[float], Curve]) -> Self:
        tails = np.array([0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05, 0.025, 0.01, 1e-3, 1e-9])
        tail = max(round(min(quantile, 1 - quantile), 12), tails[-1])
        tails, side = tails[: np.sum(tails > tail) + 1], 1 if quantile > 0.5 else -1
        fraction = np.interp(norm.isf(tail), norm.isf(tails[-2:]), [0, 1][-len(tails) :])
        return cls([fit(0.5 + side * (0.5 - each)) for each in tails], side, float(fraction))

    def at(self, design: Floats, doses: Floats) -> Floats:
        values = self.side * np.maximum.accumulate(
            [self.side * r.at(design, doses) for r in self.rungs]
        )
        return values[-2:][0] * (1 - self.fraction) + values[-1] * self.fraction

    def error(self, design: Floats, doses: Floats) -> Floats:
        return self.rungs[-1].error(design, doses)

    @property
    def freedom(self) -> Floats:
        return self.rungs[-1].freedom
