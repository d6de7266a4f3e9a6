"""Fitting any estimator to encoded rows, once or fold by fold."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._core.checks import check_integer
from .._core.samples import SamplePair
from .._core.types import Seed
from .._estimators.logistic import LogisticPPDRE
from .._tables.encoding import TableEncoder
from ..interface import MIN_ROWS, RatioEstimator


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def fit_copy(estimator: RatioEstimator | None, samples: SamplePair, seed: Seed) -> RatioEstimator:
    """Fit a copy of the estimator, which gets `seed` unless it has a seed of its own."""
    if estimator is not None and not isinstance(estimator, RatioEstimator):
        raise TypeError(
            f"estimator must be a ppdre estimator, such as ppdre.PPDRE(); got {estimator!r}."
        )
    model: RatioEstimator = LogisticPPDRE() if estimator is None else clone(estimator)
    if model.random_state is None:
        model.set_params(random_state=seed)
    numerator, denominator = samples
    if numerator.groups is None or denominator.groups is None:
        return model.fit(numerator.rows, denominator.rows)
    return model.fit(numerator.rows, denominator.rows, (numerator.groups, denominator.groups))


def accept_tables(model: RatioEstimator, encoder: TableEncoder) -> RatioEstimator:
    """Make a model that was fitted on the encoder's output take the encoder's input."""
    model._encoder = encoder
    model.n_features_in_ = len(encoder.columns)
    return model


def cross_fits(
    estimator: RatioEstimator | None, samples: SamplePair, n_folds: int, rng: np.random.Generator
) -> Iterator[tuple[RatioEstimator, NDArray[np.bool_], NDArray[np.bool_]]]:
    """Yield, for each fold, a model and the masks of each sample's rows that it has not seen."""
    first, second = samples.fold_numbers(n_folds, rng)
    for fold in range(first.max() + 1):
        training = SamplePair(
            samples.numerator.take(first != fold), samples.denominator.take(second != fold)
        )
        yield fit_copy(estimator, training, draw_seed(rng)), first == fold, second == fold


def rows_needed(cross_fit: int | None) -> int:
    """The rows per sample that leave enough to fit on, whichever fold is held out."""
    if cross_fit is None:
        return MIN_ROWS
    check_integer("cross_fit", cross_fit, 2)
    return max(cross_fit, 2 * math.ceil(MIN_ROWS * cross_fit / (cross_fit - 1)))
