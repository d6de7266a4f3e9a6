"""Pairs of simple distributions, scored on the denominator's law."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from ppdre.interface import Floats, check_integer

from ._arguments import check_number, data_generator
from .base import Method, Outcome, Reference
from .estimates import Estimate
from .ratio import RatioProblem, RatioTask
from .timing import Timed


@dataclass(frozen=True, kw_only=True)
class Scale(RatioTask):
    """p = N(0, I) against q = N(0, variance I).

    At d = 2 the outcome has the log ratio on a square grid, `map_points` to a side and
    `map_extent` from the origin to each edge.
    """

    d: int = 2
    variance: float = 2.0
    map_points: int = 29
    map_extent: float = 3.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("d", self.d, 1)
        check_number("variance", self.variance, above=0)
        check_integer("map_points", self.map_points, 2)
        check_number("map_extent", self.map_extent, above=0)

    def log_ratio(self, rows: Floats) -> Floats:
        squared_length = np.sum(rows**2, axis=1)
        return (self.d * np.log(self.variance) - (1 - 1 / self.variance) * squared_length) / 2

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        spread = np.sqrt(self.variance)
        numerator = rng.standard_normal((self.n_rows, self.d))
        denominator = rng.normal(scale=spread, size=(self.n_rows, self.d))
        evaluation = rng.normal(scale=spread, size=(self.n_evaluation, self.d))
        return RatioProblem(numerator, denominator, evaluation, self.log_ratio(evaluation))

    def run(self, method: Method, seed: int) -> Outcome:
        estimate = self._estimate(method, seed)
        if self.d != 2:
            return estimate.outcome()
        axis = np.linspace(-self.map_extent, self.map_extent, self.map_points)
        grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
        heights = (
            Estimate.of_reference(method, self.log_ratio(grid)).log_ratio
            if isinstance(method, Reference)
            else cast(Timed, estimate.model).predict_log(grid)
        )
        return estimate.outcome(curves={"axis": axis, "map": heights.reshape(len(axis), -1)})


@dataclass(frozen=True, kw_only=True)
class MeanShift(RatioTask):
    """p = N(shift, I) against q = N(0, I), with the shift in a random direction."""

    d: int = 50
    distance: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("d", self.d, 1)
        check_number("distance", self.distance, above=0)

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        shift = rng.standard_normal(self.d)
        shift *= self.distance / np.linalg.norm(shift)
        numerator = rng.normal(shift, size=(self.n_rows, self.d))
        denominator = rng.standard_normal((self.n_rows, self.d))
        evaluation = rng.standard_normal((self.n_evaluation, self.d))
        log_ratio = evaluation @ shift - self.distance**2 / 2
        return RatioProblem(numerator, denominator, evaluation, log_ratio)


@dataclass(frozen=True, kw_only=True)
class NoShift(RatioTask):
    """Both samples have independent Student t columns, so the ratio is 1."""

    d: int = 20
    degrees_of_freedom: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("d", self.d, 1)
        check_number("degrees_of_freedom", self.degrees_of_freedom, above=0)

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        numerator, denominator, evaluation = (
            rng.standard_t(self.degrees_of_freedom, (n_rows, self.d))
            for n_rows in (self.n_rows, self.n_rows, self.n_evaluation)
        )
        return RatioProblem(numerator, denominator, evaluation, np.zeros(self.n_evaluation))
