"""The authors' claims about accuracy."""

from collections.abc import Sequence

import numpy as np

from .cases import BASELINES, PAPER_CASES, WEIGHT_CASES, Case, Results
from .verdicts import Claim, Finding, Part, Row, beats

BEST_RULE = (
    "A case is for it if ppDRE has the lowest mean error of the eight methods, and against it if "
    "the best of the seven baselines is distinguishably lower."
)
PAIR_RULE = "A case is for it or against it if the two are distinguishable."
AT_TIMES = 2  # one case in 24 could be chance


def best_in_most_cases(results: Results) -> Claim:
    findings, evidence = _standings(results, PAPER_CASES)
    part = Part.in_most("ppDRE is best", BEST_RULE, findings)
    return Claim("ppDRE is best in most cases", [part], evidence)


def most_accurate_in_high_dimensions(results: Results) -> Claim:
    cases = [case for case in WEIGHT_CASES if case.parameters["d"] >= 30]
    findings, evidence = _standings(results, cases)
    part = Part.in_all("ppDRE is best on stabilized weights at each d ≥ 30", BEST_RULE, findings)
    return Claim("ppDRE is the most accurate at d ≥ 30", [part], evidence)


def flow_between_kliep_and_ppdre(results: Results) -> Claim:
    pairs = {"fDRE beats KLIEP": ("fdre", "kliep"), "ppDRE beats fDRE": ("ppdre", "fdre")}
    findings = {
        statement: [beats(results.scores(case, pair), *pair) for case in PAPER_CASES]
        for statement, pair in pairs.items()
    }
    evidence = [
        results.row(case, ["kliep", "fdre", "ppdre"]) | {s: findings[s][j] for s in findings}
        for j, case in enumerate(PAPER_CASES)
        if results.of(case)
    ]
    parts = [Part.in_most(statement, PAIR_RULE, found) for statement, found in findings.items()]
    return Claim("fDRE beats KLIEP in most cases, but not ppDRE", parts, evidence)


def rrnd_at_times_but_unstable(results: Results) -> Claim:
    rivals = ["ulsif", "kliep"]
    methods = ["rrnd", *rivals]
    wins, unstable, evidence = [], [], []
    for case in PAPER_CASES:
        values = results.scores(case, methods)
        row = results.row(case, methods)
        win = less_stable = Finding.MISSING
        if values.shape[1] == len(methods):
            win = Finding.of(
                all(beats(values, "rrnd", rival) is Finding.FOR for rival in rivals),
                values["rrnd"].mean() >= values[rivals].mean().min(),
            )
            with np.errstate(all="ignore"):  # a diverged fit has an infinite spread
                spreads = values.std().fillna(np.inf)
            own, others = spreads["rrnd"], spreads[rivals]
            less_stable = Finding.of(own > others.max(), own < others.min())
            row |= {f"sd, {results.label(method)}": spreads[method] for method in methods}
        wins.append(win)
        unstable.append(less_stable)
        if results.of(case):
            evidence.append(row | {"Beats both": win, "Less stable": less_stable})
    parts = [
        Part(
            "RRND beats uLSIF and KLIEP at times",
            "A case is for it if RRND is distinguishably lower than both, and against it if its "
            "mean is not below both of theirs.",
            wins,
            AT_TIMES,
        ),
        Part.in_most(
            "RRND is less stable",
            "A case is for it if RRND's error has a larger standard deviation over seeds than "
            "both of theirs, and against it if a smaller one than both.",
            unstable,
        ),
    ]
    return Claim("RRND beats uLSIF and KLIEP at times, but is less stable", parts, evidence)


def _standings(results: Results, cases: Sequence[Case]) -> tuple[list[Finding], list[Row]]:
    findings, evidence = [], []
    for case in cases:
        findings.append(_standing(results, case))
        row, means = results.row(case, ["ppdre"]), results.means(case)
        if len(rivals := means.filter(BASELINES)):
            row |= {"Best baseline": results.label(rivals.idxmin()), "Its mean": rivals.min()}
        if results.of(case):
            evidence.append(row | {"Finding": findings[-1]})
    return findings, evidence


def _standing(results: Results, case: Case) -> Finding:
    values = results.scores(case, ["ppdre", *BASELINES])
    rivals = values.mean().filter(BASELINES)
    if "ppdre" not in values or rivals.empty:
        return Finding.MISSING
    if beats(values, "ppdre", rivals.idxmin()) is Finding.AGAINST:
        return Finding.AGAINST  # whatever the absent baselines would have scored
    if len(rivals) < len(BASELINES):
        return Finding.MISSING
    return Finding.FOR if values["ppdre"].mean() < rivals.min() else Finding.UNDECIDED
