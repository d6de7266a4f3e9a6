"""Notices when the first rows under the header are not data, and joins a header of several rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from ..encoding.problems import listed
from ..encoding.spellings import MISSING_MARKS
from .options import ReadError
from .patterns import is_quantity
from .sheet import Sheet

SEEN_ROWS = 500
MAX_EXTRA_ROWS = 3
MIN_ROWS_OF_LABELS = 20
RARE_SHARE = 0.05
NO_UNIT = {"", "-", "–", "—"}
# What SurveyMonkey and Qualtrics write under each question.
SURVEY_MARK = re.compile(r'(Open-Ended )?Response|\{"ImportId":.*')


def joined_names(rows: Sequence[list[str]]) -> list[str]:
    """The first row names the columns. The second tells apart those that share a question."""
    if len(rows) == 1:
        return rows[0]
    counts, names, question = Counter(rows[0]), [], ""
    for name, below in zip(rows[0], rows[1], strict=True):
        question = name.strip() or question
        shared = below.strip() and (counts[name] > 1 or not name.strip())
        names.append(": ".join(filter(None, [question, below.strip()])) if shared else name)
    return names


def check_first_rows(sheet: Sheet, header_line: int, set_apart: bool) -> None:
    """Refuse a title or further header rows.

    The header is `set_apart` if it is spaced unlike the lines below it.
    """
    form = sheet.format
    if form.header_rows is not None or sheet.lines is None:
        return
    blank = {*MISSING_MARKS, *map(str.lower, form.na)}
    columns = [
        ["" if cell.strip().lower() in blank else cell.strip() for cell in column.to_pylist()]
        for column in sheet.cells.slice(0, SEEN_ROWS).columns
    ]
    top = zip(*(column[: min(MAX_EXTRA_ROWS, len(column) - 1)] for column in columns), strict=True)
    rows = list(takewhile(lambda row: _could_be_names(row, columns), top))
    if not rows:
        first = [column[0].as_py().strip() for column in sheet.cells.columns if len(column) > 1]
        if len(first) > 1 and set(first) <= NO_UNIT:
            raise _more_header_rows(sheet, 1, first, evident=False)
        return
    quantities = [_are_quantities(column[len(rows) :]) for column in columns]
    labels = [_are_labels(column[len(rows) :]) for column in columns]
    marked = [any(map(SURVEY_MARK.fullmatch, row)) for row in rows]

    if form.skip_rows is None and all(rows[0]) and not any(marked):
        dated = any(
            is_quantity(name) and not numeric
            for name, numeric in zip(sheet.names, quantities, strict=True)
        )
        spanning = any(quantities) and not all(map(str.strip, sheet.cells.column_names[1:]))
        if set_apart or dated or spanning:
            raise ReadError(
                f"{sheet.path}, line {header_line} looks like a title, above the column names "
                f"{listed(rows[0])}.",
                f"Pass --skip-rows {sheet.lines[0] - 1}, or --skip-rows {header_line - 1} if that "
                "line has the names.",
                {"skip_rows": sheet.lines[0] - 1},
                guess=not (dated and (set_apart or any(labels))),
            )

    def is_unlike_data(position: int) -> bool:
        filled = [j for j, cell in enumerate(rows[position]) if cell]
        n_labels = sum(labels[j] for j in filled)
        return any(marked[position:]) or any(quantities[j] for j in filled) or n_labels > 1

    if n_extra := len(list(takewhile(is_unlike_data, range(len(rows))))):
        raise _more_header_rows(sheet, n_extra, [cell for cell in rows[0] if cell], any(marked))


def _more_header_rows(sheet: Sheet, n_extra: int, cells: list[str], evident: bool) -> ReadError:
    assert sheet.lines is not None
    remedy = f"Pass --header-rows {n_extra + 1}"
    if not evident:
        remedy += f" if so, --skip-rows {sheet.lines[0] - 1} if it has the column names"
    return ReadError(
        f"{sheet.place(0)} ({listed(cells)}) looks like more of the header, such as units or a "
        "survey's questions.",
        f"{remedy}, or --header-rows 1 if it is data.",
        {"header_rows": n_extra + 1},
        guess=not evident,
    )


def _could_be_names(row: Sequence[str], columns: Sequence[list[str]]) -> bool:
    """Whether no cell is a number or a date, and none recurs in its column.

    A survey's mark settles it, since the name of a checkbox recurs wherever that is ticked.
    """
    counts = {j: columns[j].count(cell) for j, cell in enumerate(row) if cell}
    if any(SURVEY_MARK.fullmatch(row[j]) and count == 1 for j, count in counts.items()):
        return True
    return any(row) and not any(is_quantity(row[j]) or count > 1 for j, count in counts.items())


def _are_quantities(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and all(map(is_quantity, filled[:50]))


def _are_labels(cells: list[str]) -> bool:
    """Whether values repeat so much that one which occurs once stands out."""
    counts = Counter(cell for cell in cells if cell)
    n_single = sum(count == 1 for count in counts.values())
    return counts.total() >= MIN_ROWS_OF_LABELS and n_single <= RARE_SHARE * counts.total()
