"""The encoder of whole tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.checks import check_choice
from ..._core.types import Floats, Table
from ..errors import Problems
from .blocks import numeric_blocks
from .columns import LevelColumn, Part, QuantityColumn
from .fitting import fit_parts, refuse_missing
from .frames import Grid, as_grid, as_pandas, by_name, check_width, is_finite_matrix
from .limits import check_column_count
from .precision import bits_of
from .values import NUMBERS, Values
from .vectors import VectorColumn

MISSING = ("raise", "indicator")
IDENTIFIERS = ("raise", "drop")
FITTED = "the fitted table"


@dataclass(frozen=True)
class TableEncoder:
    """Fitted on two tables; encodes any table with their columns.

    `columns` are all the input's, in order. `parts` encode those that were not dropped. `units`
    is empty, or has for each column what a file wrote beside its numbers, such as $.
    """

    columns: list[str]
    named: bool
    missing: str
    parts: list[Part]
    units: list[str] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        first: Table,
        second: Table,
        *,
        missing: str = "raise",
        identifiers: str = "raise",
        roles: tuple[str, str] = ("numerator", "denominator"),
        max_columns: int | None = None,
        min_rows: int = 1,
    ) -> Self:
        """Learn the columns' kinds and levels. Messages call the two tables by their `roles`.

        One error lists every problem. `max_columns` is the estimator's limit after encoding.
        An encoder that may be saved needs `min_rows`: it keeps nothing that fewer rows share.
        """
        check_choice("missing", missing, MISSING)
        check_choice("identifiers", identifiers, IDENTIFIERS)
        for table in (first, second):  # before a conversion, which may be slow
            for n_columns in getattr(table, "shape", ())[1:2]:
                check_column_count(n_columns, max_columns)
        first, second = as_pandas(first, roles[0]), as_pandas(second, roles[1])
        grids = [as_grid(first, roles[0]), as_grid(second, roles[1])]
        for grid, role in zip(grids, roles, strict=True):
            if not len(grid):
                raise ValueError(f"Too few rows: {role} is empty.")
        names, named = _column_names(grids)
        if isinstance(first, pd.Series) and isinstance(second, pd.Series):
            grids = [first.to_frame(names[0]), second.to_frame(names[0])]
        parts = fit_parts(grids, names, named, roles, missing, identifiers, max_columns, min_rows)
        return cls(names, named, missing, parts)

    @property
    def encoded_names(self) -> list[str]:
        return [name for part in self.parts for name in part.encoded_names]

    @property
    def places(self) -> list[slice]:
        """Where each part lies among the encoded columns."""
        stops = accumulate((len(part.encoded_names) for part in self.parts), initial=0)
        return [slice(start, stop) for start, stop in pairwise(stops)]

    @property
    def vectors(self) -> list[slice]:
        """Where the coordinates of each column of vectors lie among the encoded columns."""
        return [
            slice(place.start, place.start + part.length)
            for part, place in zip(self.parts, self.places, strict=True)
            if isinstance(part, VectorColumn)
        ]

    @property
    def dropped(self) -> list[str]:
        """The identifier-like columns that were left out."""
        used = {part.name for part in self.parts}
        return [name for name in self.columns if name not in used]

    def renamed(self, names: Sequence[str]) -> Self:
        """Give the input's columns other names."""
        new = dict(zip(self.columns, names, strict=True))
        parts = [replace(part, name=new[part.name]) for part in self.parts]
        return replace(self, columns=list(names), parts=parts)

    def encode(self, table: Table, role: str = "X") -> Floats:
        """Return one row of finite floats for each row. An array of floats is not copied.

        The result is float32 if all the columns are, and otherwise float64.
        """
        table = as_pandas(table, role)
        grid = as_grid(table, role)
        if isinstance(table, pd.Series) and isinstance(self.parts[0], LevelColumn):
            grid = table.to_frame()  # an array would lose the categorical dtype
        if isinstance(grid, pd.DataFrame) and (not self.named or isinstance(table, pd.Series)):
            check_width(grid, len(self.columns), role, FITTED)
            grid.columns = self.columns
        if isinstance(grid, np.ndarray) and self._is_plain(grid):
            check_width(grid, len(self.columns), role, FITTED)
            return np.asarray(grid, _float_type([grid.dtype]))
        frame = by_name(grid, self.columns, role, FITTED, optional=self.dropped)
        return self._encode_frame(frame[[part.name for part in self.parts]], role)

    def _is_plain(self, array: NDArray[Any]) -> bool:
        return (
            len(self.parts) == len(self.columns)
            and all(_keeps(part, array.dtype) for part in self.parts)
            and is_finite_matrix(array)
        )

    def _encode_frame(self, frame: pd.DataFrame, role: str) -> Floats:
        """`frame` has one column for each part."""
        dtypes, places = list(frame.dtypes), self.places
        kept = [j for j, part in enumerate(self.parts) if _keeps(part, dtypes[j])]
        plain = {
            j
            for run, block in numeric_blocks(frame, kept)
            if is_finite_matrix(block)
            for j in range(run.start, run.stop)
        }
        others = {
            j: Values.read(frame[part.name], role)
            for j, part in enumerate(self.parts)
            if j not in plain
        }
        if self.missing == "raise":
            refuse_missing(list(others.values()))
        for j, values in others.items():  # a fill, or a level's share, needs all its digits
            exact = not values.n_missing and not isinstance(self.parts[j], LevelColumn)
            dtypes[j] = values.dtype if exact else np.dtype(float)
        rows = np.zeros((len(frame), places[-1].stop), _float_type(dtypes))
        for run, block in numeric_blocks(frame, plain):
            out = rows[:, places[run.start].start : places[run.stop - 1].stop]
            for start in range(0, len(rows), 512):  # transposing is quick within the cache
                out[start : start + 512] = block[start : start + 512]
        problems = Problems()
        for j, values in others.items():
            with problems.noting():
                self.parts[j].write(values, rows[:, places[j]])
        problems.raise_any()
        return rows


def _keeps(part: Part, dtype: Any) -> bool:
    """Whether finite numbers of this type are their own encoding."""
    return (
        isinstance(part, QuantityColumn)
        and (part.kind, part.indicator, part.decimals) == (NUMBERS, False, None)
        and part.bits >= bits_of(dtype)
    )


def _float_type(dtypes: Sequence[Any]) -> type:
    return np.float32 if max(map(bits_of, dtypes)) <= 32 else np.float64


def _column_names(grids: Sequence[Grid]) -> tuple[list[str], bool]:
    for grid in grids:
        if isinstance(grid, pd.DataFrame):
            return list(grid.columns), True
    return [f"x{j}" for j in range(grids[0].shape[1])], False
