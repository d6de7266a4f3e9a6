"""What the benchmark scripts share: timing, and writing their records."""

import json
import multiprocessing
import os
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import click
import pandas as pd

PACKAGES = ("ppdre", "numpy", "scipy", "scikit-learn", "densratio", "lightgbm", "torch")
Result = TypeVar("Result")
Part = Iterator[dict[str, Any]]  # the rows of one table

output_option = click.option(
    "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the record here."
)


def part_option(*parts: Callable[..., Part]) -> Any:
    """Add `--only`, and pass the command the chosen `parts`: all of them by default."""
    return click.option(
        "--only",
        "parts",
        type=click.Choice([part.__name__ for part in parts]),
        multiple=True,
        callback=lambda _, __, names: [p for p in parts if not names or p.__name__ in names],
    )


def timed(
    function: Callable[..., Result], *arguments: Any, clock: Callable[[], float] = time.process_time
) -> tuple[Result, float]:
    """Return the result and its seconds: of CPU by default, which other load disturbs least."""
    start = clock()
    result = function(*arguments)
    return result, clock() - start


def peak_gigabytes(who: int) -> float:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def in_new_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def fitted(model: Any, problem: Any) -> dict[str, float]:
    """Fit an estimator to a task's draw, and return its error and CPU time."""
    from ppdre.experiments.tasks.metrics import rmsle  # a parent that only waits must stay small

    _, seconds = timed(model.fit, problem.numerator, problem.denominator, problem.groups)
    error = rmsle(model.predict_log(problem.evaluation), problem.log_ratio)
    return {"rmsle": error, "seconds": seconds}


def provenance() -> dict[str, Any]:
    """What a record says of the code and the machine that made it."""
    commit = subprocess.run(
        ["git", "describe", "--always", "--dirty", "--abbrev=40"], capture_output=True, text=True
    )
    return {
        "format_version": 1,
        "commit": commit.stdout.strip() or None,
        "machine": {"architecture": platform.machine(), "cores": os.cpu_count()},
        "versions": {"python": platform.python_version(), **{p: version(p) for p in PACKAGES}},
    }


def report_parts(parts: Iterable[Callable[..., Part]], output: Path | None) -> None:
    """Run each part and print its table. Write them all, with their provenance, as JSON."""
    header, tables = provenance(), {}
    for part in parts:
        name, table = part.__name__, pd.DataFrame(part())
        print(f"\n{name}\n{table.to_markdown(index=False, floatfmt='.3g')}", flush=True)
        tables[name] = json.loads(table.to_json(orient="records", double_precision=6))
    if output is not None:
        output.parent.mkdir(parents=True, exist_ok=True)
        record = header | {"tables": tables}
        output.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
