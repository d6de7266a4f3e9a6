"""What the fit learns from each column alone: its candidate transforms and its cut points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from .._core.types import Floats, Integers
from .columns import ColumnMap, Condition
from .curve import TabulatedCurve
from .settings import Settings

LINEAR, NORMAL, UNIFORM = TRANSFORMS = ("linear", "normal scores", "ranks")
N_BINS = 256  # a bin's number is one byte

# Normal scores at some values, from their midranks and the column in each block of rows.
Scorer = Callable[[Floats, Floats, Sequence[Floats], Settings], Floats]


@dataclass(frozen=True)
class Margins:
    transforms: dict[str, ColumnMap]
    cuts: tuple[Floats, ...]
    indicator: tuple[bool, ...]
    levels: tuple[int, ...] = ()  # of each wide category, whose codes follow the other columns

    @classmethod
    def measure(
        cls,
        blocks: Sequence[Floats],
        settings: Settings,
        *,
        transform: bool,
        scorer: Scorer | None = None,
    ) -> Self:
        """Without `transform`, the one candidate is affine over the range of the rows."""
        curves, cuts, indicator = [], [], []
        for column in zip(*(block.T for block in blocks), strict=True):
            values, counts = np.unique(np.concatenate(column), return_counts=True)
            shapes = [(values[[0, -1]], values[[0, -1]])]
            if transform:
                fences = _fences(values, counts, settings)
                nodes, ranks = midranks(values, counts, settings.rank_nodes)
                scores = scorer(nodes, ranks, column, settings) if scorer else ndtri(ranks)
                shapes = [(fences, fences), (nodes, scores), (nodes, ranks)]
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


def midranks(values: Floats, counts: Integers, n_nodes: int) -> tuple[Floats, Floats]:
    """Return values that are evenly spread in normal scores, and their ranks from 0 to 1."""
    n_rows = counts.sum()
    reach = -ndtri(0.5 / n_rows)
    nodes = np.unique(_at_levels(counts, ndtr(np.linspace(-reach, reach, n_nodes))))
    if len(values) <= n_nodes:
        nodes = np.arange(len(values))
    return values[nodes], (np.cumsum(counts)[nodes] - counts[nodes] / 2) / n_rows


def _fences(values: Floats, counts: Integers, settings: Settings) -> Floats:
    """Return bounds that clip a wild value and leave ordinary tails alone."""
    if len(values) < 3:
        return values
    tail = settings.fence_tail
    trimmed = max(1, int(tail * len(values)))
    low, high = _at_levels(counts, np.array([tail, 1 - tail]))
    # In a small sample the extreme quantile is itself the wild row.
    low, high = max(low, int(counts[0] == 1)), min(high, len(values) - 1 - int(counts[-1] == 1))
    low, high = values[min(low, trimmed)], values[max(high, len(values) - 1 - trimmed)]
    span = settings.fence_span * max(high - low, np.diff(values).min())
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
