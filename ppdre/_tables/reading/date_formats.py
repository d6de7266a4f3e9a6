"""Finds the formats to suggest for dates and times that cannot be read without one."""

import re
from itertools import islice, product

import pandas as pd

from ..errors import flag
from .options import ReadError
from .patterns import CLOCK, MONTH
from .sheet import TextColumn

# The first pattern that matches a piece of a cell gives the directives that it may stand for.
PIECES = {
    r"[0-9]{1,2}\.[0-9]{2}\.[0-9]{2}$": ["%H.%M.%S"],
    r"(?<=[ T])[0-9]{1,2}\.[0-9]{2}$": ["%H.%M"],
    "[0-9]{1,2}h[0-9]{2}$": ["%Hh%M"],
    CLOCK: ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"],
    "(?<=[0-9 ])[-+][0-9]{2}:?[0-9]{2}(?<![-+](?:19|20)..)$": ["%z"],
    "[0-9]{1,2} ?[AaPp][Mm]$": ["%I %p", "%I%p"],
    MONTH: ["%b", "%B"],
    "(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]*": ["%a", "%A"],
    "(?:19|20)[0-9]{6}(?![0-9])": ["%Y%m%d"],
    "(?:19|20)[0-9]{2}(?![0-9])": ["%Y"],
    "[0-9]{1,2}(?![0-9])": ["%d", "%m", "%y"],
    "(?:[-/.,:' ]|at|GMT|UTC|[TMZ年月日])": [],
}
PIECE = re.compile("|".join(f"(?P<p{j}>{pattern})" for j, pattern in enumerate(PIECES)))


def unread_dates(column: TextColumn, problem: str, otherwise: str = "") -> ReadError | None:
    """Name the formats that fit the column, if it holds dates or times at all."""
    formats = _fitting_formats(pd.Index(column.text.head(10_000).unique()[:200]))
    if not formats:
        return None
    stated = [f"{column.name}={date_format}" for date_format in formats[:2]]
    flags = " or ".join(flag("date_format", text) for text in stated)
    everywhere = pd.Series(True, column.text.index)
    fix = {"date_format": stated[:1]}
    return column.error(everywhere, problem, f"Pass {flags}{otherwise}.", fix, len(stated) > 1)


def parse_dates(distinct: pd.Index, date_format: str) -> pd.DatetimeIndex:
    zoned = "%z" in date_format.lower()
    return pd.to_datetime(distinct, format=date_format, errors="coerce", utc=zoned)


def _fitting_formats(distinct: pd.Index) -> list[str]:
    """Return the formats that read most of the values, one for each different reading."""
    candidates = dict.fromkeys(found for cell in distinct[:3] for found in _candidates(cell))
    readings = {date_format: parse_dates(distinct, date_format) for date_format in candidates}
    most = max((days.notna().sum() for days in readings.values()), default=0)
    best: dict[bytes, str] = {}
    for date_format, days in readings.items():
        if 2 * most > len(distinct) and days.notna().sum() == most:
            best.setdefault(days.to_numpy("datetime64[s]").tobytes(), date_format)
    return list(best.values())


def _candidates(cell: str) -> list[str]:
    """Spell out the cell piece by piece. A date needs a month and a year that cannot be a count."""
    pieces = list(islice(PIECE.finditer(cell), 20))
    if "".join(piece[0] for piece in pieces) != cell:
        return []
    meanings = list(PIECES.values())
    options = [meanings[int(str(piece.lastgroup)[1:])] or [piece[0]] for piece in pieces]
    formats = map("".join, islice(product(*options), 300))
    return [date_format for date_format in formats if _is_whole(date_format)]


def _is_whole(date_format: str) -> bool:
    fields = re.findall("%(.)", date_format)
    date = re.sub("[bB]", "m", "".join(f for f in fields if f in "YymbBd")).lower()
    if len(set(fields)) < len(fields):
        return False
    if not date:
        return bool({"H", "I"} & set(fields))
    named = bool(set("YbB") & set(fields))
    return date in ("dmy", "mdy", "ymd") or (date in ("my", "ym") and named)
