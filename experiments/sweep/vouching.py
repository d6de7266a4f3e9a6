"""Reusing the records of other code, once one of their seeds has been run again and agrees."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from . import published
from .agreement import agrees, without_timings
from .cells import Cell
from .record import Record, now
from .stale import is_stale, read_stale

# Far below that of `make verify`, since one seed speaks for the others.
TOLERANCE = 1e-6

Names = tuple[str, ...]
Seeds = dict[int, Record]


class Vouching:
    """The earlier records that could stand for the waiting cells.

    A series is the seeds of one method on one setting under one config and one version of the
    code. A seed that today's code has run speaks only for the series that hold that seed.
    """

    def __init__(self, waiting: list[Cell], own: list[Record], theirs: list[Record]) -> None:
        stale = read_stale(published.FOLDER)
        self._cells = [cell for cell in waiting if not cell.timed]
        self._series: dict[Names, dict[Names, Seeds]] = defaultdict(dict)
        sources = {"published": [r for r in theirs if not is_stale(r, stale)], "own": own}
        for source, records in sources.items():
            for record in records:
                if not record.interrupted:
                    by_code = self._series[record.experiment]
                    by_code.setdefault(_code(record, source), {})[record.seed] = record

    def probes(self) -> list[Cell]:
        """Return the cells to run first: the lowest waiting seed of each series not yet tried."""
        chosen: dict[Names, list[Cell]] = defaultdict(list)
        for cell in sorted(self._cells, key=lambda cell: cell.blank.seed):
            series = next(self._offers(cell.blank), None)
            alike = chosen[cell.blank.experiment]
            tried = [*self._fresh(cell.blank), *(probe.blank.seed for probe in alike)]
            if series and not any(seed in series for seed in tried):
                alike.append(cell)
        return [cell for alike in chosen.values() for cell in alike]

    def reusable(self) -> Iterator[Record]:
        """Yield a record, under today's key, for each cell whose series is vouched for."""
        for blank in (cell.blank for cell in self._cells):
            fresh = self._fresh(blank)
            for series in self._offers(blank):
                pairs = [(series[seed], again) for seed, again in fresh.items() if seed in series]
                if pairs and all(_repeats(earlier, again) for earlier, again in pairs):
                    yield _adopted(series[blank.seed], blank, pairs[0][1])
                    break

    def _offers(self, blank: Record) -> Iterator[Seeds]:
        """Yield the earlier series that hold this seed, the newest first."""
        for code, series in reversed(self._series[blank.experiment].items()):
            if code != _code(blank) and blank.seed in series and series[blank.seed].ok:
                yield series

    def _fresh(self, blank: Record) -> Seeds:
        series = self._series[blank.experiment].get(_code(blank), {})
        return {seed: record for seed, record in series.items() if not record.verified}


def _code(record: Record, source: str = "own") -> Names:
    return source, record.task_code, record.method_code


def _repeats(earlier: Record, again: Record) -> bool:
    """A record that lacks one of today's metrics would leave a gap in a table."""
    complete = without_timings(again.metrics).keys() <= earlier.metrics.keys()
    return complete and agrees(earlier, again, TOLERANCE)


def _adopted(earlier: Record, blank: Record, witness: Record) -> Record:
    names = ("key", "task_code", "method_code", "task_label", "method_label", "profile")
    return replace(
        earlier,
        **{name: getattr(blank, name) for name in names},
        metrics=without_timings(earlier.metrics),
        verified=witness.key,
        finished=now(),
    )
