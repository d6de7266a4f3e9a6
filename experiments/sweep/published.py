"""The published run, which a checkout and the installed package both hold."""

from collections.abc import Collection
from pathlib import Path

from .records import Record, read_file, record_files

FOLDER = Path(__file__).parents[2] / "results" / "published"
PROFILE = "standard"
# The run of the four tables at the paper's size is published in a folder of this name, inside.
PAPER = "paper"
# The profiles with the published grids, whose costs can be scaled from the published ones.
SAME_GRIDS = (PROFILE, PAPER)


def published_records(tasks: Collection[str] | None = None) -> list[Record]:
    files = (path for path in record_files(FOLDER) if tasks is None or path.stem in tasks)
    return [record for path in files for record in read_file(path)]
