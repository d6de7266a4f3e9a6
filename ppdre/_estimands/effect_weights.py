"""Weights that make both arms stand for the population of an estimand."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from .._core.samples import SamplePair
from .._core.types import Floats
from .._inference.regressors import Regressors
from .._weights.features import Kind
from .._weights.fitting import FittedRatio, draw_seed
from .._weights.stabilized import balanced_arms
from .._weights.study import Study
from .._weights.weighting import FittedWeights, Weighting

MAX_LOG_ODDS = 30.0


def weigh_arms(
    study: Study,
    weighting: Weighting,
    estimand: str,
    features: Regressors,
    rng: np.random.Generator,
) -> tuple[FittedWeights, Floats]:
    """Return the arms' weights, and the weights of the population that both then stand for."""
    sample, (untreated, treated) = study.sample, study.members
    weighting.exact_columns(study.encoder)
    arms = SamplePair(sample.take(treated), sample.take(untreated))
    ratio = FittedRatio.fit(
        weighting.estimator, arms, weighting.cross_fit, draw_seed(rng), full=True
    )
    log_odds = np.full(len(sample), np.log(sample.weights @ treated / (sample.weights @ untreated)))
    log_odds[treated] += ratio.at_numerator
    log_odds[untreated] += ratio.at_denominator
    if estimand == "overlap":
        log_odds = _with_weak_shifts(log_odds, study, features)
    # The chance of the arm that a row is not in.
    other = expit(np.where(treated, -1, 1) * log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS))
    odds = other / (1 - other)
    population, factor = {
        "ate": (np.ones(len(sample)), 1 + odds),
        "att": (treated, np.where(treated, 1, odds)),
        "atc": (untreated, np.where(treated, odds, 1)),
        # Given the covariates, the mean of this is e(1 − e), even if e is a little off.
        "overlap": (other**2, other),
    }[estimand]
    population, plain = population * sample.weights, factor * sample.weights
    for arm in study.members:
        plain[arm] *= sample.weights[arm].sum() / plain[arm].sum()
    weights = plain
    if weighting.balances:
        weights = balanced_arms(study, weighting, plain, features.matrix, population)
    final = weighting.adjusted(weights, study.covariates)
    # The diagnosis of the weighted arms says more of their overlap than the ratio can.
    fitted = FittedWeights(
        weighting, ratio.estimators, 0.0, study.covariates, plain, weights, final
    )
    return fitted, population


def _with_weak_shifts(log_odds: Floats, study: Study, features: Regressors) -> Floats:
    """Add the slopes that the ratio found too weak to keep, since here it defines the estimand."""
    columns = np.column_stack([10 * log_odds, features.matrix[:, features.blocks == Kind.COLUMN]])
    model = LogisticRegression(max_iter=1000, solver="newton-cholesky")
    return model.fit(columns, study.arms, study.sample.weights).decision_function(columns)
