"""A sweep's progress, and what the rest will cost."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from ..sweep.forecast import Forecast
from ..sweep.published import PROFILE, published_records
from ..sweep.store import Run
from .wording import at_most


def describe_status(run: Run, profile: str) -> str:
    details = [*at_most(5, _failures(run)), *at_most(5, _waiting(run)), *at_most(3, _absent(run))]
    parts = [_counts(run), "\n".join(details), _remaining(run, profile)]
    return "\n\n".join(filter(None, parts))


def _counts(run: Run) -> str:
    states = [(record.task, "done" if record.ok else "failed") for record in run.records]
    states += [(cell.task, "pending") for cell in run.pending]
    states += [(cell.task, "no data") for cell in run.unavailable]
    counts = Counter(states) + Counter(("all", state) for _, state in states)
    tasks = [*sorted({task for task, _ in states}), "all"]
    shown = ["done", "failed", "pending", *(["no data"] if run.unavailable else [])]
    rows = [[task, *(counts[task, state] for state in shown)] for task in tasks]
    return pd.DataFrame(rows, columns=["task", *shown]).to_markdown(index=False)


def _failures(run: Run) -> Iterator[str]:
    for record in run.records:
        if not record.ok:
            yield f"{record.status}: {record.cell}. {record.reason}"


def _waiting(run: Run) -> Iterator[str]:
    waiting: dict[tuple[str, str], dict[str, list[int]]] = {}
    for cell in run.pending:
        waiting.setdefault(cell[:2], {}).setdefault(cell.method, []).append(cell.seed)
    for (task, setting), methods in waiting.items():
        listed = "; ".join(f"{method} {_seeds(seeds)}" for method, seeds in methods.items())
        yield f"pending: {task} [{setting}] {listed}"


def _absent(run: Run) -> Iterator[str]:
    for reason in dict.fromkeys(run.unavailable.values()):
        yield f"no data: {reason}"


def _seeds(seeds: list[int]) -> str:
    if len(seeds) > 2 and seeds == list(range(seeds[0], seeds[-1] + 1)):
        return f"seeds {seeds[0]}-{seeds[-1]}"
    return f"seed{'s' * (len(seeds) > 1)} {','.join(map(str, seeds))}"


def _remaining(run: Run, profile: str) -> str:
    spent = sum(r.wall_seconds * r.threads for r in run.records)
    lines = [f"Spent: {spent / 3600:.3g} core-hours."]
    if run.superseded:
        lines.append(f"Not counted: {len(run.superseded)} records that later ones supersede.")
    published = published_records({cell.task for cell in run.pending} if profile == PROFILE else ())
    forecast = Forecast(run.records + run.superseded, published)
    costs = {cell: forecast.cost(cell) for cell in run.pending}
    if known := [cost for cost in costs.values() if cost is not None]:
        lines.append(
            f"Remaining: about {sum(cost.core_seconds for cost in known) / 3600:.3g} core-hours "
            f"for {len(known)} cells, and {max(cost.memory_mb for cost in known) / 1024:.2g} GB "
            "of memory a job."
        )
    if unknown := [cell.method for cell, cost in costs.items() if cost is None]:
        methods = ", ".join(dict.fromkeys(unknown))
        lines.append(f"No estimate for {len(unknown)} cells: no record yet of {methods}.")
    if not costs:
        lines.append("Remaining: nothing.")
    return "\n".join(lines)
