"""Dose-response curves on IHDP, under estimated stabilized weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from ppdre import dose_response
from ppdre.interface import Floats, SamplePair, check_integer
from ppdre.permutation import permuted_pair
from ppdre.splines import evaluate_spline, fit_spline

from ._arguments import MIN_ROWS, check_number, check_numbers, data_generator, draw_seed
from .base import Method, Outcome, Reference, Task, Weighter
from .catalogue import file_checksum
from .estimates import Estimate, fit_outcome
from .ihdp import IHDP_PATH, Children, dose_effect, dose_of_score
from .timing import timed

Fits: TypeAlias = dict[float | None, Callable[[Floats], Floats]]
"""A fitted curve for each quantile, and under None for the mean."""


@dataclass(frozen=True)
class DoseSample:
    """One simulated trial, with each row's true log stabilized weight."""

    covariates: Floats
    doses: Floats
    outcomes: Floats
    log_weights: Floats


@dataclass(frozen=True, kw_only=True)
class DoseResponse(Task):
    """One fit of the weights serves the mean curve and every quantile curve.

    At most `2 * n_rows` of the 747 children take part. The outcome has each curve and its truth
    at `curve_points` doses. `confounding` times each child's standardised propensity is added to
    Y, which leaves the true mean curve as it is and biases an unweighted fit.
    """

    n_rows: int = 5000
    treatment_noise_sd: float = 0.5
    outcome_noise_sd: float = 0.5
    confounding: float = 0.0
    quantiles: Sequence[float] = (0.1, 0.25, 0.5, 0.75, 0.9)
    n_knots: int = 6
    curve_points: int = 33

    def __post_init__(self) -> None:
        check_integer("n_rows", self.n_rows, MIN_ROWS)
        check_number("treatment_noise_sd", self.treatment_noise_sd, above=0)
        check_number("outcome_noise_sd", self.outcome_noise_sd, above=0)
        check_number("confounding", self.confounding)
        if self.quantiles not in ([], ()):
            check_numbers("quantiles", self.quantiles, above=0, below=1)
        check_integer("n_knots", self.n_knots, 2)
        check_integer("curve_points", self.curve_points, 2)

    def data_checksum(self) -> str:
        return file_checksum(IHDP_PATH)

    def accepts(self, method: Method) -> bool:
        return True

    def draw(self, seed: int) -> DoseSample:
        rng, children = data_generator(seed), Children.load(self.confounding)
        used = rng.permutation(len(children.covariates))[: 2 * self.n_rows]
        propensity = children.propensity[used]
        scores = rng.normal(propensity, self.treatment_noise_sd)
        doses = dose_of_score(scores)
        expected = children.response[used] * dose_effect(doses) + children.level[used]
        outcomes = rng.normal(expected, self.outcome_noise_sd)
        log_weights = children.log_weights(scores, propensity, self.treatment_noise_sd)
        return DoseSample(children.covariates[used], doses, outcomes, log_weights)

    def run(self, method: Method, seed: int) -> Outcome:
        sample = self.draw(seed)
        if method is Reference.ANSWER:
            fits, seconds = timed(lambda: self._answers(sample, seed))
            metrics, curves = self._scored(sample, fits)
            return fit_outcome(None, metrics, seconds, curves)
        estimate = _estimate(method, sample, seed)
        weighted = sample.doses, sample.outcomes, np.exp(estimate.log_ratio)
        splines: Fits = {
            quantile: partial(evaluate_spline, fit_spline(*weighted, quantile, self.n_knots))
            for quantile in (None, *self.quantiles)
        }
        return estimate.outcome(*self._scored(sample, splines))

    def _answers(self, sample: DoseSample, seed: int) -> Fits:
        trial = sample.doses, sample.outcomes, sample.covariates
        fits: Fits = {None: dose_response(*trial, random_state=seed)}
        if self.quantiles:
            fitted = dose_response(*trial, quantile=0.5, random_state=seed)
            fits |= {level: fitted.with_quantile(level) for level in self.quantiles}
        return fits

    def _scored(self, sample: DoseSample, fits: Fits) -> tuple[dict[str, float], dict[str, Floats]]:
        children = Children.load(self.confounding)
        shown = np.linspace(0.02, 0.98, self.curve_points)
        doses, n_observed = np.concatenate([sample.doses, shown]), len(sample.doses)
        metrics: dict[str, float] = {}
        curves: dict[str, Floats] = {"dose": shown}
        for quantile, fit in fits.items():
            fitted = fit(doses.clip(sample.doses.min(), sample.doses.max()))
            truth = children.curve(doses, quantile, self.outcome_noise_sd)
            name = "mean" if quantile is None else f"q{100 * quantile:g}"
            error = float(np.mean((fitted - truth)[:n_observed] ** 2))
            metrics["ase" if quantile is None else f"ase_{name}"] = error
            curves[name], curves[f"true_{name}"] = fitted[n_observed:], truth[n_observed:]
        return metrics, curves


def _estimate(method: Method, sample: DoseSample, seed: int) -> Estimate:
    if isinstance(method, Weighter):
        tables = sample.doses[:, None], sample.covariates
        return Estimate.of_weighter(sample.log_weights, method.stabilized_weights, *tables)
    rng = np.random.default_rng(seed)
    pair = permuted_pair(sample.doses, sample.covariates, rng)
    samples = SamplePair(pair.product, pair.joint)
    return Estimate.of_weights(method, sample.log_weights, samples, draw_seed(rng))
