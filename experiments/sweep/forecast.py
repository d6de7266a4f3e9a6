"""What a cell will cost, judging by the records of its method."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from .record import CellId, Record


class Cost(NamedTuple):
    core_seconds: float
    memory_mb: float


class Forecast:
    """Goes by the method's records on the same setting, else on the task, else anywhere.

    Published records count where the run has none of its own on that setting.
    """

    def __init__(self, records: list[Record], published: Iterable[Record] = ()) -> None:
        own = {record.cell[:3] for record in records}
        alike: dict[tuple[str, ...], list[Record]] = defaultdict(list)
        for record in [*records, *(each for each in published if each.cell[:3] not in own)]:
            if record.status != "failed":  # a failure says little about a whole fit
                for kind in _kinds(record.cell):
                    alike[kind].append(record)
        self._costs = {
            kind: Cost(
                fmean(record.wall_seconds * record.threads for record in group),
                max(record.peak_memory_mb for record in group),
            )
            for kind, group in alike.items()
        }

    def cost(self, cell: CellId) -> Cost | None:
        return next((self._costs[kind] for kind in _kinds(cell) if kind in self._costs), None)


def _kinds(cell: CellId) -> list[tuple[str, ...]]:
    return [(cell.method, cell.task, cell.setting), (cell.method, cell.task), (cell.method,)]
