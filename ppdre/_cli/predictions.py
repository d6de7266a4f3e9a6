"""`ppdre predict`. Parquet is read and written in batches, so a table may exceed the memory."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from .._core.losses import ratio_from_log
from .._core.types import Floats
from .._estimators.loading import load
from .._tables.encoding import TableEncoder
from .._tables.encoding.columns import LevelColumn
from .._tables.encoding.problems import counted, listed
from .._tables.encoding.values import NUMBERS
from .._tables.errors import InputError
from .._tables.reading import FileFormat, Selection, Sheet, tidy
from .._tables.reading.sources import is_parquet, parquet
from .._tables.width import parquet_width
from .column_errors import in_flags
from .console import Console, speaking
from .files import Files, check_units, file_notes
from .outputs import check_new_column, check_table_output, write_batches
from .remedies import Findings, Flags, settled

CELLS_IN_MEMORY = 2_000_000


def write_predictions(
    saved: Path, table: Path, output: Path, name: str, log: bool, flags: Flags
) -> None:
    check_table_output(output, saved, table)
    with speaking(flags["quiet"]) as console:
        model = load(saved)
        notes: dict[str, None] = {}
        totals: list[tuple[int, float, float, float]] = []

        streamed = is_parquet(table) and not any(flags["skip_footer"])
        # The last row of a batch is no footer.
        flags = {**flags, "name": name, **({"skip_footer": (0,)} if streamed else {})}

        def scored() -> Iterator[tuple[Sheet, Floats]]:
            for files in _batches(table, streamed, model._encoder, console):
                sheet, rows = _read(files, model._encoder, flags)
                if not totals:
                    console.progress("Predicting")
                log_ratio = model._predict_encoded(np.asarray(rows, float))
                values = log_ratio if log else ratio_from_log(log_ratio)
                notes.update(dict.fromkeys(file_notes([sheet])))
                totals.append((len(values), values.min(), values.max(), values.sum()))
                yield sheet, values

        write_batches(scored(), name, output)
        counts, lows, highs, sums = zip(*totals, strict=True)
        console.say(
            *notes,
            f"Wrote {output}: {counted(sum(counts), 'row')}, with {name!r} from {min(lows):.3g} to "
            f"{max(highs):.3g} (mean {sum(sums) / sum(counts):.3g}).",
        )


def _batches(
    path: Path, streamed: bool, encoder: TableEncoder, console: Console
) -> Iterator[Files]:
    known = [tidy(name) for name in encoder.columns]
    if not streamed:
        yield Files([path], console, known)
        return
    n_before = 0
    for cells in _parquet_batches(path, len(encoder.encoded_names)):
        yield Files([path], console, known, {0: Sheet.of(path, FileFormat(), cells, n_before)})
        n_before += len(cells)


def _parquet_batches(path: Path, n_encoded: int) -> Iterator[pa.Table]:
    """The dataset's own batches would be read a whole row group at a time."""
    with parquet(path) as dataset:
        schema, held = dataset.schema, [dataset.schema.empty_table()]
        for part in dataset.get_fragments():
            keys = ds.get_partition_keys(part.partition_expression)
            file = pq.ParquetFile(part.path, buffer_size=2**20, pre_buffer=False)
            width = max(parquet_width(file.metadata), n_encoded)
            for batch in file.iter_batches(min(2**16, 1 + CELLS_IN_MEMORY // width)):
                if sum(map(len, held)) * width > CELLS_IN_MEMORY:
                    yield pa.concat_tables(held)
                    held = []
                own = dict(zip(batch.schema.names, batch.columns, strict=True))
                cells = [
                    own[n] if n in own else pa.repeat(keys.get(n), len(batch)) for n in schema.names
                ]
                held.append(pa.table(cells, schema.names).cast(schema))
        yield pa.concat_tables(held)


def _read(files: Files, encoder: TableEncoder, flags: Flags) -> tuple[Sheet, Floats]:
    """Read the model's columns as the kinds that it was fitted on, and encode them."""
    (path,) = files.paths
    parts = {tidy(part.name): part for part in encoder.parts}

    def select(chosen: Selection) -> Selection:
        if not files.sheets:
            return chosen
        chosen.check(files.sheets)
        names, wanted = files.sheets[0].names, chosen.names(files.sheets[0])
        if not encoder.named:  # fitted on arrays, so columns go by position
            return replace(chosen, needed=wanted)
        if absent := [name for name in parts if name not in names]:
            raise InputError(f"{path} lacks the columns {listed(absent)}; it has {listed(names)}.")
        if left_out := [name for name in parts if name not in wanted]:
            raise InputError(f"The model needs the columns {listed(left_out)}.")
        levelled = [name for name, part in parts.items() if isinstance(part, LevelColumn)]
        numbers = [name for name, part in parts.items() if getattr(part, "kind", None) == NUMBERS]
        return Selection(list(parts), categories=levelled, numbers=numbers, needed=parts)

    def attempt(flags: Flags, found: Findings) -> tuple[Sheet, Floats] | None:
        for sheet, frame in files.read(flags, found, select):
            with found.noting():
                check_new_column(sheet, flags["name"])
            with found.noting():
                check_units(
                    sheet, dict(zip(encoder.columns, encoder.units, strict=False)), "the model"
                )
            if encoder.named:
                frame = frame.rename(columns={name: part.name for name, part in parts.items()})
            rows = f" (rows {sheet.n_before + 1:,} to {sheet.n_before + len(frame):,})"
            with found.noting(), in_flags():
                return sheet, encoder.encode(frame, f"{path}{rows * is_parquet(path)}")
        return None

    return settled(attempt, flags, 1)
