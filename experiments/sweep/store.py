"""A run's folder: its records, and the plan that says which of them are current."""

import json
import logging
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ppdre.files import replacing

from .record import FORMAT_VERSION, CellId, Record, SweepError

log = logging.getLogger(__name__)


class Planned(NamedTuple):
    """The key of the record that a cell should have or, with none, why it cannot run."""

    key: str | None
    unavailable: str | None = None


Plan = dict[CellId, Planned]


@dataclass(frozen=True)
class Run:
    """What a folder holds: at most one record per cell, in a fixed order."""

    records: list[Record]
    pending: list[CellId]
    unavailable: dict[CellId, str]
    superseded: list[Record]


def load_run(folder: Path) -> Run:
    """Take for each cell the record that the latest sweep asked for, or else the newest."""
    plan = read_plan(folder)
    every = read_records(folder)
    current = {}
    for record in every:
        if plan.get(record.cell, Planned(None)).key in (None, record.key):
            current[record.cell] = record
    absent = {cell: planned for cell, planned in plan.items() if cell not in current}
    return Run(
        records=sorted(current.values(), key=lambda record: natural_order(record.cell)),
        pending=[cell for cell, planned in absent.items() if planned.key],
        unavailable={cell: p.unavailable for cell, p in absent.items() if p.unavailable},
        superseded=[record for record in every if current.get(record.cell) is not record],
    )


def natural_order(names: Iterable[object]) -> list[list[str | float]]:
    """Return a sort key under which "d=2" comes before "d=10"."""
    return [
        [float(part) if index % 2 else part for index, part in enumerate(parts)]
        for parts in (re.split(r"(\d+(?:\.\d+)?)", str(name)) for name in names)
    ]


def read_records(folder: Path) -> list[Record]:
    """Return every readable record, oldest first."""
    paths = sorted((folder / "records").rglob("[!.]*.json*"))
    records = [record for path in paths for record in read_file(path)]
    return sorted(records, key=lambda record: record.finished)


def read_file(path: Path) -> list[Record]:
    """Return the records of a file, one a line. A damaged one counts as missing."""
    records = []
    for line in path.read_bytes().splitlines() or [b""]:
        try:
            records.append(Record.from_json(line))
        except ValueError:
            log.warning("Ignoring a damaged record in %s; the next sweep runs it again.", path)
        except SweepError as error:
            raise SweepError(f"{path}: {error}") from None
    return records


def record_path(folder: Path, record: Record) -> Path:
    # With the key in the name, a run under another config overwrites nothing.
    setting = re.sub(r"[^\w=,.-]", "_", record.setting)[:80]
    name = f"{record.method}-{setting}-seed{record.seed}-{record.key}.json"
    return folder / "records" / record.task / name


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def read_plan(folder: Path) -> Plan:
    path = folder / "plan.jsonl"
    if not path.exists():
        return {}
    try:
        _header, *rows = map(json.loads, path.read_bytes().splitlines())
        return {CellId(*row[:4]): Planned(*row[4:]) for row in rows}
    except (TypeError, ValueError):
        log.warning("Ignoring the damaged %s; the next sweep writes it again.", path)
        return {}


def update_plan(folder: Path, plan: Plan, whole_tasks: Collection[str]) -> None:
    """Add to the folder's plan. It forgets earlier cells of the tasks now planned whole."""
    kept = {cell: p for cell, p in read_plan(folder).items() if cell.task not in whole_tasks}
    merged = kept | plan
    rows = [[*cell, *merged[cell]] for cell in sorted(merged, key=natural_order)]
    write_lines(folder / "plan.jsonl", map(json.dumps, [{"format_version": FORMAT_VERSION}, *rows]))
