"""Recognises columns that name things: identifiers of rows, and numbers that are labels."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .recognition import FEW_LEVELS
from .values import LEVELLED, NOTHING, NUMBERS, Values

# The entry of a DataFrame's `attrs` in which the reader lists the columns stated to be numbers.
MEASURED = "ppdre.numbers"
NUMBERED = (
    "account|acct|batch|branch|case|client|clinic|contract|cust|customer|emp|employee|hospital|"
    "household|invoice|item|member|order|participant|patient|person|phone|policy|product|"
    "record|respondent|row|school|serial|shop|site|store|student|subject|ticket|user|vendor"
)
# These are matched with a name's words, in lower case and with single spaces between.
KEY_NAME = re.compile(
    r"\b(id|uuid|guid|sku|zip|zipcode|postcode|fips)$|^id |. key$|.(?<!\bof) code$|^unnamed \d+$"
    rf"|\b({NUMBERED}) ?(id|key|code|no|nr|num|number)$"
)
VAGUE_NAME = re.compile("key|index|row")  # a song's key, or a price index


def may_be_key(name: str) -> bool:
    return bool(KEY_NAME.search(words := _words(name)) or VAGUE_NAME.fullmatch(words))


def is_key(pair: Sequence[Values]) -> bool:
    """Whether it holds whole numbers, in any dtype, under a name such as `store_id`."""
    return bool(KEY_NAME.search(_words(pair[0].name))) and _are_whole(pair)


def is_identifier(pair: Sequence[Values], many_keys: int = 100, chance: float = 1e-6) -> bool:
    """Whether the column names rows.

    A key with over `many_keys` values does. So do integers that measurements would leave
    without a tie only with this `chance`.
    """
    if any(values.kind in LEVELLED for values in pair):
        return _mostly_distinct([values.labelled()[1] for values in pair], pair)
    integers = all(values.kind == NUMBERS and values.dtype.kind in "iu" for values in pair)
    keyed = may_be_key(pair[0].name) and _are_whole(pair)
    if not keyed and not integers:
        return False
    distinct = [pd.unique(np.asarray(values.series.dropna())) for values in pair]
    if keyed and (max(map(len, distinct)) > many_keys or _mostly_distinct(distinct, pair)):
        return True
    if keyed or any(len(own) < v.n_present for own, v in zip(distinct, pair, strict=True)):
        return False
    if np.array_equal(distinct[0], distinct[1]):  # one table given twice is not twice the evidence
        del distinct[1]
    return bool(sum(map(_log_chance_of_no_ties, distinct)) < np.log(chance))


def _words(name: str) -> str:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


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


def _log_chance_of_no_ties(distinct: NDArray[Any]) -> float:
    """Bound the chance that measurements in this range all differ: the birthday problem.

    No law on the range avoids ties more often than the uniform one.
    """
    n_possible = int(distinct.max()) - int(distinct.min()) + 1
    return float(np.log1p(-np.arange(len(distinct)) / float(n_possible)).sum())
