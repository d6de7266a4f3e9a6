"""Kullback-Leibler divergence and mutual information, as mean log ratios on held-out rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import check_integer, make_generator
from .._core.samples import SamplePair
from .._core.types import Floats, Groups, Seed, Table
from .._estimators.logistic import LogisticPPDRE, UnshrunkPPDRE
from .._tables.encoding.alignment import check_same_rows
from .._weights.fitting import cross_fits, rows_needed
from .._weights.inputs import TwoSamples, check_row_count, encode_single, one_sample
from ..interface import RatioEstimator
from ..permutation import permuted_pair
from .estimate import sampling_error


@dataclass(frozen=True)
class InformationEstimate:
    """A divergence in nats.

    Attributes
    ----------
    estimate : float
        The mean log ratio on held-out rows. Near a truth of 0 it may be negative.
    standard_error : float
        How much `estimate` varies from sample to sample. It does not cover bias: dependence
        that the estimator misses lowers the estimate and leaves no trace here.
    """

    estimate: float
    standard_error: float


def first_order_variance(
    at_numerator: Floats, at_denominator: Floats, samples: SamplePair
) -> float:
    """The variance of a mean fitted log ratio, from its values on held-out rows of both samples.

    The denominator acts through the fit, adding the variance of the part of r that the model
    follows. That is at least the part along log r, and Cov_Q(r, log r) = E_P log r − E_Q log r.
    """
    first, second = samples
    mean, other = (
        first.weights @ at_numerator / len(first),
        second.weights @ at_denominator / len(second),
    )
    spread = np.average((at_denominator - other) ** 2, weights=second.weights)
    slope = (mean - other) / spread if np.ptp(at_denominator) > 0 else 0.0
    parts = (first, at_numerator - mean), (second, slope * (at_denominator - other))
    return sum(sampling_error(s.weights * terms / len(s), s.groups)[0] ** 2 for s, terms in parts)


def cross_fitted_divergence(
    samples: SamplePair, estimator: RatioEstimator | None, n_folds: int, rng: np.random.Generator
) -> InformationEstimate:
    numerator, denominator = samples
    at_numerator, at_denominator = np.empty(len(numerator)), np.empty(len(denominator))
    training_means = []
    for model, first, second in cross_fits(estimator, samples, n_folds, rng):
        log_ratio = model.predict_log(numerator.rows)
        at_numerator[first] = log_ratio[first]
        at_denominator[second] = model.predict_log(denominator.rows[second])
        training_means.append(np.average(log_ratio[~first], weights=numerator.weights[~first]))
    # The folds' fits are a delete-a-group jackknife, which also sees an unstable or inefficient
    # model. Having few terms, it can come out too low by chance.
    jackknife = (len(training_means) - 1) * float(np.var(training_means))
    variance = max(first_order_variance(at_numerator, at_denominator, samples), jackknife)
    estimate = np.average(at_numerator, weights=numerator.weights)
    return InformationEstimate(float(estimate), variance**0.5)


def kl_divergence(
    p: Table,
    q: Table,
    *,
    source_weight: ArrayLike | None = None,
    target_weight: ArrayLike | None = None,
    groups: Groups | None = None,
    estimator: RatioEstimator | None = None,
    cross_fit: int = 5,
    missing: str = "raise",
    identifiers: str = "raise",
    random_state: Seed = None,
) -> InformationEstimate:
    """Estimate KL(p ‖ q) = E_p log(p/q), in nats.

    Parameters
    ----------
    p, q : array or DataFrame
        Two independent samples of the same columns.
    source_weight, target_weight, groups
        The design weights of `p` and of `q`, and their labels, as in `importance_weights`.
    cross_fit : int
        Number of folds. Each row of `p` is scored by a model that has not seen it.
    estimator, missing, identifiers, random_state
        As in `importance_weights`.

    Returns
    -------
    InformationEstimate
    """
    check_integer("cross_fit", cross_fit, 2)
    both = TwoSamples.encode(
        p,
        q,
        missing=missing,
        identifiers=identifiers,
        source_weight=source_weight,
        target_weight=target_weight,
        groups=groups,
        roles=("p", "q"),
    )
    both.check_row_counts(rows_needed(cross_fit))
    samples = SamplePair(both.source.sample, both.target.sample)
    return cross_fitted_divergence(samples, estimator, cross_fit, make_generator(random_state))


def mutual_information(
    x: Table,
    y: Table,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    estimator: RatioEstimator | None = None,
    cross_fit: int = 5,
    missing: str = "raise",
    identifiers: str = "raise",
    random_state: Seed = None,
) -> InformationEstimate:
    """Estimate the mutual information of two groups of columns, in nats.

    Parameters
    ----------
    x, y : array, Series or DataFrame
        One column or several each. Rows are matched by position.
    sample_weight, groups
        As in `stabilized_weights`.
    cross_fit : int
        Number of folds. Each row is scored by a model that has not seen it.
    estimator, missing, identifiers, random_state
        As in `importance_weights`.

    Returns
    -------
    InformationEstimate
    """
    check_integer("cross_fit", cross_fit, 2)
    check_same_rows({"x": x, "y": y})
    rows = one_sample(x, "x", encode_single(x, "x", missing, identifiers)[1], sample_weight, groups)
    first, second = rows.sample, encode_single(y, "y", missing, identifiers)[1][rows.kept]
    check_row_count("x", len(first), rows_needed(cross_fit))
    rng = make_generator(random_state)
    pair = permuted_pair(first.rows, second, rng, weights=first.weights, groups=first.groups)
    if estimator is None or type(estimator) is LogisticPPDRE:
        estimator = UnshrunkPPDRE(**(estimator or LogisticPPDRE()).get_params())
    return cross_fitted_divergence(SamplePair(pair.joint, pair.product), estimator, cross_fit, rng)
