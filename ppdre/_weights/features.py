"""The functions of the columns that weights balance, and that outcomes are regressed on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._core.samples import Sample
from .._core.types import Floats, Integers
from .._tables.encoding import TableEncoder
from .bumps import Bumps
from .pairs import chosen_pairs
from .scaling import REACH, Scaling, rank_curve

MEASURED_ROWS = 20_000
CHUNK_ROWS = 4096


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
    `curved` lists the columns that get squares and waves, and `ranks` has a curve for each.
    """

    scaling: Scaling
    curved: Integers
    ranks: tuple[tuple[Floats, Floats], ...]
    n_waves: int
    pairs: Integers
    bumps: Bumps | None = None

    @classmethod
    def fit(
        cls,
        samples: list[Sample],
        rng: np.random.Generator,
        encoder: TableEncoder | None = None,
        selection: Floats | None = None,
        *,
        room: int = 500,
        max_cells: int = 200_000_000,
        n_bumps: int = 100,
    ) -> Self:
        """Measure the columns on the samples together.

        `selection` says what to balance a single sample on, such as its treatment. There is
        `room` for about so many features beside the columns, or fewer past `max_cells`.
        """
        n_columns = samples[0].rows.shape[1]
        n_rows = min(MEASURED_ROWS, max_cells // (20 * n_columns))
        drawn = [_drawn(len(sample), n_rows, rng) for sample in samples]
        rows = np.vstack([sample.rows[own] for sample, own in zip(samples, drawn, strict=True)])
        scaling = Scaling.fit(rows, encoder)
        standard = scaling.standard(rows)
        room = max(min(room, max_cells // max(map(len, samples)) - n_columns), 0)
        if selection is None:
            selection = (np.arange(len(rows)) < len(drawn[0]))[:, None].astype(float)
        else:
            selection = selection[drawn[0]]
        has_bumps = n_columns > 1 and room >= n_bumps
        pairs = chosen_pairs(standard, selection, scaling)[:, : room // 2]
        room = max(room - n_bumps * has_bumps - pairs.shape[1] // 2, 0)
        # Where not every column can have a square and a wave, those that clearly differ come first.
        sides = (selection - selection.mean(axis=0)) / selection.std(axis=0).clip(1e-30)
        gaps = np.max((sides.T @ standard[:, scaling.graded]) ** 2, axis=0) / len(sides)
        leading = np.argsort(-gaps.clip(2 * np.log(n_columns)), kind="stable")[: room // 2]
        curved = scaling.graded[np.sort(leading)]
        ranks = tuple(rank_curve(standard[:, column]) for column in curved)
        plain = cls(scaling, curved, ranks, min(room // max(len(curved), 1) - 1, 5), pairs)
        if not has_bumps:
            return plain
        centres = plain._ranked(standard[_drawn(len(rows), n_bumps, rng)])
        return replace(plain, bumps=Bumps.around(centres))

    @cached_property
    def kinds(self) -> Integers:
        return np.concatenate([np.full(len(columns), kind) for kind, columns in self._layout()])

    @property
    def columns(self) -> Integers:
        """Each feature's column: the first of an embedding's, or −1 for a function of several."""
        return np.concatenate([columns for _, columns in self._layout()])

    @property
    def coarse(self) -> NDArray[np.bool_]:
        """The few features that may also interact with a treatment."""
        coarse = self.kinds == Kind.COLUMN
        coarse[np.flatnonzero(self.kinds == Kind.BUMP)[:15]] = True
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

    def _layout(self) -> Iterator[tuple[Kind, Integers]]:
        scaling = self.scaling
        yield (
            Kind.COLUMN,
            np.where(scaling.embedded, scaling.embedded.argmax(), range(len(scaling.owners))),
        )
        yield Kind.SQUARE, self.curved
        yield Kind.BUMP, np.full(self.bumps.whitening.shape[1] if self.bumps else 0, -1)
        yield Kind.WAVE, np.tile(self.curved, max(self.n_waves, 0))
        yield Kind.PRODUCT, np.full(self.pairs.shape[1], -1)

    def _ranked(self, standard: Floats) -> Floats:
        """Return bounded scores, which are ranks for the curved columns."""
        ranked = standard.copy()
        graded = self.scaling.graded
        ranked[:, graded] = standard[:, graded].clip(-REACH, REACH)
        for column, curve in zip(self.curved, self.ranks, strict=True):
            ranked[:, column] = np.interp(standard[:, column], *curve)
        return ranked

    def _blocks(self, rows: Floats) -> Iterator[Floats]:
        standard = self.scaling.standard(rows)
        yield standard
        curved, ranked = standard[:, self.curved], self._ranked(standard)
        inner = curved.clip(-REACH, REACH)
        # A parabola that goes on as a line, so that no single row rules it.
        yield 0.25 * (inner * (2 * curved - inner) - 1)
        if self.bumps:
            yield self.bumps.at(ranked)
        for order in range(1, self.n_waves + 1):
            yield np.cos(order * np.pi * (ranked[:, self.curved] / 12**0.5 + 0.5)) / order
        first, second = (standard[:, columns].clip(-REACH, REACH) for columns in self.pairs)
        yield 0.15 * first * second


def chunks(n_rows: int) -> list[slice]:
    return [slice(start, start + CHUNK_ROWS) for start in range(0, n_rows, CHUNK_ROWS)]


def _drawn(n_rows: int, at_most: int, rng: np.random.Generator) -> Integers:
    return np.arange(n_rows) if n_rows <= at_most else rng.choice(n_rows, at_most, replace=False)
