"""From the files and flags on the command line to checked tables."""

import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path
from typing import Any

import pandas as pd

from .._tables.encoding import TableEncoder
from .._tables.encoding.columns import LevelColumn
from .._tables.encoding.limits import check_column_count
from .._tables.encoding.problems import quoted
from .._tables.errors import InputError, flag
from .._tables.reading import Selection, Sheet, tidy
from .._tables.width import MAX_COLUMNS
from .._weights.inputs import check_row_count
from ..interface import MIN_ROWS
from .column_errors import in_flags
from .console import Console
from .files import Files, file_notes
from .outputs import check_new_column
from .remedies import Findings, Flags, settled

__all__ = ["Flags", "Samples", "read_samples", "read_tables"]


@dataclass(frozen=True)
class Samples:
    """Tables that can be compared. Only the source's cells are kept, for writing.

    `aside` has, for each file, its columns that were read but are not to be compared. With one
    file, `target` is `source`. `places` say on which line of each file a row is.
    """

    sheet: Sheet
    source: pd.DataFrame
    target: pd.DataFrame
    notes: list[str]
    aside: list[pd.DataFrame]
    places: Sequence[Callable[[int], str]]


def read_tables(
    paths: Sequence[Path],
    flags: Flags,
    console: Console,
    *,
    aside: Collection[str | None] = (),
    labels: Collection[str | None] = (),
    adds: str | None = None,
    check: Callable[[Samples], object] | None = None,
    max_columns: int | None = MAX_COLUMNS,
) -> Samples:
    """Read one or two files, or raise with every problem that they have.

    The columns `aside` and `labels` are kept out of the comparison, and `labels` are read as
    such. `adds` is the `--name` of a column to be added. An error of `check` joins the list.
    """
    files = Files(paths, console)

    def attempt(flags: Flags, found: Findings) -> Samples | None:
        # A remedy may have named the groups.
        coded = [tidy(name) for name in (*labels, flags.get("groups")) if name]
        apart = list(dict.fromkeys([*coded, *(tidy(name) for name in aside if name)]))

        def select(chosen: Selection) -> Selection:
            return replace(chosen, needed=apart, categories=[*chosen.categories, *coded])

        read = files.read(flags, found, select)
        if not read or any(error.fix for error, _ in found.errors):
            return None
        sheets = [sheet for sheet, _ in read]
        frames = [frame.drop(columns=apart, errors="ignore") for _, frame in read]
        notes = [*_check_columns(sheets, frames, flags, found, max_columns), *file_notes(sheets)]
        if len(read) < len(paths):
            return None
        places = [replace(sheet, cells=sheet.cells.select([])).where for sheet in sheets]
        others = [frame.filter(apart) for _, frame in read]
        samples = Samples(sheets[0], frames[0], frames[-1], notes, others, places)
        roles = ["source", "target"] if len(paths) > 1 else [str(paths[0])]
        for role, frame in zip(roles, frames, strict=True):
            with found.noting():
                check_row_count(role, len(frame), MIN_ROWS)
        with found.noting():
            check_new_column(sheets[0], flags["name"])
        with found.noting():
            _check_design_weights(sheets, flags)
        if check is not None:
            with found.noting():
                check(samples)
        return samples

    return settled(attempt, {**flags, "name": adds}, len(paths))


def read_samples(
    source: Path, target: Path, flags: Flags, console: Console, **options: Any
) -> Samples:
    """`read_tables` for a source and a target."""
    return read_tables([source, target], flags, console, **options)


def _check_design_weights(sheets: list[Sheet], flags: Flags) -> None:
    """Weighting one file alone by a column that both have would make a shift of its own."""
    for sheet, (role, other) in zip(sheets, permutations(("source", "target")), strict=False):
        name = flags.get(f"{other}_weight")
        unsettled = name and not flags.get(f"{role}_weight") and tidy(name) in sheet.names
        if unsettled and not any(name in [text, *text.split(",")] for text in flags["ignore"]):
            raise InputError(
                f"The {role} has the column {quoted(name)} too.",
                f"Pass {flag(f'{role}_weight', name)} if it holds design weights there as well, "
                f"or else {flag('ignore', name)}.",
                {f"{role}_weight": name},
                guess=True,
            )


def _check_columns(
    sheets: list[Sheet],
    frames: list[pd.DataFrame],
    flags: Flags,
    found: Findings,
    max_columns: int | None,
) -> list[str]:
    """Return notes on how the columns are treated. The fit gives the encoder's warnings."""
    may_group = not flags.get("groups")
    with found.noting(), in_flags(frames, may_group), warnings.catch_warnings(action="ignore"):
        check_column_count(frames[0].shape[1], MAX_COLUMNS)
        encoder = TableEncoder.fit(
            frames[0],
            frames[-1],
            missing=flags["missing"],
            identifiers=flags["identifiers"],
            roles=(str(sheets[0].path), str(sheets[-1].path)),
            max_columns=max_columns,
        )
        return list(_column_notes(encoder))
    return []


def _column_notes(encoder: TableEncoder) -> Iterator[str]:
    levelled = [
        f"{part.name} ({len(part.levels)})"
        for part in encoder.parts
        if isinstance(part, LevelColumn)
    ]
    if levelled:
        yield f"Read as categories (levels): {', '.join(levelled)}."
    if dated := [part.name for part in encoder.parts if getattr(part, "cycles", None)]:
        yield f"Read as dates, with their calendar: {', '.join(dated)}."
    if incomplete := [part.name for part in encoder.parts if part.indicator]:
        yield f"Missing values modelled in: {', '.join(incomplete)}."
    if encoder.dropped:
        yield f"Left out as identifiers: {', '.join(encoder.dropped)}."
