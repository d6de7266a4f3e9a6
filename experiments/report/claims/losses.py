"""Results that go against this project: its own estimator's losses, and the weak tasks."""

import numpy as np

from .cases import Results
from .verdicts import Finding, Row, beats

OURS = "logistic_ppdre"
ORACLE_COLUMN = "True weights are"
_ORACLE_IS = {
    Finding.FOR: "better",
    Finding.AGAINST: "worse",
    Finding.UNDECIDED: "not distinguishable",
    Finding.MISSING: "too few seeds",
}


def logistic_losses(results: Results) -> tuple[list[Row], int]:
    """Return the cases where LogisticPPDRE failed or lacks the lowest mean, and how many it met.

    No weights at all count as a rival; the true weights do not.
    """
    rows: list[Row] = []
    n_contested = 0
    for case in results.cases():
        own = [record for record in results.of(case) if record.method == OURS]
        means = results.means(case)
        rivals = means.drop([OURS, "oracle"], errors="ignore").sort_values(kind="stable")
        if not own or rivals.empty:
            continue
        n_contested += 1
        n_failed = sum(not record.ok for record in own)
        lower = rivals[rivals < means.get(OURS, np.inf)]
        if lower.empty and not n_failed:
            continue
        duels = {m: beats(results.scores(case, [m, OURS]), m, OURS) for m in lower.index}
        clear = [results.label(m) for m, finding in duels.items() if finding is Finding.FOR]
        otherwise = "too few seeds" if Finding.MISSING in duels.values() else "none"
        rows.append(
            results.row(case, [OURS])
            | {
                "Lowest other": results.label(rivals.index[0]),
                "Its mean": rivals.iloc[0],
                "Distinguishably lower": ", ".join(clear) or otherwise,
            }
            | ({"Failed": f"{n_failed} of {len(own)} seeds"} if n_failed else {})
        )
    return rows, n_contested


def true_weights_against_none(results: Results) -> list[Row]:
    """Compare the two reference rows wherever weights serve a downstream model."""
    pair = ("oracle", "unweighted")
    return [
        results.row(case, pair)
        | {ORACLE_COLUMN: _ORACLE_IS[beats(results.scores(case, pair), *pair)]}
        for case in results.cases()
        if case.metric.startswith(("ase", "nmse")) and set(pair) <= set(results.means(case).index)
    ]
