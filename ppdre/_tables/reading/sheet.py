"""A file's cells as they were written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ..encoding.problems import quoted
from ..encoding.recognition import FEW_LEVELS
from ..errors import flag
from .options import FileFormat, ReadError

MAX_MISSING_MARKS = 3
ROWS_PER_LEVEL = 10
# A word, or a spreadsheet's error. With a digit, as in <5 or 3+, it says something of the value.
MAY_MEAN_MISSING = r"#DIV/0!|[^\d\x00-\x1f]{1,40}"


@dataclass
class Sheet:
    """`cells` has the header and text of the file untouched; `names` are tidied and distinct.

    `doubts` are likely misreadings, which do not stop the work. `shown` holds the options that
    the cells settle beyond doubt, which are a good guess for a file like this one.
    """

    path: Path
    format: FileFormat
    cells: pa.Table
    names: list[str]
    delimiter: str | None = None
    lines: Sequence[int] | None = None
    decimal: str = "."
    notes: list[str] = field(default_factory=list)
    doubts: list[ReadError] = field(default_factory=list)
    shown: dict[str, str] = field(default_factory=dict)
    doubted_rows: dict[int, ReadError] = field(default_factory=dict)

    def where(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def place(self, row: int) -> str:
        return f"{self.path}, {self.where(row)}"

    def doubt_rows(self, rows: range, doubt: ReadError) -> None:
        """Note that these rows seem not to be data, which then explains any error in them."""
        self.doubts.append(doubt)
        self.doubted_rows.update(dict.fromkeys(rows, doubt))


@dataclass(frozen=True)
class TextColumn:
    """The cells of a column that hold a value, stripped, and indexed by their row.

    `ways_out` are the options, of `categories` and `ignore`, that a remedy may offer for it.
    """

    sheet: Sheet
    name: str
    text: pd.Series
    ways_out: Sequence[str] = ("categories", "ignore")

    def all_match(self, pattern: str) -> bool:
        """Try the first cells first: most columns fail most patterns at once."""
        return all(part.str.fullmatch(pattern).all() for part in (self.text.head(200), self.text))

    def error(
        self,
        wrong: pd.Series,
        problem: str,
        remedy: str,
        fix: Mapping[str, object],
        *,
        guess: bool = False,
    ) -> ReadError:
        """Point at the first cell of the mask `wrong`."""
        row = wrong.idxmax()
        place = f"{self.sheet.place(row)}, column {quoted(self.name)}"
        return ReadError(f"{place}: {quoted(self.text[row])} {problem}.", remedy, fix, guess=guess)

    def unreadable(self, wrong: pd.Series, problem: str, correction: str) -> ReadError:
        """Offer to read the column as labels, or to do without it."""
        if doubt := self.sheet.doubted_rows.get(wrong.idxmax()):
            return doubt
        meanings = {"categories": " if the column holds labels", "ignore": ""}
        offers = [f"pass {flag(way, self.name)}{meanings[way]}" for way in self.ways_out]
        few = self.text.nunique() <= max(FEW_LEVELS, len(self.text) / ROWS_PER_LEVEL)
        ways = [way for way in self.ways_out if few or way == "ignore"]
        fix = {way: [self.name] for way in ways[:1]}
        return self.error(
            wrong, problem, ", or ".join([correction, *offers]) + ".", fix, guess=True
        )

    def stray_error(self, wrong: pd.Series, kind: str) -> ReadError:
        if doubt := self.sheet.doubted_rows.get(wrong.idxmax()):
            return doubt
        strays = self.text[wrong].unique()[: MAX_MISSING_MARKS + 1].tolist()
        marks = " ".join(flag("na", stray) for stray in strays[:MAX_MISSING_MARKS])
        meaning = "it means" if len(strays) == 1 else "they mean"
        correction = "Correct it"
        if all(stray.isprintable() and len(stray) <= 40 for stray in strays):
            correction += f", or pass {marks} if {meaning} missing"
        error = self.unreadable(wrong, f"cannot be read as {kind}", correction)
        if len(strays) <= MAX_MISSING_MARKS and all(
            re.fullmatch(MAY_MEAN_MISSING, stray) for stray in strays
        ):
            error.fix = {"na": strays}
        return error
