"""`make verify`: does today's code still give the published numbers?"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from ppdre.files import described

from .bench import log_to_stderr
from .sweep import published
from .sweep.agreement import TOLERANCE, gaps, revisions_to_raise
from .sweep.current import Current, current_cells
from .sweep.launch import launch
from .sweep.provenance import machine
from .sweep.record import CellId, Record, SweepError
from .sweep.revisions import stale_parts
from .sweep.sampling import cost, sample
from .sweep.store import load_run

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.argument("folder", type=FOLDER, default=published.FOLDER)
@click.option("--minutes", type=click.FloatRange(0), default=10, help="Core-minutes to spend.")
@click.option("--seed", default=0, help="Chooses the sample.")
@click.option("--tolerance", type=click.FloatRange(0), default=TOLERANCE, help="Relative.")
@click.option("--method", "methods", multiple=True, help="Only this method. May be repeated.")
@click.option("--task", "tasks", multiple=True, help="Only this task. May be repeated.")
@click.option("--jobs", default=-1, help="Cells at a time; -1 for one per core.")
def main(
    folder: Path,
    minutes: float,
    seed: int,
    tolerance: float,
    methods: tuple[str, ...],
    tasks: tuple[str, ...],
    jobs: int,
) -> None:
    """Run a sample of the cells in FOLDER again, and fail if a metric has moved.

    FOLDER is the published run by default. Stale records are left out, and a difference from a
    record of another kind of processor is shown but excused.
    """
    log_to_stderr()
    try:
        records = _fresh_records(folder, methods, tasks)
        if not records:
            return
        with TemporaryDirectory() as scratch:
            current = current_cells(records, [f"results_dir={scratch}", f"jobs={jobs}"])
            compared, faults = records, dict(_config_faults(records, current))
            if not faults:
                compared = _choose(records, current, minutes, seed)
                faults = _judge(_run_again(compared, current), tolerance)
    except (SweepError, OSError) as error:
        raise click.ClickException(described(error)) from error
    if faults:
        listed = "".join(f"\n- {fault}" for fault in dict.fromkeys(faults.values()))
        advice = revisions_to_raise(compared, [r for r in compared if r.cell in faults])
        raise click.ClickException(
            f"Today's code and packages do not give the recorded results:{listed}\n{advice}"
        )


def _fresh_records(folder: Path, methods: tuple[str, ...], tasks: tuple[str, ...]) -> list[Record]:
    records = [record for record in load_run(folder).records if record.ok]
    for kind, names in (("method", methods), ("task", tasks)):
        if absent := set(names) - {getattr(record, kind) for record in records}:
            raise SweepError(f"{folder} has no such record of {kind} {', '.join(sorted(absent))}.")
        records = [record for record in records if not names or getattr(record, kind) in names]
    if not records:
        raise SweepError(f"{folder} has no successful records.")
    fresh = [record for record in records if not stale_parts(record)]
    click.echo(f"Of {len(records)} records, {len(records) - len(fresh)} are left out as stale.")
    return fresh


def _config_faults(records: list[Record], current: Current) -> Iterator[tuple[CellId, str]]:
    """Comparing configs costs nothing, so it covers every record."""
    for record in records:
        who = f"{record.method} on {record.task}"
        if cell := current.cells.get(record.cell):
            if changes := record.config_changes(cell.blank):
                yield record.cell, f"{who} now has another {', '.join(changes)}."
        elif record.cell not in current.unavailable:
            yield record.cell, f"{who} no longer has the setting {record.setting}."


def _choose(records: list[Record], current: Current, minutes: float, seed: int) -> list[Record]:
    runnable = [record for record in records if record.cell in current.cells]
    if len(runnable) < len(records):
        click.echo(f"Skipping {len(records) - len(runnable)} whose data is absent.")
    chosen = sample(runnable, 60 * minutes, seed, prefer=_made_on_this_processor)
    if not chosen:
        raise SweepError(f"No cell has its data and fits in {minutes:g} minutes.")
    click.echo(f"Running {len(chosen)} again, for {sum(map(cost, chosen)) / 60:.1f} core-minutes.")
    for kind in ("method", "task"):
        if missed := {getattr(r, kind) for r in records} - {getattr(r, kind) for r in chosen}:
            click.echo(f"The sample leaves out {kind} {', '.join(sorted(missed))}.")
    return sorted(chosen, key=cost, reverse=True)


def _made_on_this_processor(record: Record) -> bool:
    return record.machine.get("processor") == machine()["processor"]


def _run_again(chosen: list[Record], current: Current) -> list[tuple[Record, Record | None]]:
    cells = [current.cells[record.cell] for record in chosen]
    launch(cells, {}, current.selection.config, current.options, chosen)
    again = {record.cell: record for record in load_run(current.options.folder).records}
    return [(record, again.get(record.cell)) for record in chosen]


def _judge(pairs: list[tuple[Record, Record | None]], tolerance: float) -> dict[CellId, str]:
    """Return the faults, and print the differences that only the processor can explain."""
    faults, n_excused, largest = {}, 0, (0.0, "")
    for record, new in pairs:
        if new is None or not new.ok:
            faults[record.cell] = f"{record.cell} gave no result. {new.reason if new else ''}"
            continue
        moved = []
        for name, gap in gaps(record, new).items():
            largest = max(largest, (gap, f", in {name} of {record.cell}" if gap else ""))
            if gap > tolerance:
                was, now = record.metrics[name], new.metrics.get(name, "missing")
                moved.append(f"{name} was {was} and is {now}")
        if not moved:
            continue
        change = f"{record.cell}: {'; '.join(moved)}."
        if _made_on_this_processor(record):
            faults[record.cell] = change
        else:
            n_excused += 1
            processor = record.machine.get("processor")
            click.echo(f"Excused: {change} Its record is from another processor, {processor}.")
    click.echo(f"The largest relative difference is {largest[0]:.2g}{largest[1]}.")
    if not faults:
        agreeing = f"{len(pairs) - n_excused} of" if n_excused else "All"
        click.echo(
            f"{agreeing} {len(pairs)} cells agree with their records to within {tolerance:g}."
        )
    return faults


if __name__ == "__main__":
    main()
