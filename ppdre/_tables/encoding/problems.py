"""What can be wrong with a column, and how it is put into words."""

import warnings
from collections.abc import Iterable, Sequence

from ..errors import InputError

LEAVE_OUT = (
    "If the samples write it in two ways or two units, convert one. "
    "If it differs only by design, as the date of an export does, leave it out."
)
SHOWN_ITEMS = 5
SHOWN_CHARACTERS = 60


class OverlapWarning(UserWarning):
    """One sample has rows unlike any in the other, so weights cannot make the two alike."""

    # The column that the message ends by advising to leave out, and whether it alone is the cause.
    column: str | None = None
    separates: bool = False
    about: str | None = None  # the column whose new values it reports, at prediction


class ColumnError(InputError):
    """Names the columns at fault, so that the command can offer its own flags for them."""

    def __init__(self, problem: str, remedy: str = "", columns: Sequence[str] = ()) -> None:
        super().__init__(problem, remedy)
        self.columns = columns


class ColumnMismatchError(ColumnError):
    """Two tables have different columns."""


class KindMismatchError(ColumnError):
    """A column holds one kind of value in one table and another in the other."""


class MissingValuesError(ColumnError):
    """A column has missing values, and no indicator was asked for."""


class IdentifierError(ColumnError):
    """A column names rows and does not describe them."""


class TooManyLevelsError(ColumnError):
    """One-hot encoding would be too wide."""


def warn_of_overlap(
    message: str, column: str | None = None, separates: bool = False, about: str | None = None
) -> None:
    warning = OverlapWarning(message)
    warning.column, warning.separates, warning.about = column, separates, about
    warnings.warn(warning, stacklevel=2)


def quoted(item: object) -> str:
    """Quote users' text on one short line."""
    text = str(item)
    return repr(text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…")


def listed(items: Iterable[object]) -> str:
    """Quote the first few items, and count the rest."""
    everything = list(items)
    n_hidden = len(everything) - SHOWN_ITEMS
    shown = ", ".join(map(quoted, everything[:SHOWN_ITEMS]))
    return f"{shown} and {n_hidden} more" if n_hidden > 0 else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
