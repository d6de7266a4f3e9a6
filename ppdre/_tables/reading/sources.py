"""Reads the cells of a delimited text file or a Parquet file."""

import codecs
import csv
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...files import naming
from ..encoding.frames import repeated
from ..encoding.problems import counted, listed
from .footers import MAX_FOOTER_ROWS, check_last_rows
from .headers import check_first_rows, joined_names
from .layout import Layout, Record, find_layout, is_blank
from .options import FileFormat, ReadError, tidy
from .sheet import Sheet

PARQUET_SUFFIXES = (".parquet", ".pq")
UNREAD_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zip")
HEAD_LINES = 200
CELLS_PER_BATCH = 500_000


def read_sheet(path: Path, form: FileFormat) -> Sheet:
    """Read every cell. A row with too few or too many is refused, never padded or shifted."""
    suffix = path.suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise ReadError(f"{path}: {suffix} files are not read.", "Save it as CSV, TSV or Parquet.")
    with naming(path):
        sheet = (_read_parquet if suffix in PARQUET_SUFFIXES else _read_text)(path, form)
    if duplicates := repeated(sheet.names):
        problem = f"{path} has duplicate columns named {listed(duplicates)}."
        if doubt := sheet.doubted_rows.get(0):
            raise ReadError(f"{problem} {doubt.problem}", doubt.remedy, doubt.fix, guess=True)
        remedy = "Rename them, or pass --skip-rows N if N lines precede the column names."
        raise ReadError(problem, remedy if sheet.lines else "Rename them.")
    if not sheet.cells.num_rows:
        raise ReadError(f"{path} has column names but no rows.")
    return sheet


def _read_parquet(path: Path, form: FileFormat) -> Sheet:
    try:
        with pq.ParquetFile(path) as file:
            cells = file.read()
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # without one, it is Arrow's word for damage
            raise
        raise ReadError(f"{path} is not a readable Parquet file: {error}") from None
    return Sheet(path, form, cells, [tidy(name) for name in cells.column_names])


def _read_text(path: Path, form: FileFormat) -> Sheet:
    try:
        with path.open(encoding=form.encoding or "utf-8-sig", newline="") as file:
            return _parse(path, file, form)
    except UnicodeError:
        with path.open("rb") as raw:
            marked = raw.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        raise ReadError(
            f"{path} is not {form.encoding or 'UTF-8'} text.",
            "Name its encoding, such as --encoding cp1252 or --encoding utf-16.",
            {"encoding": "utf-16" if marked else "cp1252"},
            guess=not marked,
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
    top = list(islice(records, form.header_rows or 1))
    for line, row in top:
        if len(row) != len(top[0][1]):
            raise _ragged(path, (line, row), len(top[0][1]), records, form)
    header = joined_names([row for _, row in top])
    if len(top) > 1:
        notes.append(f"read {len(top)} rows as the header")
    if form.skip_footer:
        records = _without_last(records, form.skip_footer)
        notes.append(f"left out {counted(form.skip_footer, 'row')} at the end")
    cells, line_numbers = _gather(path, records, header, form)
    # A delimiter at the end of each line leaves a column with neither name nor values.
    kept = [j for j, name in enumerate(header) if name.strip() or _has_values(cells.column(j))]
    names = [tidy(header[j]) or f"Unnamed: {j}" for j in kept]
    sheet = Sheet(
        path, form, cells.select(kept), names, layout.delimiter, line_numbers, notes=notes
    )
    check_first_rows(sheet, top[0][0], layout.set_apart)
    check_last_rows(sheet)
    return sheet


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
    path: Path, records: Iterator[Record], header: list[str], form: FileFormat
) -> tuple[pa.Table, Sequence[int]]:
    """Move the cells into Arrow in batches: as Python strings they take four times the memory."""
    width, lines, batches = len(header), array("q"), []
    while True:
        flat: list[str] = []
        for line, cells in islice(records, CELLS_PER_BATCH // width + 1):
            if len(cells) != width:
                raise _ragged(path, (line, cells), width, records, form)
            flat += cells
            lines.append(line)
        columns = [pa.array(flat[j::width], pa.string()) for j in range(width)]
        batches.append(pa.record_batch(columns, names=header))
        if not flat:
            return pa.Table.from_batches(batches), lines


def _has_values(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _ragged(
    path: Path, record: Record, width: int, later: Iterator[Record], form: FileFormat
) -> ReadError:
    line, cells = record
    problem = f"{path}, line {line} has {counted(len(cells), 'cell')}; the header has {width}."
    widths = [len(row) for _, row in islice(later, MAX_FOOTER_ROWS)]
    if len(widths) == MAX_FOOTER_ROWS or width in widths:
        return ReadError(
            problem,
            "Correct it, or pass --delimiter CHAR, or --skip-rows N if N lines precede the column "
            "names.",
        )
    count = (form.skip_footer or 0) + 1 + len(widths)
    remedy = f"Correct it, or pass --skip-footer {count} if the data ends above it."
    return ReadError(problem, remedy, {"skip_footer": count}, guess=len(cells) > 1)
