"""Finds the formats to suggest for dates and times that cannot be read without one."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..errors import flag
from .options import ReadError
from .sheet import TextColumn

# The formats that pandas does not guess.
DAYS = ["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y-%m-%d", "%d-%m-%Y"]
CLOCKS = ["%H.%M.%S", "%Hh%M", "%I %p", "%I%p"]
MONTHS = ["%b|%Y", "%B|%Y", "%b|%y", "%B|%y", "%m|%Y", "%Y|%m", "%Y|%b", "%Y|%B", "%d|%b|%y"]
FORMATS = [form.replace("|", gap) for form in MONTHS for gap in [*"-/. ", ", ", ". ", " '"]]
FORMATS += [f"{day} {clock}" for day in DAYS for clock in [*CLOCKS, "%H.%M"]] + CLOCKS
FORMATS += ["%YM%m", "%b%Y", "%d%b%Y", "%d%b%y", "%d%b%Y:%H:%M:%S", "%d/%b/%Y:%H:%M:%S %z"]
FORMATS += ["%b %d %y", "%a %d/%m/%y", "%a %m/%d/%y", "%Y年%m月%d日", "%Y年%m月"]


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
    try:
        return pd.to_datetime(distinct, format=date_format, errors="coerce", utc=zoned)
    except (ValueError, re.error) as error:
        raise ReadError(f"{date_format!r} is not a format of strptime: {error}.") from None


def _fitting_formats(distinct: pd.Index) -> list[str]:
    """Return the formats that read most of the values, one for each different reading."""
    cells = [cell for cell in distinct[:3] if re.match(r"([A-Za-z]{3,9}\W*){0,2}[0-9]", cell)]
    with warnings.catch_warnings(action="ignore"):  # that the day does not come first after all
        guesses = [guess_datetime_format(cell, first) for cell in cells for first in (True, False)]
    dated = [form for form in guesses if form and re.search("%Y.?%[mbB]|%[mbB].*%Y", form)]
    dated += [form for form in FORMATS if set(re.sub("%.", "", form)) < set("".join(cells))]
    readings = {form: parse_dates(distinct, form) for form in dated}
    most = max((days.notna().sum() for days in readings.values()), default=0)
    best: dict[bytes, str] = {}
    for date_format, days in readings.items():
        if 2 * most > len(distinct) and days.notna().sum() == most:
            best.setdefault(days.to_numpy("datetime64[s]").tobytes(), date_format)
    return list(best.values())
