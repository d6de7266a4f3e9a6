"""The cases on which claims are judged, and the seeds planned for them."""

from collections.abc import Sequence

import numpy as np

from ..decisions import Finding, decide, lower
from ..layout import ORACLE, UNWEIGHTED
from ..results import Case, Results
from ..wording import Row

DIMENSIONS = (2, 10, 30, 50, 100)
TABLES = ("abalone", "billboard_spotify", "cancer_mortality", "computer_activity", "diamond_prices")
ASE_METRICS = ("ase", "ase_q10", "ase_q25", "ase_q50", "ase_q75", "ase_q90")
BASELINES = ("ulsif", "kliep", "d3lhss", "classifier", "nndre", "fdre", "rrnd")

# Fixed, and not read from the records, so that a case which was not run counts as undecided.
DOSE_CASES = [Case("dose_response", {}, metric) for metric in ASE_METRICS]
SHIFT_CASES = [Case("covariate_shift", {"table": table}, "nmse") for table in TABLES]
WEIGHT_CASES = [Case("stabilized_weights", {"d": d}, "rmsle") for d in DIMENSIONS]
PAPER_CASES = [
    *(Case("scale", {"d": d}, "rmsle") for d in (2, 10)),
    *WEIGHT_CASES,
    *DOSE_CASES,
    *(Case("information", {"p": p, "rho": rho}, "mae") for p in (2, 10, 20) for rho in (0.2, 0.8)),
    *SHIFT_CASES,
]

# ppDRE's seeds in the standard profile, fixed before the run. The results page names any departure.
PLANNED_SEEDS = {
    "scale": 11,
    "stabilized_weights": 11,
    "information": 11,
    "covariate_shift": 11,
    "dose_response": 40,
    "runtime": 3,
    "convergence": 40,
}
# For the claim about d ≥ 30, the methods that the first 11 seeds did not rule out.
FINALISTS, FINALIST_SEEDS = ("ppdre", "classifier", "nndre", "d3lhss", UNWEIGHTED), 27


def planned_seeds(task: str, method: str) -> int:
    is_final = task == "stabilized_weights" and method in FINALISTS
    return FINALIST_SEEDS if is_final else PLANNED_SEEDS[task]


def is_telling(results: Results, case: Case) -> bool:
    """A case says nothing of any method if even the true weights are not shown to help in it."""
    (helps,) = decide([[lower(results.effect(case, ORACLE, UNWEIGHTED))]])
    return helps in (Finding.FOR, Finding.MISSING)


def means_row(results: Results, case: Case, methods: Sequence[str]) -> Row:
    """Start a row of evidence with the means of `methods`."""
    means = results.means(case)
    return {"Case": case.name} | {results.label(m): means.get(m, np.nan) for m in methods}
