"""Dividing cells among a cluster's jobs, and sizing each job's request from the records."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .forecast import Cost

# Another seed may take longer than any so far, and a node may be slower.
TIME_FACTOR, MEMORY_FACTOR = 3, 1.5
# For starting Python, and for the warning that Slurm sends before a job's end.
SPARE_MINUTES, SPARE_GB = 10, 0.5
# A shorter job spends much of its time on imports.
SHORTEST_PACK_SECONDS = 120


class Request(NamedTuple):
    minutes: int
    memory_gb: int | None


class Pack(NamedTuple):
    """The cells of one job, by their index, and how long they should take."""

    cells: list[int]
    seconds: float


class Array(NamedTuple):
    request: Request
    packs: list[Pack]
    parallelism: int


def arrange(
    costs: Sequence[Cost | None],
    *,
    threads: int,
    most: Request,
    pack_minutes: float,
    max_size: int,
    parallelism: int,
    max_jobs: int | None = None,
) -> list[Array]:
    """Return job arrays that hold each cell once. One of unknown cost runs alone, at `most`.

    Under `max_jobs` they hold only that many jobs, the longest.
    """
    known = {i: cost for i, cost in enumerate(costs) if cost is not None}
    seconds = {i: cost.core_seconds / threads for i, cost in known.items()}
    length = min(
        60 * pack_minutes,
        60 * (most.minutes - SPARE_MINUTES) / TIME_FACTOR,
        max(sum(seconds.values()) / parallelism, SHORTEST_PACK_SECONDS),
    )
    unknown = sorted(set(range(len(costs))) - known.keys())
    jobs = [(most, Pack([index], max(length, SHORTEST_PACK_SECONDS))) for index in unknown]
    for pack in _packs(seconds, length):
        memory_mb = max(known[index].memory_mb for index in pack.cells)
        jobs.append((_request(pack.seconds, memory_mb, most), pack))
    by_request: dict[Request, list[Pack]] = defaultdict(list)
    for request, pack in jobs[:max_jobs]:
        by_request[request].append(pack)
    parts = [
        (request, packs[start : start + max_size])
        for request, packs in sorted(by_request.items(), reverse=True)
        for start in range(0, len(packs), max_size)
    ]
    # Slurm throttles each array alone, so they share the limit by their work, to end together.
    work = [sum(pack.seconds for pack in packs) + 1 for _, packs in parts]
    spare = max(parallelism - len(parts), 0)
    arrays = [
        Array(request, packs, 1 + int(spare * (own / sum(work))))
        for (request, packs), own in zip(parts, work, strict=True)
    ]
    # The largest goes first, so that a limit on a user's jobs shows before any share is given out.
    return sorted(arrays, key=lambda array: len(array.packs), reverse=True)


def _packs(seconds: dict[int, float], length: float) -> list[Pack]:
    packs: list[Pack] = []
    for index in sorted(seconds, key=seconds.__getitem__, reverse=True):
        if not packs or packs[-1].seconds + seconds[index] > length:
            packs.append(Pack([], 0.0))
        packs[-1] = Pack([*packs[-1].cells, index], packs[-1].seconds + seconds[index])
    return packs


def _request(seconds: float, memory_mb: float, most: Request) -> Request:
    """Round up to powers of two, since only equal requests can share an array."""
    minutes = _power_of_two(TIME_FACTOR * seconds / 60 + SPARE_MINUTES)
    memory_gb = _power_of_two(MEMORY_FACTOR * memory_mb / 1024 + SPARE_GB)
    return Request(min(minutes, most.minutes), most.memory_gb and min(memory_gb, most.memory_gb))


def _power_of_two(value: float) -> int:
    return 1 << (math.ceil(value) - 1).bit_length()
