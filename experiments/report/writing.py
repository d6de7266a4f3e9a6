"""Writing a report's files, and checking them against their records."""

from pathlib import Path
from typing import NamedTuple

from ppdre.files import replacing

from ..sweep.published import PAPER
from ..sweep.records import Run, load_run, record_files
from . import render
from .excerpt import Excerpt
from .figures import draw_figures
from .layout import MEAN_RANKS, TABLES
from .leaderboard import Board, rank_methods
from .page import PAGE, Page, results_page
from .render import to_latex
from .results import Results
from .sheets import BRIEF, LEADERBOARD, TASK_ERRORS, Sheet, build_sheets
from .studies import STUDIES_PAGE, studies_page, study_records, without_studies
from .tables import Table, build_tables
from .validity import check_tasks

FORMATS = {"csv": render.to_csv, "md": render.to_markdown, "tex": to_latex}
TABLE_NAMES = (LEADERBOARD, BRIEF, TASK_ERRORS, *(spec.name for spec in TABLES), MEAN_RANKS)


class Report(NamedTuple):
    results: Results
    boards: list[Board]
    files: dict[Path, bytes]


def write_report(run: Run, folder: Path, excerpt: Excerpt | None = None) -> Report:
    """Replace the folder's report. A table or figure whose records are gone goes too."""
    report = _build(run, folder, excerpt)
    for path in _report_files(folder):
        if path.relative_to(folder) not in report.files:
            path.unlink()
    for name, content in report.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
    return report


def changed_files(run: Run, folder: Path, excerpt: Excerpt | None = None) -> list[Path]:
    """Return the files that a rebuild of the folder's report would change."""
    fresh = _build(run, folder, excerpt).files
    stored = {path.relative_to(folder): path.read_bytes() for path in _report_files(folder)}
    return sorted(name for name in {*fresh, *stored} if fresh.get(name) != stored.get(name))


def _build(whole: Run, folder: Path, excerpt: Excerpt | None) -> Report:
    run = without_studies(whole)
    results = Results(run.records)
    checks = check_tasks(Results(excerpt.whole) if excerpt else results)
    boards = rank_methods(results, [task for task, check in checks.items() if check.left_out])
    named = excerpt.named if excerpt else ()
    sheets = build_sheets(results, boards, named)
    shown: list[Table | Sheet] = [*sheets, *build_tables(run, checks)]
    figures = draw_figures(run.records, boards, named)
    texts = {
        f"{table.name}.{suffix}": convert(table)
        for table in shown
        for suffix, convert in FORMATS.items()
    }
    texts["cells.csv"] = render.cells_csv(whole.records)
    page = Page(
        results,
        boards,
        shown,
        figures,
        checks,
        studies=study_records(whole),
        paper=() if excerpt else load_run(folder / PAPER).records,
        is_excerpt=excerpt is not None,
        is_inner=folder.resolve().name == PAPER and bool(record_files(folder.resolve().parent)),
    )
    texts[PAGE] = results_page(page) if run.records else "# Results\n"
    if studies := studies_page(whole):
        texts[STUDIES_PAGE] = studies
        texts[PAGE] += f"\nThe [studies]({STUDIES_PAGE}) have a page of their own.\n"
    files = {Path(name): text.encode() for name, text in texts.items()}
    files |= {Path(f"figures/{name}.png"): png for name, png in figures.items()}
    return Report(results, boards, files)


def _report_files(folder: Path) -> list[Path]:
    names = [f"{name}.{suffix}" for name in TABLE_NAMES for suffix in FORMATS]
    patterns = [*names, "cells.csv", PAGE, STUDIES_PAGE, "figures/*.png"]
    return [path for pattern in patterns for path in folder.glob(pattern)]
