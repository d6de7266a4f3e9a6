"""Density chasms: samples so far apart that telling them apart says little of their ratio."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from ppdre.interface import Floats, check_choice, check_integer

from ._arguments import check_number, data_generator
from .ratio import RatioProblem, RatioTask

PAIRS = ("correlated", "peaked")


@dataclass(frozen=True, kw_only=True)
class Chasm(RatioTask):
    """The two problems of Rhodes, Xu and Gutmann (2020), against q = N(0, I) and scored on p.

    Under "correlated", p is standard normal too, but its first d/2 coordinates each have
    correlation `rho` with one of the others. Under "peaked", p = N(0, peak_sd² I).
    """

    pair: str = "correlated"
    d: int = 40
    rho: float = 0.8
    peak_sd: float = 1e-6

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("pair", self.pair, PAIRS)
        check_integer("d", self.d, 1)
        if self.pair == "correlated" and self.d % 2:
            raise ValueError(f"d must be even for the correlated pair; got {self.d}.")
        check_number("rho", self.rho, above=-1, below=1)
        check_number("peak_sd", self.peak_sd, above=0)

    def log_ratio(self, rows: Floats) -> Floats:
        if self.pair == "peaked":
            return np.sum(norm.logpdf(rows, scale=self.peak_sd) - norm.logpdf(rows), axis=1)
        first, second = np.hsplit(rows, 2)
        given_first = norm.logpdf(second, self.rho * first, np.sqrt(1 - self.rho**2))
        return np.sum(given_first - norm.logpdf(second), axis=1)

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        numerator = self._draw_numerator(self.n_rows, rng)
        denominator = rng.standard_normal((self.n_rows, self.d))
        evaluation = self._draw_numerator(self.n_evaluation, rng)
        return RatioProblem(numerator, denominator, evaluation, self.log_ratio(evaluation))

    def _draw_numerator(self, n_rows: int, rng: np.random.Generator) -> Floats:
        rows = rng.standard_normal((n_rows, self.d))
        if self.pair == "peaked":
            return self.peak_sd * rows
        first, noise = np.hsplit(rows, 2)
        return np.hstack([first, self.rho * first + np.sqrt(1 - self.rho**2) * noise])
