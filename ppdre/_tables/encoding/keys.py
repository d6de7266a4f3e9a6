"""Recognises columns that name things: identifiers of rows, and numbers that are labels."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .limits import MAX_LEVELS
from .recognition import FEW_LEVELS
from .values import LEVELLED, NOTHING, NUMBERS, TEXT, Values

# The entry of a DataFrame's `attrs` in which the reader lists the columns stated to be numbers.
MEASURED = "ppdre.numbers"
NUMBERED = (
    "account|acct|agent|batch|branch|case|class|clinic|client|company|contract|cust|customer|"
    "device|emp|employee|firm|hh|hospital|household|invoice|item|member|order|participant|pat|"
    "patient|person|phone|policy|product|record|region|resp|respondent|row|school|serial|session|"
    "shop|site|store|student|study|subj|subject|team|ticket|transaction|user|vendor|visit"
)
# These are matched with a name's words, in lower case and with single spaces between.
KEY_NAME = re.compile(
    r"\b([up]?id|uuid|guid|sku|ssn|zip|zipcode|postcode|fips)\d?$|^id |^unnamed \d+$"
    rf"|. key$|.(?<!\bof) code$|\b({NUMBERED}) ?(id|key|code|no|nr|nbr|num|number)$"
)
VAGUE_NAME = re.compile("key|index|row")  # a song's key, or a price index


def may_be_key(name: str) -> bool:
    return bool(KEY_NAME.search(words := _words(name)) or VAGUE_NAME.fullmatch(words))


def is_key(pair: Sequence[Values]) -> bool:
    """Whether it holds whole numbers, in any dtype, under a name such as `store_id`."""
    return bool(KEY_NAME.search(_words(pair[0].name))) and _are_whole(pair)


def key_as_numbers(pair: list[Values]) -> list[Values]:
    """Read a key whose digits are text, in either table, as it would be read if they were not."""
    if not KEY_NAME.search(_words(pair[0].name)):
        return pair
    labels = [label for values in pair if values.kind == TEXT for label in values.labelled()[1]]
    if not all(re.fullmatch("0|[1-9][0-9]*", label) for label in labels):
        return pair
    return [
        Values.read(pd.to_numeric(v.series.astype(object)), v.role) if v.kind == TEXT else v
        for v in pair
    ]


def is_identifier(pair: Sequence[Values], many_keys: int = 100, chance: float = 1e-6) -> bool:
    """Whether the column names rows.

    A key does if the samples share none of its values, or if it has over `many_keys` that few rows
    share. So do integers that measurements would leave without a tie only with this `chance`.
    """
    if is_key(pair) or (pair[0].kind == TEXT and KEY_NAME.search(_words(pair[0].name))):
        first, second = (set(values.labelled()[1]) for values in pair)
        if min(len(first), len(second)) >= FEW_LEVELS and first.isdisjoint(second):
            return True
    if any(values.kind in LEVELLED for values in pair):
        return _mostly_distinct([values.labelled()[1] for values in pair], pair)
    integers = all(values.kind == NUMBERS and values.dtype.kind in "iu" for values in pair)
    keyed = may_be_key(pair[0].name) and _are_whole(pair)
    if not keyed and not integers:
        return False
    distinct = [pd.unique(np.asarray(values.series.dropna())) for values in pair]
    if keyed:
        many = max(map(len, distinct)) > many_keys
        return _mostly_distinct(distinct, pair) or (many and not _many_share(distinct, pair))
    if any(len(own) < v.n_present for own, v in zip(distinct, pair, strict=True)):
        return False
    if np.array_equal(distinct[0], distinct[1]):  # one table given twice is not twice the evidence
        del distinct[1]
    return bool(sum(map(_log_chance_of_no_ties, distinct)) < np.log(chance))


def _words(name: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", re.sub("#$", " no", spaced.lower())))


def _are_whole(pair: Sequence[Values]) -> bool:
    present = [values for values in pair if values.kind != NOTHING]
    return bool(present) and all(
        values.kind == NUMBERS
        and values.dtype.kind != "b"
        and values.name not in values.series.attrs.get(MEASURED, ())
        and not (values.floats() % 1 > 0).any()
        for values in present
    )


def _mostly_distinct(distinct: Sequence[Collection[Any]], pair: Sequence[Values]) -> bool:
    """Whether most values differ: over both samples or, as they may share rows, in the larger."""
    n_rows = [values.n_present for values in pair]
    n_pooled = len(set(chain(*distinct)))
    larger = int(np.argmax(n_rows))
    return n_pooled >= FEW_LEVELS and (
        n_pooled > 0.5 * sum(n_rows) or len(distinct[larger]) > 0.9 * n_rows[larger]
    )


def _many_share(distinct: Sequence[NDArray[Any]], pair: Sequence[Values], n_rows: int = 5) -> bool:
    """Whether half of the keys are in both samples, and the larger has `n_rows` for each key."""
    n_keys, n_shared = len(np.union1d(*distinct)), len(np.intersect1d(distinct[0], distinct[1]))
    return n_keys <= min(MAX_LEVELS, 2 * n_shared, max(v.n_present for v in pair) / n_rows)


def _log_chance_of_no_ties(distinct: NDArray[Any]) -> float:
    """Bound the chance that measurements in this range all differ: the birthday problem.

    No law on the range avoids ties more often than the uniform one.
    """
    n_possible = int(distinct.max()) - int(distinct.min()) + 1
    return float(np.log1p(-np.arange(len(distinct)) / float(n_possible)).sum())
