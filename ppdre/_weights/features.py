"""The functions of the columns that weights balance, and that outcomes are regressed on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances

from .._core.samples import Sample
from .._core.types import Floats, Integers

MEASURED_ROWS = 20_000
CHUNK_ROWS = 4096
# Past either limit the finer features are left out. The columns themselves always stay.
MAX_FEATURES = 600
MAX_CELLS = 200_000_000

N_WAVES = 5
N_BUMPS = 100
BUMP_WIDTH = 5.0  # in squared distances from a centre to the next
N_COARSE_BUMPS = 15
MAX_PRODUCTS = 120
N_RANK_NODES = 65
FENCE_TAIL = 0.005
PARABOLA_REACH = 3.0
MIN_INDICATOR_SPREAD = 0.2  # or a level of three rows would count as much as a whole column
SQUARE_SCALE, PRODUCT_SCALE = 0.25, 0.15


class Kind(IntEnum):
    COLUMN = 0
    SQUARE = 1
    BUMP = 2
    WAVE = 3
    PRODUCT = 4


@dataclass(frozen=True)
class Features:
    """Standardised columns, then squares, kernel bumps, cosines of ranks and pairwise products.

    A feature's scale says how much it matters, so that one ridge penalty serves them all.
    `graded` lists the columns with more than two values, and `ranks` has a curve for each.
    """

    fences: Floats
    centre: Floats
    spread: Floats
    graded: Integers
    ranks: tuple[tuple[Floats, Floats], ...]
    squares: bool = False
    n_waves: int = 0
    products: bool = False
    bumps: "Bumps | None" = None

    @classmethod
    def fit(cls, samples: list[Sample], rng: np.random.Generator, n_uses: int = 1) -> Self:
        """Measure the columns on the samples together. `n_uses` copies must fit the limits."""
        rows = np.vstack([_drawn(sample.rows, MEASURED_ROWS, rng) for sample in samples])
        distinct = [np.unique(column, return_counts=True) for column in rows.T]
        graded = np.flatnonzero([len(values) > 2 for values, _ in distinct])
        fences = _fences(rows)
        rows = rows.clip(*fences)
        extent = np.ptp(rows, axis=0)
        floor = MIN_INDICATOR_SPREAD * extent
        floor[graded] = 0
        # Differences at the level of rounding error are a constant column.
        varies = extent > 1e-14 * np.abs(rows).max(axis=0)
        spread = np.where(varies, np.maximum(rows.std(axis=0), floor), np.inf)
        ranks = tuple(_rank_curve(*distinct[column]) for column in graded)
        plain = cls(fences, rows.mean(axis=0), spread, graded, ranks)
        room = min(MAX_FEATURES, MAX_CELLS // max(map(len, samples))) // n_uses
        return plain._enriched(room - rows.shape[1], rows, rng)

    @property
    def kinds(self) -> Integers:
        return np.concatenate([np.full(len(columns), kind) for kind, columns in self._layout()])

    @property
    def columns(self) -> Integers:
        """The column that each feature is a function of, or −1 for a function of several."""
        return np.concatenate([columns for _, columns in self._layout()])

    @property
    def coarse(self) -> NDArray[np.bool_]:
        """The few features that may also interact with a treatment."""
        kinds = self.kinds
        coarse = kinds == Kind.COLUMN
        coarse[np.flatnonzero(kinds == Kind.BUMP)[:N_COARSE_BUMPS]] = True
        return coarse

    def matrix(self, rows: Floats) -> Floats:
        """Return a float32 array of shape (rows, features)."""
        matrix = np.empty((len(rows), len(self.kinds)), np.float32)
        for chunk in chunks(len(rows)):
            np.concatenate(list(self._blocks(rows[chunk])), axis=1, out=matrix[chunk])
        return matrix

    def mean(self, sample: Sample) -> Floats:
        """Return the weighted mean of each feature, without holding the whole matrix."""
        sums = (sample.weights[c] @ self.matrix(sample.rows[c]) for c in chunks(len(sample)))
        return np.sum(list(sums), axis=0) / sample.weights.sum()

    def _enriched(self, room: int, rows: Floats, rng: np.random.Generator) -> Self:
        n_graded = len(self.graded)
        squares = n_graded <= room
        room -= n_graded * squares
        has_bumps = room >= N_BUMPS and rows.shape[1] > 1
        room -= N_BUMPS * has_bumps
        n_waves = int(np.clip(room // max(n_graded, 1), 0, N_WAVES))
        room -= n_waves * n_graded
        products = n_graded * (n_graded - 1) // 2 <= min(room, MAX_PRODUCTS)
        enriched = replace(self, squares=squares, n_waves=n_waves, products=products)
        if not has_bumps:
            return enriched
        return replace(
            enriched, bumps=Bumps.around(enriched._scores(_drawn(rows, N_BUMPS, rng))[1])
        )

    def _layout(self) -> Iterator[tuple[Kind, Integers]]:
        n_graded = len(self.graded)
        yield Kind.COLUMN, np.arange(len(self.centre))
        yield Kind.SQUARE, np.tile(self.graded, self.squares)
        yield Kind.BUMP, np.full(self.bumps.whitening.shape[1] if self.bumps else 0, -1)
        yield Kind.WAVE, np.tile(self.graded, self.n_waves)
        yield Kind.PRODUCT, np.full(self.products * n_graded * (n_graded - 1) // 2, -1)

    def _scores(self, rows: Floats) -> tuple[Floats, Floats]:
        """Return the standardised columns, and the same with ranks for the graded ones.

        A table too large for waves gets clipped columns, since ranks would double its time.
        """
        standard = rows.clip(*self.fences)
        standard -= self.centre
        standard = np.divide(standard, self.spread, out=standard).astype(np.float32)
        if not self.n_waves and len(self.graded):
            return standard, standard.clip(-PARABOLA_REACH, PARABOLA_REACH)
        ranked = standard.copy()
        for column, curve in zip(self.graded, self.ranks, strict=True):
            ranked[:, column] = np.interp(rows[:, column], *curve)
        return standard, ranked

    def _blocks(self, rows: Floats) -> Iterator[Floats]:
        standard, ranked = self._scores(rows)
        yield standard
        graded = standard[:, self.graded]
        inner = graded.clip(-PARABOLA_REACH, PARABOLA_REACH)
        if self.squares:  # a parabola that goes on as a line, so that no single row rules it
            yield SQUARE_SCALE * (inner * (2 * graded - inner) - 1)
        if self.bumps:
            yield self.bumps.at(ranked)
        for order in range(1, self.n_waves + 1):
            angle = order * np.pi * (ranked[:, self.graded] / 12**0.5 + 0.5)
            yield np.cos(angle) / order
        if self.products:
            first, second = np.triu_indices(len(self.graded), 1)
            yield PRODUCT_SCALE * inner[:, first] * inner[:, second]


@dataclass(frozen=True)
class Bumps:
    """Nyström features of a Gaussian kernel, the broadest first."""

    centres: Floats
    rate: float
    whitening: Floats

    @classmethod
    def around(cls, centres: Floats) -> Self:
        squares = euclidean_distances(centres.astype(float), squared=True)
        # Few columns put the centres close together, and then they can follow finer detail.
        nearest = np.where(squares > 1e-9, squares, np.inf).min(axis=1)
        rate = 1 / min(BUMP_WIDTH * float(np.median(nearest)), float(squares.mean()) or 1.0)
        values, vectors = np.linalg.eigh(np.exp(-rate * squares))
        kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1]
        return cls(centres, rate, (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32))

    def at(self, points: Floats) -> Floats:
        exponent = points @ (2 * self.rate * self.centres.T)
        exponent -= self.rate * np.sum(points**2, axis=1, keepdims=True)
        exponent -= self.rate * np.sum(self.centres**2, axis=1)
        return np.exp(exponent.clip(min=-40), out=exponent) @ self.whitening


def chunks(n_rows: int) -> list[slice]:
    return [slice(start, start + CHUNK_ROWS) for start in range(0, n_rows, CHUNK_ROWS)]


def _drawn(rows: Floats, n_rows: int, rng: np.random.Generator) -> Floats:
    return rows if len(rows) <= n_rows else rows[rng.choice(len(rows), n_rows, replace=False)]


def _fences(rows: Floats) -> Floats:
    """Return bounds that clip a wild value and leave ordinary tails and rare levels alone."""
    low = np.quantile(rows, FENCE_TAIL, axis=0, method="higher")
    high = np.quantile(rows, 1 - FENCE_TAIL, axis=0, method="lower")
    span = np.where(high > low, 1.5 * (high - low), np.inf)
    return np.array([low - span, high + span])


def _rank_curve(values: Floats, counts: Integers) -> tuple[Floats, Floats]:
    """Return nodes, and their midranks scaled to a mean of 0 and a variance near 1."""
    below = np.cumsum(counts)
    nodes = np.unique(np.searchsorted(below, np.linspace(0, below[-1], N_RANK_NODES)))
    return values[nodes], 12**0.5 * ((below - counts / 2)[nodes] / below[-1] - 0.5)
