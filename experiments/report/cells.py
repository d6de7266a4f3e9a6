"""Laying a table out as plain text, which each format then escapes."""

import math
from dataclasses import dataclass

from .sheets import Sheet
from .tables import Entry, Table
from .wording import ABSENT, WIN_SIGN, Bold, columns_of, format_number


@dataclass(frozen=True)
class Cell:
    """The text `bold`, set in bold, and then the text `plain`."""

    plain: str
    bold: str = ""

    def __len__(self) -> int:
        return len(self.bold + self.plain)


@dataclass(frozen=True)
class Grid:
    """`columns` holds a heading and a cell for each row."""

    labels: list[str]
    columns: list[tuple[str, list[Cell]]]
    notes: list[str]


def lay_out(table: Table | Sheet, compact: bool = False) -> Grid:
    """A `compact` table, for print, says the number of runs once where it can."""
    if isinstance(table, Sheet):
        labels, *columns = (
            (name, [row.get(name, ABSENT) for row in table.rows]) for name in columns_of(table.rows)
        )
        worded = [
            (
                name,
                [Cell("", text) if isinstance(text, Bold) else Cell(str(text)) for text in texts],
            )
            for name, texts in columns
        ]
        return Grid([str(label) for label in labels[1]], worded, table.notes)
    counts = [entry.n_runs for _, entries in table.columns for entry in entries.values()]
    usual = max(sorted(set(counts)), key=counts.count) if compact else 0
    cells = [
        (heading, [_cell(entries.get(method), usual) for method in table.labels])
        for heading, entries in table.columns
    ]
    legend = f"Mean ± standard error ({table.counted})."
    if usual:
        unless = ", unless a number is in brackets" if set(counts) - {usual, 0} else ""
        one = f"of one {table.counted.removesuffix('s')}"
        extent = f"over {usual} {table.counted}" if usual > 1 else one
        legend = f"Mean ± standard error {extent}{unless}."
    if any(len(entries) < len(table.labels) for _, entries in table.columns):
        legend += " A dash marks a method that was not run."
    return Grid(list(table.labels.values()), cells, [legend, *table.notes])


def _cell(entry: Entry | None, usual_runs: int) -> Cell:
    if entry is None:
        return Cell(ABSENT)
    absent = {"failed": entry.n_failed, "timeout": entry.n_timeout, "pending": entry.n_pending}
    remarks = [f"{count} {status}" for status, count in absent.items() if count]
    if not entry.n_runs:
        return Cell(", ".join(remarks) or ABSENT)
    mean = format_number(entry.mean, 3)
    rest = WIN_SIGN * entry.wins + "†" * (entry.mark == "tied")
    if not math.isnan(error := entry.standard_error):
        rest += f" ± {_like(error, mean) if usual_runs else format_number(error, 2)}"
    if entry.n_runs != usual_runs:
        rest += f" ({entry.n_runs})"
    rest = ", ".join([rest, *remarks])
    return Cell(rest, mean) if entry.mark else Cell(mean + rest)


def _like(error: float, mean: str) -> str:
    """Round a standard error to the decimals of its mean."""
    if "e" in mean or error >= 1e5:
        return format_number(error, 1)
    return f"{error:.{len(mean.partition('.')[2])}f}"
