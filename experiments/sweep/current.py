"""What today's configs and code make of cells that have been recorded before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .cells import Cell, expand
from .options import Options
from .record import CellId, Record, SweepError
from .run import prepare
from .selection import Selection


@dataclass(frozen=True)
class Current:
    """A recorded cell that is in neither `cells` nor `unavailable` has left the configs."""

    selection: Selection
    options: Options
    cells: dict[CellId, Cell]
    unavailable: dict[CellId, str]


def current_cells(
    records: list[Record], overrides: Sequence[str] = (), config_dir: Path | None = None
) -> Current:
    profiles = sorted({record.profile for record in records})
    if len(profiles) != 1:
        raise SweepError(f"The records must have one profile; got {profiles}.")
    tasks, methods = ({getattr(r, kind) for r in records} for kind in ("task", "method"))
    lists = [f"task={sorted(tasks)}", f"method={sorted(methods)}", f"profile={profiles[0]}"]
    selection, options = prepare([*lists, *overrides], config_dir)
    # A method that now sits a task out can still be run on it.
    everything: dict[str, object] = {"skip": [], "method_settings": {}}
    entries = {task: entry | everything for task, entry in selection.profile["tasks"].items()}
    whole = replace(selection, profile=selection.profile | {"tasks": entries})
    current = Current(selection, options, {}, {})
    for task in selection.tasks:
        seeds = sorted({record.seed for record in records if record.task == task["id"]})
        cells, unavailable = expand(replace(whole, tasks=[task], seeds=seeds), options)
        current.cells.update((cell.blank.cell, cell) for cell in cells)
        current.unavailable.update(unavailable)
    return current
