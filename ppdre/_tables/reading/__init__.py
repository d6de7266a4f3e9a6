"""The one reader of users' CSV, TSV and Parquet files."""

import re
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from .sheet import FileFormat, ReadError, Sheet, as_texts
from .sources import read_sheet, tidy
from .typed import Selection, typed_frame

__all__ = [
    "FileFormat",
    "ReadError",
    "Selection",
    "Sheet",
    "read_sheet",
    "read_table",
    "tidy",
    "typed_frame",
]


def read_table(
    path: str | PathLike[str],
    *,
    ignore: Collection[str] = (),
    categories: Collection[str] = (),
    numbers: Collection[str] = (),
    **file_format: Any,
) -> pd.DataFrame:
    """Read a file into typed columns. `file_format` holds the fields of `FileFormat`.

    Messages name these keywords, where the command's name its flags.
    """
    try:
        sheet = read_sheet(Path(path), FileFormat(**file_format))
        selection = Selection((), *map(as_texts, (ignore, categories, numbers)))
        selection.check([sheet])
        return typed_frame(sheet, selection)
    except ReadError as error:
        remedy = re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_") + ":", error.remedy)
        raise ReadError(error.problem, remedy) from None
