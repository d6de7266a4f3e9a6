"""Cross-fitting a regression of the outcome, whether the default one or a user's own."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from .._core.samples import Sample
from .._core.types import Floats, Integers
from .._tables.encoding.problems import listed
from .._weights.findings import Fault, Finding
from .._weights.fitting import draw_seed
from .._weights.study import Study
from .ridge import Ridge

RIDGE_FOLDS, MODEL_FOLDS = 10, 5
MIN_GROUPS = 5
CHECKED_ROWS = 3000
EXACT_FIT = 0.01  # residuals, in the outcome's standard deviations


def check_outcome_model(model: object) -> None:
    if model is None:
        return
    usable = all(hasattr(model, name) for name in ("fit", "predict", "get_params"))
    if not usable or isinstance(model, type) or is_classifier(model):
        raise TypeError(
            "outcome_model must be a scikit-learn regressor, such as "
            f"HistGradientBoostingRegressor(), also for an outcome of 0 and 1; got {model!r}."
        )


def restated_outcome(study: Study, outcomes: Floats) -> tuple[Finding, ...]:
    """Warn of covariates that add up to the outcome, as weights before and after do to a gain."""
    stride = slice(None, None, 1 + len(outcomes) // CHECKED_ROWS)
    rows, values = (
        part[stride] - part[stride].mean(axis=0) for part in (study.sample.rows, outcomes)
    )
    if len(rows) < 2 * rows.shape[1] or not np.ptp(values):
        return ()
    scaled = rows / np.maximum(np.linalg.norm(rows, axis=0), 1e-300)
    values = values / np.linalg.norm(values)
    slopes = np.linalg.lstsq(scaled, values)[0]
    if np.linalg.norm(values - scaled @ slopes) > EXACT_FIT:
        return ()
    names = np.array(study.encoder.encoded_names)[np.abs(slopes) > 0.1 * np.abs(slopes).max()]
    text = (
        f"The outcome follows from {listed(names)} almost exactly, which leaves no room for an "
        "effect. Leave out every covariate that was measured after the treatment."
    )
    return (Finding(Fault.OUTCOME, text),)


def fold_numbers(
    sample: Sample, n_folds: int, rng: np.random.Generator, strata: Floats | None = None
) -> Integers:
    """Deal whole groups to the folds, in the order of `strata` so that each fold gets its share."""
    labels = np.arange(len(sample)) if sample.groups is None else sample.groups
    _, units, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < MIN_GROUPS:
        raise ValueError(f"Too few groups: there are {len(sizes)}; at least {MIN_GROUPS} needed.")
    level = np.zeros(len(sizes)) if strata is None else np.bincount(units, strata) / sizes
    return (np.argsort(np.lexsort([rng.random(len(sizes)), level])) % n_folds)[units]


def fits_by_fold(
    model: BaseEstimator,
    sample: Sample,
    outcomes: Floats,
    folds: Integers,
    rng: np.random.Generator,
    among: NDArray[np.bool_] | bool = True,
) -> Iterator[tuple[Any, NDArray[np.bool_]]]:
    """Yield for each fold a copy of `model` fitted on the other folds, and the fold's mask."""
    weighted = np.ptp(sample.weights) > 0 and has_fit_parameter(model, "sample_weight")
    unseeded = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    for fold in range(folds.max() + 1):
        seen = (folds != fold) & among
        copy = clone(model).set_params(**dict.fromkeys(unseeded, draw_seed(rng)))
        options = {"sample_weight": sample.weights[seen]} if weighted else {}
        copy.fit(sample.rows[seen], outcomes[seen], **options)
        yield copy, folds == fold


class Extrapolation(NamedTuple):
    """The error that a regression brings by bridging what the weights leave unbalanced.

    `leverage` adds to each row's share of the weight, and `squared_bias` to the variance.
    """

    leverage: Floats | float = 0.0
    squared_bias: float = 0.0

    @classmethod
    def across(cls, ridge: Ridge, wanted: Floats, shares: Floats) -> Self:
        """From the features' sum under `shares` to the `wanted` one."""
        gap = wanted - shares.astype(np.float32) @ ridge.matrix
        return cls(ridge.leverage(gap), float(ridge.shrinkage(gap)))
