"""Reading one column, such as an outcome, and naming it and its values."""

import re

import numpy as np
import pandas as pd

from .._core.types import Floats, Table
from .._tables.encoding.frames import as_grid


def column_label(column: object, default: str) -> str:
    name = getattr(column, "name", None)
    return default if name in (None, "") else str(name)


def level_name(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def level_key(level: object) -> str:
    """Name a level so that 1, 1.0 and "1" are one, as are True and "TRUE"."""
    text = level_name(level).strip()
    return (
        text.capitalize()
        if text.lower() in ("true", "false")
        else re.sub(r"^(-?\d+)\.0+$", r"\1", text)
    )


def single_column(role: str, values: Table) -> pd.Series:
    grid = as_grid(values, role)
    if grid.shape[1] != 1:
        raise ValueError(f"{role} must be a single column; got shape {grid.shape}.")
    column = values if isinstance(values, pd.Series) else pd.DataFrame(grid).iloc[:, 0]
    return column.infer_objects()


def numeric_column(role: str, values: Table) -> Floats:
    """Return a single column of finite numbers."""
    column = single_column(role, values)
    if len(column) and column.dtype.kind not in "biuf":
        raise ValueError(f"{role} must be numeric; got values of type {column.dtype}.")
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if n_bad := np.count_nonzero(~np.isfinite(numbers)):
        raise ValueError(
            f"{role} is missing (NaN) or infinite in {n_bad} of {len(numbers)} rows. "
            "Fill in or remove those rows first."
        )
    return numbers
