"""A sum of decision trees as plain arrays, which needs no tree library to predict."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .._core.types import Floats, Integers

MAX_LEAVES = 32
TREES_AT_ONCE, ROWS_AT_ONCE = 128, 2048  # so that their bits stay in the processor's cache


class Lookup(NamedTuple):
    """Row i of `open_leaves` is for values that lie above i of a column's `thresholds`."""

    column: int
    thresholds: Floats
    open_leaves: NDArray[np.uint32]


@dataclass(frozen=True)
class Forest:
    """Test i closes the leaves `closes[i]` of `trees[i]` where `columns[i]` > `thresholds[i]`.

    Leaves are bits, numbered from the left, and a test closes those of its left branch. A row
    ends in the first leaf that stays open, whose value is in `leaves`, by tree. A split on a
    category is one test for each level that goes right. `gains` say how much each encoded column
    lowered the training loss.
    """

    columns: Integers
    thresholds: Floats
    trees: Integers
    closes: Integers
    leaves: Floats
    gains: Floats

    def log_value(self, rows: Floats) -> Floats:
        total = np.zeros(len(rows))
        for part in gen_batches(len(rows), ROWS_AT_ONCE) if len(rows) else ():
            columns = rows[part].T.copy()
            for leaves, lookups in self._groups:
                total[part] += _sum_of_leaves(columns, leaves, lookups)
        return total

    @cached_property
    def _groups(self) -> list[tuple[Floats, list[Lookup]]]:
        groups = []
        for trees in gen_batches(len(self.leaves), TREES_AT_ONCE):
            tests = np.flatnonzero((trees.start <= self.trees) & (self.trees < trees.stop))
            columns = self.columns[tests]
            lookups = [self._lookup(tests[columns == each], trees) for each in np.unique(columns)]
            groups.append((self.leaves[trees], lookups))
        return groups

    def _lookup(self, tests: Integers, trees: slice) -> Lookup:
        thresholds, ranks = np.unique(self.thresholds[tests], return_inverse=True)
        closed = np.zeros((len(thresholds) + 1, trees.stop - trees.start), np.uint32)
        places = (ranks + 1, self.trees[tests] - trees.start)
        np.bitwise_or.at(closed, places, self.closes[tests].astype(np.uint32))
        return Lookup(self.columns[tests[0]], thresholds, ~np.bitwise_or.accumulate(closed))


def _sum_of_leaves(columns: Floats, leaves: Floats, lookups: list[Lookup]) -> Floats:
    open_leaves = np.full((columns.shape[1], len(leaves)), 2**MAX_LEAVES - 1, np.uint32)
    for column, thresholds, table in lookups:
        if len(thresholds) == 1:  # as for a level, which few rows have
            open_leaves[np.flatnonzero(columns[column] > thresholds[0])] &= table[1]
        else:
            open_leaves &= table.take(np.searchsorted(thresholds, columns[column]), axis=0)
    # The lowest bit is a power of two, so its position is its exponent as a float.
    first = ((open_leaves & -open_leaves).astype(np.float32).view(np.int32) >> 23) - 127
    first += np.arange(len(leaves), dtype=np.int32) * leaves.shape[1]
    return leaves.take(first).sum(axis=1)
