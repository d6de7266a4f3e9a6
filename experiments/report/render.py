"""Tables as Markdown, CSV and LaTeX.

A table is first laid out as a grid of plain text, which each format then escapes, since labels and
reasons may be users' text. The LaTeX floats fit a two-column paper, and need booktabs and graphicx.
"""

import math
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..sweep.records import Record
from .layout import UNWEIGHTED, grouped, in_table_order
from .sheets import LEADERBOARD, Sheet
from .tables import Entry, Table
from .wording import ABSENT, WIN_SIGN, Bold, Link, Row, columns_of, format_number, ratio_columns

OTHER_SEEDS = "Not on the same seeds as the rows above"

Block = dict[str, dict[int, Entry]]
"""Rows whose means are over the same seeds: each method's entries, by column."""

MAX_COLUMNS = 6
_ENTRY_COLUMNS = (
    *("task", "setting", "metric", "method", "label", "mean", "standard_error"),
    *("n_runs", "n_failed", "n_timeout", "n_pending", "mark", "reason"),
)

# The characters that fit across one column and across the page at \footnotesize, if the table
# may shrink by a tenth.
COLUMN_WIDTH, PAGE_WIDTH = 60, 150
PADDING = 2
MAX_NOTE = 400  # a failure's reason may be any length, and a float cannot break across pages

_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_GREEK = {c: rf"$\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"}
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # else options of the previous \\
    | _GREEK
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "λ": r"$\lambda$",
        "±": r"$\pm$",
        "−": "$-$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "★": r"$^\star$",
        "³": r"$^3$",
        "–": "--",
    }
)


@dataclass(frozen=True)
class Cell:
    """The text `bold`, set in bold, and then the text `plain`."""

    plain: str
    bold: str = ""

    def __len__(self) -> int:
        return len(self.bold + self.plain)


@dataclass(frozen=True)
class Grid:
    """`columns` holds a heading and a cell for each row.

    `breaks` has a caption for each row that starts a new block of rows, by its position.
    """

    labels: list[str]
    columns: list[tuple[str, list[Cell]]]
    notes: list[str]
    breaks: dict[int, str] = field(default_factory=dict)


def panels_of(table: Table | Sheet) -> list[tuple[str, Table | Sheet]]:
    """Return each panel's title and its columns as a table. A plain table is one untitled panel."""
    if isinstance(table, Sheet) or not table.panels:
        return [("", table)]
    by_task = grouped(table.columns, lambda column: next(iter(column[1].values())).task)
    return [(table.panels[task], replace(table, columns=own)) for task, own in by_task.items()]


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
    rows: list[tuple[str, dict[int, Entry]]] = []
    breaks, names = {}, table.labels
    for block in _blocks(table):
        if rows:
            breaks[len(rows)] = OTHER_SEEDS
        rows += [(names[method], block[method]) for method in in_table_order(block)]
        none = {j: e.unweighted for row in block.values() for j, e in row.items() if e.unweighted}
        if none and UNWEIGHTED not in block:
            rows.append((f"{names[UNWEIGHTED]}, same seeds", none))
    cells = [
        (heading, [_cell(entries.get(j), usual) for _, entries in rows])
        for j, (heading, _) in enumerate(table.columns)
    ]
    legend = f"Mean ± standard error ({table.counted})."
    if usual:
        unless = ", unless a number is in brackets" if set(counts) - {usual, 0} else ""
        one = f"of one {table.counted.removesuffix('s')}"
        extent = f"over {usual} {table.counted}" if usual > 1 else one
        legend = f"Mean ± standard error {extent}{unless}."
    if any(len(entries) < len(names) for _, entries in table.columns):
        legend += " A dash marks a method that was not run."
    return Grid([label for label, _ in rows], cells, [legend, *table.notes], breaks)


def _blocks(table: Table) -> list[Block]:
    """Group the rows that have the same seeds in every column, with the most seeds first."""
    rows = {
        method: {j: own[method] for j, (_, own) in enumerate(table.columns) if method in own}
        for method in table.labels
    }
    found: list[tuple[dict[int, frozenset[int]], Block]] = []
    # The fullest rows go first, and a row that lacks a column joins the first block that fits it.
    for method in sorted(rows, key=lambda m: -sum(len(e.seeds) for e in rows[m].values())):
        own = {j: entry.seeds for j, entry in rows[method].items()}
        for seeds, block in found:
            if all(seeds.get(j, own[j]) == own[j] for j in own):
                seeds |= own
                block[method] = rows[method]
                break
        else:
            found.append((own, {method: rows[method]}))
    return [block for _, block in found]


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


