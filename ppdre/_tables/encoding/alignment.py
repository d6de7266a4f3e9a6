"""Whether the parts of one sample can be matched row by row."""

from collections.abc import Mapping

import pandas as pd
from numpy.typing import ArrayLike

from ..._core.types import Table
from .frames import as_grid


def check_same_rows(tables: Mapping[str, Table | ArrayLike | None]) -> None:
    """Refuse tables whose lengths or pandas indexes differ. `None` is skipped."""
    given = {role: table for role, table in tables.items() if table is not None}
    if len(given) < 2:
        return
    lengths = {role: len(as_grid(table, role)) for role, table in given.items()}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{role} has {length}" for role, length in lengths.items())
        raise ValueError(f"The numbers of rows differ: {counts}.")
    indexes = [
        (role, part.index)
        for role, table in given.items()
        for part in (table.values() if isinstance(table, Mapping) else [table])
        if isinstance(part, pd.DataFrame | pd.Series)
    ]
    for role, index in indexes[1:]:
        first_role, first_index = indexes[0]
        if index.equals(first_index):
            continue
        if index.isin(first_index).all() and first_index.isin(index).all():
            raise ValueError(
                f"{first_role} and {role} have the same index labels in different orders, and rows "
                "are matched by position. Put them in one order, with .loc[other.index]."
            )
        raise ValueError(
            f"{first_role} and {role} have different indexes, so they may not describe the same "
            "rows. Take them from one table, and drop or filter its rows before you split it. "
            "Only if you know that they match row by row, give one of them the other's index "
            "with .set_axis(other.index)."
        )
