"""From the files and flags on the command line to checked tables."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from .._tables.encoding import TableEncoder, problems
from .._tables.encoding.columns import LevelColumn
from .._tables.encoding.values import NUMBERS
from .._tables.reading import FileFormat, ReadError, Selection, Sheet, read_sheet, tidy, typed_frame
from .console import Console

Flags: TypeAlias = Mapping[str, Any]
PER_FILE = ("encoding", "delimiter", "decimal", "date_order", "skip_rows", "skip_footer")
MISSING_MEANS = "Empty cells and marks such as n/a or - count as missing."
REMEDIES = {
    problems.ColumnMismatchError: "Pass --ignore {}, or list the shared ones with --columns.",
    problems.IdentifierError: "Pass --ignore {} or --identifiers drop (or --numbers, if it "
    "is a measurement).",
    problems.KindMismatchError: "Correct the file, or pass --categories {} if it holds labels.",
    problems.MissingValuesError: MISSING_MEANS + " Pass --missing indicator, or --ignore {}.",
    problems.TooManyLevelsError: "Merge its rare levels, or pass --ignore {}.",
}


@dataclass(frozen=True)
class Samples:
    """Two tables that can be compared. Only the source's cells are kept, for writing."""

    sheet: Sheet
    source: pd.DataFrame
    target: pd.DataFrame
    notes: list[str]


def read_samples(source: Path, target: Path, flags: Flags, console: Console) -> Samples:
    sheets = _read_sheets([source, target], flags, console)
    selection = _selection(sheets, flags)
    with _explaining_flags(len(sheets)):
        first, second = (typed_frame(sheet, selection) for sheet in sheets)
    try:
        encoder = TableEncoder.fit(
            first,
            second,
            missing=flags["missing"],
            identifiers=flags["identifiers"],
            roles=(str(source), str(target)),
        )
    except problems.ColumnError as error:
        few = len(error.columns) <= problems.SHOWN_ITEMS
        names = shlex.quote(",".join(error.columns)) if few else "A,B,..."
        raise ValueError(f"{error.problem} {REMEDIES[type(error)].format(names)}") from None
    console.caught.clear()  # the fit repeats the encoder's warnings
    return Samples(sheets[0], first, second, [*_column_notes(encoder), *file_notes(sheets)])


def read_for_model(
    path: Path, encoder: TableEncoder, flags: Flags, console: Console
) -> tuple[Sheet, pd.DataFrame]:
    """Read the model's columns as the kinds that it was fitted on."""
    (sheet,) = _read_sheets([path], flags, console)
    chosen = _selection([sheet], flags)
    if not encoder.named:  # fitted on arrays, so columns go by position
        return sheet, typed_frame(sheet, chosen)
    parts = {tidy(part.name): part for part in encoder.parts}
    unwanted = set(sheet.names) - set(chosen.names(sheet))
    if left_out := [name for name in parts if name in unwanted]:
        raise ValueError(f"The model needs the columns {problems.listed(left_out)}.")
    levelled = [name for name, part in parts.items() if isinstance(part, LevelColumn)]
    numbers = [name for name, part in parts.items() if getattr(part, "kind", None) == NUMBERS]
    frame = typed_frame(sheet, Selection(list(parts), categories=levelled, numbers=numbers))
    return sheet, frame.rename(columns={name: part.name for name, part in parts.items()})


def file_notes(sheets: Sequence[Sheet]) -> list[str]:
    return [f"{sheet.path.name}: {note}." for sheet in sheets for note in sheet.notes]


def _column_notes(encoder: TableEncoder) -> Iterator[str]:
    levelled = [
        f"{part.name} ({len(part.levels)})"
        for part in encoder.parts
        if isinstance(part, LevelColumn)
    ]
    if levelled:
        yield f"Read as categories (levels): {', '.join(levelled)}."
    if incomplete := [part.name for part in encoder.parts if part.indicator]:
        yield f"Missing values modelled in: {', '.join(incomplete)}."
    if encoder.dropped:
        yield f"Left out as identifiers: {', '.join(encoder.dropped)}."


def _read_sheets(paths: list[Path], flags: Flags, console: Console) -> list[Sheet]:
    for option in PER_FILE:
        if len(flags[option]) > len(paths):
            raise ValueError(f"{_flag(option)} is given more often than there are tables.")
    sheets = []
    for position, path in enumerate(paths):
        if console.live:
            console.progress(f"Reading {path}")
        stated = {
            name: flags[name][position % len(flags[name])] for name in PER_FILE if flags[name]
        }
        with _explaining_flags(len(paths)):
            sheets.append(read_sheet(path, FileFormat(na=flags["na"], **stated)))
    return sheets


@contextmanager
def _explaining_flags(n_files: int) -> Iterator[None]:
    try:
        yield
    except ReadError as error:
        if n_files == 1 or not any(_flag(option) in error.remedy for option in PER_FILE):
            raise
        raise ValueError(f"{error} (If the files differ, give the flag once for each.)") from None


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _selection(sheets: list[Sheet], flags: Flags) -> Selection:
    known = {name for sheet in sheets for name in sheet.names}

    def names(option: str) -> list[str]:
        """Split at commas, unless the whole text is a column's name."""
        given = map(tidy, flags.get(option, ()))
        return [
            name.strip()
            for text in given
            for name in ([text] if text in known else text.split(","))
        ]

    selection = Selection(*map(names, ("columns", "ignore", "categories", "numbers")))
    selection.check(sheets)
    return selection
