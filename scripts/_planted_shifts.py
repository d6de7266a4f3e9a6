"""Shifts that the benchmark's rotated, normal tasks lack: in few columns, or in skewed ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ppdre.experiments.tasks import MeanShift, RatioProblem, RatioTask
from ppdre.interface import Floats

POOL = 20  # rows drawn for each one that a sample takes


@dataclass(frozen=True, kw_only=True)
class SparseShift(RatioTask):
    """Standard normal rows join the numerator with log odds `logit`, and else the denominator."""

    logit: Callable[[Floats], Floats]
    d: int

    def draw(self, seed: int) -> RatioProblem:
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(POOL * max(self.n_rows, self.n_evaluation), self.d))
        chances = expit(self.logit(rows))
        joins = rng.random(len(rows)) < chances
        numerator, evaluation = rows[joins][: self.n_rows], rows[joins][-self.n_evaluation :]
        log_ratio = self.logit(evaluation) - np.log(chances.mean() / (1 - chances.mean()))
        return RatioProblem(numerator, rows[~joins][: self.n_rows], evaluation, log_ratio)


class SkewedShift(MeanShift):
    """A mean shift seen through the exponential, which leaves the ratio as it is."""

    def draw(self, seed: int) -> RatioProblem:
        normal = super().draw(seed)
        samples = ("numerator", "denominator", "evaluation")
        return replace(normal, **{name: np.exp(getattr(normal, name)) for name in samples})


def wave(rows: Floats) -> Floats:
    return np.sin(3 * rows[:, 0])


def oblique_wave(rows: Floats) -> Floats:
    return 1.5 * np.sin(rows[:, :4].sum(axis=1))


def product(rows: Floats) -> Floats:
    return np.tanh(rows[:, 0] * rows[:, 1])


def peak(rows: Floats) -> Floats:
    return 6 * np.exp(-(rows[:, 0] ** 2 + rows[:, 1] ** 2) / 0.05) - 1.5
