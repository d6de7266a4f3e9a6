"""Merging a finished run into a published folder, without losing a record."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..sweep.record import CellId, Record, SweepError
from ..sweep.stale import STALE_FILE, Stale, is_stale, read_stale, write_stale
from ..sweep.store import (
    PLAN_FILE,
    Run,
    in_order,
    load_run,
    locked,
    record_files,
    replacing_records,
)
from .notes import unlike_configs
from .tables import Table
from .writing import write_report

MAX_LISTED = 5
REPLACE = "To drop the published records and publish this run alone, add --replace."


def publish(run: Run, source: Path, target: Path, replace: bool) -> tuple[list[Table], list[str]]:
    """Put the run's cells into `target`, and return its tables and an account of what changed.

    The other published cells stay, unless `replace` is set.
    """
    if run.pending or run.unavailable:
        raise SweepError(
            f"The run is not finished: {len(run.pending)} cells are pending and "
            f"{len(run.unavailable)} lack their data. See --status."
        )
    is_a_run = (target / PLAN_FILE).exists() or any((target / "records").glob("*/"))
    if is_a_run or target.resolve() == source.resolve():
        raise SweepError(f"{target} holds a run of its own. Publish to another folder.")
    new = {record.cell: record for record in run.records}
    with locked(target, "publish"):
        stale = read_stale(target)
        old, damage = _read_published(target)
        if damage and not replace:
            raise SweepError(
                f"Nothing was published, since these lines would be lost:{_listed(damage)}"
                f"Restore or delete them. {REPLACE}"
            )
        if not replace and (conflicts := list(_conflicts(old, new, stale))):
            raise SweepError(
                f"Nothing was published, since the run is unlike {target}:{_listed(conflicts)}"
                f"If a config is meant to change, list its method or task in {target / STALE_FILE} "
                f"and run all of its cells. {REPLACE}"
            )
        merged = new if replace else old | new
        left = _still_stale(stale, list(merged.values()))
        with replacing_records(target, in_order(merged.values())):
            if len(left) < len(stale):
                write_stale(target, list(left))
            tables = write_report(load_run(target), target)
    account = [*(f"Dropped: {line}" for line in damage), *_account(old, new, merged)]
    for entry in stale:
        account.append(
            f"Still stale: {left[entry]} records of {entry} are not from today's code and config."
            if entry in left
            else f"No longer stale, and taken off the list: {entry}."
        )
    return tables, account


def _read_published(folder: Path) -> tuple[dict[CellId, Record], list[str]]:
    """Return the records, and the place of each line that a merge could not keep."""
    records: dict[CellId, Record] = {}
    damage = []
    for path in record_files(folder):
        if path.suffix != ".jsonl":
            raise SweepError(f"{path} is not a file of published records. Move it elsewhere.")
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                record = Record.from_json(line)
            except ValueError:
                if line.strip():
                    damage.append(f"{path}, line {number}, is damaged.")
                continue
            if records.setdefault(record.cell, record) != record:
                damage.append(f"{path}, line {number}, is a second record of {record.cell}.")
    return records, damage


def _conflicts(
    old: dict[CellId, Record], new: dict[CellId, Record], stale: list[Stale]
) -> Iterator[str]:
    theirs, ours = ({record.profile for record in side.values()} for side in (old, new))
    if theirs and ours - theirs:
        yield f"Its profile is {_names(ours)}, and the published one is {_names(theirs)}."
        return
    for cell in filter(old.__contains__, new):
        if (changed := new[cell].config_changes(old[cell])) and not is_stale(old[cell], stale):
            yield f"{cell} would be overwritten with another {', '.join(changed)}."
    known = [line for side in (old, new) for line in unlike_configs(list(side.values()))]
    for who, what in unlike_configs(list((old | new).values())):
        if (who, what) not in known:
            yield f"The records of {who} would differ in {what}."


def _still_stale(stale: list[Stale], records: list[Record]) -> dict[Stale, int]:
    """Count for each entry the records that a sweep would run again, and drop those with none."""
    covered = [record for record in records if is_stale(record, stale)]
    keys = set()
    if covered:
        from ..sweep.current import current_cells

        with suppress(SweepError):  # a method or task that does not ship cannot be checked
            keys = {cell.blank.key for cell in current_cells(covered).cells.values()}
    behind = [record for record in covered if record.key not in keys]
    return {entry: count for entry in stale if (count := sum(map(entry.covers, behind)))}


def _account(
    old: dict[CellId, Record], new: dict[CellId, Record], merged: dict[CellId, Record]
) -> Iterator[str]:
    replaced = old.keys() & new.keys()
    kept = [record for cell, record in merged.items() if cell not in new]
    yield (
        f"Records: {len(new) - len(replaced)} added, {len(replaced)} replaced, {len(kept)} kept, "
        f"{len(old.keys() - merged.keys())} dropped."
    )
    if n_worse := sum(old[cell].ok and not new[cell].ok for cell in replaced):
        yield f"In {n_worse} cells a failure has replaced a result."


def _names(profiles: set[str]) -> str:
    return ", ".join(map(repr, sorted(profiles)))


def _listed(lines: list[str]) -> str:
    more = [f"And {len(lines) - MAX_LISTED} more."] * (len(lines) > MAX_LISTED)
    return "".join(f"\n- {line}" for line in lines[:MAX_LISTED] + more) + "\n"
