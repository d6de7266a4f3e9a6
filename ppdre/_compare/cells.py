"""A column cut into cells, without regard to which table a row is from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .._core.types import Floats, Integers

N_RANGES = 24
MIN_CELL_ROWS = 6
TAILS = np.array([0.002, 0.01])
N_SHAPES = 8
MAX_CONTRASTS = 150


@dataclass(frozen=True)
class Cells:
    """Each row's cell, the last of which holds the missing values, and functions of the cells.

    `basis` has a row for each cell. For `ordered` cells, its first function measures place, its
    second spread, and the rest finer shape. For levels, each marks one, the commonest first.
    """

    codes: Integers
    basis: Floats
    ordered: bool

    def __len__(self) -> int:
        return len(self.basis)

    @classmethod
    def of_ranges(cls, values: Floats, edges: Floats) -> Self:
        """A range includes its lower edge."""
        missing = np.isnan(values)
        codes = np.where(missing, len(edges) + 1, np.searchsorted(edges, values, side="right"))
        counts = np.bincount(codes, minlength=len(edges) + 2)[:-1]
        ranks = midranks(counts)
        place = special.ndtri(ranks) / 2
        waves = [np.cos(order * np.pi * ranks) for order in range(3, N_SHAPES + 1)]
        shapes = np.column_stack([place, place**2, *waves])[:, : len(edges)]
        shapes = shapes - counts @ shapes / max(counts.sum(), 1)
        basis = np.vstack([shapes, np.zeros(shapes.shape[1])])
        if missing.any() or not len(edges):
            basis = np.column_stack([basis, np.arange(len(basis)) == len(basis) - 1])
        return cls(codes, basis, ordered=len(edges) > 0)

    @classmethod
    def of_quantiles(cls, values: Floats) -> Self:
        ordered = np.sort(values[~np.isnan(values)])
        edges = np.unique(ordered[(cut_shares(len(ordered)) * len(ordered)).astype(int)])
        return cls.of_ranges(values, edges[edges > ordered[0]])

    @classmethod
    def of_levels(cls, positions: Floats, n_levels: int) -> Self:
        codes = np.nan_to_num(positions, nan=n_levels).astype(np.intp)
        counts = np.bincount(codes, minlength=n_levels + 1)
        n_common = min(np.count_nonzero(counts >= MIN_CELL_ROWS), MAX_CONTRASTS)
        # One level follows from all the others.
        n_common = max(min(n_common, np.count_nonzero(counts) - 1), 1)
        common = np.argsort(-counts, kind="stable")[:n_common]
        return cls(codes, (np.arange(n_levels + 1)[:, None] == common).astype(float), False)

    def take(self, rows: Integers) -> Self:
        return type(self)(self.codes[rows], self.basis, self.ordered)

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.codes, values, len(self)), dtype=float)


def cut_shares(n_rows: int) -> Floats:
    """The quantiles to cut at: evenly spaced ones, and finer ones in the tails."""
    n_ranges = int(np.clip(n_rows // MIN_CELL_ROWS, 2, N_RANGES))
    tails = TAILS[n_rows * TAILS >= MIN_CELL_ROWS]
    return np.concatenate([tails, np.arange(1, n_ranges) / n_ranges, 1 - tails[::-1]])


def midranks(counts: Integers) -> Floats:
    """The place of each run of equal values, strictly between 0 and 1."""
    return (np.cumsum(counts) - counts / 2 + 0.5) / (counts.sum() + 1)
