"""Notices rows of totals, and notes below the data."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ..._core.types import Floats
from ..encoding.problems import quoted
from .options import ReadError
from .patterns import is_quantity
from .sheet import Sheet

MAX_FOOTER_ROWS = 10
# The word alone or with a qualifier. Total Recall is a film.
TOTAL = re.compile(
    r"\W*((grand|overall|sub)[ -]?)?"
    r"(totals?|totale|totaal|sum|summe|somme|suma|gesamt(summe|ergebnis)?|合計|合计)"
    r"(\W*|\s*[(\[（:].*|\W+(all|overall|for|général|general|generale|geral)\b.*)"
)


def check_last_rows(sheet: Sheet) -> None:
    """Refuse notes, and a row that is labelled as a total."""
    row, n_rows, total = len(sheet.cells), len(sheet.cells), None
    while sheet.format.skip_footer != 0 and row > max(1, n_rows - MAX_FOOTER_ROWS):
        label = _total_label(sheet, row - 1)
        if label is None and not _is_note(sheet, row - 1):
            break
        row, total = row - 1, label or total
    if row < n_rows:
        found = f"a row of totals ({quoted(total)})" if total else "a note below the table"
        raise _footer(sheet, row, f"looks like {found}")


@np.errstate(all="ignore")
def check_sums(sheet: Sheet, frame: pd.DataFrame) -> None:
    """Refuse a row that adds up all the others, or all those above it.

    Counts do that by chance, so it takes two signs, and a third of the row's numbers.
    """
    if sheet.format.skip_footer == 0:
        return
    numbers = frame.select_dtypes("number", exclude="timedelta")
    signs = defaultdict(list)
    for _, column in numbers.items():
        for row, n_signs in _sums(column.to_numpy(float, na_value=0)):
            signs[row].append(n_signs)
    for row, found in sorted(signs.items()):
        labelled = "total" in " ".join(map(str, frame.iloc[row])).lower()
        if sum(found) + labelled > 1 and 3 * len(found) >= numbers.iloc[row].count():
            problem = "looks like a row of totals: it is the sum of other rows"
            if row == len(frame) - 1:
                raise _footer(sheet, row, problem)
            remedy = "Delete every such row, or pass --skip-footer 0 if it is data."
            raise ReadError(f"{sheet.place(row)} {problem}.", remedy)


def _sums(values: Floats, min_rows: int = 5) -> Iterator[tuple[int, int]]:
    """A sum is a sign if it is fractional or stands out, and two if it dwarfs the whole column."""
    running, sizes = np.cumsum(values), np.abs(values)
    of_all, of_above = (np.abs(sums - 2 * values) < 1e-4 * sizes for sums in (running[-1], running))
    for row in np.flatnonzero(of_all | of_above)[:20].tolist():
        terms = np.delete(sizes, row) if of_all[row] else sizes[:row]
        if np.count_nonzero(terms) >= min_rows:
            yield row, 1 + int(of_all[row]) if sizes[row] > 2 * terms.max() else any(terms % 1)


def _footer(sheet: Sheet, row: int, problem: str) -> ReadError:
    count = (sheet.format.skip_footer or 0) + sheet.cells.num_rows - row
    keep = "" if sheet.format.skip_footer else ", or --skip-footer 0 to keep it"
    remedy = f"Pass --skip-footer {count} to leave it out{keep}."
    return ReadError(f"{sheet.place(row)} {problem}.", remedy, {"skip_footer": count})


def _total_label(sheet: Sheet, row: int) -> str | None:
    for column in sheet.cells.columns:
        label = column[row].as_py()
        if TOTAL.fullmatch(label.strip().lower()) and pc.index(column, label).as_py() == row:
            return str(label)
    return None


def _is_note(sheet: Sheet, row: int) -> bool:
    """Whether the row is half empty, and begins with words that its columns never repeat."""
    cells = [column[row].as_py() for column in sheet.cells.columns]
    filled = {j: cell for j, cell in enumerate(cells) if cell.strip()}
    if 0 not in filled or 2 * len(filled) > len(cells) or is_quantity(cells[0].strip()):
        return False
    if re.search(r": |^[*#©]|(\S+ ){3}", cells[0]):  # a phrase, such as `Source: sales`
        return len(filled) == 1
    return len(cells) > 3 and all(
        not re.search("[0-9]", cell) and pc.index(sheet.cells.column(j), cell).as_py() == row
        for j, cell in filled.items()
    )
