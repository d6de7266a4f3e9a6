"""One column in the source, the target and the weighted source, ready to draw."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from .._core.types import Floats, Integers
from .._tables.encoding.columns import LevelColumn, QuantityColumn
from .._tables.encoding.levels import FEWEST_NAMED
from .._tables.encoding.units import round_between, value_text
from .._tables.encoding.values import NUMBERS
from .columns import RARE, Column
from .pool import Pool

MAX_BARS = 8
MAX_BINS, MIN_BINS, ROWS_PER_BIN = 24, 6, 15


@dataclass(frozen=True)
class Distribution:
    """`shares` has those three rows, and a column for each label, or for each bin of `edges`.

    With bins, the last column holds the missing values. Times have `ticks`, with the labels.
    """

    shares: Floats
    labels: list[str]
    edges: Floats | None = None
    ticks: tuple[float, ...] = ()

    @classmethod
    def of(cls, column: Column, pool: Pool, weights: Floats) -> Self:
        part, values = column.part, column.values
        present = ~np.isnan(values)
        if isinstance(part, LevelColumn):
            names, codes = part.levels, column.cells.codes
        else:
            ordered = np.sort(values[present])
            distinct, codes = np.unique(ordered), np.searchsorted(np.unique(ordered), values)
            tail = max(len(ordered) // 100, FEWEST_NAMED)
            inner = ordered[tail:-tail]
            if len(distinct) > MAX_BARS and len(inner) and inner[0] < inner[-1]:
                edges = _even_edges(np.unique(inner), min(side.sum() for side in pool.sides))
                codes = np.where(
                    present, np.searchsorted(edges[1:-1], values, "right"), len(edges) - 1
                )
                ticks = () if part.kind == NUMBERS else _ticks(part, edges[0], edges[-1])
                labels = [value_text(part, tick) for tick in ticks]
                return cls(_shares(codes, len(edges), pool, weights), labels, edges, ticks)
            names = [value_text(part, value) for value in distinct]
        shares = _shares(codes, len(names) + 1, pool, weights)
        common = np.bincount(codes, minlength=len(names) + 1)[:-1] >= FEWEST_NAMED
        common &= ~np.isin(names, [*column.private_levels])
        known = shares[:, :-1]
        shares = np.column_stack([known[:, common], known[:, ~common].sum(axis=1), shares[:, -1]])
        rare = RARE if isinstance(part, LevelColumn) else "(rare values)"
        labels = [*compress(names, common), rare, "(missing)"]
        used = np.flatnonzero(shares.any(axis=0))
        if isinstance(part, LevelColumn):
            used = used[np.argsort(-np.abs(shares[1] - shares[0])[used], kind="stable")]
        if len(used) <= MAX_BARS + 1:
            return cls(shares[:, used], [labels[j] for j in used])
        shown = used[:MAX_BARS]
        return cls(shares[:, shown], [labels[j] for j in shown])


def _shares(codes: Integers, n_codes: int, pool: Pool, weights: Floats) -> Floats:
    weighted = np.bincount(codes[~pool.is_target], weights, n_codes) / weights.sum()
    return np.vstack([pool.shares(codes, n_codes), weighted])


def _even_edges(distinct: Floats, n_rows: int) -> Floats:
    """Bins of one width, each with as many possible values if those lie on a grid."""
    low, high, grid = distinct[0], distinct[-1], np.diff(distinct).min()
    n_bins = np.clip(n_rows // ROWS_PER_BIN, MIN_BINS, MAX_BINS)
    width = grid * np.ceil((high - low + grid) / n_bins / grid)
    return low - grid / 2 + width * np.arange(np.ceil((high - low + grid) / width - 1e-9) + 1)


def _ticks(part: QuantityColumn, low: float, high: float) -> tuple[float, ...]:
    """The roundest value in each third of the axis, away from its neighbours."""
    third = (high - low) / 3
    starts = low + third * np.array([0, 1.15, 2.3])
    return tuple(round_between(part, start, start + 0.7 * third) for start in starts)
