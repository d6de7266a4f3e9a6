"""The bounds, centre and spread of every column, measured on all columns at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils import gen_batches

from ..._core.types import Floats, Integers
from ..curve import TabulatedCurve
from ..margins import fences


@dataclass(frozen=True)
class Units:
    """A column in these units is held between `low` and `high`, and then standardised.

    The coordinates of a vector share one `spread`. `sizes` counts the columns that share each.
    """

    low: Floats
    high: Floats
    centre: Floats
    spread: Floats
    sizes: Floats

    @classmethod
    def measure(
        cls, blocks: Sequence[Floats], vectors: Sequence[slice], *, max_rows: int = 10_000
    ) -> Self:
        stride = 1 + sum(map(len, blocks)) // max_rows
        ordered = np.hstack([block[::stride].T for block in blocks])
        ordered = np.sort(np.ascontiguousarray(ordered), axis=1)
        low, high = fences(ordered)
        held = ordered.clip(low[:, None], high[:, None])
        # Scaled by the range first, so that neither huge nor tiny values are lost in the squares.
        width = np.where(high > low, high - low, 1.0)
        centre = held.mean(axis=1)
        spread = ((held - centre[:, None]) / width[:, None]).std(axis=1) * width
        spread[spread <= 1e-14 * np.abs(centre)] = 0
        sizes = np.ones(len(spread))
        for vector in vectors:
            spread[vector], sizes[vector] = np.sqrt(np.mean(spread[vector] ** 2)), len(low[vector])
        return cls(low, high, centre, spread, sizes)

    @property
    def scale(self) -> Floats:
        return np.divide(1, self.spread, np.zeros_like(self.spread), where=self.spread > 0)

    def apply(self, blocks: Sequence[Floats]) -> Floats:
        """Return the rows of all blocks in these units, as one float32 matrix."""
        scaled = np.empty((sum(map(len, blocks)), len(self.low)), np.float32)
        outputs = np.split(scaled, np.cumsum([len(block) for block in blocks[:-1]]))
        for block, output in zip(blocks, outputs, strict=True):
            for part in gen_batches(len(block), 256):
                output[part] = (block[part].clip(self.low, self.high) - self.centre) * self.scale
        return scaled

    def curves(self, columns: Integers) -> tuple[TabulatedCurve, ...]:
        ends = np.array([self.low, self.high])
        heights = (ends - self.centre) * self.scale
        return tuple(map(TabulatedCurve, ends.T[columns], heights.T[columns]))

    def weightings(self) -> list[Floats]:
        """Return three ways to weigh the standardised columns in a distance.

        They go from the columns' own units, which suit an embedding or an image, to equal weights,
        which suit a table. Where vectors are named, they go from a vector counting as one column
        to its counting as many.
        """
        own = self.sizes**-0.5 if self.sizes.max() > 1 else self.spread / (self.spread.max() or 1)
        return [(own**power).astype(np.float32) for power in (1, 0.5, 0)]
