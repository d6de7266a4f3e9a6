"""What a cell will cost, judging by the records of its method."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from .record import CellId, Record, digest_of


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


def largest_costs(
    blanks: Iterable[Record], records: Iterable[Record], libraries_mb: float = 500
) -> list[Cost | None]:
    """Return for each cell the most that a record of the same config has taken, if there is one.

    The record may have another number of rows, so that the published run can size one of the
    paper profile. Time is then taken to grow with the square of the rows, as it does for the
    kernel methods, and the memory beyond `libraries_mb` in proportion. A method that sat out a
    recorded setting is judged by its records on all the others.
    """
    alike: dict[tuple[str, str], dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        if record.status != "failed":
            setting, method = _configs(record)
            for kind in ((setting, method), ("", method)):
                alike[kind][_n_rows(record)].append(record)
    settings = {setting for setting, _ in alike}

    def cost(blank: Record) -> Cost | None:
        setting, method = _configs(blank)
        by_rows = alike.get((setting, method)) or alike.get(("", method))
        if setting not in settings or not by_rows:
            return None
        nearest = min((n for n in by_rows if n >= _n_rows(blank)), default=max(by_rows))
        growth = max(_n_rows(blank) / nearest, 1)
        seconds = max(r.wall_seconds * max(r.threads, blank.threads) for r in by_rows[nearest])
        memory_mb = max(record.peak_memory_mb for record in by_rows[nearest])
        return Cost(
            seconds * growth**2, memory_mb + max(memory_mb - libraries_mb, 0) * (growth - 1)
        )

    return [cost(blank) for blank in blanks]


def _n_rows(record: Record) -> int:
    return record.sampler.get("n_rows") or 1


def _configs(record: Record) -> tuple[str, str]:
    """Hash the setting, apart from its size, and the method."""
    sampler = {k: v for k, v in record.sampler.items() if k not in ("n_rows", "n_evaluation")}
    return digest_of([record.task, sampler, record.data_checksum]), digest_of(record.estimator)


def _kinds(cell: CellId) -> list[tuple[str, ...]]:
    return [(cell.method, cell.task, cell.setting), (cell.method, cell.task), (cell.method,)]
