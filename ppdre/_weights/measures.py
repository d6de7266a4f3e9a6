"""Measures of weights, and of how well one sample covers another."""

import numpy as np
from scipy import special, stats
from sklearn.ensemble import ExtraTreesClassifier

from .._core.types import Floats

LOW_EFFECTIVE_SHARE = 0.1
MIN_TAIL_ROWS = 10
COVERAGE_ROWS = 4000
RARE_SHARE = 0.001


def effective_sample_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def pareto_shape(weights: Floats) -> float:
    """The shape of a generalized Pareto law fitted to the largest weights; NaN with too few.

    The estimate is the posterior mean of Zhang and Stephens (Technometrics, 2009), on the tail
    that Pareto smoothed importance sampling uses.
    """
    n_tail = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    largest = np.sort(weights)[-n_tail - 1 :]
    excess = largest[largest > largest[0]] - largest[0]
    if len(np.unique(excess)) < MIN_TAIL_ROWS:
        return np.nan
    n_grid = 20 + int(np.sqrt(len(excess)))
    steps = np.sqrt(n_grid / (np.arange(n_grid) + 0.5)) - 1
    rates = steps / (3 * np.quantile(excess, 0.25)) - 1 / excess[-1]  # shape over scale
    shapes = np.log1p(np.outer(rates, excess)).mean(axis=1)
    log_likelihood = len(excess) * (np.log(rates / shapes) - shapes - 1)
    return float(np.log1p(special.softmax(log_likelihood) @ rates * excess).mean())


def mean_differences(source: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Source mean minus target mean, before and after weighting, over one unweighted pooled sd."""
    before, after = np.zeros((2, source.shape[1]))
    for j, (first, second) in enumerate(zip(source.T, target.T, strict=True)):
        # Shifted so that a constant column is exactly 0, not rounding error over rounding error.
        first, second = first - first[0], second - first[0]
        spread = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
        gaps = np.array([first.mean(), np.average(first, weights=weights)]) - second.mean()
        if gaps.any():
            before[j], after[j] = gaps / spread if spread else np.copysign(np.inf, gaps)
    return before, after


def share_outside(source: Floats, target: Floats) -> Floats:
    """Per column, the share of target rows beyond the source's lowest or highest value."""
    return ((target < source.min(axis=0)) | (target > source.max(axis=0))).mean(axis=0)


def share_uncovered(source: Floats, target: Floats) -> float:
    """The share of target rows in a region that holds at most `RARE_SHARE` of the source.

    The region is where a forest's out-of-bag score is highest. A forest is used because it has
    nothing in common with the model behind the weights, whose blind spots it is to catch.
    """
    rng = np.random.default_rng(0)
    first, second = (rows[rng.permutation(len(rows))[:COVERAGE_ROWS]] for rows in (source, target))
    ranks = stats.rankdata(np.vstack([first, second]), axis=0)
    is_target = np.arange(len(ranks)) >= len(first)
    forest = ExtraTreesClassifier(
        n_estimators=60,
        min_samples_leaf=5,
        max_features=min(ranks.shape[1], 30),
        bootstrap=True,
        oob_score=True,
        random_state=0,
    )
    score = forest.fit(ranks, is_target).oob_decision_function_[:, 1]
    threshold = np.quantile(score[~is_target], 1 - RARE_SHARE, method="higher")
    return float(np.mean(score[is_target] > threshold))
