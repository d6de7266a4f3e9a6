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
import pyarrow.parquet as pq
from pandas.io.common import get_handle

from ...files import naming
from ..encoding.problems import listed
from ..encoding.recognition import FEW_LEVELS
from ..width import parquet_width
from .options import FileFormat, ReadError
from .patterns import THREE_DECIMALS
from .sheet import Sheet
from .text import parse

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LABELLED = {".dta": pd.read_stata, ".sav": pd.read_spss, ".zsav": pd.read_spss}
UNREAD = (".json", ".jsonl")


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in PARQUET


def read_sheet(path: Path, form: FileFormat) -> Sheet:
    """Read every cell. A row with too few or too many is refused, never padded or shifted."""
    suffix = path.suffix.lower()
    if is_parquet(path):
        (cells,) = parquet_batches(path)
        return Sheet.of(path, form, cells)
    if suffix in UNREAD:
        raise ReadError(f"{path}: {suffix} files are not read.", "Save it as CSV or Parquet.")
    read = _workbook if suffix in WORKBOOKS else _labelled if suffix in LABELLED else _text
    with naming(path):
        return read(path, form)


def parquet_batches(
    path: Path, n_cells: float = float("inf"), least_width: int = 1
) -> Iterator[pa.Table]:
    """Yield a file, or a folder's parts in their order, about `n_cells` at a time."""
    with naming(path), _opening(path, "Parquet file"):
        path.stat()
        dataset = ds.dataset(path.resolve(), partitioning="hive" if path.is_dir() else None)
        parts = sorted(
            dataset.get_fragments(), key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.path)
        )
        schemas = [part.physical_schema for part in parts]
        if len({frozenset(schema.names) for schema in schemas}) != 1:
            raise ReadError(f"{path} must hold Parquet parts that all have the same columns.")
        schema = pa.unify_schemas([*schemas, dataset.schema], promote_options="permissive")
        held = [schema.empty_table()]
        for part in parts:
            keys = ds.get_partition_keys(part.partition_expression)
            file = pq.ParquetFile(part.path, buffer_size=2**20, pre_buffer=False)
            width = max(parquet_width(part.metadata), least_width)
            for batch in file.iter_batches(int(min(2**16, 1 + n_cells / width))):
                if sum(map(len, held)) * width > n_cells:
                    yield pa.concat_tables(held)
                    held = []
                own = dict(zip(batch.schema.names, batch.columns, strict=True))
                cells = [
                    own[n] if n in own else pa.repeat(keys.get(n), len(batch)) for n in schema.names
                ]
                held.append(pa.table(cells, schema.names).cast(schema))
        yield pa.concat_tables(held)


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
        frame = LABELLED[path.suffix.lower()](path)
    frame.attrs = {}
    for name, column in frame.select_dtypes("category").items():
        partly = column.cat.categories.dtype == object and column.nunique() > FEW_LEVELS
        text = column.map(lambda x: x if isinstance(x, str) else f"{x:.15g}", na_action="ignore")
        frame[name] = text.astype("string" if partly else "category")
    return Sheet.of(path, form, pa.Table.from_pandas(frame, preserve_index=False))
