"""Deciding which cells still have to run, and in what order."""

from collections import defaultdict
from collections.abc import Sequence

from .cells import Cell
from .forecast import Forecast
from .options import Options
from .record import CellId, Record


def find_done(cells: list[Cell], records: list[Record], options: Options) -> dict[CellId, Record]:
    """Return the earlier record that stands for each cell that need not run again."""
    if options.force:
        return {}
    earlier = defaultdict(list)
    for record in reversed(records):
        earlier[record.cell].append(record)
    done = {}
    for cell in cells:
        blank = cell.blank
        exact = [record for record in earlier[blank.cell] if record.answers(blank)][:1]
        usable = [record for record in exact if _settled(record, options)] + [
            record for record in earlier[blank.cell] if _tolerated(record, blank, options.reuse)
        ]
        if usable:
            done[blank.cell] = usable[0]
    return done


def longest_first(cells: list[Cell], forecast: Forecast, slowest: Sequence[str]) -> list[Cell]:
    """Order by the records so far. Methods without any go ahead, by the list `slowest`."""
    place = {method: index for index, method in enumerate(slowest)}

    def priority(cell: Cell) -> tuple[bool, float, bool]:
        cost = forecast.cost(cell.blank.cell)
        length = place.get(cell.blank.method, -1) if cost is None else -cost.core_seconds
        return cost is not None, length, not cell.timed

    largest_first = reversed(cells)  # a task lists its largest setting last
    return sorted(largest_first, key=priority)


def _settled(record: Record, options: Options) -> bool:
    """A failure stands, unless the cell was killed from outside or now has other limits."""
    return record.ok or not (
        options.retry_failed or record.interrupted or record.limits != options.limits
    )


def _tolerated(record: Record, wanted: Record, reuse: str) -> bool:
    same_config = record.experiment == wanted.experiment
    return record.ok and (reuse == "any" or (reuse == "same_config" and same_config))
