"""Copies of rows, whose share may be what changed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .._core.types import Integers
from .._information.two_sample import permutation_pvalue
from .._tables.repeats import Copies
from .._weights.inputs import TwoSamples
from .changes import percent
from .evidence import N_PERMUTATIONS


@dataclass(frozen=True)
class CopiedShares:
    """The share of each table's rows that copy an earlier one, and whether the two differ.

    `unstuck` are the positions, in both tables together, of all rows but a stuck row's copies.
    """

    unstuck: Integers
    source: float = 0.0
    target: float = 0.0
    pvalue: float = 1.0

    @classmethod
    def of(
        cls,
        samples: TwoSamples,
        has_groups: bool,
        rng: np.random.Generator,
        level_share: float = 0.05,
    ) -> Self:
        """If the user gave groups, rows are meant to repeat, and none counts as a copy."""
        found = Copies.find(samples.source.sample.rows, samples.target.sample.rows)
        if has_groups or not found.copied.any():
            return cls(np.arange(len(found.sets)))
        shares = np.maximum(found.counts - 1, 0) @ found.copied / found.counts.sum(axis=1)
        # A row and its copies are one unit. Every other row is a unit of size 1.
        first, second = (
            np.log([*own[found.copied & (own > 0)], *np.ones(own[~found.copied].sum())])
            for own in found.counts
        )
        sides = (first, second), (second, first)
        pvalue = 2 * min(permutation_pvalue(*side, N_PERMUTATIONS, rng) for side in sides)
        pvalue = 0.0 if found.stuck.any() else min(pvalue / level_share, 1.0)
        unstuck = np.flatnonzero(~(found.stuck[found.sets] & pd.Index(found.sets).duplicated()))
        return cls(unstuck, float(shares[0]), float(shares[1]), pvalue)

    @property
    def auc(self) -> float:
        """That of ranking the rows by whether they are copies."""
        return (1 + abs(self.target - self.source)) / 2

    def __str__(self) -> str:
        return (
            f"Exact copies of other rows are {percent(self.source)} of the source and "
            f"{percent(self.target)} of the target."
        )
