"""A file's cells as they were written, and the options that say how to read them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ..._core.checks import check_choice, check_integer
from ..encoding.problems import quoted


class ReadError(ValueError):
    """A file cannot be read without guessing. The remedy names the flag that settles it."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}".strip()


@dataclass(frozen=True)
class FileFormat:
    """How a text file is written. None leaves it to the file, provided that is unambiguous."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    na: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ReadError(
                f"The delimiter must be one character or 'tab'; got {self.delimiter!r}."
            )
        for name, choices in (("decimal", (".", ",")), ("date_order", ("dmy", "mdy", "ymd"))):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in ("skip_rows", "skip_footer"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), 0)
        object.__setattr__(self, "na", as_texts(self.na))


def as_texts(given: str | float | Iterable[object]) -> list[str]:
    """A config may give one item without a list, or a number without quotes."""
    return [str(given)] if isinstance(given, str | int | float) else list(map(str, given))


@dataclass
class Sheet:
    """`cells` has the header and text of the file untouched; `names` are tidied and distinct."""

    path: Path
    format: FileFormat
    cells: pa.Table
    names: list[str]
    delimiter: str | None = None
    lines: Sequence[int] | None = None
    decimal: str = "."
    notes: list[str] = field(default_factory=list)

    def where(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def place(self, row: int) -> str:
        return f"{self.path}, {self.where(row)}"


@dataclass(frozen=True)
class TextColumn:
    """The cells of a column that hold a value, stripped, and indexed by their row."""

    sheet: Sheet
    name: str
    text: pd.Series

    def all_match(self, pattern: str) -> bool:
        """Try the first cells first: most columns fail most patterns at once."""
        return all(part.str.fullmatch(pattern).all() for part in (self.text.head(200), self.text))

    def error(self, wrong: pd.Series, problem: str, remedy: str) -> ReadError:
        """Point at the first cell of the mask `wrong`."""
        row = wrong.idxmax()
        place = f"{self.sheet.place(row)}, column {quoted(self.name)}"
        return ReadError(f"{place}: {quoted(self.text[row])} {problem}.", remedy)

    def stray_error(self, wrong: pd.Series, kind: str) -> ReadError:
        remedy = (
            f"Correct it, or pass --na {quoted(self.text[wrong.idxmax()])} if it means missing, "
            f"or --categories {quoted(self.name)} if the column holds labels."
        )
        if self.sheet.lines is not None and wrong.idxmax() == 0 and wrong.sum() == 1:
            remedy += (
                f" If that line has the column names, pass --skip-rows {self.sheet.lines[0] - 1};"
                " if it has units, remove it."
            )
        return self.error(wrong, f"cannot be read as {kind}", remedy)
