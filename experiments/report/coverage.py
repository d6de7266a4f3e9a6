"""What the records say of how the run was made: who sat out, what was reused, and the grids."""

from collections import Counter

from ..sweep.record import REFERENCE_METHODS
from .layout import grouped, in_order
from .results import Results
from .wording import Row, listed


def sat_out(results: Results) -> list[Row]:
    """Name the tasks, and the settings, on which a method has no record though others have."""
    settings = {(r.task, r.setting) for r in results.records}
    totals = Counter(sorted(task for task, _ in settings))
    by_method = grouped(results.records, lambda record: record.method)
    rows: list[Row] = []
    for method in in_order(by_method.keys() - set(REFERENCE_METHODS)):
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


def reused(results: Results) -> list[Row]:
    """Count each method's records that were taken from an earlier run."""
    by_method = grouped((r for r in results.records if r.verified), lambda record: record.method)
    return [
        {
            "Method": results.label(method),
            "Records": str(len(by_method[method])),
            "Tasks": listed(dict.fromkeys(results.task_label(r.task) for r in by_method[method])),
        }
        for method in in_order(by_method)
    ]


def grid_edges(results: Results) -> list[Row]:
    """Count how often tuning chose the lowest or the highest value that it was offered."""
    by_method = grouped(results.records, lambda record: record.method)
    rows: list[Row] = []
    for method in in_order(by_method):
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
