"""The encoder of whole tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._core.checks import check_choice
from ..._core.types import Floats, Table
from ..errors import Problems
from .columns import LevelColumn, QuantityColumn, shared_kind, warn_if_missing_in_one
from .frames import Grid, as_grid, as_pandas, by_name, check_width, is_finite_matrix, repeated
from .limits import check_size
from .precision import bits_of, shared_bits
from .problems import IdentifierError, MissingValuesError, listed
from .recognition import check_text_is_text, is_identifier
from .values import LEVELLED, NUMBERS, Values

MISSING = ("raise", "indicator")
IDENTIFIERS = ("raise", "drop")
FITTED = "the fitted table"


@dataclass(frozen=True)
class TableEncoder:
    """Fitted on two tables; encodes any table with their columns.

    `columns` are all the input's, in order. `parts` encode those that were not dropped.
    """

    columns: list[str]
    named: bool
    missing: str
    parts: list[QuantityColumn | LevelColumn]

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
    ) -> Self:
        """Learn the columns' kinds and levels. Messages call the two tables by their `roles`.

        One error lists every problem. `max_columns` is the estimator's limit after encoding.
        """
        check_choice("missing", missing, MISSING)
        check_choice("identifiers", identifiers, IDENTIFIERS)
        first, second = as_pandas(first, roles[0]), as_pandas(second, roles[1])
        grids = [as_grid(first, roles[0]), as_grid(second, roles[1])]
        for grid, role in zip(grids, roles, strict=True):
            if not len(grid):
                raise ValueError(f"Too few rows: {role} is empty.")
        names, named = _column_names(grids)
        if isinstance(first, pd.Series) and isinstance(second, pd.Series):
            grids = [first.to_frame(names[0]), second.to_frame(names[0])]
        if missing == "raise" and all(map(is_finite_matrix, grids)):
            check_width(grids[1], len(names), roles[1], roles[0])
            check_size([QuantityColumn(name) for name in names], 0, max_columns)
            return cls(names, named, missing, _plain_columns(names, grids))

        problems = Problems()
        pairs = _matched_columns(grids, names, roles, problems)
        if named:
            pairs = _without_identifiers(pairs, identifiers, problems)
        if missing == "raise":
            with problems.noting():
                _refuse_missing([values for pair in pairs for values in pair])
        encoder = cls(names, named, missing, [])
        for pair in pairs:
            with problems.noting():
                encoder.parts.append(_fit_column(pair, missing))
        with problems.noting():
            check_size(encoder.parts, sum(map(len, grids)), max_columns)
        problems.raise_any()
        if duplicates := repeated(encoder.encoded_names):
            raise ValueError(f"Two columns would be encoded as {listed(duplicates)}; rename one.")
        for part, pair in zip(encoder.parts, pairs, strict=True):
            warn_if_missing_in_one(pair)
            if named or isinstance(part, LevelColumn):
                part.warn_if_apart(pair)
        return encoder

    @property
    def encoded_names(self) -> list[str]:
        return [name for part in self.parts for name in part.encoded_names]

    @property
    def dropped(self) -> list[str]:
        """The identifier-like columns that were left out."""
        used = {part.name for part in self.parts}
        return [name for name in self.columns if name not in used]

    def encode(self, table: Table, role: str = "X") -> Floats:
        """Return one row of finite floats for each row. A float64 array is not copied."""
        table = as_pandas(table, role)
        grid = as_grid(table, role)
        if isinstance(table, pd.Series) and isinstance(self.parts[0], LevelColumn):
            grid = table.to_frame()  # an array would lose the categorical dtype
        if isinstance(grid, pd.DataFrame) and (not self.named or isinstance(table, pd.Series)):
            check_width(grid, len(self.columns), role, FITTED)
            grid.columns = self.columns
        if isinstance(grid, np.ndarray) and self._is_plain(grid) and is_finite_matrix(grid):
            check_width(grid, len(self.columns), role, FITTED)
            return np.asarray(grid, dtype=float)

        frame = by_name(grid, self.columns, role, FITTED, optional=self.dropped)
        columns = [Values.read(frame[part.name], role) for part in self.parts]
        if self.missing == "raise":
            _refuse_missing(columns)
        problems = Problems()
        rows = np.zeros((len(frame), len(self.encoded_names)))
        stop = 0
        for part, values in zip(self.parts, columns, strict=True):
            start, stop = stop, stop + len(part.encoded_names)
            with problems.noting():
                part.write(values, rows[:, start:stop])
        problems.raise_any()
        return rows

    def _is_plain(self, array: NDArray[Any]) -> bool:
        """Whether the numbers of such an array are their own encoding."""
        return len(self.parts) == len(self.columns) and all(
            isinstance(part, QuantityColumn)
            and (part.kind, part.indicator) == (NUMBERS, False)
            and part.bits >= bits_of(array.dtype)
            for part in self.parts
        )


def _plain_columns(names: list[str], grids: Sequence[Grid]) -> list[QuantityColumn | LevelColumn]:
    dtypes = [grid.dtype for grid in grids]
    return [
        QuantityColumn(name, bits=shared_bits(dtypes, [grid[:, j] for grid in grids]))
        for j, name in enumerate(names)
    ]


def _matched_columns(
    grids: Sequence[Grid], names: list[str], roles: tuple[str, str], problems: Problems
) -> list[list[Values]]:
    """Return the columns that both tables have and hold alike, and note the others."""
    if all(isinstance(grid, pd.DataFrame) for grid in grids):
        with problems.noting():
            by_name(grids[1], names, roles[1], roles[0])
        frames, names = list(grids), [name for name in names if name in grids[1]]
    else:
        frames = [by_name(grids[j], names, roles[j], roles[1 - j]) for j in (0, 1)]
    pairs = []
    for name in names:
        with problems.noting():
            pair = [Values.read(frames[j][name], roles[j]) for j in (0, 1)]
            shared_kind(pair)
            check_text_is_text(pair)
            pairs.append(pair)
    return pairs


def _column_names(grids: Sequence[Grid]) -> tuple[list[str], bool]:
    for grid in grids:
        if isinstance(grid, pd.DataFrame):
            return list(grid.columns), True
    return [f"x{j}" for j in range(grids[0].shape[1])], False


def _without_identifiers(
    pairs: list[list[Values]], identifiers: str, problems: Problems
) -> list[list[Values]]:
    found = [pair[0].name for pair in pairs if is_identifier(pair)]
    if found and identifiers == "raise":
        subject = (
            "Column {} looks like an identifier"
            if len(found) == 1
            else ("Columns {} look like identifiers")
        )
        error = IdentifierError(
            f"{subject.format(listed(found))}, whose values name rows and do not describe them.",
            'Leave such columns out, or pass identifiers="drop". '
            "Convert whole numbers that are measurements to float.",
            found,
        )
        problems.append(error)
    elif found and len(found) == len(pairs) and not problems:
        raise ValueError(f"No columns are left after dropping the identifiers {listed(found)}.")
    return [pair for pair in pairs if pair[0].name not in found]


def _refuse_missing(columns: Sequence[Values]) -> None:
    incomplete = [values for values in columns if values.n_missing]
    if not incomplete:
        return
    first = incomplete[0]
    others = dict.fromkeys(values.name for values in incomplete if values.name != first.name)
    also = f"; values are also missing in {listed(others)}" if others else ""
    raise MissingValuesError(
        f"{first.place} has missing values (NaN) in {first.n_missing:,} of "
        f"{len(first.series):,} rows{also}.",
        'Fill them in, or pass missing="indicator" to a pursuit estimator or application '
        "function to model them.",
        [first.name, *others],
    )


def _fit_column(pair: Sequence[Values], missing: str) -> QuantityColumn | LevelColumn:
    kind = shared_kind(pair)
    if kind in LEVELLED:
        return LevelColumn.fit(pair)
    return QuantityColumn.fit(pair, kind, may_miss=missing == "indicator")