def escape_markdown(text: str) -> str:
    # An underscore within a word is not markup, and escaping it would only hurt the reader.
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def to_markdown(table: Table | Sheet) -> str:
    blocks = []
    for title, panel in panels_of(table):
        blocks += [f"### {escape_markdown(title)}"] * bool(title) + _pipe_tables(panel)
    warnings = [f"**{escape_markdown(warning)}**" for warning in table.warnings]
    notes = "\n".join(f"- {escape_markdown(note)}" for note in lay_out(table).notes)
    return "\n\n".join([f"## {table.title}", *warnings, *blocks, notes]) + "\n"


def _pipe_tables(table: Table | Sheet) -> list[str]:
    """Split a wide table evenly into parts that fit a page."""
    grid = lay_out(table)
    n_parts = 1 if table.name == LEADERBOARD else math.ceil(len(grid.columns) / MAX_COLUMNS)
    parts = []
    for part in np.array_split(range(len(grid.columns)), n_parts):
        headings, columns = zip(*(grid.columns[index] for index in part), strict=True)
        rows = []
        for position, (label, *cells) in enumerate(zip(grid.labels, *columns, strict=True)):
            if position in grid.breaks:
                rows.append([f"*{grid.breaks[position]}*", *[""] * len(cells)])
            rows.append([escape_markdown(label), *map(_marked_up, cells)])
        parts.append(_pipe_table(rows, ["Method", *map(escape_markdown, headings)]))
    return parts


def rows_to_markdown(rows: Sequence[Row]) -> str:
    columns = columns_of(rows)
    cells = [[_written(row.get(name, math.nan)) for name in columns] for row in rows]
    return _pipe_table(cells, [*map(escape_markdown, columns)])


def plain_table(rows: list[list[str]], headings: list[str]) -> str:
    """Return a table for the terminal."""
    cells = pd.DataFrame([[*map(_one_line, row)] for row in rows])
    return cells.to_markdown(
        headers=headings, index=False, disable_numparse=True, tablefmt="simple"
    )


def to_csv(table: Table | Sheet) -> str:
    warning: Row = {"warning": " ".join(table.warnings)}
    if isinstance(table, Sheet):
        rows = [row | warning for row in table.data]
    else:
        rows = [
            {name: getattr(entry, name) for name in _ENTRY_COLUMNS}
            | warning
            | ratio_columns(entry.against_lowest)
            | {"outcome": "wins" if entry.wins else entry.outcome}
            | {"unweighted_mean": entry.unweighted.mean if entry.unweighted else math.nan}
            for _, entries in table.columns
            for entry in entries.values()
        ]
    return _csv(pd.DataFrame(rows), float_format="%.6g")


def cells_csv(records: list[Record]) -> str:
    """Return a row per metric of each record, and one empty row for each that has none."""
    rows = [
        (*record.cell, record.status, metric, value)
        for record in records
        for metric, value in sorted(record.metrics.items()) or [("", math.nan)]
    ]
    columns = ["task", "setting", "method", "seed", "status", "metric", "value"]
    return _csv(pd.DataFrame(rows, columns=columns))


def _csv(rows: pd.DataFrame, float_format: str | None = None) -> str:
    # A spreadsheet would run text that starts like a formula.
    inert = rows.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return inert.to_csv(index=False, float_format=float_format, lineterminator="\n")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _marked_up(cell: Cell) -> str:
    return (
        escape_markdown(cell.plain)
        if not cell.bold
        else f"**{escape_markdown(cell.bold)}**{cell.plain}"
    )


def _written(value: str | float) -> str:
    if isinstance(value, Link):
        return f"[{escape_markdown(value)}]({value.target})"
    if isinstance(value, str):
        return escape_markdown(value)
    return ABSENT if math.isnan(value) else format_number(value, 3)


def _pipe_table(rows: list[list[str]], headings: list[str]) -> str:
    return pd.DataFrame(rows).to_markdown(headers=headings, index=False, disable_numparse=True)


def escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def to_latex(table: Table | Sheet) -> str:
    """Return a `table` if it fits one column, or else as many `table*` as its width needs."""
    grid = lay_out(table, compact=True)
    titles = [title for title, panel in panels_of(table) for _ in lay_out(panel).columns]
    labels_width = max(map(len, grid.labels)) + PADDING
    widths = np.array([_width(*column) + PADDING for column in grid.columns])
    blocks = _split(widths, PAGE_WIDTH - labels_width, titles)
    n_blocks = len(blocks)
    environment = "table" if labels_width + widths.sum() <= COLUMN_WIDTH else "table*"
    title = escape_latex(re.sub(r"^Table \d\. ", "", table.title))
    notes = [textwrap.shorten(note, MAX_NOTE, placeholder=" ...") for note in grid.notes]
    footer = escape_latex(" ".join([*table.warnings, *notes]))
    lines = []
    for part, block in enumerate(blocks, 1):
        of_parts = f" (part {part} of {n_blocks})" if n_blocks > 1 else ""
        lines += [
            rf"\begin{{{environment}}}[tp]",
            rf"\caption{{{title}{of_parts}.}}",
            rf"\label{{tab:{table.name}{f'-{part}' if part > 1 else ''}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"{_SHRINK_TO_FIT}{{%",
            *_tabular(grid, block, titles),
            r"\par\smallskip",
            rf"\parbox{{\linewidth}}{{\scriptsize {footer}}}"
            if part == 1
            else rf"{{\scriptsize See the notes to Table~\ref{{tab:{table.name}}}.}}",
            rf"\end{{{environment}}}",
        ]
    return "\n".join(lines) + "\n"


def _split(widths: NDArray[np.int_], room: int, titles: Sequence[str]) -> list[list[int]]:
    """Share out the columns among floats: first by panel, and then evenly within a panel."""
    positions = range(len(widths))
    if widths.sum() <= room:
        return [list(positions)]
    blocks = []
    for panel in grouped(positions, titles.__getitem__).values():
        for n_parts in range(1, len(panel) + 1):
            parts = np.array_split(panel, n_parts)
            if all(widths[part].sum() <= room for part in parts):
                break
        blocks += [part.tolist() for part in parts]
    return blocks


def _tabular(grid: Grid, shown: Sequence[int], titles: Sequence[str]) -> list[str]:
    """Set the columns at the positions `shown`. `titles` has each column's panel."""
    columns = [grid.columns[position] for position in shown]
    stacked = [r"\\".join(map(escape_latex, _wrapped(*column))) for column in columns]
    headings = [
        rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{h}\end{{tabular}}" if r"\\" in h else h
        for h in stacked
    ]
    body = []
    for position, label in enumerate(grid.labels):
        if caption := grid.breaks.get(position):
            across = rf"\multicolumn{{{len(columns) + 1}}}{{l}}"
            body += [r"\midrule", rf"{across}{{\emph{{{caption}}}}} \\"]
        cells = (_latex_cell(own[position]) for _, own in columns)
        body.append(" & ".join([escape_latex(label), *cells]) + r" \\")
    return [
        rf"\begin{{tabular}}{{l{'r' * len(columns)}}}",
        r"\toprule",
        *_panel_headings([titles[position] for position in shown]),
        " & ".join(["Method", *headings]) + r" \\",
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
    ]


def _panel_headings(titles: Sequence[str]) -> list[str]:
    if not any(titles):
        return []
    spans, rules, first = [], [], 2
    for title, own in groupby(titles):
        width = len(list(own))
        spans.append(rf" & \multicolumn{{{width}}}{{c}}{{{escape_latex(title)}}}")
        rules.append(rf"\cmidrule(l){{{first}-{first + width - 1}}}")
        first += width
    return ["".join(spans) + r" \\", "".join(rules)]


def _wrapped(heading: str, cells: list[Cell]) -> list[str]:
    """Break a heading that is wider than its cells, but never within "d = 10" or "1. Dose"."""
    joined = heading.replace("rho = ", "ρ = ").replace(" = ", "\xa0=\xa0").replace(". ", ".\xa0")
    if ": " in joined:
        return joined.split(": ", 1)
    return textwrap.wrap(joined, max(map(len, cells)) + PADDING, break_long_words=False) or [""]


def _width(heading: str, cells: list[Cell]) -> int:
    return max(*map(len, cells), *map(len, _wrapped(heading, cells)))


def _latex_cell(cell: Cell) -> str:
    plain = cell.plain.translate(_LATEX).replace(r" $\pm$ ", r"\,$\pm$\,")
    return rf"\textbf{{{escape_latex(cell.bold)}}}{plain}" if cell.bold else plain
