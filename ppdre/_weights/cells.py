"""Weights that make some of a sample's rows stand for a population among them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .._core.samples import Sample, SamplePair
from .._core.types import Floats
from .._tables.encoding import TableEncoder
from .fitting import FittedRatio, draw_seed, rows_needed
from .measures import effective_sample_size
from .weighting import Sizes, Weighting


def log_odds(
    sample: Sample,
    chosen: NDArray[np.bool_],
    encoder: TableEncoder,
    weighting: Weighting,
    rng: np.random.Generator,
) -> Floats:
    """Return each row's log odds of being `chosen`. Too few rows on a side give a constant."""
    odds = np.full(len(sample), np.log(sample.weights @ chosen / (sample.weights @ ~chosen)))
    if min(chosen.sum(), (~chosen).sum()) < rows_needed(weighting.cross_fit):
        return odds
    sides = SamplePair(sample.take(chosen), sample.take(~chosen), vectors=tuple(encoder.vectors))
    ratio = FittedRatio.fit(
        weighting.estimator, sides, weighting.cross_fit, draw_seed(rng), full=True
    )
    odds[chosen] += ratio.at_numerator
    odds[~chosen] += ratio.at_denominator
    return odds.clip(-30, 30)


def response_chances(
    sample: Sample,
    seen: NDArray[np.bool_],
    encoder: TableEncoder,
    weighting: Weighting,
    rng: np.random.Generator,
) -> Floats:
    """Return each row's chance of having its outcome seen."""
    return (
        np.ones(len(sample))
        if seen.all()
        else expit(log_odds(sample, seen, encoder, weighting, rng))
    )


def with_columns(sample: Sample, *columns: NDArray[np.generic]) -> Sample:
    added = [column.astype(sample.rows.dtype) for column in columns if column.size]
    return replace(sample, rows=np.column_stack([sample.rows, *added])) if added else sample


def standing_for(
    sample: Sample,
    encoder: TableEncoder,
    weighting: Weighting,
    features: Floats,
    seen: NDArray[np.bool_],
    start: Floats,
    population: Floats,
) -> Floats:
    """Balance the `seen` rows against `population`. Return every row's share, 0 if not seen."""
    wanted, shares = population / population.sum(), start * seen / (start @ seen)
    if not weighting.balances or np.allclose(shares, wanted, rtol=1e-9, atol=0):
        return shares
    columns = sample.rows[:, weighting.exact_columns(encoder)]
    design, groups = sample.weights * seen, sample.groups
    gaps = shares - wanted if groups is None else np.bincount(groups, shares - wanted)
    n_rows = 2 / sum(1 / effective_sample_size(each, groups) for each in (design, wanted))
    shares[seen] = weighting.matched(
        start[seen],
        features[seen],
        wanted.astype(np.float32) @ features,
        columns[seen] - wanted @ columns,
        Sizes(design[seen], n_rows, float(gaps @ gaps)),
    )
    return shares / shares.sum()
