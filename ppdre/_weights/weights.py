"""Importance weights and stabilized weights."""

import warnings
from dataclasses import dataclass
from numbers import Real

import numpy as np

from .._core.checks import make_generator
from .._core.samples import Sample, SamplePair
from .._core.types import Floats, Seed, Table
from .._tables.encoding import OverlapWarning
from .._tables.encoding.alignment import check_same_rows
from ..interface import RatioEstimator
from ..normalization import normalized
from ..permutation import permuted_pair
from .fitting import accept_tables, cross_fits, draw_seed, fit_copy, rows_needed
from .inputs import (
    check_row_count,
    encode_covariates,
    encode_samples,
    fit_single_encoder,
)
from .measures import LOW_EFFECTIVE_SHARE, effective_sample_size

CHECKED_ROWS = 5000
MUCH_SEPARATED = 0.5

# Each is the cause of a lack of overlap, and its remedy.
DISTANT_TARGET = (
    "most of the target's rows are unlike every source row",
    "Leave out columns that differ by design, or restrict the target to what the source covers",
)
DETERMINED_TREATMENT = (
    "the covariates all but determine the treatment",
    "Leave out covariates that restate the treatment, or keep to doses that any row could get",
)


@dataclass(frozen=True)
class FittedWeights:
    """Weights of mean 1, and the models behind them: one, or one for each fold.

    `separated` is the share of the numerator whose ratio tops that of the whole denominator.
    Scaling to mean 1 hides those rows: the weights can look even, and mean nothing.
    """

    weights: Floats
    estimators: tuple[RatioEstimator, ...]
    separated: float

    def warn_of_poor_overlap(self, cause: str, remedy: str) -> None:
        size, n_rows = effective_sample_size(self.weights), len(self.weights)
        if self.separated > MUCH_SEPARATED:
            problem = f"{cause}, and no weights can make up for that. {remedy}."
        elif size < LOW_EFFECTIVE_SHARE * n_rows:
            problem = (
                f"a few rows carry most of the weight, so the {n_rows:,} rows count for about "
                f"{size:,.0f}. {remedy}, or accept some bias for less noise with clip= or temper=."
            )
        else:
            return
        warnings.warn(f"Poor overlap: {problem}", OverlapWarning, stacklevel=3)


@dataclass(frozen=True)
class Weighting:
    """How the ratio at the denominator's rows becomes their weights."""

    estimator: RatioEstimator | None = None
    cross_fit: int | None = None
    clip: float | None = None
    temper: float = 1.0

    def __post_init__(self) -> None:
        if self.clip is not None and not (isinstance(self.clip, Real) and self.clip > 1):
            raise ValueError(
                f"clip is the largest weight allowed at mean 1, so it must be a number above 1; "
                f"got {self.clip!r}."
            )
        if not (isinstance(self.temper, Real) and 0 <= self.temper <= 1):
            raise ValueError(f"temper must be a number from 0 to 1; got {self.temper!r}.")

    def importance(
        self, source: Table, target: Table, missing: str, identifiers: str, random_state: Seed
    ) -> FittedWeights:
        """The models take tables like `source`."""
        encoder, source_rows, target_rows = encode_samples(
            source, target, ("source", "target"), missing, identifiers
        )
        check_row_count("source", len(source_rows), rows_needed(self.cross_fit))
        check_row_count("target", len(target_rows), rows_needed(self.cross_fit))
        samples = SamplePair(Sample.unweighted(target_rows), Sample.unweighted(source_rows))
        fitted = self._fit(samples, random_state)
        for model in fitted.estimators:
            accept_tables(model, encoder)
        return fitted

    def stabilized(
        self, treatment: Floats, covariates: Floats, random_state: Seed
    ) -> FittedWeights:
        """Takes encoded columns. The models take the columns [treatment, covariates]."""
        check_row_count("treatment", len(treatment), rows_needed(self.cross_fit))
        rng = make_generator(random_state)
        pair = permuted_pair(treatment, covariates, rng)
        return self._fit(SamplePair(pair.product, pair.joint), draw_seed(rng))

    def _fit(self, samples: SamplePair, random_state: Seed) -> FittedWeights:
        rows = samples.denominator.rows
        if self.cross_fit is None:
            models = [fit_copy(self.estimator, samples, random_state)]
            log_ratio = models[0].predict_log(rows)
        else:
            models, log_ratio = [], np.empty(len(rows))
            rng = make_generator(random_state)
            for model, _, held_out in cross_fits(self.estimator, samples, self.cross_fit, rng):
                models.append(model)
                log_ratio[held_out] = model.predict_log(rows[held_out])
        weights = normalized(self.temper * log_ratio)
        if self.clip is not None:
            weights = clipped(weights, self.clip)
        return FittedWeights(weights, tuple(models), _separated_share(models[0], samples))


