"""Mutual information of two vectors with a known joint law."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import ndtr

from ppdre import mutual_information
from ppdre.interface import Floats, SamplePair, check_choice, check_integer
from ppdre.permutation import permuted_pair

from ._arguments import check_number, data_generator, draw_seed
from .base import Method, Outcome, Reference
from .estimates import Estimate, fit_outcome
from .ratio import RatioProblem, RatioTask
from .timing import Timed, timed

PAIRS = ("gaussian", "normal_cdf", "half_cube", "spiral", "student")


@dataclass(frozen=True, kw_only=True)
class Information(RatioTask):
    """U and V have p coordinates each, with correlation `rho` between matching ones.

    The numerator is the joint law and the denominator the product of its margins. `pair` is
    "gaussian"; "normal_cdf", "half_cube" or "spiral", which are invertible maps of each
    Gaussian vector and so change neither the information nor a row's ratio; or "student",
    a multivariate t with the Gaussian pair's covariance as its dispersion.
    """

    p: int = 2
    rho: float = 0.8
    pair: str = "gaussian"
    spiral_speed: float = 1.0
    degrees_of_freedom: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("pair", self.pair, PAIRS)
        check_integer("p", self.p, 2 if self.pair == "spiral" else 1)
        check_integer("n_evaluation", self.n_evaluation, 2)
        check_number("rho", self.rho, above=-1, below=1)
        check_number("spiral_speed", self.spiral_speed)
        check_number("degrees_of_freedom", self.degrees_of_freedom, above=0)

    def information(self) -> float:
        """Return the truth, in nats."""
        joint, margin = self._laws()
        return float(2 * margin.entropy() - joint.entropy())

    def draw(self, seed: int) -> RatioProblem:
        rng = data_generator(seed)
        u, v, evaluation, log_ratio = self._draw_rows(rng)
        pair = permuted_pair(u, v, rng)
        return RatioProblem.grouped(pair.joint, pair.product, evaluation, log_ratio)

    def accepts(self, method: Method) -> bool:
        return method is Reference.ANSWER or super().accepts(method)

    def run(self, method: Method, seed: int) -> Outcome:
        if method is Reference.ANSWER:
            u, v, *_ = self._draw_rows(data_generator(seed))
            answer, seconds = timed(lambda: mutual_information(u, v, random_state=seed))
            return fit_outcome(None, self._scored(answer.estimate), seconds)
        estimate = self._estimate(method, seed)
        return estimate.outcome(self._scored(float(estimate.log_ratio.mean())))

    def _scored(self, nats: float) -> dict[str, float]:
        return {"mae": abs(nats - self.information()), "estimate": nats}

    def _estimate(self, method: Method, seed: int) -> Estimate:
        rng = data_generator(seed)
        u, v, evaluation, log_ratio = self._draw_rows(rng)
        if isinstance(method, Reference):
            return Estimate.of_reference(method, log_ratio)
        pair = permuted_pair(u, v, rng)
        model = Timed(method, draw_seed(rng)).fit_pair(SamplePair(pair.joint, pair.product))
        return Estimate(model.predict_log(evaluation), log_ratio, model)

    def _laws(self) -> tuple[Any, Any]:
        """Return the joint law and either margin, before any map."""
        shapes = np.kron([[1, self.rho], [self.rho, 1]], np.eye(self.p)), np.eye(self.p)
        if self.pair == "student":
            joint, margin = (stats.multivariate_t(None, s, self.degrees_of_freedom) for s in shapes)
        else:
            joint, margin = (stats.multivariate_normal(None, s) for s in shapes)
        return joint, margin

    def _draw_rows(self, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, Floats]:
        """Return U and V to fit on, then fresh joint rows and their log ratios."""
        # Not scipy's sampler: it factors by SVD, which differs between machines at tied values.
        u, noise = rng.standard_normal((2, self.n_rows + self.n_evaluation, self.p))
        v = self.rho * u + np.sqrt(1 - self.rho**2) * noise
        if self.pair == "student":
            spread = rng.chisquare(self.degrees_of_freedom, (len(u), 1)) / self.degrees_of_freedom
            u, v = u / np.sqrt(spread), v / np.sqrt(spread)
        fitted, fresh = slice(self.n_rows), slice(self.n_rows, None)
        joint, margin = self._laws()
        log_ratio = joint.logpdf(np.hstack([u, v])[fresh])
        log_ratio -= margin.logpdf(u[fresh]) + margin.logpdf(v[fresh])
        u, v = self._map(u, plane=[0, 1]), self._map(v, plane=[-2, -1])
        return u[fitted], v[fitted], np.hstack([u, v])[fresh], log_ratio

    def _map(self, rows: Floats, plane: list[int]) -> Floats:
        if self.pair == "normal_cdf":
            return ndtr(rows)
        if self.pair == "half_cube":
            return rows * np.sqrt(np.abs(rows))
        if self.pair == "spiral":
            return _rotate(rows, plane, self.spiral_speed * np.mean(rows**2, axis=1))
        return rows


def _rotate(rows: Floats, plane: list[int], angles: Floats) -> Floats:
    turned = (rows[:, plane[0]] + 1j * rows[:, plane[1]]) * np.exp(1j * angles)
    rotated = rows.copy()
    rotated[:, plane] = np.column_stack([turned.real, turned.imag])
    return rotated
