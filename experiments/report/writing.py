"""Writing a report's files, and checking them against their records."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ppdre.files import replacing

from ..sweep.stale import Stale, read_stale
from ..sweep.store import Run
from . import render
from .claims import write_results_page
from .figures import write_figures
from .layout import MEAN_RANKS, TABLES
from .notes import unlike_runs
from .tables import Table, build_tables

FORMATS = {"csv": render.to_csv, "md": render.to_markdown, "tex": render.to_latex}
TABLE_NAMES = (*(spec.name for spec in TABLES), MEAN_RANKS)


def write_report(run: Run, folder: Path) -> list[Table]:
    """Replace the folder's report. A table or figure whose records are gone goes too."""
    tables = build_tables(run)
    files = _build(run, tables, read_stale(folder))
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
    fresh = _build(run, build_tables(run), read_stale(folder))
    stored = {path.relative_to(folder): path.read_bytes() for path in _report_files(folder)}
    return sorted(name for name in {*fresh, *stored} if fresh.get(name) != stored.get(name))


def _build(run: Run, tables: list[Table], stale: list[Stale]) -> dict[Path, bytes]:
    with TemporaryDirectory() as name:
        draft = Path(name)
        for table in tables:
            for suffix, convert in FORMATS.items():
                (draft / f"{table.name}.{suffix}").write_bytes(convert(table).encode())
        (draft / "cells.csv").write_bytes(render.cells_csv(run.records).encode())
        write_figures(run.records, draft)
        page = write_results_page(run.records, draft, stale)
        warnings = "".join(f"**{warning}**\n\n" for warning in unlike_runs(run.records))
        page.write_bytes(warnings.encode() + page.read_bytes())
        return {path.relative_to(draft): path.read_bytes() for path in _report_files(draft)}


def _report_files(folder: Path) -> list[Path]:
    names = [f"{name}.{suffix}" for name in TABLE_NAMES for suffix in FORMATS]
    patterns = [*names, "cells.csv", "results.md", "figures/*.png"]
    return [path for pattern in patterns for path in folder.glob(pattern)]