def _separated_share(model: RatioEstimator, samples: SamplePair) -> float:
    at_numerator, at_denominator = (
        model.predict_log(sample.rows[:: 1 + len(sample) // CHECKED_ROWS]) for sample in samples
    )
    return float(np.mean(at_numerator > at_denominator.max()))


def clipped(weights: Floats, limit: float) -> Floats:
    """Return min(c × weights, limit), with the c that makes the mean 1."""
    ascending = np.sort(weights)
    n_above = np.arange(len(weights))[::-1]
    # Each entry is the c that results if the `n_above` largest weights sit at the limit. Any
    # such guess overstates the total, so the true c is the largest of them.
    scales = (len(weights) - limit * n_above) / np.cumsum(ascending)
    return np.minimum(scales.max() * weights, limit)


def importance_weights(
    source: Table,
    target: Table,
    *,
    estimator: RatioEstimator | None = None,
    cross_fit: int | None = None,
    clip: float | None = None,
    temper: float = 1.0,
    missing: str = "raise",
    identifiers: str = "raise",
    random_state: Seed = None,
) -> Floats:
    """Weight the rows of `source` so that they resemble `target`.

    Parameters
    ----------
    source, target : array or DataFrame
        Two samples of the same columns. DataFrames are matched by column name.
    estimator : RatioEstimator, optional
        Copied and fitted afresh; `LogisticPPDRE()` by default.
    cross_fit : int, optional
        Number of folds. Each row is then weighted by a model that has not seen it.
    clip : float, optional
        The largest weight allowed. The other weights grow so that the mean stays 1.
    temper : float
        Raise the ratio to this power, from 0 (even weights) to 1 (no change), before clipping.
    missing : {"raise", "indicator"}
        Refuse missing values, or model them with an indicator column.
    identifiers : {"raise", "drop"}
        Refuse columns that look like identifiers, or leave them out.
    random_state : int or numpy.random.Generator, optional
        Seeds the folds, and the estimator unless it has a seed of its own.

    Returns
    -------
    ndarray of shape (rows of source,)
        The density of `target` over that of `source` at each source row, scaled to mean 1.

    See Also
    --------
    diagnose : Whether the weights can be trusted.
    """
    weighting = Weighting(estimator, cross_fit, clip, temper)
    fitted = weighting.importance(source, target, missing, identifiers, random_state)
    fitted.warn_of_poor_overlap(*DISTANT_TARGET)
    return fitted.weights


def stabilized_weights(
    treatment: Table,
    covariates: Table,
    *,
    estimator: RatioEstimator | None = None,
    cross_fit: int | None = None,
    clip: float | None = None,
    temper: float = 1.0,
    missing: str = "raise",
    identifiers: str = "raise",
    random_state: Seed = None,
) -> Floats:
    """Weight the rows so that the treatment is independent of the covariates.

    Parameters
    ----------
    treatment : array, Series or DataFrame
        Continuous or categorical, in one column or several.
    covariates : array or DataFrame
        Matched with `treatment` by position.
    estimator, cross_fit, clip, temper, missing, identifiers, random_state
        As in `importance_weights`.

    Returns
    -------
    ndarray of shape (rows,)
        f(t) f(x) / f(t, x) at each row, scaled to mean 1.
    """
    weighting = Weighting(estimator, cross_fit, clip, temper)
    check_same_rows({"treatment": treatment, "covariates": covariates})
    encoder = fit_single_encoder(treatment, "treatment", missing, identifiers)
    first = encoder.encode(treatment, "treatment")
    second = encode_covariates(covariates, {"treatment": first}, missing, identifiers)
    fitted = weighting.stabilized(first, second, random_state)
    fitted.warn_of_poor_overlap(*DETERMINED_TREATMENT)
    return fitted.weights
