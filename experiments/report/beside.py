"""Setting a user's run beside the published one."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import yaml

from ..sweep import published
from ..sweep.agreement import agrees
from ..sweep.record import REFERENCE_METHODS, CellId, Record, SweepError
from ..sweep.stale import Stale, is_stale, read_stale
from ..sweep.store import Run, in_order, load_run


def with_published(run: Run, folder: Path) -> tuple[Run, list[str]]:
    """Add the published records of the run's settings and seeds, and return remarks on them."""
    if folder.resolve() == published.FOLDER.resolve():
        raise SweepError(f"{folder} is the published run. Name a run of your own.")
    everything = load_run(published.FOLDER).records
    _check_profile(run.records, everything)
    draws = {_draw(record): record for record in run.records}
    theirs = [record for record in everything if _draw(record) in draws]
    if not theirs:
        raise SweepError("The published run has none of this run's settings and seeds.")
    stale = read_stale(published.FOLDER)
    remarks = list(dict.fromkeys(_stale_remarks(theirs, stale)))
    theirs = [record for record in theirs if not is_stale(record, stale)]
    _check_settings(run.records, theirs)
    timed = yaml.safe_load((files("ppdre.configs") / "config.yaml").read_bytes())["timed_tasks"]
    if any(record.task in timed for record in theirs):
        remarks.append("Left out the published timings, which come from another run.")
    by_cell = {record.cell: record for record in theirs if record.task not in timed}
    if not by_cell:
        raise SweepError(" ".join(["No published record can stand beside this run.", *remarks]))

    changed, vouched = _compare_reruns(run.records, by_cell)
    ours = [_as_yours(record) if record.method in changed else record for record in run.records]
    merged = {record.cell: record for record in ours}
    for cell, record in by_cell.items():
        # The rerun shows that both versions of the task's code draw and score alike.
        code = draws[_draw(record)].task_code if record.task in vouched else record.task_code
        merged[cell] = replace(record, task_code=code)
    if any(r.task_code != draws[_draw(r)].task_code for r in map(merged.__getitem__, by_cell)):
        remarks.append(
            "Add the method unweighted to your run, to check that its tasks draw and score as "
            "the published ones did."
        )
    if n_alone := len({draw[:2] for draw in draws} - {cell[:2] for cell in by_cell}):
        remarks.append(f"{n_alone} settings of this run have no published record beside them.")
    remarks.append(f"{len(by_cell)} of the {len(merged)} records are published ones.")
    return replace(run, records=in_order(merged.values())), remarks


def _draw(record: Record) -> tuple[str, str, int]:
    return record.task, record.setting, record.seed


def _check_profile(ours: list[Record], theirs: list[Record]) -> None:
    if not theirs:
        raise SweepError(f"There is no published run in {published.FOLDER}.")
    wanted = theirs[0].profile
    if other := sorted({record.profile for record in ours} - {wanted}):
        raise SweepError(
            f"This run has the profile {other[0]}, and the published one has {wanted}. "
            f"Run your cells with profile={wanted}."
        )


def _check_settings(ours: list[Record], theirs: list[Record]) -> None:
    draws = {_draw(record): record for record in theirs}
    for record in ours:
        other = replace(draws.get(_draw(record), record), estimator=record.estimator)
        if changes := record.config_changes(other):
            raise SweepError(
                f"This run is unlike the published one: {record.task} [{record.setting}] has "
                f"another {', '.join(changes)}. Run your cells with the task's own config."
            )


def _stale_remarks(theirs: list[Record], stale: list[Stale]) -> Iterator[str]:
    for entry in stale:
        if any(map(entry.covers, theirs)):
            yield f"Left out the published records of {entry}, which are stale: {entry.reason}"


def _compare_reruns(ours: list[Record], theirs: dict[CellId, Record]) -> tuple[set[str], set[str]]:
    """Return the methods that differ from the published ones, and the tasks where one agrees."""
    changed, vouched = set(), set()
    for own in ours:
        if other := theirs.get(own.cell):
            if not own.config_changes(other) and agrees(other, own):
                vouched.add(own.task)
            elif own.method not in REFERENCE_METHODS:
                changed.add(own.method)
            elif own.ok and other.ok:
                raise SweepError(
                    f"This run is unlike the published one: {own.cell} has other metrics, so the "
                    "task draws or scores differently. Run the other methods too, and report "
                    "without --with-published."
                )
    return changed, vouched


def _as_yours(record: Record) -> Record:
    label = f"{record.method_label or record.method} (yours)"
    return replace(record, method=f"{record.method}[yours]", method_label=label)
