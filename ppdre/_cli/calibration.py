"""`ppdre weights --margins`: weights for a target that is known only by a table of margins."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._tables.encoding.problems import counted
from .._tables.reading import Selection, Sheet, tidy, typed_frame
from .._weights.calibration import calibration_weights
from .._weights.margins import HEADINGS, read_margins
from .._weights.measures import effective_sample_size
from .console import Console, speaking, wrapped
from .design import design_weights
from .files import Files, file_notes
from .options import PER_FILE
from .outputs import check_new_column, check_table_output, write_with_column
from .remedies import Findings, Flags, settled

LABELS = Selection(HEADINGS[:2], ignore=["value"], categories=HEADINGS[:2], needed=HEADINGS[:2])
VALUES = Selection(["value"], numbers=["value"], needed=["value"])
NOT_FOR_MARGINS = {"clip": None, "temper": 1.0, "cross_fit": None, "balance": ()}
NOT_FOR_MARGINS |= {"no_balance": False, "target_weight": None, "groups": None}


def check_margin_flags(flags: Flags) -> None:
    for option, default in NOT_FOR_MARGINS.items():
        if flags[option] != default:
            raise click.UsageError(
                f"--{option.replace('_', '-')} does not apply to --margins."
                + " To limit the weights, use --bounds." * (option in ("clip", "temper"))
            )


def write_calibrated(source: Path, margins: Path, output: Path, name: str, flags: Flags) -> None:
    check_margin_flags(flags)
    check_table_output(output, source, margins)
    with speaking(flags["quiet"]) as console:
        sheet, table, goals = read_with_margins(source, margins, {**flags, "name": name}, console)
        design = design_weights(table, flags["source_weight"], "source")
        bounds = flags["bounds"] and tuple(flags["bounds"])
        weights = calibration_weights(table, goals, source_weight=design, bounds=bounds)
        write_with_column(sheet, name, weights, output)
        size, n_rows = effective_sample_size(weights), len(weights)
        console.say(
            f"{n_rows:,} source rows match the margins of "
            f"{counted(goals['column'].nunique(), 'column')} exactly.",
            *map(wrapped, file_notes([sheet])),
            "",
            f"Effective sample size   {size:,.0f} of {n_rows:,} ({size / n_rows:.0%})",
            f"Weights                 from {weights.min():,.2f} to {weights.max():,.2f}",
            "",
            f"Wrote {output}, with the column {name!r}.",
        )


def read_with_margins(
    source: Path, margins: Path, flags: Flags, console: Console, others: Sequence[str] = ()
) -> tuple[Sheet, pd.DataFrame, pd.DataFrame]:
    """Return the source's cells, those of its columns that are used, and the margins."""
    source_file, margins_file = Files([source], console), Files([margins], console)

    def attempt(flags: Flags, found: Findings) -> tuple[Sheet, pd.DataFrame, pd.DataFrame] | None:
        own = Findings()
        plain = {**_for_file(flags, 1), "date_format": (), "century": ()}
        goals = None
        for sheet, labels in margins_file.read(plain, own, lambda _: LABELS):
            with own.noting():
                goals = labels.astype(object).assign(value=_values(sheet))
        found.errors += [finding._replace(file=1) for finding in own.errors]
        if goals is None:
            return None
        used = _used_columns(goals, flags["source_weight"], others)
        for sheet, table in source_file.read(_for_file(flags, 0), found, lambda _: used):
            with found.noting():
                check_new_column(sheet, flags["name"])
            with found.noting():
                design_weights(table, flags["source_weight"], "source")
            for _, margin in goals.groupby("column", sort=False):
                with found.noting():
                    read_margins(margin, table)
            return sheet, table, goals
        return None

    return settled(attempt, flags, 2)


def _values(sheet: Sheet) -> pd.Series:
    """Percentages may stand beside means here, though a column of data has only one unit."""
    position = sheet.names.index("value")
    cells = sheet.cells.column(position).cast(pa.string())
    percent, read = pc.match_substring(cells, "%"), []
    for kind in (percent, pc.invert(percent)):
        alike = sheet.cells.set_column(position, "value", pc.if_else(kind, cells, ""))
        read.append(typed_frame(replace(sheet, cells=alike), VALUES)["value"].astype(float))
    return read[0].fillna(read[1])


def _for_file(flags: Flags, position: int) -> Flags:
    """A flag that is given twice is for the source, then for the margins."""
    return {**flags, **{o: flags[o][position:][:1] or flags[o] for o in PER_FILE}}


def _used_columns(goals: pd.DataFrame, design: str | None, others: Sequence[str]) -> Selection:
    names = goals["column"].dropna()
    levelled = list(names[goals["level"].notna()].unique())
    used = list(dict.fromkeys([*names, *others, *([tidy(design)] if design else [])]))
    return Selection(used or HEADINGS[:1], categories=levelled, needed=used)
