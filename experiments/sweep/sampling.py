"""Choosing which records to run again, within a budget of time."""

import random
from collections import defaultdict
from collections.abc import Callable

from .record import Record

# Every method comes first, then every task, and then ever finer groups.
STRATA = (
    ("method",),
    ("task",),
    ("method", "task"),
    ("method", "task", "setting"),
    ("cell",),
)
OVERHEAD_SECONDS = 0.1


def sample(
    records: list[Record],
    seconds: float,
    seed: int,
    prefer: Callable[[Record], bool] = lambda _: True,
) -> list[Record]:
    """Return records whose recorded times add up to at most `seconds`, spread widely.

    Within a group, the records that `prefer` accepts are tried first.
    """
    shuffled = sorted(random.Random(seed).sample(records, len(records)), key=prefer, reverse=True)
    chosen: list[Record] = []
    for names in STRATA:
        groups = defaultdict(list)
        for record in shuffled:
            groups[_group(record, names)].append(record)
        for record in chosen:
            groups.pop(_group(record, names), None)
        waiting = list(groups.values())
        reserved = sum(min(map(cost, group)) for group in waiting)
        for index, group in enumerate(waiting):
            cheapest = min(map(cost, group))
            # Half of the spare time is kept for the finer groups.
            allowance = cheapest + max(seconds - reserved, 0) / (len(waiting) - index) / 2
            reserved -= cheapest
            record = next(record for record in group if cost(record) <= allowance)
            if cost(record) <= seconds:
                chosen.append(record)
                seconds -= cost(record)
    return chosen


def cost(record: Record) -> float:
    return record.cpu_seconds + OVERHEAD_SECONDS


def _group(record: Record, names: tuple[str, ...]) -> tuple[object, ...]:
    return tuple(getattr(record, name) for name in names)
