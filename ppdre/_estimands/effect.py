"""The average effect of a treatment with two values."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._core.checks import check_choice, make_generator
from .._core.types import Floats, Seed, Table
from .._inference.estimate import Estimate, moved_by_adjustments, outcome_limits, sampling_error
from .._inference.outcome import (
    MIN_GROUPS,
    MODEL_FOLDS,
    RIDGE_FOLDS,
    Extrapolation,
    check_outcome_model,
    fits_by_fold,
    fold_numbers,
    restated_outcome,
)
from .._inference.regressors import Regressors
from .._tables.encoding.alignment import check_same_rows
from .._tables.encoding.problems import quoted
from .._weights.balancing import BESIDE_A_REGRESSION
from .._weights.diagnosis import short_name
from .._weights.features import Features
from .._weights.findings import gathering, warn
from .._weights.fitting import column_limit, rows_needed
from .._weights.inputs import check_row_count
from .._weights.single_columns import column_label, numeric_column
from .._weights.stabilized import review_study
from .._weights.study import Study
from .._weights.weighting import Balance, Weighting
from ..interface import RatioEstimator
from .arms import treated_rows
from .effect_weights import weigh_arms

POPULATIONS = {
    "ate": "over all rows",
    "att": "among the treated",
    "atc": "among the untreated",
    "overlap": "among rows that could have had either",
}


def treatment_effect(
    treatment: Table,
    outcome: Table,
    covariates: Table,
    *,
    estimand: str = "ate",
    treated: object = None,
    outcome_model: BaseEstimator | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    balance: Balance = True,
    estimator: RatioEstimator | None = None,
    cross_fit: int | None = None,
    clip: float | None = None,
    temper: float = 1.0,
    missing: str = "raise",
    identifiers: str = "raise",
    random_state: Seed = None,
) -> Estimate:
    """Estimate the mean outcome with a treatment, less that without it.

    The estimate is a cross-fitted regression's, corrected by its residuals under weights that
    balance both arms. It is right if either the regression or the weights are. It is causal only
    if the covariates hold every confounder, and nothing that the treatment itself changes.

    Parameters
    ----------
    treatment : array or Series
        Two values: numbers, booleans or text. Rows are matched by position.
    outcome : array or Series
        Numbers. With 0 and 1, the effect is a difference of risks.
    covariates : array or DataFrame
        The confounders.
    estimand : {"ate", "att", "atc", "overlap"}
        Average over all rows, the treated, the untreated, or all rows weighted by e(1 − e), where
        e is a row's chance of treatment. The last needs the least overlap, and is right only if
        e is, as e defines it.
    treated : optional
        The value that means treated. By default the larger number, True, or the label that says
        so, such as "yes" or the one beside "placebo". Other labels get a warning.
    outcome_model : scikit-learn regressor, optional
        Copied, and fitted on each arm's encoded covariates in five folds. The default is a ridge
        regression on the features that the weights balance.
    sample_weight, groups, balance, estimator, cross_fit, clip, temper
        As in `stabilized_weights`.
    missing, identifiers, random_state
        As in `stabilized_weights`.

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
    >>> age = rng.normal(size=1000)
    >>> treatment = rng.logistic(0.5 * age) > 0
    >>> outcome = treatment + 2 * age + rng.normal(size=1000)
    >>> effect = treatment_effect(treatment, outcome, age, random_state=0)
    >>> round(effect.unadjusted), round(effect.estimate)
    (2, 1)
    """
    weighting = Weighting(estimator, cross_fit, clip, temper, balance, BESIDE_A_REGRESSION)
    check_choice("estimand", estimand, POPULATIONS)
    check_outcome_model(outcome_model)
    outcomes = numeric_column("outcome", outcome)
    check_same_rows({"treatment": treatment, "outcome": outcome, "covariates": covariates})
    indicator, *names = treated_rows(treatment, treated)
    with gathering() as messages:
        study = Study.encode(
            indicator.to_numpy(),
            covariates,
            missing=missing,
            identifiers=identifiers,
            sample_weight=sample_weight,
            groups=groups,
            outcome=outcomes,
            max_columns=column_limit(estimator),
        )
    study, outcomes = replace(study, arm_names=names[::-1]), outcomes[study.covariates.kept]
    _check_arms(study, cross_fit)
    rng, sample = make_generator(random_state), study.sample
    features = Regressors.of(Features.fit([sample], rng), sample)
    fitted, population = weigh_arms(study, weighting, estimand, features, rng)
    shares, signed = population / population.sum(), _signed_shares(study, fitted.weights)
    (untreated, with_treatment), bridge = _predictions(
        study, outcomes, features, (shares, signed), outcome_model, rng
    )
    residuals = outcomes - np.where(study.members[1], with_treatment, untreated)
    effects, correction = with_treatment - untreated, float(signed @ residuals)
    arm_means = np.bincount(study.members[1], np.abs(signed) * residuals)[study.arms]
    influence = (signed + bridge.leverage) * (residuals - arm_means)
    influence += shares * (effects - shares @ effects)
    error, freedom = sampling_error(influence, sample.groups)
    error = (error**2 + bridge.squared_bias) ** 0.5
    shift = correction - float(_signed_shares(study, fitted.unadjusted) @ residuals)
    found = review_study(study, fitted)
    messages += restated_outcome(study, outcomes) + found.findings
    messages += moved_by_adjustments(fitted, shift, error)
    warn(messages)
    reach = np.ptp(outcome_limits(outcomes))
    treatment_name, outcome_name = (
        short_name(column_label(*pair)) for pair in ((treatment, "treatment"), (outcome, "outcome"))
    )
    return Estimate(
        estimate=float(np.clip(shares @ effects + correction, -reach, reach)),
        standard_error=error,
        unadjusted=float(_signed_shares(study, sample.weights) @ outcomes),
        weights=study.covariates.for_every_row(fitted.weights),
        diagnosis=replace(found, findings=tuple(messages)),
        description=f"Effect on {outcome_name} of {treatment_name} = {short_name(names[0])} "
        f"against {short_name(names[1])}, {POPULATIONS[estimand]}",
        _freedom=freedom,
        _limits=(-reach, reach),
    )


def _check_arms(study: Study, cross_fit: int | None) -> None:
    groups = study.sample.groups
    for name, arm in zip(study.arm_names, study.members, strict=True):
        role = f"the arm with the treatment {quoted(name)}"
        check_row_count(role, int(arm.sum()), rows_needed(cross_fit))
        if groups is not None and (n_groups := len(np.unique(groups[arm]))) < MIN_GROUPS:
            raise ValueError(
                f"Too few groups: {role} has {n_groups}; at least {MIN_GROUPS} needed."
            )


def _signed_shares(study: Study, weights: Floats) -> Floats:
    """Return weights that add up to 1 over the treated, and to −1 over the others."""
    untreated, treated = study.members
    return weights / np.where(treated, weights @ treated, -weights @ untreated)


def _predictions(
    study: Study,
    outcomes: Floats,
    features: Regressors,
    shares: tuple[Floats, Floats],
    model: BaseEstimator | None,
    rng: np.random.Generator,
) -> tuple[list[Floats], Extrapolation]:
    """Predict each row's outcome in either arm, by fits that have not seen the row.

    `shares` are each row's of the population, and its signed one of its arm.
    """
    sample = study.sample
    folds = fold_numbers(
        sample, RIDGE_FOLDS if model is None else MODEL_FOLDS, rng, study.treatment[:, 0]
    )
    if model is None:
        share = np.average(study.treatment[:, 0], weights=sample.weights)
        slopes = features.slopes_of_selection(study.treatment[:, 0], sample, folds)
        features = features.with_selection(slopes, sample)
        regression = features.regress(outcomes, sample, folds, study.treatment - share, 1)
        features, ridge = regression.regressors, regression.ridge
        arms = [features.design(np.full((len(sample), 1), arm - share), 1).matrix for arm in (0, 1)]
        wanted = shares[0].astype(np.float32) @ (arms[1] - arms[0])
        bridge = Extrapolation.across(ridge, wanted, shares[1])
        return [ridge.predict_held_out(matrix) for matrix in arms], bridge
    predictions: list[Floats] = [np.empty(len(sample)), np.empty(len(sample))]
    for predicted, arm in zip(predictions, study.members, strict=True):
        for copy, unseen in fits_by_fold(model, sample, outcomes, folds, rng, among=arm):
            predicted[unseen] = np.ravel(copy.predict(sample.rows[unseen]))
    return predictions, Extrapolation()
