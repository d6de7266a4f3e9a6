"""Whether a cell, run again, gives the numbers of its record."""

import math

from .record import Record

# The tables show three digits.
TOLERANCE = 1e-3
# Metrics that are zero but for rounding count as equal.
NEGLIGIBLE = 1e-9


def without_timings(metrics: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if not name.endswith("_seconds")}


def gaps(earlier: Record, again: Record) -> dict[str, float]:
    """Return the relative difference in each metric of `earlier`: infinite if `again` lacks it."""
    return {
        name: _gap(value, again.metrics.get(name, math.nan))
        for name, value in without_timings(earlier.metrics).items()
    }


def agrees(earlier: Record, again: Record, tolerance: float = TOLERANCE) -> bool:
    return again.ok and all(gap <= tolerance for gap in gaps(earlier, again).values())


def _gap(first: float, second: float) -> float:
    if first == second or abs(first - second) <= NEGLIGIBLE:
        return 0.0
    if not (math.isfinite(first) and math.isfinite(second)):
        return math.inf
    return abs(first - second) / max(abs(first), abs(second))
