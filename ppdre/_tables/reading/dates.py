"""Reads dates and times, and never guesses the order of day and month."""

import pandas as pd

from .sheet import TextColumn

MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
CLOCK = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?( ?[AaPp][Mm])?"
ZONE = " ?(Z|UTC|[-+][0-9]{2}(:?[0-9]{2})?)"
DAY = (
    "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.]([0-9]{2}){1,2}"
    f"|[0-9]{{1,2}}[- ]{MONTH}[- ]([0-9]{{2}}){{1,2}}|{MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
)
MOMENT = f"(({DAY})(,?[T ]{CLOCK}({ZONE})?)?|[0-9]{{4}}-(0[1-9]|1[0-2])|{CLOCK})"
ISO = f"[0-9]{{4}}-[0-9]{{2}}(-[0-9]{{2}}([T ][0-9:.]+({ZONE})?)?)?"
NAMED_MONTHS = ["%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%b-%d-%Y", "%B-%d-%Y"]
ORDERS = {
    "dmy": ["%d-%m-%Y", "%d-%m-%y", "%Y-%m-%d", *NAMED_MONTHS],
    "mdy": ["%m-%d-%Y", "%m-%d-%y", "%Y-%m-%d", *NAMED_MONTHS],
    "ymd": ["%y-%m-%d", "%Y-%m-%d", *NAMED_MONTHS],
}


def read_moments(column: TextColumn) -> pd.Series:
    """Return dates, with their time if they have one, or times of day as durations."""
    text = column.text
    if not column.all_match(MOMENT):
        raise column.stray_error(~text.str.fullmatch(MOMENT), "a date")
    zoned = text.str.contains(f":[0-9.]+(?: ?[AaPp][Mm])?{ZONE.replace('(', '(?:')}$")
    if zoned.any() and not zoned.all():
        raise column.error(~zoned, "has no time zone, unlike other cells", "Give it one.")
    utc = bool(zoned.any())
    if column.all_match(ISO):
        iso = text.str.replace(" ?UTC$", "Z", regex=True)
        moments = pd.to_datetime(iso, format="ISO8601", utc=utc, errors="coerce")
    elif column.all_match(CLOCK):
        moments = _since_midnight(text)
    else:
        days = _days(column, text.str.replace(f",?[T ]{CLOCK}.*", "", regex=True))
        moments = days + _since_midnight(text.str.replace(f"^({DAY}),?[T ]?", "", regex=True))
        moments = moments.dt.tz_localize("UTC") if utc else moments
    if moments.isna().any():
        raise column.stray_error(moments.isna(), "a valid date or time")
    return moments


def _since_midnight(clocks: pd.Series) -> pd.Series:
    positions, distinct = pd.factorize(clocks)
    moments = pd.to_datetime("2000-01-01 " + distinct, format="mixed", utc=True, errors="coerce")
    # In nanoseconds, a sum with a placeholder such as 31/12/9999 would overflow.
    times = (moments - pd.Timestamp("2000-01-01", tz="UTC")).as_unit("us")
    return pd.Series(times[positions], clocks.index)


def _days(column: TextColumn, text: pd.Series) -> pd.Series:
    """Read in every order of day, month and year: those that succeed must agree."""
    positions, distinct = pd.factorize(text.str.replace("[-/., ]+", "-", regex=True))
    stated = column.sheet.format.date_order
    readings = {
        order: pd.Series(_parse(distinct, ORDERS[order]).to_numpy()[positions], text.index)
        for order in ([stated] if stated else ORDERS)
    }
    complete = {order: days for order, days in readings.items() if days.notna().all()}
    if not complete:
        return max(readings.values(), key=pd.Series.count)
    first, *others = complete.values()
    for days in others:
        if (days != first).any():
            flags = " or ".join(f"--date-order {order}" for order in complete)
            raise column.error(days != first, "can be read as different dates", f"Pass {flags}.")
    return first


def _parse(distinct: pd.Index, formats: list[str]) -> pd.Series:
    days = pd.Series(pd.NaT, index=range(len(distinct)), dtype="datetime64[s]")
    for date_format in formats:
        days = days.fillna(pd.Series(pd.to_datetime(distinct, format=date_format, errors="coerce")))
    return days
