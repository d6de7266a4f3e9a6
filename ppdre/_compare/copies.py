"""Copies of rows, whose share may be what changed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._information.two_sample import permutation_pvalue
from .._tables.repeats import Copies
from .._weights.inputs import TwoSamples
from .changes import percent
from .evidence import N_PERMUTATIONS


@dataclass(frozen=True)
class CopiedShares:
    """The share of each table's rows that copy an earlier one, and whether the two differ."""

    source: float = 0.0
    target: float = 0.0
    pvalue: float = 1.0

    @classmethod
    def of(cls, samples: TwoSamples, rng: np.random.Generator, level_share: float = 0.05) -> Self:
        found = Copies.find(samples.source.sample.rows, samples.target.sample.rows)
        if not found.copied.any():
            return cls()
        shares = np.maximum(found.counts - 1, 0) @ found.copied / found.counts.sum(axis=1)
        # A row and its copies are one unit. Every other row is a unit of size 1.
        first, second = (
            np.log([*own[found.copied & (own > 0)], *np.ones(own[~found.copied].sum())])
            for own in found.counts
        )
        sides = (first, second), (second, first)
        pvalue = 2 * min(permutation_pvalue(*side, N_PERMUTATIONS, rng) for side in sides)
        pvalue = 0.0 if found.stuck.any() else min(pvalue / level_share, 1.0)
        return cls(float(shares[0]), float(shares[1]), pvalue)

    @property
    def auc(self) -> float:
        """That of ranking the rows by whether they are copies."""
        return (1 + abs(self.target - self.source)) / 2

    def __str__(self) -> str:
        return (
            f"Exact copies of other rows are {percent(self.source)} of the source and "
            f"{percent(self.target)} of the target."
        )
