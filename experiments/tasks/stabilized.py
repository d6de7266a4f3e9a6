"""Stabilized weights of a treatment that is linear in normal covariates."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from ppdre.interface import Floats, check_integer
from ppdre.permutation import permuted_pair

from ._arguments import check_number, data_generator
from .ratio import RatioProblem, RatioTask


@dataclass(frozen=True, kw_only=True)
class StabilizedWeights(RatioTask):
    """The ratio f(t) f(x) / f(t, x), scored on the joint law. A row is t, then the d of x."""

    d: int = 10
    coefficient: float = 0.5
    noise_sd: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("d", self.d, 1)
        check_number("coefficient", self.coefficient)
        check_number("noise_sd", self.noise_sd, above=0)

    def log_ratio(self, rows: Floats) -> Floats:
        treatment, mean = rows[:, 0], self.coefficient * rows[:, 1:].sum(axis=1)
        marginal_sd = np.sqrt(self.noise_sd**2 + self.d * self.coefficient**2)
        marginal = stats.norm.logpdf(treatment, 0, marginal_sd)
        return marginal - stats.norm.logpdf(treatment, mean, self.noise_sd)

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        rows = self._draw_joint(self.n_rows, rng)
        pair = permuted_pair(rows[:, :1], rows[:, 1:], rng)
        evaluation = self._draw_joint(self.n_evaluation, rng)
        return RatioProblem.grouped(
            pair.product, pair.joint, evaluation, self.log_ratio(evaluation)
        )

    def _draw_joint(self, n_rows: int, rng: np.random.Generator) -> Floats:
        covariates = rng.standard_normal((n_rows, self.d))
        treatment = rng.normal(self.coefficient * covariates.sum(axis=1), self.noise_sd)
        return np.column_stack([treatment, covariates])
