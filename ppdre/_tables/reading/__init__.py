"""The one reader of users' files."""

import re
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from .options import FileFormat as FileFormat
from .options import ReadError as ReadError
from .options import as_texts
from .options import tidy as tidy
from .sheet import Sheet as Sheet
from .sources import read_sheet as read_sheet
from .typed import Selection as Selection
from .typed import typed_frame as typed_frame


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
        for each in (error, *error.others):
            each.remedy = _with_keywords(each.remedy)
        raise


def _with_keywords(remedy: str) -> str:
    worded = re.sub("--([a-z-]+)", lambda flag: flag[1].replace("-", "_") + ":", remedy)
    return re.sub(
        "na: (.* na: .*)(?= if they)", lambda m: f"na: [{m[1].replace(' na:', ',')}]", worded
    )
