"""Probabilistic classification, by LightGBM."""

from functools import partial
from itertools import product
from typing import Any

import lightgbm
import numpy as np

from ppdre.interface import (
    Floats,
    Grid,
    IntegerGrid,
    Integers,
    SamplePair,
    Seed,
    check_integer,
    integer_grid,
    positive_grid,
    try_settings,
)

from ._baseline import Baseline, draw_seed, log_prior_odds, numerator_labels, pooled_rows

PATIENCE = 50
FIXED_PARAMETERS = {
    "objective": "binary",
    # A permuted sample has the margins of the original, so on all rows no first split gains.
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "num_threads": 1,
    "verbosity": -1,
}


class ClassifierRatio(Baseline):
    """The odds of boosted trees that tell the samples apart, over the odds of their sizes.

    Held-out log loss picks the setting and the number of trees.

    Parameters
    ----------
    n_leaves : int or sequence of int
        The grid of leaves per tree.
    learning_rate : float or sequence of float
        The grid of shrinkage rates.
    max_trees : int
        The most trees to try. Boosting ends once 50 in a row fail to lower the held-out loss.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`. The workers share out the settings of the grid.
    """

    def __init__(
        self,
        *,
        n_leaves: IntegerGrid = (4, 31),
        learning_rate: Grid = (0.01, 0.1),
        max_trees: int = 2000,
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
        self.n_leaves = n_leaves
        self.learning_rate = learning_rate
        self.max_trees = max_trees

    def _check_params(self) -> None:
        super()._check_params()
        self._grid()
        check_integer("max_trees", self.max_trees, 1)

    def _grid(self) -> list[tuple[int, float]]:
        sizes = integer_grid("n_leaves", self.n_leaves, 2)
        return list(product(sizes, positive_grid("learning_rate", self.learning_rate)))

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        fold_numbers = np.concatenate(samples.fold_numbers(self.cv, rng))
        shared = {**FIXED_PARAMETERS, "seed": draw_seed(rng)}
        settings = [
            {**shared, "num_leaves": n_leaves, "learning_rate": rate}
            for n_leaves, rate in self._grid()
        ]
        trial = partial(
            _validate, samples=samples, fold_numbers=fold_numbers, max_trees=self.max_trees
        )
        results = try_settings(trial, settings, n_jobs=self.n_jobs, verbose=self.verbose)
        (_, n_trees), best = min(zip(results, settings, strict=True), key=lambda pair: pair[0])
        self._booster = lightgbm.train(best, _dataset(samples), n_trees)
        self._offset = log_prior_odds(samples)
        chosen = {
            "n_leaves": best["num_leaves"],
            "learning_rate": best["learning_rate"],
            "n_trees": n_trees,
        }
        sizes, rates = zip(*self._grid(), strict=True)
        return self._chosen(
            chosen, n_leaves=sizes, learning_rate=rates, n_trees=(1, self.max_trees)
        )

    def _predict_log(self, rows: Floats) -> Floats:
        return np.asarray(self._booster.predict(rows, raw_score=True, num_threads=1)) - self._offset


def _dataset(samples: SamplePair) -> lightgbm.Dataset:
    return lightgbm.Dataset(pooled_rows(samples), numerator_labels(samples))


def _validate(
    setting: dict[str, Any], samples: SamplePair, fold_numbers: Integers, max_trees: int
) -> tuple[float, int]:
    """Return the lowest mean held-out log loss, and the number of trees that reaches it."""
    folds = [
        (np.flatnonzero(fold_numbers != fold), np.flatnonzero(fold_numbers == fold))
        for fold in np.unique(fold_numbers)
    ]
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    history = lightgbm.cv(setting, _dataset(samples), max_trees, folds=folds, callbacks=[stop])
    losses = np.asarray(history["valid binary_logloss-mean"])
    return float(losses.min()), int(losses.argmin()) + 1
