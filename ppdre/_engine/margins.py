"""What the fit learns from each column alone: its candidate transforms and its cut points."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from .._core.samples import SamplePair
from .._core.types import Floats, Integers
from .columns import ColumnMap, Condition
from .curve import TabulatedCurve

LINEAR, NORMAL, UNIFORM = TRANSFORMS = ("linear", "normal scores", "ranks")
PLAIN_MARGIN = 3.0  # nats by which another transform must beat the linear one
N_RANK_NODES = 65
N_BINS = 256
FENCE_TAIL = 0.005


@dataclass(frozen=True)
class Margins:
    transforms: dict[str, ColumnMap]
    cuts: tuple[Floats, ...]
    indicator: tuple[bool, ...]

    @classmethod
    def measure(cls, samples: SamplePair, *, transform: bool) -> Self:
        """Without `transform`, the one candidate is affine over the range of the rows."""
        curves, cuts, indicator = [], [], []
        for column in zip(*(sample.rows.T for sample in samples), strict=True):
            values, counts = np.unique(np.concatenate(column), return_counts=True)
            shapes = _shapes(values, counts, column[0]) if transform else [(values[[0, -1]],) * 2]
            curves.append([_standardized(x, y, values, counts) for x, y in shapes])
            cuts.append(_cuts(values, counts))
            indicator.append(np.array_equal(values, [0, 1]))
        maps = [ColumnMap(columns) for columns in zip(*curves, strict=True)]
        return cls(dict(zip(TRANSFORMS, maps, strict=False)), tuple(cuts), tuple(indicator))

    def condition(self, column: int, cut: int, above: bool) -> Condition:
        return Condition(column, float(self.cuts[column][cut]), above, self.indicator[column])


def _at_levels(counts: Integers, levels: Floats) -> Integers:
    """Return the positions, among the distinct values, of the given quantiles."""
    cumulative = np.cumsum(counts)
    return np.searchsorted(cumulative, levels * cumulative[-1])


def _shapes(values: Floats, counts: Integers, numerator: Floats) -> list[tuple[Floats, Floats]]:
    """Return the nodes and heights of each transform, in the order of TRANSFORMS."""
    n_rows = counts.sum()
    reach = -ndtri(0.5 / n_rows)
    nodes = np.unique(_at_levels(counts, ndtr(np.linspace(-reach, reach, N_RANK_NODES))))
    if len(values) <= N_RANK_NODES:
        nodes = np.arange(len(values))
    below = np.cumsum(counts)[nodes]
    midranks = (below - counts[nodes] / 2) / n_rows
    own = np.searchsorted(np.sort(numerator), values[nodes], side="right")
    sizes = np.array([len(numerator), n_rows - len(numerator)])
    scores = _binormal_scores(midranks, np.array([own, below - own]) / sizes[:, None], sizes)
    fences = _fences(values, counts)
    return [(fences, fences), (values[nodes], scores), (values[nodes], midranks)]


def _binormal_scores(midranks: Floats, levels: Floats, sizes: Integers) -> Floats:
    """Return the scores under which each sample is normal, if any map makes both so.

    The samples' probits then lie on a line, which gives one normal's place and width against the
    other's. The scores are the quantiles of the mixture of the two.
    """
    tails = np.minimum(levels, 1 - levels)
    shared = np.all(tails * sizes[:, None] >= 5, axis=0)
    probits, weights = ndtri(levels[:, shared]), tails[:, shared].min(axis=0)
    if shared.sum() < 5 or not np.ptp(probits, axis=1).all():
        return ndtri(midranks)
    means = np.average(probits, axis=1, weights=weights)
    variances = np.average((probits - means[:, None]) ** 2, axis=1, weights=weights)
    width = np.clip(np.sqrt(variances[1] / variances[0]), 0.1, 10)
    place = means[1] - width * means[0]
    steps = np.linspace(-6, 6, 241)
    grid = np.sort(np.concatenate([steps, place + width * steps]))
    mixture = np.average([ndtr((grid - place) / width), ndtr(grid)], axis=0, weights=sizes)
    return np.interp(midranks, mixture, grid)


def _fences(values: Floats, counts: Integers) -> Floats:
    """Return bounds that clip a wild value and leave ordinary tails alone."""
    if len(values) < 3:
        return values
    trimmed = max(1, int(FENCE_TAIL * len(values)))
    low, high = _at_levels(counts, np.array([FENCE_TAIL, 1 - FENCE_TAIL]))
    # In a small sample the extreme quantile is itself the wild row.
    low, high = max(low, int(counts[0] == 1)), min(high, len(values) - 1 - int(counts[-1] == 1))
    low, high = values[min(low, trimmed)], values[max(high, len(values) - 1 - trimmed)]
    span = 1.5 * max(high - low, np.diff(values).min())
    return np.array([low - span, high + span])


def _standardized(
    nodes: Floats, heights: Floats, values: Floats, counts: Integers
) -> TabulatedCurve:
    # Differences at the level of rounding error are a constant column.
    if np.ptp(nodes) <= 1e-14 * np.abs(nodes).max():
        return TabulatedCurve(nodes[:1], np.zeros(1))
    heights = (heights - heights[0]) / np.ptp(heights)
    mapped = np.interp(values, nodes, heights)
    mean = np.average(mapped, weights=counts)
    deviation = np.sqrt(np.average((mapped - mean) ** 2, weights=counts))
    return TabulatedCurve(nodes, (heights - mean) / deviation)


def _cuts(values: Floats, counts: Integers) -> Floats:
    below = np.arange(len(values))
    if len(values) > N_BINS:
        below = np.unique(_at_levels(counts, np.arange(1, N_BINS) / N_BINS))
    below = below[below < len(values) - 1]
    return (values[below] + values[below + 1]) / 2
