"""The doubly robust estimate of a mean, from which every estimand is made.

A mean has the rows on which its outcome is seen, and the population over which it is wanted. An
arm, a subgroup, a missing outcome and a target sample differ only in those two sets of rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from .._core.samples import Sample
from .._core.types import Floats, Integers
from .._weights.findings import Fault, Finding
from .events import Events
from .influence import Linear
from .quantities import Average


@dataclass(frozen=True)
class Outcomes:
    """Every row, with its arm and its outcome. The outcome is NaN where it was not seen."""

    sample: Sample
    arms: Integers
    values: Floats

    @cached_property
    def seen(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    @property
    def n_arms(self) -> int:
        return int(self.arms.max()) + 1


@dataclass(frozen=True)
class Mean:
    """The outcome in `arm`, over `population`. The `weights` make the `seen` rows stand for it.

    Both have an entry for every row, and add up to 1.
    """

    arm: int
    seen: NDArray[np.bool_]
    population: Floats
    weights: Floats

    @classmethod
    def of(cls, arm: int, seen: NDArray[np.bool_], population: Floats, weights: Floats) -> Self:
        return cls(arm, seen, population / population.sum(), weights * seen / (weights @ seen))


class Regression(Protocol):
    def predict(self, arm: int) -> Floats:
        """Return every row's outcome in that arm, by a fit that has not seen the row."""

    def extrapolation(self, mean: Mean) -> tuple[Floats, Floats]:
        """Return the error of bridging what the weights leave unbalanced, if it is known.

        The first part adds to each row's weight, and the second holds terms of bias.
        """


@dataclass(frozen=True)
class Engine:
    outcomes: Outcomes
    regression: Regression

    @cached_property
    def predictions(self) -> Floats:
        """A row for each arm."""
        return np.array([self.regression.predict(arm) for arm in range(self.outcomes.n_arms)])

    @cached_property
    def residuals(self) -> Floats:
        """0 where the outcome was not seen."""
        own = np.take_along_axis(self.predictions, self.outcomes.arms[None], axis=0)[0]
        return np.where(self.outcomes.seen, self.outcomes.values - own, 0)

    def estimate(self, mean: Mean) -> Average:
        """Average the regression over the population, and add the weighted residuals."""
        sample, values = self.outcomes.sample, self.outcomes.values
        predicted, residuals = self.predictions[mean.arm], self.residuals
        average, correction = mean.population @ predicted, mean.weights @ residuals
        leverage, bias = self.regression.extrapolation(mean)
        influence = mean.population * (predicted - average) + leverage * residuals
        # A heavy row pulls the correction towards itself, which hides some of its residual.
        kept = 1 - 2 * mean.weights + mean.weights @ mean.weights
        influence += mean.weights * (residuals - correction) / np.sqrt(kept.clip(1e-12))
        linear = Linear.of(average + correction, influence, sample.groups, bias)
        own = values[mean.seen]
        events = Events.of(values[self.outcomes.seen], mean.weights, sample.groups)
        if events and not np.ptp(own) and own[0] in (events.low, events.high):
            # The pooled regression would lend this arm the other arms' events.
            linear = linear.through(float(own[0]), 0.0)
        return Average(linear, float(np.average(own, weights=sample.weights[mean.seen])), events)


def moved_by_adjustments(options: str, shifts: list[tuple[float, float]]) -> Iterator[Finding]:
    """`shifts` has how far clipping or tempering moved each estimate, and its standard error."""
    notable = [shift for shift, error in shifts if abs(shift) > error / 4]
    if options and notable:
        yield Finding(
            Fault.ADJUSTED,
            f"The estimate is moved by {max(notable, key=abs):.2g} through {options}. That is "
            "bias, which the interval does not cover: do without.",
        )
