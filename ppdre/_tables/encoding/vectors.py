"""A column whose cells are vectors of one length, such as embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._core.types import Floats
from .overlap import warn_if_missing_in_one
from .precision import bits_of, rounded
from .problems import ColumnError, KindMismatchError, counted, quoted, warn_of_overlap
from .values import NOTHING, VECTORS, Values


@dataclass(frozen=True)
class VectorColumn:
    """One encoded column for each coordinate and, if vectors were missing, their indicator.

    `fill` stands for a missing vector. It is the pooled mean, or empty if none may be missing.
    """

    name: str
    length: int
    fill: list[float]
    indicator: bool = False
    bits: int = 64

    @classmethod
    def fit(cls, pair: Sequence[Values], may_miss: bool, min_rows: int = 1) -> Self:
        """The mean is not kept if it is that of fewer than `min_rows` vectors."""
        present = [values for values in pair if values.kind != NOTHING]
        first, last = present[0], present[-1]
        if first.length != last.length:
            raise ColumnError(
                f"Column {quoted(first.name)} holds vectors of {first.length} numbers in "
                f"{first.role} but of {last.length} in {last.role}.",
                "Make both with the same model.",
                [first.name],
            )
        fill = []
        if may_miss:
            total = sum(b.sum(0, float) for values in present for _, b in values.batches())
            n_present = sum(values.n_present for values in present)
            fill = np.multiply(total, (n_present >= min_rows) / n_present).tolist()
        bits = min(bits_of(values.dtype) for values in present)
        return cls(first.name, first.length, fill, any(values.n_missing for values in pair), bits)

    @property
    def encoded_names(self) -> list[str]:
        names = [f"{self.name}[{j}]" for j in range(self.length)]
        return names + [f"{self.name} is missing"] * self.indicator

    def write(self, values: Values, out: Floats) -> None:
        """Fill `out`, which starts at zero."""
        if values.kind != NOTHING:
            if values.kind != VECTORS or values.length != self.length:
                found = f" of {values.length} numbers" if values.kind == VECTORS else ""
                problem = f"{values.place} holds {values.kind}{found}, but the fit saw vectors"
                raise KindMismatchError(f"{problem} of {self.length} numbers.", "", [self.name])
            for rows, batch in values.batches():
                out[rows, : self.length] = rounded(batch, self.bits)
        if values.n_missing:
            out[values.series.isna().to_numpy()] = self.fill + [1.0] * self.indicator
            if not self.indicator:
                warn_of_overlap(
                    f"{values.place} has {counted(values.n_missing, 'missing vector')}, and had "
                    "none in the fit. They are given the mean vector.",
                    about=self.name,
                )

    def warn_if_apart(self, pair: Sequence[Values]) -> None:
        """One coordinate means nothing alone, so overlap is left to the diagnosis of the fit."""
        warn_if_missing_in_one(pair, [values.n_missing for values in pair])
