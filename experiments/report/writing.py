"""Writing a report's files, publishing a run, and checking a published one."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ppdre.files import replacing

from ..sweep.record import SweepError
from ..sweep.store import Run, load_run, write_lines
from . import render
from .claims import write_results_page
from .figures import write_figures
from .layout import MEAN_RANKS, TABLES, grouped
from .notes import unlike_runs
from .tables import Table, build_tables

FORMATS = {"csv": render.to_csv, "md": render.to_markdown, "tex": render.to_latex}
TABLE_NAMES = (*(spec.name for spec in TABLES), MEAN_RANKS)


def write_report(run: Run, folder: Path) -> list[Table]:
    """Replace the folder's report. A table or figure whose records are gone goes too."""
    tables = build_tables(run)
    files = _build(run, tables)
    for path in _report_files(folder):
        if path.relative_to(folder) not in files:
            path.unlink()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
    return tables


def changed_files(run: Run, folder: Path) -> list[Path]:
    """Return the files that a rebuild of the folder's report would change."""
    fresh = _build(run, build_tables(run))
    stored = {path.relative_to(folder): path.read_bytes() for path in _report_files(folder)}
    return sorted(name for name in {*fresh, *stored} if fresh.get(name) != stored.get(name))


def publish(run: Run, source: Path, target: Path) -> list[Table]:
    """Copy the current records, a file per task, and build their report beside them."""
    if run.pending or run.unavailable:
        raise SweepError(
            f"The run is not finished: {len(run.pending)} cells are pending and "
            f"{len(run.unavailable)} lack their data. See --status."
        )
    if target.resolve() == source.resolve() or any((target / "records").glob("*/")):
        raise SweepError(f"{target} holds a run of its own. Publish to another folder.")
    by_task = grouped(run.records, lambda record: record.task)
    for task, records in by_task.items():
        write_lines(target / "records" / f"{task}.jsonl", (record.to_json() for record in records))
    for path in (target / "records").glob("*.jsonl"):
        if path.stem not in by_task:
            path.unlink()
    return write_report(load_run(target), target)


def _build(run: Run, tables: list[Table]) -> dict[Path, bytes]:
    with TemporaryDirectory() as name:
        draft = Path(name)
        for table in tables:
            for suffix, convert in FORMATS.items():
                (draft / f"{table.name}.{suffix}").write_bytes(convert(table).encode())
        (draft / "cells.csv").write_bytes(render.cells_csv(run.records).encode())
        write_figures(run.records, draft)
        page = write_results_page(run.records, draft)
        warnings = "".join(f"**{warning}**\n\n" for warning in unlike_runs(run.records))
        page.write_bytes(warnings.encode() + page.read_bytes())
        return {path.relative_to(draft): path.read_bytes() for path in _report_files(draft)}


def _report_files(folder: Path) -> list[Path]:
    names = [f"{name}.{suffix}" for name in TABLE_NAMES for suffix in FORMATS]
    patterns = [*names, "cells.csv", "results.md", "figures/*.png"]
    return [path for pattern in patterns for path in folder.glob(pattern)]
