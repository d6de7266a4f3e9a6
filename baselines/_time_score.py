"""Conditional time score matching."""

from copy import deepcopy
from functools import partial
from itertools import islice, starmap
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from ppdre.interface import (
    Floats,
    Grid,
    SamplePair,
    Seed,
    check_integer,
    check_positive,
    logistic_loss,
    positive_grid,
    try_settings,
)

from ._baseline import Baseline, draw_seed
from ._time_network import ROUND_STEPS, Setting, integrated, train
from ._torch import torch_threads

CHECK_STEPS = 200


class TimeScoreRatio(Baseline):
    """The log ratio as the integral of ∂/∂t log p_t(x), along a path from one sample to the other.

    The path is a Brownian bridge between a row of each sample. Given those two rows, the time
    score is known in closed form. A network regresses each column's term of it on x and t, which
    is the vectorised form of conditional time score matching. The log loss on one held-out fold
    picks the bridge's variance, the number of steps and the margin. The network that it picked
    is kept, since training is noisy, and another one on all rows would go unchecked.

    Parameters
    ----------
    bridge_variance : float or sequence of float
        The grid of v, where the bridge has variance v t (1 − t). At 2, standardised columns keep
        their variance along the path.
    time_margin : float or sequence of float
        The grid of ε, below 0.5, where the integral runs from ε to 1 − ε. On discrete or collinear
        columns the score is unbounded at both ends, and its errors there swamp the ratio.
    width : int
        Units in each of the three hidden layers.
    learning_rate : float
        Adam's rate.
    batch_size : int
        Pairs of rows drawn for a step.
    max_steps : int
        The steps to train for, in whole rounds of 200, of which the best round is kept. The search
        never stops early, since the loss can stay flat for 3000 steps before it falls.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. The workers share out the variances.

    References
    ----------
    Yu, Klami, Hyvärinen, Korba and Chehab. Density Ratio Estimation with Conditional Probability
    Paths. ICML 2025.
    """

    def __init__(
        self,
        *,
        bridge_variance: Grid = (0.5, 2.0, 8.0),
        time_margin: Grid = (1e-5, 0.1, 0.2, 0.3),
        width: int = 128,
        learning_rate: float = 0.002,
        batch_size: int = 256,
        max_steps: int = 6000,
        cv: int = 5,
        standardize: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            cv=cv,
            standardize=standardize,
            n_jobs=n_jobs,
            verbose=verbose,
            random_state=random_state,
        )
        self.bridge_variance = bridge_variance
        self.time_margin = time_margin
        self.width = width
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_steps = max_steps

    def _check_params(self) -> None:
        super()._check_params()
        positive_grid("bridge_variance", self.bridge_variance)
        if max(positive_grid("time_margin", self.time_margin)) >= 0.5:
            raise ValueError(f"time_margin must be below 0.5; got {self.time_margin!r}.")
        check_integer("width", self.width, 1)
        check_positive("learning_rate", self.learning_rate)
        check_integer("batch_size", self.batch_size, 1)
        check_integer("max_steps", self.max_steps, CHECK_STEPS)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        variances = positive_grid("bridge_variance", self.bridge_variance)
        margins = positive_grid("time_margin", self.time_margin)
        shared = self.width, self.learning_rate, self.batch_size, draw_seed(rng)
        settings = [Setting(variance, *shared) for variance in variances]
        max_checks = self.max_steps // CHECK_STEPS
        fold = next(samples.folds(self.cv, rng))
        trial = partial(_validate, fold=fold, margins=margins, max_checks=max_checks)
        results = try_settings(trial, settings, n_jobs=self.n_jobs, verbose=self.verbose)
        best = min(results, key=attrgetter("loss"))
        # In double precision, a row's prediction does not depend on the size of its batch.
        self._network = best.network.double()
        chosen = {
            "bridge_variance": best.bridge_variance,
            "time_margin": best.margin,
            "n_steps": best.n_steps,
        }
        ends = (0, max_checks * CHECK_STEPS)
        return self._chosen(chosen, bridge_variance=variances, time_margin=margins, n_steps=ends)

    def _predict_log(self, rows: Floats) -> Floats:
        with torch_threads(1):
            return integrated(self._network, rows, self.best_params_["time_margin"])


class _Checked(NamedTuple):
    loss: float
    bridge_variance: float
    margin: float
    n_steps: int
    network: nn.Module


def _validate(
    setting: Setting, fold: tuple[SamplePair, SamplePair], margins: list[float], max_checks: int
) -> _Checked:
    """Return the network and the margin with the lowest held-out loss."""
    training, held_out = fold
    rounds = CHECK_STEPS // ROUND_STEPS

    def checked(check: int, network: nn.Module) -> _Checked:
        loss, margin = min(
            (logistic_loss(*(integrated(network, s.rows, margin) for s in held_out)), margin)
            for margin in margins
        )
        n_steps = check * CHECK_STEPS
        return _Checked(loss, setting.bridge_variance, margin, n_steps, deepcopy(network))

    with torch_threads(1):
        networks = islice(train(training, setting), 0, max_checks * rounds + 1, rounds)
        return min(starmap(checked, enumerate(networks)), key=attrgetter("loss"))
