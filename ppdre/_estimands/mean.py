"""The mean, in a target population, of something measured on the source alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._core.checks import make_generator
from .._core.samples import Sample, SamplePair
from .._core.types import Floats, Groups, Seed, Table
from .._inference.estimate import Estimate, moved_by_adjustments, outcome_limits, sampling_error
from .._inference.outcome import (
    MODEL_FOLDS,
    RIDGE_FOLDS,
    Extrapolation,
    check_outcome_model,
    fits_by_fold,
    fold_numbers,
)
from .._inference.regressors import Regressors
from .._tables.encoding.alignment import check_same_rows
from .._weights.balancing import BESIDE_A_REGRESSION
from .._weights.diagnosis import Diagnosis, short_name
from .._weights.features import MEASURED_ROWS, Features, chunks
from .._weights.findings import gathering, warn
from .._weights.fitting import column_limit
from .._weights.importance import fit_importance, review_importance
from .._weights.inputs import TwoSamples
from .._weights.single_columns import column_label, numeric_column
from .._weights.weighting import Balance, FittedWeights, Weighting
from ..interface import RatioEstimator


def target_mean(
    values: Table,
    source: Table,
    target: Table,
    *,
    outcome_model: BaseEstimator | None = None,
    source_weight: ArrayLike | None = None,
    target_weight: ArrayLike | None = None,
    groups: Groups | None = None,
    balance: Balance = True,
    estimator: RatioEstimator | None = None,
    cross_fit: int | None = None,
    clip: float | None = None,
    temper: float = 1.0,
    missing: str = "raise",
    identifiers: str = "raise",
    random_state: Seed = None,
) -> Estimate:
    """Estimate the mean that `values` would have in the population of `target`.

    A cross-fitted regression of the values is averaged over the target, and the weighted mean of
    its residuals is added. That is right if either the regression or the weights are, provided
    that the values depend on the columns in the same way in both populations.

    Parameters
    ----------
    values : array or Series
        One number for each row of `source`: a survey's answers, or a model's losses on rows that
        it was not trained on.
    source, target : array or DataFrame
        Two samples of the same columns.
    outcome_model : scikit-learn regressor, optional
        Copied, and fitted on the encoded columns in five folds. The default is a ridge regression
        on the features that the weights balance.
    source_weight, target_weight, groups, balance, estimator, cross_fit, clip, temper
        As in `importance_weights`.
    missing, identifiers, random_state
        As in `importance_weights`.

    Returns
    -------
    Estimate

    Warns
    -----
    OverlapWarning
        Once for each warning of the result's `diagnosis`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> source, target = rng.normal(0, 1, 500), rng.normal(0.5, 1, 500)
    >>> values = 2 * source + rng.normal(size=500)
    >>> low, high = target_mean(values, source, target, random_state=0).interval()
    >>> low < 1 < high
    True
    """
    weighting = Weighting(estimator, cross_fit, clip, temper, balance, BESIDE_A_REGRESSION)
    check_outcome_model(outcome_model)
    numbers = numeric_column("values", values)
    check_same_rows({"values": values, "source": source})
    with gathering() as messages:
        samples = TwoSamples.encode(
            source,
            target,
            missing=missing,
            identifiers=identifiers,
            source_weight=source_weight,
            target_weight=target_weight,
            groups=groups,
            max_columns=column_limit(estimator),
        )
    rng = make_generator(random_state)
    fitted = fit_importance(samples, weighting, rng)
    found = review_importance(samples, fitted)
    found = replace(found, findings=(*messages, *found.findings))
    name = short_name(column_label(values, "the values"))
    result, _ = weighted_mean(name, numbers, samples, fitted, found, outcome_model, rng)
    warn(result.diagnosis.warnings)
    return result


def weighted_mean(
    name: str,
    values: Floats,
    samples: TwoSamples,
    fitted: FittedWeights,
    found: Diagnosis,
    outcome_model: BaseEstimator | None,
    rng: np.random.Generator,
) -> tuple[Estimate, Floats]:
    """`target_mean`, from weights that are already fitted and diagnosed.

    Also returns each row's part of the sampling error: the target's rows, then the source's.
    """
    values, (target, source) = values[samples.source.kept], samples.pair
    shares = fitted.weights / len(source)
    at_source, at_target, bridge = _predictions(values, samples, shares, outcome_model, rng)
    residuals = values - at_source
    correction, average = shares @ residuals, np.average(at_target, weights=target.weights)
    influence = np.concatenate(
        [
            target.weights * (at_target - average) / len(target),
            (shares + bridge.leverage) * (residuals - correction),
        ]
    )
    groups = samples.pair.groups
    error, freedom = sampling_error(influence, None if groups is None else np.concatenate(groups))
    error = (error**2 + bridge.squared_bias) ** 0.5
    shift = float(correction - np.average(residuals, weights=fitted.unadjusted))
    limits = outcome_limits(values)
    estimate = Estimate(
        estimate=float(np.clip(average + correction, *limits)),
        standard_error=error,
        unadjusted=float(np.average(values, weights=source.weights)),
        weights=samples.source.for_every_row(fitted.weights),
        diagnosis=replace(
            found, findings=found.findings + moved_by_adjustments(fitted, shift, error)
        ),
        description=f"Mean of {name} in the target",
        _freedom=freedom,
        _limits=limits,
    )
    return estimate, influence


def _predictions(
    values: Floats,
    samples: TwoSamples,
    shares: Floats,
    model: BaseEstimator | None,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Extrapolation]:
    """Predict each source row by the fold that has not seen it, and the target by all of them."""
    target, source = samples.pair
    if model is None:
        features = Features.fit([source, target], rng)
        folds = fold_numbers(source, RIDGE_FOLDS, rng)
        slopes = _slopes_of_selection(features, samples.pair, rng)
        regressors = Regressors.of(features, source).with_selection(slopes, source)
        regression = regressors.regress(values, source, folds)
        ridge = regression.ridge
        at_target, wanted = np.empty(len(target)), np.zeros(len(ridge.coefficients))
        for chunk in chunks(len(target)):
            part = regression.design_at(target.rows[chunk])
            at_target[chunk] = part @ ridge.held_out.mean(axis=0)
            wanted += target.weights[chunk] @ part / len(target)
        bridge = Extrapolation.across(ridge, wanted, shares)
        return ridge.predict_held_out(ridge.matrix), at_target, bridge
    at_source, at_target = np.empty(len(source)), np.zeros(len(target))
    folds = fold_numbers(source, MODEL_FOLDS, rng)
    for copy, unseen in fits_by_fold(model, source, values, folds, rng):
        at_source[unseen] = np.ravel(copy.predict(source.rows[unseen]))
        at_target += np.ravel(copy.predict(target.rows)) / MODEL_FOLDS
    return at_source, at_target, Extrapolation()


def _slopes_of_selection(features: Features, pair: SamplePair, rng: np.random.Generator) -> Floats:
    pair = pair.subsample(MEASURED_ROWS, rng)
    both = Sample(
        np.vstack([sample.rows for sample in pair]),
        np.concatenate([sample.weights for sample in pair]),
        None if pair.groups is None else np.concatenate(pair.groups),
    )
    in_target = np.repeat([1.0, 0.0], [len(sample) for sample in pair])
    folds = fold_numbers(both, RIDGE_FOLDS, rng, in_target)
    return Regressors.of(features, both).slopes_of_selection(in_target, both, folds)
