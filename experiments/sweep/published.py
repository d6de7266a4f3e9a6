"""The published run, which a checkout and the installed package both hold."""

from collections.abc import Collection
from pathlib import Path

from .record import Record
from .store import read_file, record_files

FOLDER = Path(__file__).parents[2] / "results" / "published"
PROFILE = "standard"


def published_records(tasks: Collection[str]) -> list[Record]:
    files = (path for path in record_files(FOLDER) if path.stem in tasks)
    return [record for path in files for record in read_file(path)]
