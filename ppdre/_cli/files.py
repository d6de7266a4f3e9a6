"""Reads the files on the command line into typed columns, and notes all that is wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from .._tables.reading import FileFormat, Selection, Sheet, read_sheet, tidy, typed_frame
from .console import Console
from .options import PER_FILE
from .remedies import COLUMN_LISTS, Finding, Findings, Flags

LAYOUT = ("encoding", "delimiter", "skip_rows", "skip_footer", "header_rows")


@dataclass
class Files:
    """Keeps each file's cells, since trying a remedy seldom changes them."""

    paths: Sequence[Path]
    console: Console
    kept: dict[int, Sheet] = field(default_factory=dict)

    def read(
        self, flags: Flags, found: Findings, select: Callable[[Selection], Selection]
    ) -> list[tuple[Sheet, pd.DataFrame]]:
        """Return the files that can be read. `select` amends the columns that the flags choose."""
        sheets, frames = {}, {}
        for position, form in enumerate(self._formats(flags)):
            with found.noting(position):
                sheets[position] = self._sheet(position, form)
        with found.noting():
            selection = select(_selection(list(sheets.values()), flags))
            if len(sheets) == len(self.paths):
                selection.check(list(sheets.values()))
            for position, sheet in sheets.items():
                with found.noting(position):
                    frames[position] = typed_frame(sheet, selection)
        found.doubts += [Finding(doubt, j) for j, sheet in sheets.items() for doubt in sheet.doubts]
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
        return [
            FileFormat(**shared, **{option: each[j % len(each)] for option, each in given.items()})
            for j in range(len(self.paths))
        ]

    def _sheet(self, position: int, form: FileFormat) -> Sheet:
        sheet = self.kept.get(position)
        if sheet is None or any(getattr(sheet.format, o) != getattr(form, o) for o in LAYOUT):
            if self.console.live:
                self.console.progress(f"Reading {self.paths[position]}")
            sheet = self.kept[position] = read_sheet(self.paths[position], form)
        return replace(sheet, format=form, notes=[*sheet.notes], doubts=[*sheet.doubts], shown={})


def file_notes(sheets: Sequence[Sheet]) -> list[str]:
    return [f"{sheet.path.name}: {note}." for sheet in sheets for note in sheet.notes]


def _better_guess(fix: Flags, shown: Flags, remedy: str) -> Flags:
    """Prefer what other columns, or the other file, leave no doubt about."""
    return {option: shown[option] for option in fix if option in shown and shown[option] in remedy}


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

    return Selection(*map(names, COLUMN_LISTS))
