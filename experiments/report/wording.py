"""Numbers and lists as a reader sees them."""

import math
from collections.abc import Iterable, Sequence
from typing import Self, TypeAlias

from .statistics import Effect

Row: TypeAlias = dict[str, str | float]
ABSENT = "–"
WIN_SIGN = "★"


class Bold(str):
    """A cell of a table that is set in bold."""


class Link(str):
    """A cell of a Markdown table that leads to `target`."""

    target: str

    def __new__(cls, text: str, target: str) -> Self:
        link = super().__new__(cls, text)
        link.target = target
        return link


def format_number(value: float, digits: int) -> str:
    if value == 0:
        return "0"
    if 10 ** (digits - 1) <= abs(value) < 1e5:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".removesuffix(".")


def format_ratio(effect: Effect | None, brief: bool = False) -> str:
    """Write a log ratio as a ratio, with its interval. `brief` gives 0.43 for 0.428."""
    if effect is None:
        return ABSENT
    logs = (effect.value, *effect.interval()) if effect.testable else (effect.value,)
    value, *limits = (
        f"{ratio:.2f}" if brief and 0.1 <= ratio < 1 else format_number(ratio, 3)
        for ratio in map(math.exp, logs)
    )
    return f"{value} ({'–'.join(limits)})" if limits else value


def listed(names: Iterable[str]) -> str:
    *first, last = names
    separator = "; " if any("," in name for name in first) or "," in last else ", "
    return f"{separator.join(first)} and {last}" if first else last


def at_most(n_lines: int, lines: Iterable[str]) -> list[str]:
    """Return the first lines, and say how many more there are."""
    every = list(lines)
    return every[:n_lines] + [f"And {len(every) - n_lines} more."] * (len(every) > n_lines)


def ratio_columns(effect: Effect | None) -> Row:
    """Return a ratio and its interval as the columns of a CSV file."""
    low, high = effect.interval() if effect and effect.testable else (math.nan, math.nan)
    logs = {"ratio": effect.value if effect else math.nan, "ratio_low": low, "ratio_high": high}
    return {name: math.exp(log) for name, log in logs.items()}


def columns_of(rows: Sequence[Row]) -> list[str]:
    fullest_first = sorted(rows, key=len, reverse=True)
    return list(dict.fromkeys(name for row in fullest_first for name in row))
