"""Kullback-Leibler divergence and mutual information, as mean log ratios on held-out rows."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import check_integer, make_generator
from .._core.samples import Sample, SamplePair
from .._core.types import Floats, Seed, Table
from .._estimators.logistic import LogisticPPDRE, UnshrunkPPDRE
from .._tables.encoding.alignment import check_same_rows
from .._weights.fitting import cross_fits, rows_needed
from .._weights.inputs import check_row_count, encode_samples, fit_single_encoder
from ..interface import RatioEstimator
from ..permutation import permuted_pair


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


def first_order_variance(at_numerator: Floats, at_denominator: Floats) -> float:
    """The variance of a mean fitted log ratio, from its values on held-out rows of both samples.

    The denominator acts through the fit, adding the variance of the part of r that the model
    follows. That is at least the part along log r, and Cov_Q(r, log r) = E_P log r − E_Q log r.
    """
    covariance, spread = at_numerator.mean() - at_denominator.mean(), at_denominator.var()
    through_fit = covariance**2 / spread if np.ptp(at_denominator) > 0 else 0.0
    return float(at_numerator.var(ddof=1) / len(at_numerator) + through_fit / len(at_denominator))


def cross_fitted_divergence(
    samples: SamplePair, estimator: RatioEstimator | None, n_folds: int, rng: np.random.Generator
) -> InformationEstimate:
    at_numerator, at_denominator, training_means = [], [], []
    for model, first, second in cross_fits(estimator, samples, n_folds, rng):
        log_ratio = model.predict_log(samples.numerator.rows)
        at_numerator.append(log_ratio[first])
        at_denominator.append(model.predict_log(samples.denominator.rows[second]))
        training_means.append(log_ratio[~first].mean())
    held_out = np.concatenate(at_numerator)
    # The folds' fits are a delete-a-group jackknife, which also sees an unstable or inefficient
    # model. Having few terms, it can come out too low by chance.
    jackknife = (len(training_means) - 1) * float(np.var(training_means))
    variance = max(first_order_variance(held_out, np.concatenate(at_denominator)), jackknife)
    return InformationEstimate(float(held_out.mean()), variance**0.5)


def kl_divergence(
    p: Table,
    q: Table,
    *,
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
    cross_fit : int
        Number of folds. Each row of `p` is scored by a model that has not seen it.
    estimator, missing, identifiers, random_state
        As in `importance_weights`.

    Returns
    -------
    InformationEstimate
    """
    check_integer("cross_fit", cross_fit, 2)
    _, p_rows, q_rows = encode_samples(p, q, ("p", "q"), missing, identifiers)
    check_row_count("p", len(p_rows), rows_needed(cross_fit))
    check_row_count("q", len(q_rows), rows_needed(cross_fit))
    samples = SamplePair(Sample.unweighted(p_rows), Sample.unweighted(q_rows))
    return cross_fitted_divergence(samples, estimator, cross_fit, make_generator(random_state))


def mutual_information(
    x: Table,
    y: Table,
    *,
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
    first = fit_single_encoder(x, "x", missing, identifiers).encode(x, "x")
    second = fit_single_encoder(y, "y", missing, identifiers).encode(y, "y")
    check_row_count("x", len(first), rows_needed(cross_fit))
    rng = make_generator(random_state)
    pair = permuted_pair(first, second, rng)
    if estimator is None or type(estimator) is LogisticPPDRE:
        estimator = UnshrunkPPDRE(**(estimator or LogisticPPDRE()).get_params())
    return cross_fitted_divergence(SamplePair(pair.joint, pair.product), estimator, cross_fit, rng)
