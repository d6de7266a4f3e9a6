"""Dose-response curves on IHDP, under estimated stabilized weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ppdre.interface import Floats, SamplePair, check_integer
from ppdre.permutation import permuted_pair
from ppdre.splines import evaluate_spline, fit_spline

from ._arguments import MIN_ROWS, check_number, check_numbers, data_generator, draw_seed
from .base import Method, Outcome, Task, Weighter
from .catalogue import file_checksum
from .estimates import Estimate
from .ihdp import IHDP_PATH, Children, dose_effect, dose_of_score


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
        sample, children = self.draw(seed), Children.load(self.confounding)
        estimate = _estimate(method, sample, seed)
        weights = np.exp(estimate.log_ratio)
        shown = np.linspace(0.02, 0.98, self.curve_points)
        doses, n_observed = np.concatenate([sample.doses, shown]), len(sample.doses)
        metrics: dict[str, float] = {}
        curves: dict[str, Floats] = {"dose": shown}
        for quantile in (None, *self.quantiles):
            spline = fit_spline(sample.doses, sample.outcomes, weights, quantile, self.n_knots)
            fitted = evaluate_spline(spline, doses)
            truth = children.curve(doses, quantile, self.outcome_noise_sd)
            name = "mean" if quantile is None else f"q{100 * quantile:g}"
            error = float(np.mean((fitted - truth)[:n_observed] ** 2))
            metrics["ase" if quantile is None else f"ase_{name}"] = error
            curves[name], curves[f"true_{name}"] = fitted[n_observed:], truth[n_observed:]
        return estimate.outcome(metrics, curves)


def _estimate(method: Method, sample: DoseSample, seed: int) -> Estimate:
    if isinstance(method, Weighter):
        tables = sample.doses[:, None], sample.covariates
        return Estimate.of_weighter(sample.log_weights, method.stabilized_weights, *tables)
    rng = np.random.default_rng(seed)
    pair = permuted_pair(sample.doses, sample.covariates, rng)
    samples = SamplePair(pair.product, pair.joint)
    return Estimate.of_weights(method, sample.log_weights, samples, draw_seed(rng))
