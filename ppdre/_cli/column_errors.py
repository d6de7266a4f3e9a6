"""Gives the encoder's errors the command's flags as their remedies, in place of Python's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pandas as pd
from pandas.api.types import is_string_dtype

from .._tables.encoding import problems
from .._tables.encoding.keys import may_be_key
from .._tables.encoding.recognition import FEW_LEVELS
from .._tables.errors import InputError, Problems, flag

MISSING_MEANS = "Empty cells and marks such as n/a or - count as missing."


@contextmanager
def in_flags(frames: Sequence[pd.DataFrame] = (), may_group: bool = False) -> Iterator[None]:
    """`frames` are the tables of a fit. A saved model leaves no choice of what to do with them."""
    found = Problems()
    with found.noting():
        yield
    translate = partial(_for_fitting, frames, may_group) if frames else _for_predicting
    Problems(translate(e) if isinstance(e, problems.ColumnError) else e for e in found).raise_any()


def _for_fitting(
    frames: Sequence[pd.DataFrame], may_group: bool, error: problems.ColumnError
) -> InputError:
    names = list(error.columns)
    ignore = _listing("ignore", names)
    fix: dict[str, object] = {"ignore": names}
    match error:
        case problems.TooManyLevelsError() if not names:
            return InputError(error.problem, "Select fewer with --columns or --ignore.")
        case problems.TooManyLevelsError():
            remedy, fix = f"Merge the rare levels, or pass {ignore} if it cannot matter.", {}
        case problems.ColumnMismatchError():
            remedy = f"Rename any that are one column, or pass {ignore}."
            if not any(set(names) <= set(frame) for frame in frames):
                fix = {}  # one column may have two names
            if not set(frames[0]) & set(frames[-1]):
                remedy, fix = "They share none; check the headers.", {}
        case problems.IdentifierError():
            whole = [name for name in names if frames[0][name].dtype.kind in "iuf"]
            measured = f" (or {_listing('numbers', whole)} for measurements)" * bool(whole)
            remedy = f"Pass {ignore} or --identifiers drop{measured}."
            units = [name for name in names if may_be_key(name) and _repeats(frames, name)]
            if units and may_group:
                remedy += f" If several rows are of one person, pass {flag('groups', units[0])}."
                names.remove(units[0])
                fix = {"groups": units[0], "ignore": names}
        case problems.MissingValuesError():
            remedy = f"{MISSING_MEANS} Pass --missing indicator."
            fix = {"missing": "indicator"}
        case problems.KindMismatchError():
            labels = _listing("categories", names)
            remedy = f"Correct the file, or pass {labels} if it holds labels."
            fix = {}
            pair = [frame[names[0]] for frame in frames]
            if any(map(is_string_dtype, pair)) and max(map(pd.Series.nunique, pair)) <= FEW_LEVELS:
                fix = {"categories": names}
        case _:
            remedy, fix = "Correct the file.", {}
    # A column that describes the rows may be one that the answer depends on.
    costly = "ignore" in fix and not isinstance(error, problems.IdentifierError)
    return InputError(error.problem, remedy, fix, guess=costly)


def _repeats(frames: Sequence[pd.DataFrame], name: str) -> bool:
    shares = [frame[name].duplicated().mean() for frame in frames]
    return max(shares) > 0.05 and not any(frame[name].hasnans for frame in frames)


def _for_predicting(error: problems.ColumnError) -> InputError:
    remedy = "Correct the file."
    if isinstance(error, problems.MissingValuesError):
        remedy = f"{MISSING_MEANS} Fill them in, or fit again with --missing indicator."
    elif isinstance(error, problems.ColumnMismatchError):
        remedy = "Select the model's columns with --columns or --ignore."
    return InputError(error.problem, remedy)


def _listing(option: str, names: Sequence[str]) -> str:
    if len(names) > problems.SHOWN_ITEMS:
        return f"--{option} with their names"
    if any("," in name for name in names):
        return " ".join(flag(option, name) for name in names)
    return flag(option, ",".join(names))
