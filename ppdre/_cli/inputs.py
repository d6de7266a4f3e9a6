"""From the files and flags on the command line to checked tables."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from .._core.types import Floats
from .._estimators.logistic import LogisticPPDRE
from .._tables.encoding import TableEncoder
from .._tables.encoding.columns import LevelColumn
from .._tables.encoding.problems import listed
from .._tables.encoding.values import NUMBERS
from .._tables.errors import InputError
from .._tables.reading import Selection, Sheet, tidy
from .._weights.inputs import check_row_count
from ..interface import MIN_ROWS
from .column_errors import advice_to_ignore, in_flags, in_flags_of_predict
from .console import Console
from .files import Files, file_notes
from .outputs import check_new_column
from .remedies import Finding, Findings, Flags, settled

__all__ = ["Flags", "Samples", "read_for_model", "read_samples", "read_tables"]


@dataclass(frozen=True)
class Samples:
    """Tables that can be compared. Only the source's cells are kept, for writing.

    `aside` has, for each file, its columns that were read but are not to be compared. With one
    file, `target` is `source`.
    """

    sheet: Sheet
    source: pd.DataFrame
    target: pd.DataFrame
    notes: list[str]
    aside: list[pd.DataFrame]


def read_tables(
    paths: Sequence[Path],
    flags: Flags,
    console: Console,
    *,
    aside: Iterable[str | None] = (),
    labels: Iterable[str | None] = (),
    adds: str | None = None,
    check: Callable[[Samples], object] | None = None,
    max_columns: int | None = LogisticPPDRE._max_columns,
) -> Samples:
    """Read one or two files, or raise with every problem that they have.

    The columns `aside` and `labels` are kept out of the comparison, and `labels` are read as
    such. `adds` is the `--name` of a column to be added. An error of `check` joins the list.
    """
    files = Files(paths, console)
    coded = [tidy(name) for name in labels if name]
    apart = list(dict.fromkeys([*coded, *(tidy(name) for name in aside if name)]))

    def select(chosen: Selection) -> Selection:
        return replace(chosen, needed=apart, categories=[*chosen.categories, *coded])

    def attempt(flags: Flags, found: Findings) -> Samples | None:
        read = files.read(flags, found, select)
        if not read or any(error.fix for error, _ in found.errors):
            return None
        sheets = [sheet for sheet, _ in read]
        frames = [frame.drop(columns=apart, errors="ignore") for _, frame in read]
        notes = [*_check_columns(sheets, frames, flags, found, max_columns), *file_notes(sheets)]
        if len(read) < len(paths):
            return None
        samples = Samples(
            sheets[0], frames[0], frames[-1], notes, [f.filter(apart) for _, f in read]
        )
        roles = ["source", "target"] if len(paths) > 1 else [str(paths[0])]
        for role, frame in zip(roles, frames, strict=True):
            with found.noting():
                check_row_count(role, len(frame), MIN_ROWS)
        with found.noting():
            check_new_column(sheets[0], flags["name"])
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


def read_for_model(
    path: Path, encoder: TableEncoder, flags: Flags, console: Console, adds: str
) -> tuple[Sheet, Floats]:
    """Read the model's columns as the kinds that it was fitted on, and encode them."""
    files = Files([path], console)
    parts = {tidy(part.name): part for part in encoder.parts}

    def select(chosen: Selection) -> Selection:
        names = files.kept[0].names if files.kept else []
        if not encoder.named:  # fitted on arrays, so columns go by position
            return replace(chosen, offers=["ignore"])
        chosen.check(list(files.kept.values()))
        wanted = chosen.names(files.kept[0]) if files.kept else []
        if left_out := [name for name in parts if name in names and name not in wanted]:
            raise InputError(f"The model needs the columns {listed(left_out)}.")
        if absent := [name for name in parts if files.kept and name not in names]:
            raise InputError(f"{path} lacks the columns {listed(absent)}; it has {listed(names)}.")
        levelled = [name for name, part in parts.items() if isinstance(part, LevelColumn)]
        numbers = [name for name, part in parts.items() if getattr(part, "kind", None) == NUMBERS]
        return Selection(list(parts), categories=levelled, numbers=numbers, offers=[])

    def attempt(flags: Flags, found: Findings) -> tuple[Sheet, Floats] | None:
        for sheet, frame in files.read(flags, found, select):
            with found.noting():
                check_new_column(sheet, flags["name"])
            if encoder.named:
                frame = frame.rename(columns={name: part.name for name, part in parts.items()})
            with found.noting(), in_flags_of_predict():
                return sheet, encoder.encode(frame, str(path))
        return None

    return settled(attempt, {**flags, "name": adds}, 1)


def _check_columns(
    sheets: list[Sheet],
    frames: list[pd.DataFrame],
    flags: Flags,
    found: Findings,
    max_columns: int | None,
) -> list[str]:
    """Return notes on how the columns are treated. The fit gives the encoder's warnings."""
    with found.noting(), in_flags(frames), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        encoder = TableEncoder.fit(
            frames[0],
            frames[-1],
            missing=flags["missing"],
            identifiers=flags["identifiers"],
            roles=(str(sheets[0].path), str(sheets[-1].path)),
            max_columns=max_columns,
        )
        advice = advice_to_ignore(warning.message for warning in caught)
        if len(advice) < len(encoder.parts):
            found.advice += map(Finding, advice)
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
    if incomplete := [part.name for part in encoder.parts if part.indicator]:
        yield f"Missing values modelled in: {', '.join(incomplete)}."
    if encoder.dropped:
        yield f"Left out as identifiers: {', '.join(encoder.dropped)}."
