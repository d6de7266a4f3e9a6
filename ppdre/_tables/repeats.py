"""Notices rows that are copies of others. Split across folds, copies pass for a shift.

Rows also repeat by chance, where columns have few values. Such repeats turn up in the other sample
too, or remain when each column is shuffled on its own, or lie in a crowded region that the other
sample lacks. Only copies with none of these signs are reported.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.types import Floats, Integers
from .encoding.recognition import FEW_LEVELS

MIN_COPIED_SHARE = 0.15
MIN_OWN_SHARE = 0.1
MIN_REPEATED_ROWS = 10
MIN_MEASUREMENTS = 50
EXPLAINED_SHARE = 1 / 3
CELLS_PER_BATCH = 100_000

_checked = ContextVar("checked", default=False)


@contextmanager
def repeats_checked() -> Iterator[None]:
    """For fits on parts of tables that were checked as a whole, so that they warn only once."""
    token = _checked.set(True)
    try:
        yield
    finally:
        _checked.reset(token)


def warn_of_repeats(samples: Mapping[str, Floats]) -> None:
    """Warn once about one sample of encoded rows, or two. Call it only if there are no groups."""
    if _checked.get():
        return
    found = []
    for role, rows in samples.items():
        other = next((samples[name] for name in samples if name != role), None)
        if n_copies := unexplained_copies(rows, other):
            found.append(f"{n_copies:,} of the {len(rows):,} rows of {role}")
    if found:
        warnings.warn(
            f"Repeated rows: {' and '.join(found)} are exact copies of others, far more than the "
            "columns' values explain. Copies count as fresh evidence, which can show a shift or a "
            "dependence that is not there. Remove them, or pass groups= with one label for all "
            "rows of the same unit.",
            stacklevel=4,
        )


def unexplained_copies(rows: Floats, other: Floats | None) -> int:
    """Return the number of rows that repeat an earlier one, or 0 if chance may account for them."""
    keys = _keys(rows)
    _, counts = np.unique(keys, return_counts=True)
    n_copies = len(rows) - len(counts)
    if n_copies < MIN_COPIED_SHARE * len(rows) or np.sum(counts > 1) < MIN_REPEATED_ROWS:
        return 0
    # A constant, such as the year, would keep every row from recurring in the other sample.
    varying = np.ptp(rows, axis=0) > 0
    if other is not None:
        if not _keep_to_their_sample(_keys(rows, varying), _keys(other, varying)):
            return 0
        if any(_is_measured(rows[:, j], other[:, j], len(counts)) for j in np.flatnonzero(varying)):
            return n_copies
    columns = _codes(rows if other is None else np.vstack([rows, other]), varying)
    # With no second sample, dependent columns of few values cannot be told from copies.
    if other is None and not any(
        len(np.unique(rows[:, j])) > FEW_LEVELS and (len(columns) > 2 or (rows[:, j] % 1).any())
        for j in np.flatnonzero(varying)
    ):
        return 0
    rng = np.random.default_rng(0)
    shuffled = np.column_stack([rng.permutation(codes[: len(rows)]) for codes in columns])
    n_by_chance = len(rows) - len(np.unique(_keys(shuffled)))
    if n_by_chance >= EXPLAINED_SHARE * n_copies:
        return 0
    _, firsts = np.unique(keys, return_index=True)
    coded = np.column_stack(columns)
    near = _have_near_misses(coded[firsts], coded[len(rows) :])
    lonely = (counts - 1) * ~np.isin(_keys(coded[firsts]), _keys(coded[len(rows) :]))
    return n_copies if lonely @ near < EXPLAINED_SHARE * lonely.sum() else 0


def _keys(rows: NDArray[Any], used: NDArray[np.bool_] | bool = True) -> NDArray[np.uint64]:
    """Hash each row's `used` columns, in one pass and with no copy of the table."""
    factors = _factors(rows.shape[1]) * np.asarray(used, np.uint64)
    batches = np.array_split(rows, rows.size // CELLS_PER_BATCH + 1)
    return np.concatenate([_bits(batch) @ factors for batch in batches])


def _factors(n_columns: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=n_columns, dtype=np.uint64) | np.uint64(1)


def _bits(values: NDArray[Any]) -> NDArray[np.uint64]:
    bits = np.asarray(values, float).view(np.uint64)
    return bits ^ (bits >> np.uint64(32))  # a round number has only high bits


def _keep_to_their_sample(own: NDArray[np.uint64], other: NDArray[np.uint64]) -> bool:
    """Whether far more sets of equal rows lie wholly in `own` than if rows were dealt at random."""
    sets, _ = pd.factorize(np.concatenate([own, other]))
    sizes = np.bincount(sets)
    wholly_own = np.bincount(sets[: len(own)], minlength=len(sizes)) == sizes
    chance = (len(own) / len(sets)) ** sizes
    expected = (sizes - 1) @ chance
    excess = (sizes - 1) @ wholly_own - expected
    noise = np.sqrt((sizes - 1.0) ** 2 @ (chance * (1 - chance)))
    return bool(excess > max(3 * noise, MIN_OWN_SHARE * (len(own) - expected)))


def _have_near_misses(distinct: Integers, other: Integers) -> NDArray[np.bool_]:
    """Mark the rows that a row of their own sample, and none of `other`, equals but for one column.

    A column that is nearly a key does not count: without it, any rows may be equal.
    """
    keys, other_keys = _keys(distinct), _keys(other)
    in_own, in_other = np.zeros((2, len(distinct)), bool)
    for j, factor in enumerate(_factors(distinct.shape[1])):
        if 2 * len(np.unique(distinct[:, j])) < len(distinct):
            rest = pd.Index(keys - _bits(distinct[:, j]) * factor)
            in_own |= rest.duplicated(keep=False)
            in_other |= rest.isin(other_keys - _bits(other[:, j]) * factor)
    return np.asarray(in_own & ~in_other)


def _is_measured(own: Floats, other: Floats, n_distinct_rows: int) -> bool:
    """Whether the column is continuous, so that its values repeat only where whole rows do."""
    values = np.unique(own)
    among = values[(other.min() < values) & (values < other.max())]
    if len(values) < 0.9 * n_distinct_rows or len(among) < MIN_MEASUREMENTS:
        return False
    return bool((among % 1).any() and np.isin(among, other).mean() < 0.02)


def _codes(rows: Floats, varying: NDArray[np.bool_]) -> list[Integers]:
    """Number each column's values. Neighbouring 0/1 columns that exclude each other are one."""
    columns: list[Integers] = []
    one_hot = False
    for j in np.flatnonzero(varying):
        ones = rows[:, j] == 1
        binary = bool((ones | (rows[:, j] == 0)).all())
        if one_hot and binary and not columns[-1][ones].any():
            columns[-1][ones] = j + 1
        else:
            columns.append(ones.astype(int) if binary else pd.factorize(rows[:, j])[0])
        one_hot = binary
    return columns
