"""Notices totals and notes below the data."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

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


def check_sums(sheet: Sheet, frame: pd.DataFrame, min_rows: int = 5) -> None:
    """Refuse a last row that adds up the others: in two columns, or in one where it stands out."""
    if sheet.lines is None or sheet.format.skip_footer == 0:
        return
    evidence = 0
    for name, column in frame.select_dtypes("number", exclude="timedelta").items():
        values = column.to_numpy(float, na_value=np.nan)
        above = values[:-1][np.isfinite(values[:-1])]
        is_sum = np.isclose(values[-1], above.sum(), rtol=1e-4, atol=0) and values[-1]
        if is_sum and np.count_nonzero(above) >= min_rows:
            evidence += 2 if abs(values[-1]) > 2 * np.abs(above).max() else bool(np.any(above % 1))
        if evidence > 1:
            problem = f"looks like a row of totals: its {quoted(name)} is the sum of all others"
            raise _footer(sheet, len(frame) - 1, problem)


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
    """Whether the row has only its first cell, a phrase such as `Source: sales`."""
    first, *others = (column[row].as_py().strip() for column in sheet.cells.columns)
    phrase = ": " in first or first.startswith(("*", "#", "©")) or len(first.split()) > 3
    return phrase and bool(others) and not any(others) and not is_quantity(first)
