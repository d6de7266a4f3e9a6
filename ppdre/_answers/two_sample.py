"""A test of whether two samples come from one distribution."""

from dataclasses import dataclass, field

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from .._core.checks import check_integer, make_generator
from .._core.samples import Sample, SamplePair
from .._core.types import Floats, Seed, Table
from .._weights.fitting import accept_tables, draw_seed, fit_copy
from .._weights.inputs import check_row_count, encode_samples
from ..interface import MIN_ROWS, RatioEstimator

# Finding a shift takes more rows than confirming it: this has more power than half or 4/5.
TRAINING_SHARE = 2 / 3
SCORE_LEVELS = 256


@dataclass(frozen=True)
class TwoSampleResult:
    """The outcome of `two_sample_test`.

    Attributes
    ----------
    pvalue : float
        At least 1 / (n_permutations + 1).
    auc : float
        The size of the shift: how often the test ranks a held-out row of `a` above one of `b`.
        0.5 is chance, and 1 is complete separation.
    estimator : RatioEstimator
        The ratio a/b, fitted on two thirds of each sample.
    """

    pvalue: float
    auc: float
    estimator: RatioEstimator = field(repr=False, compare=False)


def permutation_pvalue(
    first: Floats, second: Floats, n_permutations: int, rng: np.random.Generator
) -> float:
    """Test whether the scores in `first` are higher on average than those in `second`.

    The scores are rounded to a few levels without regard to their sample. A permutation is then
    a hypergeometric draw of counts, whose cost does not grow with the rows, and ties are exact.
    """
    pooled = np.concatenate([first, second])
    spread = np.ptp(pooled)
    if spread == 0:
        return 1.0
    levels = np.rint((pooled - pooled.min()) / spread * (SCORE_LEVELS - 1)).astype(np.int64)
    values, counts = np.unique(levels, return_counts=True)
    totals = rng.multivariate_hypergeometric(counts, len(first), size=n_permutations) @ values
    n_as_high = np.count_nonzero(totals >= levels[: len(first)].sum())
    return float((1 + n_as_high) / (1 + n_permutations))


def columnwise_scores(first: Floats, second: Floats, held_out: list[Floats]) -> Floats:
    """Score held-out rows by how `first` and `second` differ in each column's place and spread.

    An estimator gives a constant ratio when a shift is too weak to model. It may still be strong
    enough to detect.
    """
    n_training = len(first) + len(second)
    scores = np.zeros(sum(map(len, held_out)))
    for column in range(first.shape[1]):
        pooled = np.concatenate([rows[:, column] for rows in (first, second, *held_out)])
        place = rankdata(pooled) - (len(pooled) + 1) / 2
        for feature in (place, place**2):
            if spread := feature.std():
                scaled = feature / spread
                gap = scaled[: len(first)].mean() - scaled[len(first) : n_training].mean()
                # Squaring the gap keeps the many columns with no shift from drowning the few.
                scores += gap * abs(gap) * scaled[n_training:]
    return scores


def two_sample_test(
    a: Table,
    b: Table,
    *,
    estimator: RatioEstimator | None = None,
    n_permutations: int = 9999,
    missing: str = "raise",
    identifiers: str = "raise",
    random_state: Seed = None,
) -> TwoSampleResult:
    """Test whether two samples of independent rows come from the same distribution.

    The ratio is fitted on a random two thirds of each sample, and a permutation test asks whether
    it tells the remaining rows apart. If the ratio is constant, differences in single columns are
    tested instead. The p-value is valid at any sample size, with any estimator.

    Parameters
    ----------
    a, b : array or DataFrame
        Two samples of the same columns.
    n_permutations : int
        Sets the smallest p-value possible. The model is fitted only once.
    estimator, missing, identifiers, random_state
        As in `importance_weights`.

    Returns
    -------
    TwoSampleResult
    """
    return held_out_test(
        a, b, ("a", "b"), estimator, n_permutations, missing, identifiers, random_state
    )


def held_out_test(
    a: Table,
    b: Table,
    roles: tuple[str, str],
    estimator: RatioEstimator | None,
    n_permutations: int,
    missing: str,
    identifiers: str,
    random_state: Seed,
) -> TwoSampleResult:
    """`two_sample_test`, with the caller's names for the samples in its errors."""
    check_integer("n_permutations", n_permutations, 1)
    rng = make_generator(random_state)
    encoder, *samples = encode_samples(a, b, roles, missing, identifiers)
    training, held_out = [], []
    for role, rows in zip(roles, samples, strict=True):
        check_row_count(role, len(rows), 2 * MIN_ROWS)
        seen, unseen = np.split(rng.permutation(len(rows)), [int(TRAINING_SHARE * len(rows))])
        training.append(Sample.unweighted(rows[seen]))
        held_out.append(rows[unseen])
    model = fit_copy(estimator, SamplePair(*training), draw_seed(rng))
    log_ratio = np.concatenate([model.predict_log(rows) for rows in held_out])
    if np.ptp(log_ratio) > 0:
        # The class probability, rescaled. It is bounded, so that no single row decides the test.
        ranking, scores = log_ratio, np.tanh(log_ratio / 2)
    else:
        ranking = scores = columnwise_scores(training[0].rows, training[1].rows, held_out)
    is_first = np.arange(len(scores)) < len(held_out[0])
    pvalue = permutation_pvalue(scores[is_first], scores[~is_first], n_permutations, rng)
    auc = roc_auc_score(is_first, ranking)
    return TwoSampleResult(pvalue, float(auc), accept_tables(model, encoder))
