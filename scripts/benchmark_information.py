"""Measure the divergences on benchmark-mi's 40 tasks and on sharp ratios, beside a release.

FOLDER holds the samples that `draw_benchmark_mi.py` drew. One thread is used.
"""

import json
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

import click
import numpy as np
import pandas as pd
from _measure import Part, output_option, report_parts, timed
from threadpoolctl import threadpool_limits

from ppdre import kl_divergence, mutual_information

SEED = 1  # the estimators were designed on seed 0


def narrow(rng, deviation):
    truth = -np.log(deviation) + (deviation**2 - 1) / 2
    return kl_divergence, rng.normal(0, deviation, 10_000), rng.normal(size=10_000), truth


def pairs(rng, n_rows, n_pairs, rho, power=1):
    x = rng.normal(size=(n_rows, n_pairs))
    y = rng.normal(rho * x, np.sqrt(1 - rho**2)) ** power
    return mutual_information, x, y, -n_pairs * np.log(1 - rho**2) / 2


def copied_labels(rng):
    x = pd.Series([f"label {number}" for number in rng.integers(30, size=2000)])
    return mutual_information, x, x, np.log(30)


SHARP = {
    "N(0, 0.01²) from N(0, 1)": lambda rng: narrow(rng, 0.01),
    "N(0, 1e-12) from N(0, 1)": lambda rng: narrow(rng, 1e-6),
    "10 pairs, ρ = 0.999, y cubed": lambda rng: pairs(rng, 1000, 10, 0.999, power=3),
    "one pair, ρ = 0.99999": lambda rng: pairs(rng, 5000, 1, 0.99999),
    "y = x, 30 labels": copied_labels,
}


def measured(name, function, first, second, truth) -> dict:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found, seconds = timed(lambda: function(first, second, random_state=SEED))
    warned = any("lower bound" in str(warning.message) for warning in caught)
    row = {"task": name, "truth": float(truth), "estimate": found.estimate}
    return row | {"standard_error": found.standard_error, "warned": warned, "seconds": seconds}


def measure_all(paths: list[Path]) -> dict[str, list[dict]]:
    tasks = []
    for path in paths:
        with np.load(path) as task:
            x, y = task["x"].astype(float), task["y"].astype(float)
            tasks.append(measured(path.stem, mutual_information, x, y, task["truth"]))
    sharp = [measured(name, *draw(np.random.default_rng(SEED))) for name, draw in SHARP.items()]
    return {"tasks": tasks, "sharp": sharp}


def measure_in(python: Path, folder: Path) -> dict[str, list[dict]]:
    """Run this script under an interpreter, with whichever ppdre that one has."""
    return json.loads(subprocess.check_output([python, "-B", __file__, folder, "--raw"]))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--release", type=click.Path(exists=True), help="A Python that has another ppdre.")
@click.option("--raw", is_flag=True, hidden=True)
@output_option
def main(folder, release, raw, output):
    paths = sorted((folder / str(SEED)).glob("*.npz"))
    if not paths:
        raise click.UsageError(f"{folder} holds no samples. Run draw_benchmark_mi.py first.")
    if raw:
        with threadpool_limits(1):
            return print(json.dumps(measure_all(paths)))
    pythons = {"current": sys.executable} | ({"release": release} if release else {})
    measure = cache(lambda python: measure_in(python, folder))

    def rows(table: str) -> Part:
        for version, python in pythons.items():
            yield from ({"version": version} | row for row in measure(python)[table])

    def tasks() -> Part:
        return rows("tasks")

    def totals() -> Part:
        for version, table in pd.DataFrame(tasks()).groupby("version"):
            errors = (table["estimate"] - table["truth"]).abs()
            yield {
                "version": version,
                "tasks": len(table),
                "close": int((errors <= np.maximum(0.1 * table["truth"], 0.05)).sum()),
                "mean_absolute_error": errors.mean(),
                "seconds": table["seconds"].sum(),
            }

    def sharp() -> Part:
        return rows("sharp")

    report_parts([tasks, totals, sharp], output)


if __name__ == "__main__":
    main()
