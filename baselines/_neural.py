"""Neural networks: nnDRE under the squared loss, and a classifier under the logistic loss."""

from functools import partial
from itertools import islice, product
from typing import Any, ClassVar

import numpy as np

from ppdre.interface import (
    LOSSES,
    Floats,
    Grid,
    IntegerGrid,
    SamplePair,
    Seed,
    check_choice,
    check_integer,
    integer_grid,
    positive_grid,
    try_settings,
)

from ._baseline import Baseline, draw_seed, stop_early
from ._networks import ROUND_STEPS, Layers, Setting, log_ratio, single_network, train
from ._torch import torch_threads

PATIENCE_ROUNDS = 8


class NeuralRatio(Baseline):
    """A ReLU network with a softplus output, trained by Adam on E_Q r² − 2 E_P r.

    That loss has no lower bound on a sample, so a held-out loss picks the number of steps as
    well as the setting.

    Parameters
    ----------
    depth, width : int or sequence of int
        The grids of hidden layers, and of units in each.
    learning_rate : float or sequence of float
        The grid of Adam's rates.
    batch_size : int
        Rows drawn from each sample for a step.
    max_steps : int
        The most steps to try, in whole rounds of 25. Training ends once 200 steps fail to lower
        the held-out loss.
    validation_loss : {"logistic", "squared"}
        The held-out loss. When the ratio has heavy tails, "squared" goes on falling while the
        network collapses to zero at most rows.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. The workers share out the settings of the grid.
    """

    _objective: ClassVar[str] = "squared"

    def __init__(
        self,
        *,
        depth: IntegerGrid = (2, 3),
        width: IntegerGrid = (32, 128),
        learning_rate: Grid = (1e-3, 1e-4),
        batch_size: int = 128,
        max_steps: int = 3000,
        validation_loss: str = "logistic",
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
        self.depth = depth
        self.width = width
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_steps = max_steps
        self.validation_loss = validation_loss

    def _check_params(self) -> None:
        super()._check_params()
        self._grid()
        check_integer("batch_size", self.batch_size, 1)
        check_integer("max_steps", self.max_steps, ROUND_STEPS)
        check_choice("validation_loss", self.validation_loss, LOSSES)

    def _grid(self) -> list[tuple[int, int, float]]:
        depths, widths = integer_grid("depth", self.depth), integer_grid("width", self.width)
        return list(product(depths, widths, positive_grid("learning_rate", self.learning_rate)))

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        folds = list(samples.folds(self.cv, rng))
        settings = [
            Setting(*point, self.batch_size, draw_seed(rng), self._objective)
            for point in self._grid()
        ]
        max_rounds = self.max_steps // ROUND_STEPS
        trial = partial(_validate, folds=folds, loss=self.validation_loss, max_rounds=max_rounds)
        results = try_settings(trial, settings, n_jobs=self.n_jobs, verbose=self.verbose)
        (loss, n_rounds), best = min(zip(results, settings, strict=True), key=lambda pair: pair[0])
        self.held_out_loss_ = loss
        with torch_threads(1):
            layers = single_network(next(islice(train([samples], best), n_rounds, None)), 0)
        # In double precision, a row's prediction does not depend on the size of its batch.
        self._layers = [(weights.double(), biases.double()) for weights, biases in layers]
        chosen = {
            "depth": best.depth,
            "width": best.width,
            "learning_rate": best.learning_rate,
            "n_steps": n_rounds * ROUND_STEPS,
        }
        depths, widths, rates = zip(*self._grid(), strict=True)
        steps = (0, max_rounds * ROUND_STEPS)
        return self._chosen(chosen, depth=depths, width=widths, learning_rate=rates, n_steps=steps)

    def _predict_log(self, rows: Floats) -> Floats:
        with torch_threads(1):
            return log_ratio(self._layers, rows, self._objective)


class NeuralClassifier(NeuralRatio):
    """A ReLU network whose output is the log ratio, trained by Adam to tell the samples apart.

    Its arguments, its grid and its early stopping are those of `NeuralRatio`, so the two differ
    only in their loss.
    """

    _objective = "logistic"


def _validate(
    setting: Setting, folds: list[tuple[SamplePair, SamplePair]], loss: str, max_rounds: int
) -> tuple[float, int]:
    """Return the lowest mean held-out loss, and the number of rounds that reaches it."""
    evaluate = partial(log_ratio, objective=setting.objective)

    def held_out_loss(layers: Layers) -> float:
        losses = [
            LOSSES[loss](*(evaluate(single_network(layers, fold), s.rows) for s in held_out))
            for fold, (_, held_out) in enumerate(folds)
        ]
        return float(np.mean(losses))

    with torch_threads(1):
        rounds = train([training for training, _ in folds], setting)
        return stop_early(map(held_out_loss, rounds), max_rounds, PATIENCE_ROUNDS)
