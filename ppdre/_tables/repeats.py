"""Finds rows that are copies of others. Split across folds, copies pass for a shift.

Rows also repeat by chance, where columns have few values. Such rows have close neighbours, and turn
up in the other sample too. Equal rows with neither sign are copies, and become one group.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.samples import Sample, SamplePair
from .._core.types import Floats, Integers

_checked = ContextVar("checked", default=False)


@contextmanager
def repeats_checked() -> Iterator[None]:
    """For fits on parts of tables whose copies were grouped as a whole."""
    token = _checked.set(True)
    try:
        yield
    finally:
        _checked.reset(token)


def grouped_pair(pair: SamplePair) -> SamplePair:
    """Give the copies of a row one group, unless the samples have groups or no copies."""
    if _checked.get() or pair.groups is not None:
        return pair
    found = Copies.find(pair.numerator.rows, pair.denominator.rows)
    if not found.grouped.any():
        return pair
    groups = np.split(found.groups, [len(pair.numerator)])
    first, second = (replace(s, groups=own) for s, own in zip(pair, groups, strict=True))
    return replace(pair, numerator=first, denominator=second)


def grouped_sample(sample: Sample, *beside: Floats) -> Sample:
    """The same for one sample, whose rows continue in the arrays `beside` it."""
    if sample.groups is not None:
        return sample
    found = Copies.find(np.column_stack([sample.rows, *beside]))
    return replace(sample, groups=found.groups) if found.grouped.any() else sample


@dataclass(frozen=True)
class Copies:
    """The sets of equal rows in one sample or two. `sets` has each row's, a sample at a time.

    `counts` has a row for each sample and, like the masks, an entry for each set. A `stuck` set
    dwarfs every set of the other sample. That is a shift, so it is not grouped.
    """

    sets: Integers
    counts: Integers
    copied: NDArray[np.bool_]
    stuck: NDArray[np.bool_]

    @classmethod
    def find(cls, *samples: Floats, dwarfing: float = 10) -> Self:
        # A column such as the year of an export would keep every row from recurring.
        varying = np.any([np.ptp(rows, axis=0) > 0 for rows in samples], axis=0)
        sets = pd.factorize(np.concatenate([_hashes(rows, varying) for rows in samples]))[0]
        by_sample = np.split(sets, np.cumsum([len(rows) for rows in samples[:-1]]))
        counts = np.array([np.bincount(own, minlength=sets.max() + 1) for own in by_sample])
        unexplained = np.zeros(counts.shape[1], bool)
        for rows, own, sizes in zip(samples, by_sample, counts, strict=True):
            if sizes.max() > 1:
                present, firsts = np.unique(own, return_index=True)
                unexplained[present] |= _beyond_chance(rows[firsts], sizes[present])
        if len(samples) == 1:
            return cls(sets, counts, unexplained, np.zeros_like(unexplained))
        copied = _keep_to_their_sample(counts, unexplained)
        n_rows = counts.sum(axis=1, keepdims=True)
        largest = (counts * copied).max(axis=1, keepdims=True)[::-1]
        stuck = (counts > np.maximum(np.sqrt(n_rows), dwarfing * largest)).any(axis=0)
        return cls(sets, counts, copied, copied & stuck)

    @property
    def grouped(self) -> NDArray[np.bool_]:
        return self.copied & ~self.stuck

    @property
    def groups(self) -> Integers:
        alone = len(self.sets) + np.arange(len(self.sets))
        return np.asarray(pd.factorize(np.where(self.grouped[self.sets], self.sets, alone))[0])


def _hashes(rows: Floats, used: NDArray[np.bool_], cells: int = 100_000) -> NDArray[np.uint64]:
    """Hash each row's `used` columns, so many `cells` at a time, with no copy of the table."""
    factors = np.random.default_rng(0).integers(2**64, size=len(used), dtype=np.uint64)
    factors = (factors | np.uint64(1)) * used
    batches = np.array_split(rows, rows.size // cells + 1)
    bits = (np.add(batch, 0, dtype=float).view(np.uint64) for batch in batches)  # −0 becomes 0
    # A round number has only high bits.
    return np.concatenate([(own ^ (own >> np.uint64(32))) @ factors for own in bits])


def _beyond_chance(
    distinct: Floats, sizes: Integers, false_share: float = 0.1, fewest: int = 20
) -> NDArray[np.bool_]:
    """Mark the `distinct` rows that occur too often for how close their neighbours are.

    Under `fewest` rows are the values of a discrete law. `false_share` is the false discovery rate.
    """
    if len(distinct) < fewest:
        return np.zeros(len(distinct), bool)
    closeness = _closeness(_telling_columns(distinct))
    typical = np.mean(closeness > 0.75) / 2  # a row has a neighbour on each side
    chances = np.where(sizes > 1, np.maximum(closeness, typical) ** (sizes - 1.0) / 2, 1)
    # Measurements pile up at zero and at their bounds.
    bounds = distinct.min(axis=0), distinct.max(axis=0)
    piled = (distinct == 0) | (distinct == bounds[0]) | (distinct == bounds[1])
    if not piled.all():
        chances[piled.all(axis=1)] = 1
    ordered = np.sort(chances)
    passing = ordered[ordered <= false_share * np.arange(1, len(ordered) + 1) / len(ordered)]
    found = chances <= passing.max(initial=-1)
    # A copied row may happen to have a neighbour, so the majority decides for each size.
    return np.asarray(found | (np.bincount(sizes, found) > np.bincount(sizes) / 2)[sizes])


def _keep_to_their_sample(counts: Integers, suspect: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the `suspect` sets, where sets as large mostly keep to one sample.

    Rows that were dealt to the samples at random may be permuted, even if they are copies.
    """
    sizes, shares = counts.sum(axis=0), counts.sum(axis=1, keepdims=True) / counts.sum()
    in_both = counts.all(axis=0)
    seen, if_dealt = (
        np.cumsum(np.bincount(sizes, values * (suspect | (sizes > 1) & in_both))[::-1])[::-1]
        for values in (in_both, 1 - np.sum(shares**sizes, axis=0))
    )
    return np.asarray(suspect & (seen < if_dealt / 2)[sizes])


def _telling_columns(distinct: Floats, examined_rows: int = 2000) -> list[tuple[Floats, bool]]:
    """Return enough columns to tell the rows apart, the finest first, and whether each is a label.

    A column that follows from these would hide every neighbour.
    """
    columns: list[tuple[Floats, bool]] = []
    for j, values in enumerate(distinct.T):
        ones = values == 1
        binary = bool((ones | (values == 0)).all())
        if binary and columns and columns[-1][1] and not columns[-1][0][ones].any():
            columns[-1][0][ones] = j + 1  # one-hot levels are one column
        else:
            columns.append((values.astype(float) if binary else values, binary))
    stride = 1 + len(distinct) // examined_rows
    columns.sort(
        key=lambda c: 0 if c[1] else np.ptp(c[0]) / _step(c[0][::stride]),
        reverse=len(columns) > 2,  # or they may be a label and a function of it
    )
    kept, cells = [], np.zeros(len(distinct), np.intp)
    for values, is_label in columns:
        finer = pd.factorize(cells * len(cells) + pd.factorize(values)[0])[0]
        if finer.max() > cells.max():
            kept.append((values, is_label))
        if (cells := finer).max() + 1 == len(cells):
            break
    return kept


def _closeness(columns: list[tuple[Floats, bool]]) -> Floats:
    """For each row, 1 over the steps to the nearest row that differs in just one column."""
    hashes = [
        pd.util.hash_array(pd.factorize(values)[0] * len(columns) + j)
        for j, (values, _) in enumerate(columns)
    ]
    whole, closeness = np.sum(hashes, axis=0), np.zeros(len(hashes[0]))
    for (values, is_label), own in zip(columns, hashes, strict=True):
        rest = whole - own
        order = np.lexsort((values, rest))
        pairs = np.flatnonzero(rest[order[1:]] == rest[order[:-1]])
        lower, upper = order[pairs], order[pairs + 1]
        near = 1.0 if is_label else _step(values) / (values[upper] - values[lower])
        if len(columns) == 1 and not is_label and np.sum(np.asarray(near) > 0.99) == 1:
            near = near / 4  # some two measurements are the closest, which shows no grid
        for rows in (lower, upper):
            closeness[rows] = np.maximum(closeness[rows], near)
    return closeness


def _step(values: Floats) -> float:
    return float(np.diff(np.unique(values)).min(initial=np.inf))
