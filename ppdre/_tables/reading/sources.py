"""Opens a file of any format, each by one call to a library."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
from pandas.io.common import get_handle

from ...files import naming
from ..encoding.problems import listed
from ..encoding.recognition import FEW_LEVELS
from .options import FileFormat, ReadError, tidy
from .patterns import THREE_DECIMALS
from .sheet import Sheet
from .text import parse

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LABELLED = (".dta", ".sav", ".zsav")
UNREAD = (".json", ".jsonl", ".feather", ".arrow", ".pkl", ".rds", ".sas7bdat")


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in PARQUET


def read_sheet(path: Path, form: FileFormat) -> Sheet:
    """Read every cell. A row with too few or too many is refused, never padded or shifted."""
    suffix = path.suffix.lower()
    if is_parquet(path):
        with parquet(path) as dataset:
            return Sheet.of(path, form, dataset.to_table())
    if suffix in UNREAD:
        raise ReadError(f"{path}: {suffix} files are not read.", "Save it as CSV or Parquet.")
    read = _workbook if suffix in WORKBOOKS else _labelled if suffix in LABELLED else _text
    with naming(path):
        return read(path, form)


@contextmanager
def parquet(path: Path) -> Iterator[ds.Dataset]:
    """Open a file, or a folder's parts in the order of their numbers."""
    with naming(path), _opening(path, "Parquet file"):
        path.stat()
        found = ds.dataset(path.resolve(), partitioning="hive" if path.is_dir() else None)
        parts = sorted(
            found.get_fragments(), key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.path)
        )
        schemas = [part.physical_schema for part in parts]
        if len({frozenset(schema.names) for schema in schemas}) != 1:
            raise ReadError(f"{path} must hold Parquet parts that all have the same columns.")
        schema = pa.unify_schemas([*schemas, found.schema], promote_options="permissive")
        yield ds.FileSystemDataset(parts, schema, found.format, found.filesystem)


@contextmanager
def _opening(path: Path, kind: str, extra: str = "") -> Iterator[None]:
    """Each library has its own errors for a damaged file."""
    try:
        yield
    except ImportError:
        raise ReadError(f"{path} needs a library.", f"Run pip install 'ppdre[{extra}]'.") from None
    except Exception as error:
        if isinstance(error, ReadError | MemoryError) or getattr(error, "errno", None):
            raise
        raise ReadError(f"{path} is not a readable {kind}: {error}") from None


def _text(path: Path, form: FileFormat) -> Sheet:
    encoding = form.encoding or "utf-8-sig"
    with _opening(path, "text file", "zstd"):
        try:
            with get_handle(path.resolve(), "r", encoding=encoding, compression="infer") as file:
                return parse(path, file.handle, form)
        except UnicodeError as error:
            marked = getattr(error, "object", b"")[:2] in (b"\xff\xfe", b"\xfe\xff")
            problem = f"{path} is not {form.encoding or 'UTF-8'} text."
            remedy = "Name its encoding, such as --encoding cp1252 or --encoding utf-16."
            fix = {"encoding": "utf-16" if marked else "cp1252"}
            raise ReadError(problem, remedy, fix, guess=not marked) from None


def _workbook(path: Path, form: FileFormat) -> Sheet:
    """A worksheet has titles and totals as its text does, so it is read as text."""
    with _opening(path, "workbook", "excel"):
        book = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    names = [name for name, grid in book.items() if grid.size] or list(book)[:1]
    if (name := form.sheet or names[0]) not in book or (len(names) > 1 and not form.sheet):
        problem = f"{path} has the sheets {listed(names)}."
        raise ReadError(problem, "Choose one with --sheet NAME.", {"sheet": names[0]}, guess=True)
    grid = book[name].loc[:, (book[name] != "").any()]
    # A fourth decimal shows that the point of a number is no thousands separator.
    grid = grid.map(
        lambda x: f"{x}0" if type(x) is float and re.fullmatch(THREE_DECIMALS, str(x)) else str(x)
    )
    text = io.StringIO(grid.to_csv(header=False, index=False), newline="")
    return replace(parse(path, text, replace(form, delimiter=",")), format=form)


def _labelled(path: Path, form: FileFormat) -> Sheet:
    """A column with labels for only some of many values, such as 99 for `refused`, is text."""
    with _opening(path, "Stata or SPSS file", "spss"):
        frame = _stata(path) if path.suffix.lower() == ".dta" else pd.read_spss(path)
    frame.attrs = {}
    for name, column in frame.select_dtypes("category").items():
        worded = [isinstance(x, str) for x in column.dropna().unique()]
        labels = all(worded) or (any(worded) and len(worded) <= FEW_LEVELS)
        text = column.map(lambda x: tidy(x) if isinstance(x, str) else f"{x:.15g}", "ignore")
        frame[name] = text.astype("category" if labels else "string")
    return Sheet.of(path, form, pa.Table.from_pandas(frame, preserve_index=False))


def _stata(path: Path) -> pd.DataFrame:
    """pandas refuses two codes with one label, so each label is padded to a length of its own."""
    with pd.read_stata(path, iterator=True) as reader:
        for labels in reader.value_labels().values():
            labels |= {code: text + " " * j for j, (code, text) in enumerate(labels.items())}
        return reader.read()
