"""A sweep from start to end."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from .cells import Cell, expand
from .launch import launch
from .options import Options
from .record import CellId, Record, SweepError
from .resume import find_done, longest_first
from .selection import Selection, select
from .store import Planned, locked, read_records, update_plan

log = logging.getLogger(__name__)

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def sweep(overrides: Sequence[str], config_dir: Path | None = None) -> bool:
    """Run the selected cells that have no record, and tell whether all of them are now ok."""
    try:
        selection = select(overrides, config_dir)
        options = Options.of(selection)
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        raise SweepError(_explain(error)) from error
    # Before any method is imported, and inherited by every worker.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(options.threads)))
    cells, unavailable = expand(selection, options)
    for message in dict.fromkeys(unavailable.values()):
        log.warning("Left out: %s", message)

    records = read_records(options.folder)
    done = find_done(cells, records, options)
    _record_plan(selection, options.folder, cells, done, unavailable)
    waiting = [cell for cell in cells if cell.blank.cell not in done]
    log.info("%d cells: %d already recorded, %d to run.", len(cells), len(done), len(waiting))
    _explain_stale(waiting, records)
    if options.plan_only:
        return True
    seen = {record.key: record.finished for record in records}
    if waiting:
        ordered = longest_first(waiting, records, selection.config.slowest_first)
        launch(ordered, seen, selection.config, options)
        keys = {cell.blank.key for cell in waiting}
        for record in read_records(options.folder):
            if record.key in keys and record.finished != seen.get(record.key):
                done[record.cell] = record
    return _summarize(len(cells), list(done.values()), selection.folder)


def _explain(error: Exception) -> str:
    cause = error.__cause__ if isinstance(error, HydraException) else None
    return f"{error}\n{cause or ''}".strip()


def _record_plan(
    selection: Selection,
    folder: Path,
    cells: list[Cell],
    done: dict[CellId, Record],
    unavailable: dict[CellId, str],
) -> None:
    plan = {cell: Planned(None, message) for cell, message in unavailable.items()}
    for cell in cells:
        plan[cell.blank.cell] = Planned(done.get(cell.blank.cell, cell.blank).key)
    with locked(folder, "plan"):
        whole = [] if selection.narrowed else [task["id"] for task in selection.tasks]
        update_plan(folder, plan, whole)


def _explain_stale(waiting: list[Cell], records: list[Record]) -> None:
    recorded = {record.cell for record in records if record.ok}
    keys = {record.key for record in records}
    stale = [c for c in waiting if c.blank.cell in recorded and c.blank.key not in keys]
    if stale:
        log.info(
            "%d of these (%s) have records of other code, config or data. They are kept, but "
            "count only with reuse=same_config or reuse=any.",
            len(stale),
            ", ".join(dict.fromkeys(cell.blank.method for cell in stale)),
        )


def _summarize(n_cells: int, records: list[Record], folder: Path) -> bool:
    failed = [record for record in records if not record.ok]
    for record in failed:
        log.error("%s: %s. %s", record.cell, record.status, record.reason)
    n_ok, n_missing = len(records) - len(failed), n_cells - len(records)
    log.info("%d ok, %d failed, %d without a record.", n_ok, len(failed), n_missing)
    if failed:
        log.info("To run the failed cells again, add retry_failed=true.")
    log.info("For the tables: ppdre-report %s", folder)
    return n_ok == n_cells
