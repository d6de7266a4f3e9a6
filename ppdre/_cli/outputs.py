"""Checks where results go before any work, and writes a table with one more column."""

import csv
import tempfile
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from .._core.types import Floats
from .._tables.encoding.problems import quoted
from .._tables.errors import InputError
from .._tables.reading import Sheet, tidy
from .._tables.reading.sources import CELLS_PER_BATCH, PARQUET_SUFFIXES, UNREAD_SUFFIXES
from ..files import replacing


def check_output(output: Path, *inputs: Path) -> None:
    if output.exists():
        for path in inputs:
            if output.samefile(path):
                raise ValueError(f"The output {output} would overwrite the input {path}.")
        if not output.is_file():
            raise ValueError(f"The output {output} is not an ordinary file.")
    if str(output) == "-":
        raise ValueError("The output must be a file; standard output carries the summary.")
    folder = output.resolve().parent
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"Cannot write to the folder {folder}: {error.strerror}.") from None


def check_table_output(output: Path, *inputs: Path) -> None:
    check_output(output, *inputs)
    if output.suffix.lower() in UNREAD_SUFFIXES:
        raise ValueError(f"Cannot write {output.suffix} files; use .csv, .tsv or .parquet.")


def check_new_column(sheet: Sheet, name: str | None) -> None:
    if name is None:
        return
    if not tidy(name):
        raise ValueError("--name is empty.")
    if tidy(name) in sheet.names:
        free = next(new for n in count(2) if (new := f"{tidy(name)}_{n}") not in sheet.names)
        problem = f"{sheet.path} already has a column {quoted(name)}."
        raise InputError(problem, "Name the new one with --name.", {"name": free})


def write_with_column(sheet: Sheet, name: str, values: Floats, output: Path) -> None:
    """Write the sheet's cells untouched, and `values` after them in the sheet's own notation."""
    suffix = output.suffix.lower()
    with replacing(output.resolve()) as draft:
        if suffix in PARQUET_SUFFIXES:
            cells = sheet.cells if sheet.lines is None else sheet.cells.rename_columns(sheet.names)
            pq.write_table(cells.append_column(name, pa.array(values)), draft)
        else:
            with draft.open("w", encoding=sheet.format.encoding or "utf-8", newline="") as file:
                _write_text(sheet, name, values, file, _delimiter(sheet, suffix))


def _delimiter(sheet: Sheet, suffix: str) -> str:
    if suffix == ".tsv":
        return "\t"
    return "," if suffix == ".csv" and sheet.delimiter == "\t" else sheet.delimiter or ","


def _write_text(sheet: Sheet, name: str, values: Floats, file: TextIO, delimiter: str) -> None:
    writer = csv.writer(_UnixLines(file), delimiter=delimiter)
    writer.writerow([*sheet.cells.column_names, name])
    start = 0
    for batch in sheet.cells.to_batches(CELLS_PER_BATCH // len(sheet.names) + 1):
        numbers = values[start : start + len(batch)].tolist()
        added = [repr(number).replace(".", sheet.decimal) for number in numbers]
        writer.writerows(zip(*map(_cells, batch.columns), added, strict=True))
        start += len(batch)


def _cells(column: pa.Array) -> list[object]:
    if pa.types.is_floating(column.type):  # Python would print a float32 0.1 as 0.10000000149
        column = column.cast(pa.string())
    return column.to_pylist()


@dataclass(frozen=True)
class _UnixLines:
    """Ends rows in LF. Told to do that itself, the csv module leaves a CR in a cell unquoted."""

    file: TextIO

    def write(self, row: str) -> None:
        self.file.write(row[:-2] + "\n")
