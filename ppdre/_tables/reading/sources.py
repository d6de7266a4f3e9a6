"""Reads the cells of a delimited text file or a Parquet file."""

import csv
import re
import unicodedata
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..encoding.frames import repeated
from ..encoding.problems import counted, listed, quoted
from .layout import Layout, Record, find_layout, is_blank
from .sheet import FileFormat, ReadError, Sheet

PARQUET_SUFFIXES = (".parquet", ".pq")
UNREAD_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zip")
HEAD_LINES = 200
CELLS_PER_BATCH = 500_000
INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ufffe\uffff]")
TOTAL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|合計|合计):?")


def read_sheet(path: Path, form: FileFormat) -> Sheet:
    """Read every cell. A row with too few or too many is refused, never padded or shifted."""
    suffix = path.suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise ReadError(f"{path}: {suffix} files are not read.", "Save it as CSV, TSV or Parquet.")
    sheet = _read_parquet(path, form) if suffix in PARQUET_SUFFIXES else _read_text(path, form)
    if duplicates := repeated(sheet.names):
        remedy = "Rename them, or pass --skip-rows N if N lines precede the column names."
        raise ReadError(f"{path} has duplicate columns named {listed(duplicates)}.", remedy)
    if not sheet.cells.num_rows:
        raise ReadError(f"{path} has column names but no rows.")
    if sheet.lines is not None and form.skip_footer is None:
        _refuse_totals(sheet)
    return sheet


def tidy(text: str) -> str:
    """Remove the differences that nobody sees: of spaces, composed accents and control codes."""
    return " ".join(INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def _read_parquet(path: Path, form: FileFormat) -> Sheet:
    try:
        with pq.ParquetFile(path) as file:
            cells = file.read()
    except pa.ArrowException as error:
        raise ReadError(f"{path} is not a readable Parquet file: {error}") from None
    return Sheet(path, form, cells, [tidy(name) for name in cells.column_names])


def _read_text(path: Path, form: FileFormat) -> Sheet:
    try:
        with path.open(encoding=form.encoding or "utf-8-sig", newline="") as file:
            return _parse(path, file, form)
    except UnicodeError:
        raise ReadError(
            f"{path} is not {form.encoding or 'UTF-8'} text.",
            "Name its encoding, such as --encoding cp1252 or --encoding utf-16.",
        ) from None
    except LookupError:
        raise ReadError(f"{form.encoding!r} is not a text encoding.", "Check --encoding.") from None


def _parse(path: Path, file: Iterator[str], form: FileFormat) -> Sheet:
    n_skipped = sum(1 for _ in islice(file, form.skip_rows or 0))
    head = list(islice(file, HEAD_LINES))
    try:
        layout = find_layout(path, head, form)
    except csv.Error:
        raise ReadError(
            f"{path} has a quotation mark that is never closed, or a huge cell."
        ) from None
    notes = [f"skipped the title above line {layout.n_above + 1}"] * layout.has_title
    lines = chain(head[layout.n_above :], file)
    records = _records(path, lines, layout, n_skipped + layout.n_above, notes)
    _, header = next(records)
    if form.skip_footer:
        records = _without_last(records, form.skip_footer)
        notes.append(f"left out {counted(form.skip_footer, 'row')} at the end")
    cells, line_numbers = _gather(path, records, header)
    # A delimiter at the end of each line leaves a column with neither name nor values.
    kept = [j for j, name in enumerate(header) if name.strip() or _has_values(cells.column(j))]
    names = [tidy(header[j]) or f"Unnamed: {j}" for j in kept]
    return Sheet(path, form, cells.select(kept), names, layout.delimiter, line_numbers, notes=notes)


def _records(
    path: Path, lines: Iterable[str], layout: Layout, n_above: int, notes: list[str]
) -> Iterator[Record]:
    """Yield each row that is not blank, with the number of its first line."""
    reader = csv.reader(
        lines, delimiter=layout.delimiter, skipinitialspace=layout.spaced, strict=True
    )
    line, n_blank = n_above + 1, 0
    try:
        for cells in reader:
            if cells == [""] or not is_blank(cells):  # "" is how one column says missing
                yield line, cells
            else:
                n_blank += 1
            line = n_above + reader.line_num + 1
    except csv.Error as error:
        raise ReadError(
            f"{path}, line {line}: a quotation mark is misplaced or never closed ({error}).",
            "Correct it, or check the --delimiter.",
        ) from None
    if n_blank:
        notes.append(f"skipped {counted(n_blank, 'blank row')}")


def _without_last(records: Iterator[Record], count: int) -> Iterator[Record]:
    held = deque(islice(records, count))
    for record in records:
        held.append(record)
        yield held.popleft()


def _gather(
    path: Path, records: Iterator[Record], header: list[str]
) -> tuple[pa.Table, Sequence[int]]:
    """Move the cells into Arrow in batches: as Python strings they take four times the memory."""
    width, lines, batches = len(header), array("q"), []
    while True:
        flat: list[str] = []
        for line, cells in islice(records, CELLS_PER_BATCH // width + 1):
            if len(cells) != width:
                last = next(records, None) is None
                raise ReadError(
                    f"{path}, line {line} has {counted(len(cells), 'cell')}; "
                    f"the header has {width}.",
                    "Correct it, or pass --skip-footer 1 if it is not data."
                    if last
                    else "Correct it, or pass --delimiter, or --skip-rows N if N lines precede "
                    "the column names.",
                )
            flat += cells
            lines.append(line)
        columns = [pa.array(flat[j::width], pa.string()) for j in range(width)]
        batches.append(pa.record_batch(columns, names=header))
        if not flat:
            return pa.Table.from_batches(batches), lines


def _has_values(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _refuse_totals(sheet: Sheet) -> None:
    last = sheet.cells.num_rows - 1
    for column in sheet.cells.columns:
        label = column[last].as_py()
        if TOTAL.fullmatch(label.strip().lower()) and pc.index(column, label).as_py() == last:
            raise ReadError(
                f"{sheet.place(last)} looks like a row of totals ({quoted(label)}).",
                "Pass --skip-footer 1 to leave it out, or --skip-footer 0 to keep it.",
            )
