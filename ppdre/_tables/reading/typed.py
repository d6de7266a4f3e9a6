"""Decides what each column of a sheet holds, and converts it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd
import pyarrow as pa

from ..encoding.problems import listed, quoted
from ..encoding.recognition import FEW_LEVELS, NUMBER_LIKE, ZERO_PADDED
from .dates import MOMENT, read_moments
from .numbers import NumberColumn
from .sheet import ReadError, Sheet, TextColumn
from .sources import tidy

STRING = pd.StringDtype("pyarrow")
# These mean missing among numbers, dates and booleans. Among labels, NA may be Namibia.
MISSING_MARKS = ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", r"\n"]
MISSING_MARKS += ["-", "--", "–", "—", "?", "."]
WITH_UNIT = rf"({NUMBER_LIKE}[^0-9 ]{{1,5}}|([A-Z]{{3}} |[A-Z]{{1,2}}\$|[<>~≤≥]){NUMBER_LIKE})"
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
PANDAS_INDEX = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True)
class Selection:
    """Which columns to read, and those whose kind the user states."""

    columns: Collection[str] = ()
    ignore: Collection[str] = ()
    categories: Collection[str] = ()
    numbers: Collection[str] = ()

    def check(self, sheets: Sequence[Sheet]) -> None:
        """Refuse a name that is in none of the sheets, since it is probably mistyped."""
        known = list(dict.fromkeys(name for sheet in sheets for name in sheet.names))
        for name in (*self.columns, *self.ignore, *self.categories, *self.numbers):
            if name not in known:
                files = " or ".join(str(sheet.path) for sheet in sheets)
                close = get_close_matches(name, known, n=1)
                hint = f"Is it {quoted(close[0])}?" if close else f"There are {listed(known)}."
                raise ReadError(f"There is no column {quoted(name)} in {files}. {hint}")
        if both := [name for name in self.numbers if name in self.categories]:
            raise ReadError(f"{listed(both)} cannot be both numbers and categories.")

    def names(self, sheet: Sheet) -> list[str]:
        if absent := [name for name in self.columns if name not in sheet.names]:
            raise ReadError(f"{sheet.path} lacks the columns {listed(absent)}.")
        return [
            name
            for name in sheet.names
            if (name in self.columns if self.columns else not PANDAS_INDEX.fullmatch(name))
            and name not in self.ignore
        ]


def typed_frame(sheet: Sheet, selection: Selection) -> pd.DataFrame:
    """Return the selected columns with one row for each of the sheet's, and set its `decimal`."""
    read = {name: _read_column(sheet, name, selection) for name in selection.names(sheet)}
    marks = {column.marks for column in read.values() if isinstance(column, NumberColumn)}
    shown = marks & {".", ","}
    file_mark = sheet.format.decimal or (shown.pop() if len(shown) == 1 else None)
    sheet.decimal = file_mark or "."
    rows = pd.RangeIndex(sheet.cells.num_rows)
    columns = {}
    for name, column in read.items():
        values = column.values(file_mark) if isinstance(column, NumberColumn) else column
        if name in selection.numbers and values.dtype.kind in "iu":
            values = values.astype(float)  # floats are never taken for identifiers
        if len(values) < len(rows) and values.dtype.kind in "bi":
            values = values.convert_dtypes()
        columns[name] = values.reindex(rows)
    return pd.DataFrame(columns, index=rows, copy=False)


def _read_column(sheet: Sheet, name: str, selection: Selection) -> pd.Series | NumberColumn:
    cells = sheet.cells.column(sheet.names.index(name))
    coded = pa.types.is_dictionary(cells.type)
    if (cells.type.value_type if coded else cells.type) not in TEXT_TYPES:
        values = cells.to_pandas(date_as_object=False)
        return values.astype("category") if name in selection.categories else values
    text = cells.cast(pa.large_string()).to_pandas(types_mapper=lambda _: STRING).str.strip()
    text = text[text.notna() & ~text.isin(["", *sheet.format.na])]
    if name in selection.categories or (coded and name not in selection.numbers):
        return _labels(text).astype("category")
    column = TextColumn(sheet, name, text[~text.str.lower().isin(MISSING_MARKS)])
    if column.text.empty:
        return pd.Series(dtype=float)
    if column.all_match("(?i:true|false)"):
        return (column.text.str.lower() == "true").astype(bool)
    if name in selection.numbers:
        return NumberColumn.read_plain(column) or NumberColumn.read(column)
    return _infer(column, text)


def _infer(column: TextColumn, with_marks: pd.Series) -> pd.Series | NumberColumn:
    text = column.text
    if column.all_match("[0-9A-Za-z-]+") and (padded := text.str.fullmatch(ZERO_PADDED)).any():
        column.sheet.notes.append(
            f"{quoted(column.name)} has leading zeros, as in {text[padded.idxmax()]}, so it is "
            "read as codes; --numbers overrides that"
        )
        return _labels(with_marks).astype("category")
    if plain := NumberColumn.read_plain(column):
        return plain
    counts = text.value_counts()
    if _mostly(counts, MOMENT):
        return read_moments(column)
    if _mostly(counts, NUMBER_LIKE):
        return NumberColumn.read(column)
    if _mostly(counts, WITH_UNIT) and (
        len(counts) > FEW_LEVELS or _mostly(counts, ".*[0-9][.,][0-9].*")
    ):
        raise column.error(
            text.str.fullmatch(WITH_UNIT),
            "looks like a number with a unit",
            f"Remove the unit, or pass --categories {quoted(column.name)} if they are labels, "
            f"or --ignore {quoted(column.name)}.",
        )
    return _labels(with_marks)


def _mostly(counts: pd.Series, pattern: str) -> bool:
    """Whether half of the cells match, or half of the distinct values."""
    matched = counts[counts.index.str.fullmatch(pattern).astype(bool)]
    return bool(2 * len(matched) >= len(counts) or 2 * matched.sum() >= counts.sum())


def _labels(text: pd.Series) -> pd.Series:
    positions, distinct = pd.factorize(text)
    labels = pd.array([tidy(label) for label in distinct.tolist()], dtype=STRING)
    return pd.Series(labels.take(positions), index=text.index)
