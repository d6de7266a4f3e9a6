"""A sample of a joint law beside one of the product of its two margins."""

from dataclasses import dataclass

import numpy as np

from ._core.samples import Sample
from ._core.types import Floats

__all__ = ["PermutedPair", "permuted_pair"]

MAX_BLOCKS = 100


@dataclass(frozen=True)
class PermutedPair:
    """Both samples have the columns [first, second], and their blocks as groups."""

    joint: Sample
    product: Sample


def permuted_pair(first: Floats, second: Floats, rng: np.random.Generator) -> PermutedPair:
    """Give each row of `second` the `first` of another row of its random block.

    Permuting across all rows would put a held-out value into the training folds under the
    opposite label.
    """
    n_rows = len(first)
    blocks, partners = np.empty((2, n_rows), dtype=np.intp)
    n_blocks = min(MAX_BLOCKS, n_rows // 2)
    for block, members in enumerate(np.array_split(rng.permutation(n_rows), n_blocks)):
        blocks[members] = block
        partners[members] = np.roll(members, 1)
    return PermutedPair(
        joint=Sample.unweighted(np.column_stack([first, second]), blocks),
        product=Sample.unweighted(np.column_stack([first[partners], second]), blocks),
    )
