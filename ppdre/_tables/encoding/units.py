"""Writing encoded values in the user's own units: dates as dates, and numbers in full."""

import math

import numpy as np
import pandas as pd

from .columns import QuantityColumn
from .values import DURATIONS, NUMBERS, SECONDS_PER_DAY, ZONED_DATES

CLOCK_STEPS = (SECONDS_PER_DAY, 6 * 3600, 3600, 900, 60, 10, 1)
CALENDAR_STEPS = ("Y", "M")


def round_between(column: QuantityColumn, low: float, high: float) -> float:
    """Return the roundest value above `low` and at most `high`, which are encoded values."""
    if column.kind == NUMBERS:
        return _roundest(low, high)
    last = math.floor(round(high * SECONDS_PER_DAY, 5)) + column.origin
    seconds = [last - last % step for step in CLOCK_STEPS]
    if column.kind != DURATIONS:
        starts = (np.datetime64(last, "s").astype(f"M8[{step}]") for step in CALENDAR_STEPS)
        seconds[:0] = [int(start.astype("M8[s]").astype(np.int64)) for start in starts]
    days = ((second - column.origin) / SECONDS_PER_DAY for second in seconds)
    return next((day for day in days if low < day <= high), high)


def value_text(column: QuantityColumn, value: float) -> str:
    """Write an encoded value with all of its digits. Round it first, for a short text."""
    if column.kind == NUMBERS:
        return number_text(value)
    seconds, microseconds = divmod(round(value * SECONDS_PER_DAY * 1e6), 10**6)
    fraction = f"{microseconds / 1e6:.6f}".rstrip("0.")[1:]
    if column.kind == DURATIONS:
        length = str(pd.Timedelta(np.timedelta64(abs(seconds), "s"))).removeprefix("0 days ")
        if seconds < 0 and microseconds:
            return "-" + value_text(column, -value)
        return "-" * (seconds < 0) + (length + fraction).removesuffix(" 00:00:00")
    moment = str(np.datetime64(seconds + column.origin, "s")).replace("T", " ") + fraction
    moment = moment.removesuffix(":00").removesuffix(" 00:00")
    return moment + " UTC" * (column.kind == ZONED_DATES)


def number_text(value: float) -> str:
    """A year gets no separator, and seconds since 1970 no exponent."""
    return f"{value:z,.15g}" if abs(value) >= 10_000 else f"{value:z.15g}"


def _roundest(low: float, high: float) -> float:
    if low < 0 <= high:
        return 0.0
    first = math.floor(math.log10(max(abs(low), abs(high), 1e-300))) + 1
    for exponent in range(first, max(first - 16, -308), -1):
        for digit in (10, 5):
            # The slack keeps 0.3 / 0.1, which is just under 3, from being rounded down.
            count = math.floor(high / (digit * 10.0 ** (exponent - 1)) + 1e-9)
            if low < (value := float(f"{count * digit}e{exponent - 1}")) <= high:
                return value
    return high
