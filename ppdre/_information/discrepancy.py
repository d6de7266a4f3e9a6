"""A kernel test of two samples. It holds no rows out, so it finds a thin shift in many columns."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .._core.samples import Sample, SamplePair
from .._core.types import Integers
from .._tables.encoding import TableEncoder
from .._tables.encoding.vectors import VectorColumn
from .kernel import Kernel
from .relabelling import bootstrapped_pvalue, permuted_pvalue


class Block(NamedTuple):
    """Encoded columns with one kernel test, and its `share` of the chance of a false alarm.

    `vector` is the position of a column of vectors, or None for all the other columns together.
    """

    vector: int | None
    columns: Integers
    share: float

    def of(self, pair: SamplePair) -> SamplePair:
        first, last = self.columns[[0, -1]]
        unbroken = last - first + 1 == len(self.columns)
        return pair.map_rows(
            lambda rows: rows[:, first : last + 1] if unbroken else rows[:, self.columns]
        )


def blocks(encoder: TableEncoder, even_width: int = 80, most: float = 9) -> list[Block]:
    """Share out the level by width alone, which leaves every test exact.

    A kernel test of `even_width` columns gets as much as the other kinds of test together, and a
    wider one up to `most` times that. A narrow table gets none.
    """
    claims: dict[int | None, float] = {}
    places: dict[int | None, list[int]] = {}
    for position, (part, place) in enumerate(zip(encoder.parts, encoder.places, strict=True)):
        owner = None
        if isinstance(part, VectorColumn):
            owner, claims[position] = position, np.clip((part.length / even_width) ** 2, 1, most)
        places.setdefault(owner, []).extend(range(place.start, place.stop))
    claim = min(((len(encoder.parts) - len(claims)) / even_width) ** 2, most)
    if claim > 0.05:
        claims[None] = claim
    total = len(places) + sum(claims.values())
    return [
        Block(owner, np.array(places[owner]), float(own / total)) for owner, own in claims.items()
    ]


def draws_needed(share: float, n_permutations: int) -> int:
    """A test with most of the level must reach 1 / (n_permutations + 1) after paying for it."""
    return int(np.ceil((n_permutations + 1) / share)) - 1 if share >= 0.5 else n_permutations


@dataclass(frozen=True)
class KernelTest:
    """`pvalue` is corrected for the block's share of the level."""

    block: Block
    kernel: Kernel
    pvalue: float

    @classmethod
    def run(
        cls,
        block: Block,
        pair: SamplePair,
        n_permutations: int,
        rng: np.random.Generator,
        most_rows: int = 10_000,
    ) -> Self:
        # A sample that is ten times as large as the other is as good as an infinite one.
        n_rows = np.clip(10 * min(map(len, pair)), most_rows // 10, most_rows)
        pair = _without_copies(block.of(pair.subsample(n_rows, rng)))
        order = rng.permutation(sum(map(len, pair)))
        rows = np.vstack([sample.rows for sample in pair])[order]
        weights = np.concatenate([sample.weights for sample in pair])[order]
        sides = (order >= len(pair.numerator)).astype(np.intp)
        kernel, similarities = Kernel.fit(rows, block.vector is not None)
        n_draws = draws_needed(block.share, n_permutations)
        if not len(kernel.variances):
            pvalue = 1.0
        elif pair.groups is None and not np.ptp(weights):
            pvalue = permuted_pvalue(kernel, similarities, rows, sides, n_draws, rng)
        else:
            features = similarities @ kernel.projection * np.sqrt(kernel.variances)
            groups = order if pair.groups is None else np.concatenate(pair.groups)[order]
            pvalue = bootstrapped_pvalue(features, sides, weights, groups, n_draws, rng)
        return cls(block, kernel, float(np.clip(pvalue / block.share, 1 / (1 + n_permutations), 1)))


def _without_copies(pair: SamplePair) -> SamplePair:
    """If every group is one row and its copies, keep that row. Rows can then be permuted."""
    if pair.groups is None or len(np.intersect1d(*pair.groups)) > min(map(len, pair)) / 10:
        return pair  # paired rows need the bootstrap
    distinct = []
    for sample in pair:
        if sample.groups is None or np.ptp(sample.weights):
            return pair
        _, firsts, groups = np.unique(sample.groups, return_index=True, return_inverse=True)
        if not np.array_equal(sample.rows, sample.rows[firsts[groups]]):
            return pair
        distinct.append(Sample.unweighted(sample.rows[firsts]))
    return SamplePair(*distinct)
