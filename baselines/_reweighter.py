"""Gradient boosted reweighting, by the stock `hep_ml` package."""

from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from hep_ml.reweight import GBReweighter
from scipy.optimize import minimize_scalar

from ppdre.interface import (
    Floats,
    IntegerGrid,
    SamplePair,
    Seed,
    check_integer,
    check_positive,
    integer_grid,
    logistic_loss,
    try_settings,
)
from ppdre.normalization import normalized

from ._baseline import Baseline, draw_seed, floored_log, stop_early

ROUND_TREES, PATIENCE_ROUNDS = 10, 3


class _Setting(NamedTuple):
    max_depth: int
    min_leaf: int
    learning_rate: float
    seed: int


class BoostedReweighter(Baseline):
    """hep_ml's `GBReweighter`: each tree finds where the weighted samples differ most.

    The package leaves tuning to its user. Held-out log loss picks the setting and the number of
    trees here. It also sets the ratio's constant factor, which the package leaves free.

    Parameters
    ----------
    max_depth, min_leaf : int or sequence of int
        The grids of a tree's depth, and of the fewest rows in a leaf.
    learning_rate : float
        The shrinkage of each tree.
    max_trees : int
        The most trees to try, in whole rounds of 10. Boosting ends once 30 in a row fail to lower
        the held-out loss.
    cv, standardize, n_jobs, verbose, random_state
        As in `RatioEstimator`, but with three folds by default. The workers share out the settings.

    References
    ----------
    Rogozhnikov. Reweighting with Boosted Decision Trees. ACAT 2016.
    """

    def __init__(
        self,
        *,
        max_depth: IntegerGrid = (3, 6),
        min_leaf: IntegerGrid = (20, 200),
        learning_rate: float = 0.1,
        max_trees: int = 500,
        cv: int = 3,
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
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.learning_rate = learning_rate
        self.max_trees = max_trees

    def _check_params(self) -> None:
        super()._check_params()
        self._grids()
        check_positive("learning_rate", self.learning_rate)
        check_integer("max_trees", self.max_trees, ROUND_TREES)

    def _grids(self) -> tuple[list[int], list[int]]:
        return integer_grid("max_depth", self.max_depth), integer_grid("min_leaf", self.min_leaf)

    def _tune(self, samples: SamplePair, rng: np.random.Generator) -> dict[str, Any]:
        (depths, leaves), seed = self._grids(), draw_seed(rng)
        settings = [_Setting(*point, self.learning_rate, seed) for point in product(depths, leaves)]
        max_rounds = self.max_trees // ROUND_TREES
        trial = partial(_validate, folds=list(samples.folds(self.cv, rng)), max_rounds=max_rounds)
        results = try_settings(trial, settings, n_jobs=self.n_jobs, verbose=self.verbose)
        (_, n_rounds, self._offset), best = min(zip(results, settings, strict=True))
        self._rounds = list(islice(_boost(samples, best), n_rounds))
        n_trees = n_rounds * ROUND_TREES
        chosen = {"max_depth": best.max_depth, "min_leaf": best.min_leaf, "n_trees": n_trees}
        ends = (0, max_rounds * ROUND_TREES)
        return self._chosen(chosen, max_depth=depths, min_leaf=leaves, n_trees=ends)

    def _predict_log(self, rows: Floats) -> Floats:
        factors = (_log_factor(trees, rows) for trees in self._rounds)
        return sum(factors, np.full(len(rows), self._offset))


def _log_factor(trees: GBReweighter, rows: Floats) -> Floats:
    return floored_log(trees.predict_weights(rows))


def _boost(samples: SamplePair, setting: _Setting) -> Iterator[GBReweighter]:
    """The package cannot stop early, but it can go on from the weights that it has reached."""
    target, source = (sample.rows for sample in samples)
    log_weights, rng = np.zeros(len(source)), np.random.default_rng(setting.seed)
    while True:
        trees = GBReweighter(
            n_estimators=ROUND_TREES,
            learning_rate=setting.learning_rate,
            max_depth=setting.max_depth,
            min_samples_leaf=setting.min_leaf,
            gb_args={"subsample": 0.5, "max_features": 0.5, "random_state": draw_seed(rng)},
        ).fit(source, target, original_weight=normalized(log_weights))
        log_weights += _log_factor(trees, source)
        yield trees


def _validate(
    setting: _Setting, folds: list[tuple[SamplePair, SamplePair]], max_rounds: int
) -> tuple[float, int, float]:
    """Return the lowest held-out loss, its number of rounds, and the log of its best constant."""
    offsets = []

    def losses() -> Iterator[float]:
        boosts = [_boost(training, setting) for training, _ in folds]
        log_ratios = [[np.zeros(len(sample)) for sample in held_out] for _, held_out in folds]
        while True:
            loss, offset = _best_offset(*map(np.concatenate, zip(*log_ratios, strict=True)))
            offsets.append(offset)
            yield loss
            for trees, own, (_, held_out) in zip(map(next, boosts), log_ratios, folds, strict=True):
                for log_ratio, sample in zip(own, held_out, strict=True):
                    log_ratio += _log_factor(trees, sample.rows)

    loss, n_rounds = stop_early(losses(), max_rounds, PATIENCE_ROUNDS)
    return loss, n_rounds, offsets[n_rounds]


def _best_offset(numerator: Floats, denominator: Floats) -> tuple[float, float]:
    best = minimize_scalar(lambda offset: logistic_loss(numerator + offset, denominator + offset))
    return float(best.fun), float(best.x)
