"""The kernel regression of one pair of samples, from its tuning to the waves that replace it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.samples import SamplePair
from ..._core.types import Floats, Integers
from ..losses import LogisticLoss
from ..two_samples.pool import effective_weights
from ..waves import Waves
from .distillation import distil
from .kernel import ExactRidge, KernelSum, NystromRidge, bells, closeness
from .tuning import tune
from .units import ScaledRows, Units


class Regression:
    """Both samples' `rows` in turn, in the metric where the kernel is exp(−|x − x′|²).

    It is exact up to `exact_rows`, and works through some of the rows beyond that: 3000, or as few
    as 2000 where there are so many rows that the time matters more.
    """

    def __init__(
        self,
        samples: SamplePair,
        rng: np.random.Generator,
        *,
        tuning_rows: int = 1000,
        exact_rows: int = 5000,
    ) -> None:
        blocks, weights = [sample.rows for sample in samples], effective_weights(samples)
        self.samples, self.units, self._rng = samples, Units.measure(blocks, samples.vectors), rng
        rows = ScaledRows(blocks, self.units)
        self.loss = LogisticLoss(np.repeat([1, 0], list(map(len, blocks))), weights)
        groups = None if samples.groups is None else np.concatenate(samples.groups)

        some = balanced_rows(self.loss.label, tuning_rows, rng)
        own = None if groups is None else groups[some]
        kernel = tune(rows[some], self.loss.take(some), own, self.units.weightings())
        self.metric, weights = kernel.metric, weights / weights.mean()
        self.rows = rows = replace(rows, metric=kernel.metric)
        self.ridge: ExactRidge | NystromRidge
        if len(rows) <= exact_rows:
            whole = rows[:]
            gram = bells(closeness(whole, whole))
            self.ridge = ExactRidge(whole, gram, kernel.penalty, weights, groups)
        else:
            folds = np.concatenate(samples.fold_numbers(max(5, len(rows) // 10_000), rng))
            held, others = np.flatnonzero(folds == 0), np.flatnonzero(folds)
            n_centres = int(np.clip((5e11 / len(rows)) ** 0.5, 2000, 3000))
            centres = rows[others[balanced_rows(self.loss.label[others], n_centres, rng)]]
            self.ridge = NystromRidge(rows, centres, kernel.penalty, weights, held)

    @cached_property
    def of_labels(self) -> Floats:
        """The held-out scores of the labels, as one column."""
        return self.ridge.fit(self.loss.label[:, None])[1]

    def fit(self, residuals: Floats) -> tuple[KernelSum, Floats]:
        """Return the fits to the labels and to `residuals`, and their held-out scores."""
        return self.ridge.fit(np.column_stack([self.loss.label, residuals]))

    def waves(self, fitted: KernelSum, intercept: float) -> Waves:
        """Return `fitted` + `intercept` as a term of the encoded columns."""
        some = self.rows[self._rng.permutation(len(self.rows))[:30_000]]
        student, steepness = distil(fitted, some, self._rng)
        units, scale = self.units, self.units.scale * self.metric
        gains = steepness * some[:2000].var(axis=0)
        student = student._replace(intercept=student.intercept + intercept)
        return Waves(units.low, units.high, units.centre, scale, *student, gains)


def balanced_rows(label: NDArray[Any], count: int, rng: np.random.Generator) -> Integers:
    """Draw `count` rows, as evenly from the two samples as their sizes allow."""
    turns = np.empty(len(label), np.intp)
    for value in (0, 1):
        turns[label == value] = rng.permutation(np.count_nonzero(label == value))
    return np.sort(np.argsort(turns, kind="stable")[:count])
