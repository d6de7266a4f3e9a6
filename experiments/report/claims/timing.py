"""The authors' claims about running time."""

import math
from collections.abc import Sequence

import numpy as np

from ..decisions import Bound, Check
from ..effects import log_ratios, mean_effect
from ..results import Case, Results
from ..wording import Row, format_ratio
from .cases import DIMENSIONS, means_row
from .verdicts import Claim, Part

FACTOR = 3
FAST_BASELINES = ("ulsif", "kliep", "classifier")
SLOW_BASELINES = ("d3lhss", "nndre", "fdre", "rrnd")
HIGH_DIMENSIONAL = ("d3lhss", "nndre", "fdre")

ABOUT_RULE = (
    f"A d is for it if ppDRE takes less than {FACTOR} times the median of their times. Being "
    "faster counts as for."
)


def time_in_low_dimensions(results: Results) -> Claim:
    cases = [Case("runtime", {"d": d}, "fit_seconds") for d in DIMENSIONS if d <= 10]
    about = Part.in_all(
        "About as long as uLSIF, KLIEP and classification",
        ABOUT_RULE,
        [_about_as_long(results, case, FAST_BASELINES) for case in cases],
    )
    less = Part.in_all(
        "Far less than D³-LHSS, nnDRE, fDRE and RRND",
        f"A d is for it if each of them takes more than {FACTOR} times as long as ppDRE.",
        [
            [Bound(results.effect(case, "ppdre", m), -math.log(FACTOR)) for m in SLOW_BASELINES]
            for case in cases
        ],
    )
    headings = {("ppDRE ÷ median", "About"): about, ("ppDRE ÷ fastest of four", "Far less"): less}
    evidence = _seconds(results, cases, FAST_BASELINES + SLOW_BASELINES, headings)
    statement = (
        "At d = 2 and 10, ppDRE takes about as long as uLSIF, KLIEP and classification, and far "
        "less than the other four"
    )
    return Claim(statement, [about, less], evidence)


def time_in_high_dimensions(results: Results) -> Claim:
    cases = [Case("runtime", {"d": d}, "fit_seconds") for d in DIMENSIONS if d >= 30]
    part = Part.in_all(
        "About as long as D³-LHSS, nnDRE and fDRE",
        f"{ABOUT_RULE} That these three are the methods meant is our reading.",
        [_about_as_long(results, case, HIGH_DIMENSIONAL) for case in cases],
    )
    evidence = _seconds(results, cases, HIGH_DIMENSIONAL, {("ppDRE ÷ median", "About"): part})
    statement = "At d ≥ 30, ppDRE takes about as long as the methods made for high dimensions"
    return Claim(statement, [part], evidence)


def _about_as_long(results: Results, case: Case, rivals: Sequence[str]) -> Check:
    logs = [own for m in ("ppdre", *rivals) if (own := results.logs(case, m)) is not None]
    effect = None
    if len(logs) > len(rivals):
        gaps = log_ratios(logs[0], np.median(logs[1:], axis=0))
        effect = mean_effect(gaps) if np.isfinite(gaps).any() else None
    return [Bound(effect, math.log(FACTOR))]


def _seconds(
    results: Results,
    cases: Sequence[Case],
    rivals: Sequence[str],
    parts: dict[tuple[str, str], Part],
) -> list[Row]:
    rows = []
    for j, case in enumerate(cases):
        row = means_row(results, case, ["ppdre", *rivals])
        for (ratio, finding), part in parts.items():
            effects = [bound.effect for bound in part.checks[j] if bound.effect]
            row[ratio] = format_ratio(max(effects, key=lambda e: e.value, default=None))
            row[finding] = part.findings[j]
        if results.of(case):
            rows.append(row)
    return rows
