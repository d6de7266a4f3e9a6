"""Recognises columns that are not what their dtype says: identifiers, and numbers as text."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .problems import ColumnError, quoted
from .values import LEVELLED, NUMBERS, TEXT, Values

FEW_LEVELS = 20
MANY_KEYS = 100
LOG_CHANCE_OF_NO_TIES = np.log(1e-6)

KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|uuid|guid|no|nr)\.?$|^id[\W_]|^(index|row|rowid|unnamed: \d+)$"
    r"|(account|customer|invoice|order|phone|row|serial)[\W_]?(id|num|number)$)|[a-z]I[Dd]$"
)
# These are matched by pyarrow too, so they keep to the syntax of RE2.
DIGITS = "0-9０-９\u0660-\u0669"
NUMBER_LIKE = (
    f"[-+−($€£¥₹% \u00a0]*[.,]?[{DIGITS}][{DIGITS}.,．'’ \u00a0\u202f\u2009]*([eE][-+]?[0-9]+)?"
    "[-)%$€£¥₹ \u00a0]*"
)
DATE_LIKE = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}([T ].*)?"
ZERO_PADDED = "0[0-9]+"
MAY_BE_QUANTITY = re.compile(r"\W*\d")  # a quick test, which both patterns above imply


def is_identifier(pair: Sequence[Values]) -> bool:
    """Whether the column names rows. Floats and dates never do."""
    if any(values.kind in LEVELLED for values in pair):
        return _mostly_distinct([values.labelled()[1] for values in pair], pair)
    if not all(values.kind == NUMBERS and values.series.dtype.kind in "iu" for values in pair):
        return False
    distinct = [pd.unique(_present(values)) for values in pair]
    if KEY_NAME.search(pair[0].name) and (
        max(map(len, distinct)) > MANY_KEYS or _mostly_distinct(distinct, pair)
    ):
        return True
    if any(len(own) < values.n_present for own, values in zip(distinct, pair, strict=True)):
        return False
    if np.array_equal(distinct[0], distinct[1]):  # one table given twice is not twice the evidence
        del distinct[1]
    return sum(map(_log_chance_of_no_ties, distinct)) < LOG_CHANCE_OF_NO_TIES


def check_text_is_text(pair: Sequence[Values]) -> None:
    """Refuse numbers and dates stored as text. A few whole numbers, or 007, are codes."""
    if any(values.kind != TEXT for values in pair):
        return
    distinct = list(dict.fromkeys(chain.from_iterable(values.labelled()[1] for values in pair)))
    if 2 * sum(1 for _ in filter(MAY_BE_QUANTITY.match, distinct)) <= len(distinct):
        return
    labels = pd.Series(distinct, dtype="string[pyarrow]")
    if labels.str.fullmatch(ZERO_PADDED).any():
        return
    dates = labels.str.fullmatch(DATE_LIKE)
    numbers = labels.str.fullmatch(NUMBER_LIKE) & ~dates
    many = len(labels) > FEW_LEVELS
    if numbers.mean() > 0.5 and (many or labels[numbers].str.contains("[.,]").any()):
        found, kind, converter = numbers, "numbers", "to_numeric"
    elif dates.mean() > 0.5 and many:
        found, kind, converter = dates, "dates", "to_datetime"
    else:
        return
    stray = "" if found.all() else f", beside {quoted(labels[~found].iloc[0])}"
    raise ColumnError(
        f"Column {quoted(pair[0].name)} holds {kind} stored as text, such as "
        f"{quoted(labels[found].iloc[0])}{stray}.",
        f'Convert it with pandas.{converter}, or with .astype("category") if they are labels.',
        [pair[0].name],
    )


def _present(values: Values) -> NDArray[Any]:
    return np.asarray(values.series.dropna() if values.n_missing else values.series)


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
