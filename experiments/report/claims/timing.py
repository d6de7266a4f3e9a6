"""The authors' claims about running time."""

from collections.abc import Sequence

from .cases import DIMENSIONS, Case, Results
from .verdicts import Claim, Finding, Part, Row

FACTOR = 3
FAST_BASELINES = ("ulsif", "kliep", "classifier")
SLOW_BASELINES = ("d3lhss", "nndre", "fdre", "rrnd")
HIGH_DIMENSIONAL = ("d3lhss", "nndre", "fdre")

ABOUT_RULE = (
    f"A d is for it if ppDRE takes at most {FACTOR} times the median of their times in every "
    "seed, and against it if in none. Being faster counts as for."
)


def time_in_low_dimensions(results: Results) -> Claim:
    cases = [Case("runtime", {"d": d}, "fit_seconds") for d in DIMENSIONS if d <= 10]
    about = [_about_as_long(results, case, FAST_BASELINES) for case in cases]
    less = [_far_less(results, case, SLOW_BASELINES) for case in cases]
    parts = [
        Part.in_all("About as long as uLSIF, KLIEP and classification", ABOUT_RULE, about),
        Part.in_all(
            "Far less than D³-LHSS, nnDRE, fDRE and RRND",
            f"A d is for it if each of them takes at least {FACTOR} times as long as ppDRE in "
            "every seed, and against it if one of them does so in none.",
            less,
        ),
    ]
    evidence = _seconds(
        results, cases, FAST_BASELINES + SLOW_BASELINES, {"About": about, "Far less": less}
    )
    statement = (
        "At d = 2 and 10, ppDRE takes about as long as uLSIF, KLIEP and classification, and far "
        "less than the other four"
    )
    return Claim(statement, parts, evidence)


def time_in_high_dimensions(results: Results) -> Claim:
    cases = [Case("runtime", {"d": d}, "fit_seconds") for d in DIMENSIONS if d >= 30]
    about = [_about_as_long(results, case, HIGH_DIMENSIONAL) for case in cases]
    rule = f"{ABOUT_RULE} That these three are the methods meant is our reading."
    part = Part.in_all("About as long as D³-LHSS, nnDRE and fDRE", rule, about)
    statement = "At d ≥ 30, ppDRE takes about as long as the methods made for high dimensions"
    return Claim(statement, [part], _seconds(results, cases, HIGH_DIMENSIONAL, {"About": about}))


def _about_as_long(results: Results, case: Case, rivals: Sequence[str]) -> Finding:
    seconds = results.scores(case, ["ppdre", *rivals])
    if seconds.shape[1] <= len(rivals):
        return Finding.MISSING
    own = seconds.pop("ppdre")
    holds = own <= FACTOR * seconds.median(axis="columns")
    return Finding.of(holds.all(), not holds.any())


def _far_less(results: Results, case: Case, rivals: Sequence[str]) -> Finding:
    seconds = results.scores(case, ["ppdre", *rivals])
    if "ppdre" not in seconds:
        return Finding.MISSING
    own = seconds.pop("ppdre")
    holds = seconds.ge(FACTOR * own, axis="index")
    if not holds.any().all():
        return Finding.AGAINST
    if holds.shape[1] < len(rivals):
        return Finding.MISSING
    return Finding.FOR if holds.all(axis=None) else Finding.UNDECIDED


def _seconds(
    results: Results,
    cases: Sequence[Case],
    rivals: Sequence[str],
    findings: dict[str, list[Finding]],
) -> list[Row]:
    return [
        results.row(case, ["ppdre", *rivals]) | {name: found[j] for name, found in findings.items()}
        for j, case in enumerate(cases)
        if results.of(case)
    ]
