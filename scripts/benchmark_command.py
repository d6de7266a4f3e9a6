"""Peak memory and time of the command on large files."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from _measure import Part, output_option, part_option, report_parts


def write_sample(
    path: Path, n_rows: int, n_columns: int, shift: float = 0.0, seed: int = 0
) -> None:
    """Normal columns in all 17 digits, the longest that numbers get; two of them shifted.

    Batches keep this process small: a child's peak starts at its parent's.
    """
    rng, step = np.random.default_rng(seed), 1_000_000 // n_columns
    schema = pa.schema([(f"x{j}", pa.float64()) for j in range(n_columns)])
    kind = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pq.ParquetWriter
    with kind(path, schema) as writer:
        for start in range(0, n_rows, step):
            columns = rng.normal(size=(n_columns, min(step, n_rows - start)))
            columns[:2] += shift
            writer.write(pa.record_batch(list(columns), schema=schema))


def run(*words: str | Path, status: int = 0) -> dict[str, float]:
    child = subprocess.Popen([Path(sys.executable).with_name("ppdre"), *words, "--quiet"])
    _, ended, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(ended) != status:
        raise click.ClickException(f"ppdre {words[0]} did not end with status {status}.")
    return {
        "peak_gb": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
    }


def memory(rows: int = 1_000_000, columns: int = 20) -> Part:
    with tempfile.TemporaryDirectory() as folder:
        source, target, weights = (Path(folder, f"{name}.csv") for name in "stw")
        write_sample(source, rows, columns)
        write_sample(target, rows, columns, shift=0.5, seed=1)
        size = {"rows": rows, "columns": columns, "input_gb": 2 * source.stat().st_size / 1e9}
        yield size | run("weights", source, target, "-o", weights)


def streaming(columns: int = 10) -> Part:
    with tempfile.TemporaryDirectory() as folder:
        source, target, table, ratios = (Path(folder, f"{name}.parquet") for name in "stxr")
        write_sample(source, 5000, columns)
        write_sample(target, 5000, columns, shift=0.5, seed=1)
        run("fit", source, target, "-o", model := Path(folder, "model"))
        for rows in (2_000_000, 20_000_000):
            write_sample(table, rows, columns, seed=2)
            size = {"rows": rows, "columns": columns, "input_gb": table.stat().st_size / 1e9}
            yield size | run("predict", model, table, "-o", ratios)


def refusal(rows: int = 2000, columns: int = 6000) -> Part:
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("csv", "parquet"):
            write_sample(table := Path(folder, f"wide.{suffix}"), rows, columns)
            size = {"format": suffix, "rows": rows, "columns": columns}
            yield size | run("compare", table, table, status=1)


@click.command(help=__doc__)
@output_option
@part_option(memory, streaming, refusal)
def main(output: Path | None, parts: list[Callable[[], Part]]) -> None:
    report_parts(parts, output)


if __name__ == "__main__":
    main()
