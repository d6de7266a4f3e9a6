"""The results page's later sections: where we lose, and how far the tasks and grids can judge."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from .claims import ASE_METRICS, means_row
from .layout import (
    ANSWER,
    APART,
    INFORMATION,
    ORACLE,
    ORACLE_ROOT,
    OURS,
    UNWEIGHTED,
    WEIGHT_METRICS,
    grouped,
    in_table_order,
    leading_metrics,
)
from .leaderboard import entrants
from .render import rows_to_markdown
from .results import Case, Results
from .statistics import MIN_EFFECT, Effect, Outcome, compare
from .validity import Validity
from .wording import Row, format_number, format_ratio, listed

ORACLE_COLUMN = "The true weights' error is"
BEATEN_COLUMN = "Shown to be lower"


def detail_sections(results: Results, checks: Mapping[str, Validity]) -> Iterator[str]:
    yield from _logistic_losses(results)
    yield from _answers(results)
    yield from _validity(checks)
    yield from _true_weights(results)
    yield from _coverage(results)


def _logistic_losses(results: Results) -> Iterator[str]:
    rows, n_cases = logistic_losses(results)
    yield "## Where LogisticPPDRE loses"
    if not n_cases:
        yield "No records compare it with another method."
        return
    yield (
        "Unweighted counts as a method here. On the Gaussian tasks the Gaussian plug-in is "
        "the correct model. Holm's correction covers the rivals in each row."
    )
    if by_task := logistic_by_task(results):
        yield from ("Pooled over each task's settings:", rows_to_markdown(by_task))
    n_shown = sum(bool(row[BEATEN_COLUMN]) for row in rows)
    yield (
        f"In {len(rows)} of its {n_cases} cases it failed, or another method has a lower mean. In "
        f"{n_shown} of them its error is shown to be at least {MIN_EFFECT:.0%} higher than "
        "another's. A case is one setting under its task's leading metric; where the ratio is "
        "used as weights, the quantile curves and the weights' RMSLE count too, as does the "
        "error of a mutual information."
    )
    if rows:
        yield rows_to_markdown(rows)


def logistic_by_task(results: Results) -> list[Row]:
    """Set LogisticPPDRE against its strongest rival on each task, pooled over the settings."""
    rows = []
    for task, metric in leading_metrics(results.records).items():
        cases = results.cases(task, metric)
        rivals = [method for method in entrants(results, cases) if method != OURS]
        effects = {m: effect for m in rivals if (effect := results.pooled(cases, OURS, m))}
        if effects:
            strongest = max(effects, key=lambda method: effects[method].value)
            row: Row = {"Task": results.task_label(task)}
            rows.append(row | _against(results, effects, strongest))
    return rows


def logistic_losses(results: Results) -> tuple[list[Row], int]:
    """Return the cases where LogisticPPDRE failed or lacks the lowest mean, and how many it met.

    No weights at all count as a rival; the true weights do not.
    """
    rows: list[Row] = []
    n_contested = 0
    for case in _every_case(results):
        own = [record for record in results.of(case) if record.method == OURS]
        if not own or (rivals := _relative_means(results, case).sort_values(kind="stable")).empty:
            continue
        n_contested += 1
        n_failed = sum(not record.ok for record in own)
        if not rivals.iloc[0] < 1 and not n_failed:
            continue
        effects = {m: effect for m in rivals.index if (effect := results.effect(case, OURS, m))}
        row = means_row(results, case, [OURS]) | _against(results, effects, rivals.index[0])
        rows.append(row | ({"Failed": f"{n_failed} of {len(own)} seeds"} if n_failed else {}))
    return rows, n_contested


def _relative_means(results: Results, case: Case) -> pd.Series:
    """Return each rival's mean as a multiple of ours, on the seeds that both ran."""
    ratios = {}
    for rival in entrants(results, [case]):
        means = results.shared_means(case, [OURS, rival])
        if rival != OURS and rival in means:
            ratios[rival] = means[rival], means.get(OURS, np.inf)
    both = pd.DataFrame(ratios, index=["rival", "ours"], dtype=float)
    return both.loc["rival"] / both.loc["ours"]


def _against(results: Results, effects: dict[str, Effect], strongest: str) -> Row:
    outcomes = compare(effects)
    lower = [results.label(m) for m, outcome in outcomes.items() if outcome is Outcome.HIGHER]
    return {
        "Strongest rival": results.label(strongest),
        "Ours ÷ its": format_ratio(effects.get(strongest)),
        "Ours is": outcomes.get(strongest, Outcome.MISSING),
        BEATEN_COLUMN: "; ".join(lower),  # labels hold commas
    }


def _answers(results: Results) -> Iterator[str]:
    if rows := library_answers(results):
        yield "## The library's own answers"
        yield (
            "These are the mean errors of `dose_response`, `mutual_information`, `ShiftAdapted` "
            "and `target_mean`, with default arguments. They see the outcome, or cross-fit, as the "
            "other rows do not, so they stand outside the ranks and the claims. The lowest of the "
            "others is among the methods that ran the same seeds."
        )
        yield rows_to_markdown(rows)


