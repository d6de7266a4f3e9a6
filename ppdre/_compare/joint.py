"""One ratio over all the columns, which gives the size of the shift, a test, and the weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._core.samples import SamplePair
from .._core.types import Floats, Integers
from .._information.two_sample import TwoSampleResult, held_out_test
from .._tables.encoding.columns import LevelColumn
from .._weights.fitting import FittedRatio, draw_seed
from .._weights.importance import fit_importance, weights_from_ratio
from .._weights.inputs import Rows, TwoSamples
from .._weights.measures import effective_sample_size
from .._weights.weighting import FittedWeights, Weighting, column_name
from .columns import RARE, Column
from .evidence import N_PERMUTATIONS

TESTED_ROWS = 15_000  # of each table
RARE_ROWS, RARE_SHARE = 10, 0.02  # a level is rare if it is under both
MAX_LEVELS = 500  # in all the columns together


@dataclass(frozen=True)
class Joint:
    """`gain` is a lower bound on the deviance that the ratio explains, for each held-out row.

    `ceiling` is the largest log ratio among the source rows that it was fitted on. An unseen row
    can land far above that, where the fit saw only the target, and would take all the weight.
    Overlap is judged on the `unseen` target rows, since a fit sets those that it saw too far apart.
    """

    test: TwoSampleResult
    auc_error: float
    gain: float
    ceiling: float
    unseen: Floats
    weighting: Weighting
    seed: int

    @classmethod
    def fit(cls, samples: TwoSamples, weighting: Weighting, rng: np.random.Generator) -> Self:
        pair = samples.pair.subsample(TESTED_ROWS, rng)
        test, seen, unseen = held_out_test(pair, weighting.estimator, N_PERMUTATIONS, rng)
        sizes = [effective_sample_size(sample.weights, sample.groups) for sample in unseen]
        # The variance of Mann and Whitney's statistic with no shift, which a shift only lowers.
        error = np.sqrt((sum(sizes) + 1) / (12 * sizes[0] * sizes[1]))
        gain = _sure_gain(test, unseen, sizes)
        ceiling = float(test.estimator.predict_log(seen.denominator.rows).max())
        at_unseen = test.estimator.predict_log(unseen.numerator.rows)
        return cls(test, float(error), gain, ceiling, at_unseen, weighting, draw_seed(rng))

    def weigh(self, samples: TwoSamples) -> FittedWeights:
        """Weight these rows by the test's ratio, unless cross-fitting was asked for."""
        if self.weighting.cross_fit:
            return fit_importance(samples, self.weighting, self.seed)
        ratio = FittedRatio(
            (), self.unseen, self.test.estimator.predict_log(samples.source.sample.rows)
        )
        capped = replace(ratio, at_denominator=ratio.at_denominator.clip(max=self.ceiling))
        fitted = weights_from_ratio(samples, capped, self.weighting, self.seed)
        return replace(fitted, separated=ratio.separated)


def _sure_gain(test: TwoSampleResult, unseen: SamplePair, sizes: list[float]) -> float:
    totals = np.array([effective_sample_size(sample.weights) for sample in unseen])
    mean = variance = 0.0
    for sign, share, size, sample in zip(
        (1, -1), totals / totals.sum(), sizes, unseen, strict=True
    ):
        log_ratio = sign * test.estimator.predict_log(sample.rows)
        gains = -2 * np.logaddexp(np.log(share), np.log1p(-share) - log_ratio)
        mean += share * np.average(gains, weights=sample.weights)
        variance += share**2 * np.cov(gains, aweights=sample.weights, ddof=0) / size
    return max(float(mean - 2 * np.sqrt(variance)), 0.0)


def simplified(
    samples: TwoSamples, decoded: list[Column], kept: Integers, weighting: Weighting
) -> tuple[TwoSamples, list[str]]:
    """Keep the positions `kept`, and merge rare levels. Also name the columns with merges."""
    encoder, places = samples.encoder, samples.encoder.places
    n_rows = len(samples.source.sample) + len(samples.target.sample)
    exact = [column_name(column, encoder.columns) for column in weighting.exact]
    levelled = [part for part in encoder.parts if isinstance(part, LevelColumn)]
    shares = sorted((share for part in levelled for share in part.shares), reverse=True)
    rare = max([min((RARE_ROWS - 0.5) / n_rows, RARE_SHARE), *shares[MAX_LEVELS : MAX_LEVELS + 1]])
    parts, merged, sums = [], [], []
    for position in kept[kept < len(decoded)]:
        part, place = encoder.parts[position], places[position]
        own = [[j] for j in range(place.start, place.stop)]
        if isinstance(part, LevelColumn) and part.name not in exact:
            private = decoded[position].private_levels  # or a warning could name them
            few = [
                j for j, own in enumerate(part.levels) if part.shares[j] <= rare or own in private
            ]
            if len(few) > 1 or private:
                common = [j for j in range(len(part.levels)) if j not in few]
                sets = [*([j] for j in common), few, *[[len(part.levels)]] * part.indicator]
                part = replace(
                    part,
                    levels=[*(part.levels[j] for j in common), RARE],
                    shares=[sum(part.shares[j] for j in members) for members in sets],
                )
                own = [[place.start + j for j in members] for members in sets]
                merged.append(part.name)
        parts.append(part)
        sums += own
    if not merged and len(parts) == len(encoder.parts):
        return samples, []
    source, target = (_summed(rows, sums) for rows in (samples.source, samples.target))
    return replace(
        samples, encoder=replace(encoder, parts=parts), source=source, target=target
    ), merged


def _summed(rows: Rows, sums: list[list[int]]) -> Rows:
    wide = rows.sample.rows
    narrow = wide.take([members[0] for members in sums], axis=1)
    for position, members in enumerate(sums):
        if len(members) > 1:
            narrow[:, position] = wide[:, members].sum(axis=1)
    return replace(rows, sample=replace(rows.sample, rows=narrow))
