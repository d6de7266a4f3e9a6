"""Rates of convergence, fitted to the records of the convergence task."""

import math

import numpy as np

from ppdre.interface import Floats

from ..decisions import MARGIN, Bound, within
from ..effects import Effect, typical_effect
from ..results import Results
from ..wording import Row
from .verdicts import Claim, Part

RATE_DIMENSIONS = (2, 10, 30)
MIN_SIZES = 3
SLOPE_TOLERANCE = 0.15


def rate_is_free_of_dimension(results: Results, margin: float = MARGIN) -> Claim:
    lowest, *higher = RATE_DIMENSIONS
    by_seed = {d: seed_slopes(results, "ppdre", d, MIN_SIZES) for d in RATE_DIMENSIONS}
    slopes = {d: _typical(own) for d, own in by_seed.items()}
    gaps = {d: _typical(by_seed[d] - by_seed[lowest]) for d in higher}
    falls = Part.in_all(
        "The error falls with n at each d",
        "Each seed gives a slope of log RMSLE on log n, by least squares over at least "
        f"{MIN_SIZES} sizes. A d is for it if doubling n gains the minimum effect, which is a "
        f"slope below −{margin / math.log(2):.2f}.",
        [[Bound(slope, -margin / math.log(2))] for slope in slopes.values()],
    )
    same = Part.in_all(
        f"The slope at each higher d is that at d = {lowest}",
        f"A d is for it if the gap between the slopes lies within ±{SLOPE_TOLERANCE}. A rate is a "
        "statement about large n; these are the slopes at the sizes run.",
        [within(gap, SLOPE_TOLERANCE) for gap in gaps.values()],
    )
    evidence: list[Row] = []
    for j, (d, slope) in enumerate(slopes.items()):
        if slope:
            evidence.append({"d": str(d), "Slope": _written(slope), "Falls": falls.findings[j]})
        if gap := gaps.get(d):
            evidence[-1] |= {f"Gap to d = {lowest}": _written(gap), "Same": same.findings[j - 1]}
    return Claim("ppDRE's convergence rate does not depend on d", [falls, same], evidence)


def seed_slopes(results: Results, method: str, d: float, min_sizes: int) -> Floats:
    """Return each seed's slope of log RMSLE on log n; NaN without a record at every size.

    A seed draws one problem for all the sizes, so its errors are not independent of each other.
    """
    cases = [
        case
        for case in results.cases("convergence", "rmsle")
        if case.parameters.keys() == {"d", "n_rows"} and case.parameters["d"] == d
    ]
    logs = [own for case in cases if (own := results.logs(case, method)) is not None]
    if len(logs) < max(len(cases), min_sizes):
        return np.array([np.nan])
    sizes = np.log([case.parameters["n_rows"] for case in cases])
    sizes -= sizes.mean()
    return sizes @ np.array(logs) / (sizes @ sizes)


def _typical(values: Floats) -> Effect | None:
    return typical_effect(values) if np.isfinite(values).any() else None


def _written(slope: Effect) -> str:
    low, high = slope.interval()
    return f"{slope.value:z.2f}" + (f" ({low:z.2f} to {high:z.2f})" if slope.testable else "")
