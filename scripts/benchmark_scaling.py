"""Measure LogisticPPDRE on large samples. Run it on a quiet machine with two free cores."""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import joblib
import numpy as np
import pandas as pd
from _measure import (
    Part,
    fitted,
    in_new_process,
    output_option,
    part_option,
    peak_gigabytes,
    report_parts,
    timed,
)
from threadpoolctl import threadpool_limits

from ppdre import LogisticPPDRE
from ppdre.experiments.tasks import HiddenRidges, MeanShift, Scale
from ppdre.experiments.tasks.metrics import rmsle

SEED, THREADS = 3000, 2
SEEDS = range(SEED, SEED + 3)  # a search's length varies with the seed
MILLION = 1_000_000


def more_rows() -> Part:
    for task in (HiddenRidges, MeanShift, Scale):
        before = None
        for n_rows in (5000, 50_000, 500_000):
            draw = task(d=10, n_rows=n_rows).draw
            with threadpool_limits(1):
                runs = [fitted(LogisticPPDRE(random_state=seed), draw(seed)) for seed in SEEDS]
            row = pd.DataFrame(runs).mean().to_dict()
            growth = before and row["seconds"] / before
            yield {"task": task.__name__, "d": 10, "rows": n_rows, **row, "growth": growth}
            before = row["seconds"]


def fit_pursuit(numerator, denominator):
    return LogisticPPDRE(n_jobs=THREADS, random_state=SEED).fit(numerator, denominator).predict_log


def fit_lightgbm(numerator, denominator):
    """Its default trees and rate, stopped early on a tenth of the rows: one fit and no search."""
    import lightgbm

    def dataset(rows: slice, reference=None):
        parts = [numerator[rows], denominator[rows]]
        return lightgbm.Dataset(parts, np.repeat([1, 0], len(parts[0])), reference)

    training = dataset(slice(MILLION // 10, None))
    booster = lightgbm.train(
        {"objective": "binary", "num_threads": THREADS, "seed": SEED, "verbosity": -1},
        training,
        2000,
        [dataset(slice(MILLION // 10), training)],
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )
    return lambda rows: booster.predict(rows, raw_score=True)


def draw_to(path: Path, task) -> None:
    joblib.dump(task.draw(SEED), path)


def fit_from(path: Path, fit) -> dict[str, float]:
    """The peak is the whole process's: the libraries, the input and the fit."""
    problem = joblib.load(path)
    predict, seconds = timed(fit, problem.numerator, problem.denominator, clock=time.perf_counter)
    error = rmsle(predict(problem.evaluation), problem.log_ratio)
    input_gb = (problem.numerator.nbytes + problem.denominator.nbytes) / 1e9
    peak_gb = peak_gigabytes(resource.RUSAGE_SELF)
    return {"rmsle": error, "wall_seconds": seconds, "input_gb": input_gb, "peak_gb": peak_gb}


def measured(task, fits) -> Part:
    with TemporaryDirectory() as folder:
        path = Path(folder, "problem")
        in_new_process(draw_to, path, task)
        for method, fit in fits.items():
            row = {"task": type(task).__name__, "d": task.d, "rows": task.n_rows, "method": method}
            yield row | in_new_process(fit_from, path, fit)


def million_rows() -> Part:
    for task in (HiddenRidges, MeanShift):
        fits = {"LogisticPPDRE": fit_pursuit, "LightGBM": fit_lightgbm}
        yield from measured(task(d=50, n_rows=MILLION), fits)


@click.command(help=__doc__)
@part_option(more_rows, million_rows)
@output_option
def main(parts, output):
    report_parts(parts, output)


if __name__ == "__main__":
    main()
