"""What the records say of how the run was made: who sat out, and the grids."""

from collections import Counter

from .layout import APART, grouped, in_order
from .results import Results
from .wording import Row, listed


def sat_out(results: Results) -> list[Row]:
    """Name the tasks, and the settings, on which a method has no record though others have."""
    settings = {(r.task, r.setting) for r in results.records}
    totals = Counter(sorted(task for task, _ in settings))
    by_method = grouped(results.records, lambda record: record.method)
    rows: list[Row] = []
    for method in in_order(by_method.keys() - set(APART)):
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
