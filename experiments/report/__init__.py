"""The `ppdre-report` command: tables and figures from records. It never fits."""

from pathlib import Path

import click

from ppdre.files import described

from ..sweep.record import Record, SweepError
from ..sweep.store import INCOMING_FILE, Run, load_run


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--status", is_flag=True, help="Show the sweep's progress, and write nothing.")
@click.option("--check", is_flag=True, help="Fail if a rebuild would change the report.")
@click.option(
    "--publish",
    "target",
    type=click.Path(file_okay=False, path_type=Path),
    help="Merge a finished run's records into this folder, and write the report there.",
)
@click.option("--replace", is_flag=True, help="With --publish, drop all that was published before.")
@click.option("--with-published", is_flag=True, help="Add the published rows of the same settings.")
def main(
    folder: Path,
    status: bool,
    check: bool,
    target: Path | None,
    replace: bool,
    with_published: bool,
) -> None:
    """Write the report of the records in FOLDER, such as results/quick, and summarise it."""
    if status + check + (target is not None) > 1:
        raise click.UsageError("Give only one of --status, --check and --publish.")
    if replace and target is None:
        raise click.UsageError("--replace goes with --publish.")
    if with_published and (status or target):
        raise click.UsageError("--with-published goes with neither --status nor --publish.")
    try:
        run, remarks = load_run(folder), list[str]()
        if not run.records and not (status and (run.pending or run.unavailable)):
            raise SweepError(_explain_empty(run, folder))
        own = run.records if with_published else []
        if with_published:
            from . import beside

            run, remarks = beside.with_published(run, folder)
        if status:
            from .status import describe_status

            click.echo(describe_status(run, folder.resolve().name))
        elif check:
            _check(run, folder, claims=not with_published)
        else:
            _write(run, folder, target, replace, own)
        for remark in remarks:
            click.echo(remark, err=True)
    except ModuleNotFoundError as error:
        raise click.ClickException(f"{error}. Install ppdre with its extra `bench`.") from error
    except (SweepError, OSError) as error:
        raise click.ClickException(described(error)) from error


def _explain_empty(run: Run, folder: Path) -> str:
    runs = [str(path.parent) for path in sorted(folder.glob("*/records"))]
    hints = [f"Name one run: {', '.join(runs)}."] if runs else []
    return " ".join([f"{folder} has no records.", *hints, *dict.fromkeys(run.unavailable.values())])


def _check(run: Run, folder: Path, claims: bool) -> None:
    from .writing import changed_files

    if (folder / INCOMING_FILE).exists():
        raise SweepError(f"Publishing to {folder} was interrupted. Publish again to finish it.")
    if changed := changed_files(run, folder, claims):
        raise SweepError(
            f"A rebuild from the records changes {', '.join(map(str, changed))}. "
            f"If that is meant, run: ppdre-report {folder}"
        )
    click.echo(f"The report in {folder} matches its {len(run.records)} records.")


def _write(run: Run, folder: Path, target: Path | None, replace: bool, own: list[Record]) -> None:
    """A run that stands beside the published one has its `own` methods marked, and no verdicts."""
    from .publishing import publish
    from .summary import summarize
    from .writing import write_report

    if target is None:
        report, account = write_report(run, folder, claims=not own), list[str]()
    else:
        report, account = publish(run, folder, target, replace)
        run = load_run(target)
    click.echo("\n".join([summarize(run, report, target or folder, own), *account]))
