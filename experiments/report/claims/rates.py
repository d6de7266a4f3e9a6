"""Rates of convergence, fitted to the records of the convergence task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from ...sweep.record import Record
from .cases import MIN_SEEDS, Results
from .verdicts import Claim, Finding, Part, Row

RATE_DIMENSIONS = (2, 10, 30)
MIN_SIZES = 3
SLOPE_TOLERANCE = 0.15


@dataclass(frozen=True)
class Slope:
    """The slope of log RMSLE on log n, with its standard error and degrees of freedom."""

    value: float
    error: float
    freedom: int

    def interval(self) -> tuple[float, float]:
        """Return the 95% confidence limits."""
        margin = stats.t.ppf(0.975, self.freedom) * self.error if self.freedom else np.inf
        return self.value - margin, self.value + margin

    def __sub__(self, other: Self) -> Self:
        error = float(np.hypot(self.error, other.error))
        return type(self)(self.value - other.value, error, min(self.freedom, other.freedom))


def convergence_slope(records: Sequence[Record]) -> Slope | None:
    """Fit one method's records at one d by least squares, if they span two sample sizes."""
    points = [
        (record.parameters["n_rows"], record.metrics["rmsle"])
        for record in records
        if 0 < record.metrics.get("rmsle", 0) < np.inf
    ]
    if len({n_rows for n_rows, _ in points}) < 2:
        return None
    fit = stats.linregress(*np.log(points).T)
    return Slope(float(fit.slope), float(np.nan_to_num(fit.stderr)), len(points) - 2)


def rate_is_free_of_dimension(results: Results) -> Claim:
    slopes = {d: _ppdre_slope(results, d) for d in RATE_DIMENSIONS}
    falls = [_falls(slope) for slope in slopes.values()]
    lowest, *higher = RATE_DIMENSIONS
    base = slopes[lowest]
    gaps = {d: slope - base if base and (slope := slopes[d]) else None for d in higher}
    evidence: list[Row] = []
    for d, slope in slopes.items():
        if slope:
            evidence.append({"d": str(d), "Slope": _written(slope), "Falls": _falls(slope)})
        if gap := gaps.get(d):
            evidence[-1] |= {f"Gap to d = {lowest}": _written(gap), "Same": _is_small(gap)}
    parts = [
        Part.in_all(
            "The error falls with n at each d",
            "The slope is that of log RMSLE on log n, by least squares over all seeds and at "
            f"least {MIN_SIZES} sizes. A d is for it if the slope's 95% interval lies below 0, "
            f"and against it if the interval lies above −{SLOPE_TOLERANCE} and reaches 0.",
            falls,
        ),
        Part.in_all(
            f"The slope at each higher d is that at d = {lowest}",
            f"A d is for it if the 95% interval of the gap lies within ±{SLOPE_TOLERANCE}, and "
            f"against it if the gap is beyond ±{SLOPE_TOLERANCE} and its interval excludes 0. "
            "A rate is a statement about large n; these are the slopes at the sizes run.",
            [_is_small(gap) for gap in gaps.values()],
        ),
    ]
    return Claim("ppDRE's convergence rate does not depend on d", parts, evidence)


def _ppdre_slope(results: Results, d: int) -> Slope | None:
    records = [
        r
        for r in results.records
        if (r.task, r.method, r.parameters.get("d")) == ("convergence", "ppdre", d)
        and r.parameters.keys() == {"d", "n_rows"}
    ]
    sizes = Counter(record.parameters["n_rows"] for record in records)
    enough = len(sizes) >= MIN_SIZES and min(sizes.values()) >= MIN_SEEDS
    return convergence_slope(records) if enough and all(r.ok for r in records) else None


def _falls(slope: Slope | None) -> Finding:
    if slope is None:
        return Finding.MISSING
    low, high = slope.interval()
    return Finding.of(high < 0, low > -SLOPE_TOLERANCE)


def _is_small(gap: Slope | None) -> Finding:
    if gap is None:
        return Finding.MISSING
    low, high = gap.interval()
    within = max(-low, high) < SLOPE_TOLERANCE
    return Finding.of(within, abs(gap.value) > SLOPE_TOLERANCE and low * high > 0)


def _written(slope: Slope) -> str:
    low, high = slope.interval()
    return f"{slope.value:z.2f} ({low:z.2f} to {high:z.2f})"
