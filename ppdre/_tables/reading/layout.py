"""Finds the delimiter and the header in the first lines of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..encoding.frames import repeated
from ..encoding.recognition import NUMBER_LIKE
from ..errors import flag
from .headers import SURVEY_MARK
from .options import FileFormat, ReadError

# Commas come last, since they also occur in numbers and in prose.
DELIMITERS = "\t;|,"
Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """`n_above` lines precede the header. `spaced` files have a space after each delimiter.

    A header that is `set_apart` has such spaces, or a blank line below, and the next row has not.
    `unnamed` is the position of a cell that every row has and the header lacks.
    """

    delimiter: str
    n_above: int
    spaced: bool = False
    has_title: bool = False
    set_apart: bool = False
    unnamed: int | None = None


def find_layout(path: Path, head: list[str], form: FileFormat) -> Layout:
    """Describe the lines `head`, which follow those that the user asked to skip."""
    delimiter, start = form.delimiter, 0
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):  # Excel's own hint
        delimiter, start = delimiter or declared[1], 1
    delimiter = delimiter or _find_delimiter(path, head, start)
    records = _records(head, start, delimiter)
    if not records:
        raise ReadError(f"{path} is empty{' after --skip-rows' if form.skip_rows else ''}.")
    unnamed = _unnamed_cell(records, head, delimiter)
    is_first = form.skip_rows is not None or unnamed is not None
    position = 0 if is_first else _find_header(path, records, form)
    n_above = records[position][0]
    starts = [start for start, _ in records[position : position + 3]]
    spaced = [_is_spaced(head[start].rstrip(), delimiter) for start in starts]
    gaps = [is_blank(head[start - 1].split(delimiter)) for start in starts[1:]]
    set_apart = spaced[:2] == [True, False] or gaps == [True, False]
    return Layout(delimiter, n_above, spaced[0], position > 0, set_apart, unnamed)


def is_blank(cells: Iterable[str]) -> bool:
    return not any(map(str.strip, cells))


def _is_spaced(line: str, delimiter: str) -> bool:
    return delimiter != " " and 0 < line.count(delimiter) == line.count(delimiter + " ")


def _records(head: list[str], start: int, delimiter: str) -> list[Record]:
    """Return the rows that are not blank, each with the number of lines above it."""
    reader = csv.reader(head[start:], delimiter=delimiter, skipinitialspace=True)
    records, n_above = [], start
    for cells in reader:
        if not is_blank(cells):
            records.append((n_above, cells))
        n_above = start + reader.line_num
    return records


def _usual_width(records: list[Record]) -> int:
    widths = Counter(len(cells) for _, cells in records)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _find_delimiter(path: Path, head: list[str], start: int) -> str:
    parsed = {delimiter: _records(head, start, delimiter) for delimiter in DELIMITERS}
    splitting = [delimiter for delimiter in DELIMITERS if _usual_width(parsed[delimiter]) > 1]
    in_header = [d for d in splitting if len(parsed[d][0][1]) > 1]
    even = [d for d in in_header if len({len(cells) for _, cells in parsed[d]}) == 1]
    if len(even) > 1:
        first, second = (delimiter.replace("\t", "tab") for delimiter in even[:2])
        raise ReadError(
            f"{path}: both {even[0]!r} and {even[1]!r} split every line evenly.",
            f"Pass {flag('delimiter', first)} or {flag('delimiter', second)}.",
            {"delimiter": first},
            guess=True,
        )
    if even:
        return even[0]
    lines = [line.strip() for line in head[start:] if line.strip()]
    if not in_header and all(re.fullmatch(NUMBER_LIKE, line) for line in lines[1:]):
        return ";" if any("," in line for line in lines[1:]) else ","  # one column of numbers
    return splitting[0] if splitting else " " if '" "' in "".join(lines[:1]) else ","


def _unnamed_cell(records: list[Record], head: list[str], delimiter: str) -> int | None:
    """Rows may end in a delimiter that the header lacks, or begin with a name, as R writes them."""
    header, *rows = (cells for _, cells in records)
    rows = rows[:-1] or rows  # the last may be cut short
    if {len(row) for row in rows} != {len(header) + 1}:
        return None
    if is_blank(row[-1] for row in rows):
        return len(header)
    # A title looks like this too, and so does a decimal comma between commas.
    plain = delimiter != "," or any("." in cell for row in rows for cell in row)
    is_data = any(map(_is_number, rows[0])) and (plain or head[records[1][0]].startswith('"'))
    return 0 if is_data and not repeated([row[0] for row in rows]) else None


def _find_header(path: Path, records: list[Record], form: FileFormat) -> int:
    """Pass over titles, which fill one cell. Anything else above the table is the user's call."""
    width = _usual_width(records)
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in records]
    first = records[0][1]
    unnamed_index = len(first) == width == 2 and not first[0].strip()
    position = 0 if unnamed_index else next((j for j, n in enumerate(filled) if n > 1), 0)
    if position and all(map(_is_number, records[position][1])):
        position = 0  # data, so what precedes it is no title
    n_above, cells = records[position]
    if not _are_names(cells):
        raise ReadError(
            f"{path}, line {n_above + 1} holds numbers where column names are expected.",
            f"Add a header, or pass --skip-rows {n_above} if these are the names.",
        )
    below = [cell for _, row in records[position + 1 : position + 2] for cell in row]
    several_rows = form.header_rows is not None or any(map(SURVEY_MARK.fullmatch, below))
    if len(cells) < width or (filled[position] <= width / 2 and not several_rows):
        for (later, names), n_filled in zip(records[position:], filled[position:], strict=True):
            if any(map(_is_number, names)) and n_filled > width / 2:
                break
            if len(names) == width > 2 and n_filled > width / 2:
                joined = ", or --header-rows 2 if both lines name them" * (names == below)
                joined *= len(cells) == width
                if joined and repeated([name for name in names if name.strip()]):
                    problem = f"{path}: the column names seem to take two lines."
                    raise ReadError(problem, "Pass --header-rows 2.", {"header_rows": 2})
                raise ReadError(
                    f"{path}: the column names seem to be on line {later + 1}, below a title.",
                    f"Pass --skip-rows {later}{joined}.",
                    {"skip_rows": later},
                )
    return position


def _is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER_LIKE, cell.strip()) is not None


def _are_names(cells: list[str]) -> bool:
    """Numbers serve as names only if they count upwards, as years and positions do."""
    numbers = [cell.strip() for cell in cells if _is_number(cell)]
    if 2 * len(numbers) <= len(cells):
        return True
    return all(map(str.isdecimal, numbers)) and all(int(a) < int(b) for a, b in pairwise(numbers))