def library_answers(results: Results) -> list[Row]:
    """Set the library's own answers beside no weights, and beside the best method's."""
    rows = []
    for case in _every_case(results):
        seeds = grouped(results.of(case), lambda record: record.method)
        answered = {record.seed for record in seeds.get(ANSWER, ())}
        alike = [m for m, own in seeds.items() if answered <= {record.seed for record in own}]
        means = results.shared_means(case, alike)
        if {ANSWER, UNWEIGHTED} <= set(means.index):
            best = means[means.index.intersection(entrants(results, [case]))].idxmin()
            row: Row = {"Case": case.name}
            row |= {results.label(method): means[method] for method in (ANSWER, UNWEIGHTED)}
            row["Ratio of the means"] = means[ANSWER] / means[UNWEIGHTED]
            row["Lowest of the others"] = f"{format_number(means[best], 3)}, {results.label(best)}"
            rows.append(row)
    return rows


def _validity(checks: Mapping[str, Validity]) -> Iterator[str]:
    if checks:
        yield "## Which weighted tasks can judge a ratio"
        yield (
            "A sample is one seed of one setting. The rank correlation is that between the "
            "methods' mean errors on the task and the mean RMSLE of their weights, on the seeds "
            "that they all ran. It is positive where a better ratio scores better."
        )
        yield rows_to_markdown([check.row for check in checks.values()])


def _true_weights(results: Results) -> Iterator[str]:
    rows = true_weights_against_none(results)
    yield "## The true weights against none"
    if not rows:
        yield "No records compare the two."
        return
    n_better = sum(row[ORACLE_COLUMN] == Outcome.LOWER for row in rows)
    yield (
        f"The true weights are shown to beat Unweighted in {n_better} of these {len(rows)} cases. "
        "Where they do no better, a low error is no sign of a good ratio, since a method may gain "
        "by staying near 1: read the weights' own RMSLE beside it. Where their square root helps, "
        "the task does reward weights that are right but gentler."
    )
    yield rows_to_markdown(rows)


def true_weights_against_none(results: Results) -> list[Row]:
    """Compare the two reference rows wherever weights serve a downstream model."""
    pair = (ORACLE, UNWEIGHTED)
    cases = [
        case
        for case in _every_case(results)
        if case.metric in (*WEIGHT_METRICS, *ASE_METRICS) and results.effect(case, *pair)
    ]
    effects = {j: results.effect(case, *pair) for j, case in enumerate(cases)}
    return [
        {
            "Case": cases[j].name,
            "True weights ÷ none": format_ratio(effects[j]),
            ORACLE_COLUMN: outcome,
            "Their square root ÷ none": format_ratio(
                results.effect(cases[j], ORACLE_ROOT, UNWEIGHTED)
            ),
        }
        for j, outcome in compare(effects).items()
    ]


def _every_case(results: Results) -> Sequence[Case]:
    """Every setting under its leading metric and, where weights are used, their own error."""
    cases = []
    for task, leading in (leading_metrics(results.records) | {"runtime": "fit_seconds"}).items():
        metrics = [*(ASE_METRICS if leading == "ase" else [leading])]
        metrics += ["mae"] * (task in INFORMATION and leading != "mae")
        for metric in metrics + ["rmsle"] * (leading in WEIGHT_METRICS):
            cases += results.cases(task, metric)
    return cases


def _coverage(results: Results) -> Iterator[str]:
    if rows := sat_out(results):
        yield from ("## Methods that did not run every task", rows_to_markdown(rows))
    if rows := grid_edges(results):
        yield "## Choices on the edge of a grid"
        yield (
            "A method that often chooses an end of its grid might do better with a wider one. A "
            "grid of two values has nothing but ends. For a cap, such as a number of trees, the "
            "highest means that the fit reached it."
        )
        yield rows_to_markdown(rows)


def sat_out(results: Results) -> list[Row]:
    """Name the tasks, and the settings, on which a method has no record though others have."""
    settings = {(r.task, r.setting) for r in results.records}
    totals = Counter(sorted(task for task, _ in settings))
    by_method = grouped(results.records, lambda record: record.method)
    rows: list[Row] = []
    for method in in_table_order(by_method.keys() - set(APART)):
        lacking = Counter(t for t, _ in settings - {(r.task, r.setting) for r in by_method[method]})
        names = [
            results.task_label(task)
            + (f" ({lacking[task]} of {total} settings)" if lacking[task] < total else "")
            for task, total in totals.items()
            if lacking[task]
        ]
        if names:
            rows.append({"Method": results.label(method), "Did not run": listed(names)})
    return rows


def grid_edges(results: Results) -> list[Row]:
    """Count how often tuning chose the lowest or the highest value that it was offered."""
    by_method = grouped(results.records, lambda record: record.method)
    rows: list[Row] = []
    for method in in_table_order(by_method):
        places: dict[str, Counter[str]] = {}
        for record in by_method[method]:
            for argument, place in record.chosen.get("grid_edges", {}).items():
                places.setdefault(argument, Counter())[place] += 1
        rows += [
            {
                "Method": results.label(method),
                "Argument": argument,
                "Fits": str(counts.total()),
                "Chose the lowest": f"{counts['low'] / counts.total():.0%}",
                "Chose the highest": f"{counts['high'] / counts.total():.0%}",
            }
            for argument, counts in sorted(places.items())
        ]
    return rows
