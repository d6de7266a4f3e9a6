"""Telling which of a treatment's two values is the treated one."""

import warnings

import numpy as np
import pandas as pd

from .._core.types import Table
from .._tables.encoding.problems import listed, quoted
from .._weights.single_columns import level_key, level_name, single_column

UNTREATED_WORDS = {
    "control",
    "ctrl",
    "placebo",
    "untreated",
    "unexposed",
    "none",
    "no",
    "n",
    "false",
}
TREATED_WORDS = {"treated", "treatment", "exposed", "intervention", "active", "yes", "y", "true"}


def treated_rows(treatment: Table, treated: object) -> tuple[pd.Series, str, str]:
    """Return 1 for each treated row and 0 for the others, then the names of those two values."""
    column = single_column("treatment", treatment)
    if n_missing := column.isna().sum():
        raise ValueError(
            f"treatment is missing (NaN) in {n_missing} of {len(column)} rows. "
            "Fill in or remove those rows first."
        )
    codes, values = pd.factorize(column, sort=True)
    names = [level_name(value) for value in values]
    if len(names) != 2:
        raise ValueError(
            f"treatment must have two values, but has {len(names)}: {listed(names)}."
            + " Keep the rows of two of them or, for a dose, use dose_response." * (len(names) > 2)
        )
    arm = _guess(column, names) if treated is None else _named(treated, list(values), names)
    return pd.Series((codes == arm).astype(float), column.index), names[arm], names[1 - arm]


def _named(treated: object, values: list[object], names: list[str]) -> int:
    for arm in (0, 1):
        if values[arm] == treated or level_key(names[arm]) == level_key(treated):
            return arm
    raise ValueError(
        f"treated is {quoted(treated)}, but the treatment's values are {listed(names)}."
    )


def _guess(column: pd.Series, names: list[str]) -> int:
    """The larger number, True, the label that says so, or else the later one with a warning."""
    words = [name.strip().casefold() for name in names]
    leaning = [(word in TREATED_WORDS) - (word in UNTREATED_WORDS) for word in words]
    if leaning[0] != leaning[1]:
        return int(np.argmax(leaning))
    ordered = column.dtype.kind in "biuf" or getattr(column.dtype, "ordered", False)
    if not ordered and words != ["0", "1"]:
        warnings.warn(
            f"The labels do not say which is the treatment, so this is the effect of "
            f"{quoted(names[1])} against {quoted(names[0])}. To choose, name it with treated=.",
            UserWarning,
            stacklevel=4,
        )
    return 1
