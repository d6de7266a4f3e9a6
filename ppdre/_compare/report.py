"""The findings as text for a terminal, and as plain values for JSON."""

import json
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from .._inference.estimate import Estimate
from .._weights.diagnosis import short_name
from .changes import percent
from .evidence import LEVEL, SMALLEST_PVALUE
from .findings import Findings
from .ranking import CAUSE, FOLLOWS, MOVED, SEPARATES, STEADY

FORMAT_VERSION = 1
SHOWN_COLUMNS, SHOWN_SEGMENTS, SHOWN_ROWS = 10, 4, 5
LINE_WIDTH = 100
FINDINGS = {
    SEPARATES: "tells the tables apart",
    CAUSE: "cause",
    FOLLOWS: "moves with",
    MOVED: "moved",
    STEADY: "no clear change",
}


class Places(NamedTuple):
    """Says where a table's row is to be found, given its position."""

    source: Callable[[int], str]
    target: Callable[[int], str]
    how: str = ""


POSITIONS = Places(str, str, ", by position")


def finding(role: str, related: str) -> str:
    link = "; changed relation to" * (role == CAUSE)
    return f"{FINDINGS[role]}{link} {short_name(related)}" if related else FINDINGS[role]


def pvalue_text(pvalue: float) -> str:
    return f"<{SMALLEST_PVALUE}" if pvalue < SMALLEST_PVALUE else f"{pvalue:.2g}"


def as_text(found: Findings, notes: Iterable[str], place: Places = POSITIONS) -> str:
    shown = found.columns.head(SHOWN_COLUMNS)
    names = [printable(short_name(name)) for name in shown.index]
    width = max(map(len, ["column", *names]))
    lines = [*map(_wrapped, found.verdict)]
    lines += ["", f"{'column':{width}}  own share  distance  p-value  finding"]
    for name, row in zip(names, shown.itertuples(), strict=True):
        own = f"{row.own_share:.0%}" if row.role == CAUSE else ""
        figures = f"{own:>9}  {row.distance:8.2f}  {pvalue_text(row.pvalue):>7}"
        lines.append(f"{name:{width}}  {figures}  {printable(finding(row.role, row.related))}")
    if len(hidden := found.columns[SHOWN_COLUMNS:]):
        n_changed = (hidden["role"] != STEADY).sum()
        lines.append(f"and {len(hidden)} more, of which {n_changed or 'none'} changed")
    if len(found.segments):
        lines += ["", "source  target  segment"]
    for text, source, target in found.segments.head(SHOWN_SEGMENTS).itertuples():
        lines.append(f"{percent(source):>6}  {percent(target):>6}  {printable(text)}")
    lines += [""] * bool(len(found.typical_rows))
    for (name, table), rows in found.typical_rows.groupby(["column", "table"], sort=False):
        places = ", ".join(map(getattr(place, str(table)), rows["position"].head(SHOWN_ROWS)))
        lines.append(_wrapped(f"Most typical of the {table} in {name}{place.how}: {places}"))
    return "\n".join([*lines, "", *map(_wrapped, notes)]).rstrip()


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), LINE_WIDTH, subsequent_indent="  ")


def printable(text: str) -> str:
    """A control character in a name or a level must not reach the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def as_dict(found: Findings) -> dict[str, Any]:
    diagnosis, change = found.diagnosis, found.outcome
    outcome = change and {
        name: _estimate(value) if isinstance(value, Estimate) else value
        for name, value in vars(change).items()
    }
    return {
        "format_version": FORMAT_VERSION,
        "differ": found.pvalue <= LEVEL,
        "pvalue": found.pvalue,
        "auc": found.auc,
        "verdict": list(found.verdict),
        "n_source": diagnosis.n_source,
        "n_target": diagnosis.n_target,
        "effective_sample_size": diagnosis.effective_sample_size,
        "columns": _records(found.columns.reset_index()),
        "segments": _records(found.segments.reset_index()),
        "typical_rows": _records(found.typical_rows),
        "levels": _records(found._shown_levels),
        "missing": _records(found.missing.reset_index()),
        "outcome": outcome,
        "warnings": list(found.warnings),
        "notes": list(found.notes),
    }


def _records(table: pd.DataFrame) -> Any:
    return json.loads(json.dumps(table.to_dict("records")))  # tuples become lists


def _estimate(found: Estimate) -> dict[str, Any]:
    interval = list(found.interval())
    return {
        "estimate": found.estimate,
        "standard_error": found.standard_error,
        "interval": interval,
    }
