"""Reads the cells of delimited text.

It uses Python's csv module, since pandas pads short rows and pyarrow lets a quotation mark that
is never closed swallow the rows below it.
"""

import csv
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ..encoding.problems import counted
from .footers import MAX_FOOTER_ROWS, check_last_rows
from .headers import check_first_rows, joined_names
from .layout import Layout, Record, find_layout, is_blank
from .options import FileFormat, ReadError, tidy
from .patterns import is_quantity
from .sheet import Sheet

CELLS_PER_BATCH = 500_000


def parse(path: Path, file: Iterator[str], form: FileFormat, n_head_lines: int = 200) -> Sheet:
    n_skipped = sum(1 for _ in islice(file, form.skip_rows or 0))
    head = list(islice(file, n_head_lines))
    layout = find_layout(path, head, form)
    notes = [f"skipped the title above line {layout.n_above + 1}"] * layout.has_title
    lines = chain(head[layout.n_above :], file)
    records = _records(path, lines, layout, n_skipped + layout.n_above, notes)
    top = list(islice(records, form.header_rows or 1))
    for line, row in top:
        if len(row) != len(top[0][1]):
            raise _ragged(path, (line, row), len(top[0][1]), records, form)
    header = joined_names([row for _, row in top])
    if layout.unnamed is not None:
        header.insert(layout.unnamed, "")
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
    sheet.check()
    check_last_rows(sheet)
    if names[0] == "Unnamed: 0" and len(names) > 1 and _are_row_names(cells.column(0)):
        sheet.unused = names[:1]
        notes.append("left out the first column, which holds row names")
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
    again = None if form.header_rows or all(map(is_quantity, header[1:])) else header[1:]
    while True:
        flat: list[str] = []
        for line, cells in islice(records, CELLS_PER_BATCH // width + 1):
            if len(cells) != width:
                raise _ragged(path, (line, cells), width, records, form)
            if cells[-1] == header[-1] and cells[1:] == again and tidy(cells[0]) == tidy(header[0]):
                raise ReadError(
                    f"{path}, line {line} repeats the header, as where files were joined.",
                    "Delete such lines, or pass --header-rows 1 if they are data.",
                )
            flat += cells
            lines.append(line)
        columns = [pa.array(flat[j::width], pa.string()) for j in range(width)]
        batches.append(pa.record_batch(columns, names=header))
        if not flat:
            return pa.Table.from_batches(batches), lines


def _has_values(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _are_row_names(column: pa.ChunkedArray) -> bool:
    """Whether they are distinct words or whole numbers. Dates and measurements are data."""
    cells = column[:50].to_pylist()
    named = all(cell.isdecimal() or not is_quantity(cell) for cell in cells)
    return named and len(column.unique()) == len(column)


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
