"""Reads the files on the command line into typed columns, and notes all that is wrong."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import pandas as pd

from .._tables.reading import FileFormat, Selection, Sheet, read_sheet, tidy, typed_frame
from .._tables.reading.sources import LABELLED, is_parquet
from .console import Console
from .options import PER_FILE
from .remedies import COLUMN_LISTS, Findings, Flags

LAYOUT = ("encoding", "delimiter", "skip_rows", "skip_footer", "header_rows", "sheet")


@dataclass
class Files:
    """Keeps each file's cells, since trying a remedy seldom changes them.

    A name that differs only in letter case takes the spelling in `known`, or the first file's.
    """

    paths: Sequence[Path]
    console: Console
    known: Sequence[str] = ()
    kept: dict[int, Sheet] = field(default_factory=dict)
    sheets: list[Sheet] = field(default_factory=list)

    def read(
        self, flags: Flags, found: Findings, select: Callable[[Selection], Selection]
    ) -> list[tuple[Sheet, pd.DataFrame]]:
        """Return the files that can be read. `select` amends the columns that the flags choose."""
        sheets, frames = {}, {}
        for position, form in enumerate(self._formats(flags)):
            with found.noting(position):
                sheets[position] = self._sheet(position, form)
                known = self.known or next(iter(sheets.values())).names
                sheets[position].names = _respelled(sheets[position].names, known)
        with found.noting():
            self.sheets = list(sheets.values())
            selection = select(_selection(self.sheets, flags))
            if len(sheets) == len(self.paths):
                selection.check(self.sheets)
            for position, sheet in sheets.items():
                with found.noting(position):
                    frames[position] = typed_frame(sheet, selection)
        for first, second in pairwise(sheets.values()):
            with found.noting():
                check_units(second, first.units, first.path)
        shown = {
            option: value for sheet in sheets.values() for option, value in sheet.shown.items()
        }
        for error, file in found.errors:
            if error.guess and file in sheets:
                error.fix.update(_better_guess(error.fix, shown | sheets[file].shown, error.remedy))
        return [(sheets[position], frame) for position, frame in frames.items()]

    def _formats(self, flags: Flags) -> list[FileFormat]:
        for option in PER_FILE:
            if len(flags[option]) > len(self.paths):
                name = option.replace("_", "-")
                raise ValueError(f"--{name} is given more often than there are tables.")
        shared = {option: flags[option] for option in ("na", "date_format", "century")}
        given = {option: flags[option] for option in PER_FILE if flags[option]}
        texts = [not is_parquet(p) and p.suffix.lower() not in LABELLED for p in self.paths]
        if len(footer := flags["skip_footer"]) == 1 and any(texts):  # it is meant for the text
            given["skip_footer"] = [footer[0] if is_text else None for is_text in texts]
        return [
            FileFormat(**shared, **{option: each[j % len(each)] for option, each in given.items()})
            for j in range(len(self.paths))
        ]

    def _sheet(self, position: int, form: FileFormat) -> Sheet:
        sheet = self.kept.get(position)
        if sheet is None or _layout(sheet, sheet.format) != _layout(sheet, form):
            if self.console.live:
                self.console.progress(f"Reading {self.paths[position]}")
            sheet = self.kept[position] = read_sheet(self.paths[position], form)
        return replace(sheet, format=form, notes=[*sheet.notes], shown={}, units={})


def _layout(sheet: Sheet, form: FileFormat) -> list[object]:
    if sheet.lines is None:
        return [form.skip_footer or 0]
    return [getattr(form, option) for option in LAYOUT]


def file_notes(sheets: Sequence[Sheet]) -> list[str]:
    return [f"{sheet.path.name}: {note}." for sheet in sheets for note in sheet.notes]


def _respelled(names: list[str], known: Collection[str]) -> list[str]:
    lacked = {name.casefold(): name for name in set(known) - set(names)}
    return [name if name in known else lacked.pop(name.casefold(), name) for name in names]


def check_units(sheet: Sheet, units: Mapping[str, str], origin: object) -> None:
    """Refuse a column that is written in another unit than in `origin`."""
    for name, unit in units.items():
        if unit and (other := sheet.units.get(name, unit)) != unit:
            problem = f"Column {name!r} is in {unit} in {origin} but in {other} in {sheet.path}."
            raise ValueError(f"{problem} Convert one of them.")


def _better_guess(fix: Flags, shown: Flags, remedy: str) -> Flags:
    """Prefer what other columns, or the other file, leave no doubt about."""
    return {option: shown[option] for option in fix if option in shown and shown[option] in remedy}


def _selection(sheets: list[Sheet], flags: Flags) -> Selection:
    known = {name for sheet in sheets for name in sheet.names}

    def names(option: str) -> list[str]:
        """Split at commas, unless the whole text is a column's name."""
        given = map(tidy, flags.get(option, ()))
        lists = ([text] if text in known else text.split(",") for text in given)
        return _respelled([name.strip() for each in lists for name in each], known)

    return Selection(*map(names, COLUMN_LISTS))
