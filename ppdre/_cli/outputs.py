"""Checks where results go before any work, and writes a table with one more column."""

import csv
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import TextIO

import click
import pyarrow as pa
import pyarrow.parquet as pq

from .._core.types import Floats
from .._tables.encoding.problems import quoted
from .._tables.errors import InputError
from .._tables.reading import Sheet, tidy
from .._tables.reading.sources import LABELLED, PARQUET, UNREAD, WORKBOOKS
from ..files import replacing

UNWRITTEN = (*WORKBOOKS, *LABELLED, *UNREAD, ".gz", ".bz2", ".xz", ".zst", ".zip")


def check_output(output: Path, *inputs: Path) -> None:
    for path in inputs:
        if path.is_dir() and output.resolve().is_relative_to(path.resolve()):
            raise ValueError(f"The output {output} would become a part of the input {path}.")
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
    if output.suffix.lower() in UNWRITTEN:
        raise ValueError(f"Cannot write {output.suffix} files; use .csv, .tsv or .parquet.")


def check_new_column(sheet: Sheet, name: str | None) -> None:
    if name is None:
        return
    if not tidy(name):
        raise ValueError("--name is empty.")
    is_text = click.get_current_context().params["output"].suffix.lower() not in PARQUET
    if is_text and name.encode(_encoding(sheet), "replace").decode(_encoding(sheet)) != name:
        problem = f"--name {quoted(name)} cannot be written in {_encoding(sheet)}, like the rest."
        raise InputError(problem, "Choose another name, or write Parquet.")
    if tidy(name) in sheet.names:
        free = next(new for n in count(2) if (new := f"{tidy(name)}_{n}") not in sheet.names)
        problem = f"{sheet.path} already has a column {quoted(name)}."
        raise InputError(problem, "Name the new one with --name.", {"name": free})


def write_with_column(sheet: Sheet, name: str, values: Floats, output: Path) -> None:
    write_batches([(sheet, values)], name, output)


def write_batches(batches: Iterable[tuple[Sheet, Floats]], name: str, output: Path) -> None:
    """Write each sheet's cells untouched, and its values after them in its own notation."""
    suffix, rest = output.suffix.lower(), iter(batches)
    first = next(rest)
    sheet, batches = first[0], chain([first], rest)
    with replacing(output.resolve()) as draft:
        if suffix in PARQUET:
            schema = _with_column(sheet, name, first[1]).schema
            with pq.ParquetWriter(draft, schema) as writer:
                for batch, values in batches:
                    writer.write_table(_with_column(batch, name, values))
        else:
            with draft.open("w", encoding=_encoding(sheet), newline="") as file:
                rows = csv.writer(_UnixLines(file), delimiter=_delimiter(sheet, suffix))
                rows.writerow([*sheet.cells.column_names, name])
                for batch, values in batches:
                    rows.writerows(_text_rows(batch, values))


def _with_column(sheet: Sheet, name: str, values: Floats) -> pa.Table:
    cells = sheet.cells
    if sheet.lines is not None:
        names = zip(cells.column_names, sheet.names, strict=True)
        cells = cells.rename_columns([tidy(written) or given for written, given in names])
    return cells.append_column(name, pa.array(values))


def _encoding(sheet: Sheet) -> str:
    """The --encoding of another file may not hold the cells of a source that is not text."""
    stated = sheet.format.encoding or "utf-8"
    is_text = sheet.lines is not None and sheet.path.suffix.lower() not in WORKBOOKS
    return stated if is_text or stated.lower().startswith("utf") else "utf-8"


def _delimiter(sheet: Sheet, suffix: str) -> str:
    if suffix == ".tsv":
        return "\t"
    return "," if suffix == ".csv" and sheet.delimiter == "\t" else sheet.delimiter or ","


def _text_rows(sheet: Sheet, values: Floats) -> Iterator[tuple[object, ...]]:
    start = 0
    for batch in sheet.cells.to_batches(500_000 // len(sheet.names) + 1):
        numbers = values[start : start + len(batch)].tolist()
        added = [repr(number).replace(".", sheet.decimal) for number in numbers]
        yield from zip(*map(_cells, batch.columns), added, strict=True)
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
