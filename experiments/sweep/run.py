"""A sweep from start to end."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from .cells import Cell, expand
from .forecast import Forecast
from .launch import launch
from .options import Options
from .published import published_records
from .record import CellId, Record, SweepError
from .resume import find_done, longest_first
from .selection import Selection, select
from .store import Planned, locked, read_records, record_path, update_plan, write_lines
from .vouching import Vouching

log = logging.getLogger(__name__)

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def prepare(overrides: Sequence[str], config_dir: Path | None) -> tuple[Selection, Options]:
    try:
        selection = select(overrides, config_dir)
        options = Options.of(selection)
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        raise SweepError(_explain(error)) from error
    # Before any method is imported, and inherited by every worker.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(options.threads)))
    return selection, options


def sweep(overrides: Sequence[str], config_dir: Path | None = None) -> bool:
    """Run the selected cells that have no record, and tell whether all of them are now ok."""
    selection, options = prepare(overrides, config_dir)
    cells, unavailable = expand(selection, options)
    reasons = dict.fromkeys(unavailable.values())
    if not cells:
        reason = " ".join(reasons) or "These methods sit out these tasks."
        raise SweepError(f"Nothing to run. {reason}")
    for message in reasons:
        log.warning("Left out: %s", message)

    records = read_records(options.folder)
    done = find_done(cells, records, options)
    _record_plan(selection, options.folder, cells, done, unavailable)
    if options.skip_timed:
        log.info("Leaving out %d timed cells.", sum(cell.timed for cell in cells))
        cells = [cell for cell in cells if not cell.timed]
    waiting = [cell for cell in cells if cell.blank.cell not in done]
    n_done = len(cells) - len(waiting)
    log.info("%d cells: %d already recorded, %d to run.", len(cells), n_done, len(waiting))
    _explain_stale(waiting, records, options)
    if options.plan_only:
        return True
    if waiting:
        done |= _run(waiting, records, selection, options)
    results = [done[cell.blank.cell] for cell in cells if cell.blank.cell in done]
    return _summarize(len(cells), results, selection.folder)


def _run(
    waiting: list[Cell], records: list[Record], selection: Selection, options: Options
) -> dict[CellId, Record]:
    """Return the new record of each cell that gets one."""
    published = published_records(selection.profile["id"], {c.blank.task for c in waiting})
    seen = {record.key: record.finished for record in records}
    keys = {cell.blank.key for cell in waiting}

    def run(cells: list[Cell], known: list[Record]) -> list[Record]:
        if not cells:
            return known
        forecast = Forecast(known, published)
        ordered = longest_first(cells, forecast, selection.config.slowest_first)
        launch(ordered, seen, selection.config, options)
        return read_records(options.folder)

    def new(known: list[Record]) -> dict[CellId, Record]:
        return {r.cell: r for r in known if r.key in keys and r.finished != seen.get(r.key)}

    if options.reuse == "verified" and not options.force:
        if probes := Vouching(waiting, records, published).probes():
            log.info("First %d cells run again, to see whether earlier records hold.", len(probes))
        records = run(probes, records)
        probed = new(records)
        waiting = [cell for cell in waiting if cell.blank.cell not in probed]
        reused = {r.cell: r for r in Vouching(waiting, records, published).reusable()}
        for record in reused.values():
            write_lines(record_path(options.folder, record), [record.to_json()])
        records += reused.values()
        waiting = [cell for cell in waiting if cell.blank.cell not in reused]
        log.info("%d records are verified and reused, and %d to run.", len(reused), len(waiting))
    return new(run(waiting, records))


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


def _explain_stale(waiting: list[Cell], records: list[Record], options: Options) -> None:
    recorded = {record.cell for record in records if record.ok}
    keys = {record.key for record in records}
    stale = [c for c in waiting if c.blank.cell in recorded and c.blank.key not in keys]
    if stale and options.reuse != "verified":
        log.info(
            "%d of these (%s) have records of other code, config or data. They are kept, but "
            "count only with reuse=verified, same_config or any.",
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
