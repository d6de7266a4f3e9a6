"""Switch off each of LogisticPPDRE's heuristics in turn, and measure what it was worth.

Errors and times are ratios to those with every heuristic on, on the same draws. The error is the
RMSLE or, on a natural shift, the held-out logistic loss. Real tables need `make data`.
"""

from dataclasses import fields, replace
from functools import cache

import click
import numpy as np
import pandas as pd
from _measure import Part, fitted, output_option, report_parts, timed
from _planted_shifts import SkewedShift, SparseShift, oblique_wave, peak, product, wave
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from ppdre import LogisticPPDRE
from ppdre._engine.settings import Settings
from ppdre.experiments import tasks

SWITCHES = [field.name for field in fields(Settings) if field.type is bool]
PLANTED = {
    "scale": (tasks.Scale, {"d": 10}),
    "stabilized weights": (tasks.StabilizedWeights, {"d": 10}),
    "hidden ridges": (tasks.HiddenRidges, {"d": 10}),
    "mean shift": (tasks.MeanShift, {"d": 50}),
    "far shift, skewed": (SkewedShift, {"d": 2, "distance": 3.0}),
    "wave in 1 of 40 columns": (SparseShift, {"logit": wave, "d": 40}),
    "wave in 4 of 20 columns": (SparseShift, {"logit": oblique_wave, "d": 20}),
    "product of 2 of 40 columns": (SparseShift, {"logit": product, "d": 40}),
    "peak in 2 of 5 columns": (SparseShift, {"logit": peak, "d": 5}),
    **{
        f"information, {pair}": (tasks.Information, {"p": 3, "pair": pair})
        for pair in ("half_cube", "spiral", "student")
    },
    "information, ρ = 0.999": (tasks.Information, {"p": 5, "rho": 0.999, "pair": "half_cube"}),
    **{
        f"{table}, {shift}": (tasks.RealTable, {"table": table, "shift": shift})
        for table in ("abalone", "computer_activity")
        for shift in ("linear", "folded", "steps")
    },
}
NATURAL = ("coupon_recommendations", "grants")


@cache
def draw(name: str, n_rows: int, seed: int):
    if name in NATURAL:
        return tasks.NaturalShift(table=name, n_rows=n_rows).draw(seed)
    task, options = PLANTED[name]
    return task(n_rows=n_rows, **options).draw(seed)


def run(settings: Settings, name: str, n_rows: int, seed: int) -> tuple[float, float]:
    model = LogisticPPDRE(random_state=seed)
    model._settings = settings
    if name in PLANTED:
        result = fitted(model, draw(name, n_rows, seed))
        return result["rmsle"], result["seconds"]
    training, scored = ([sample.rows for sample in pair] for pair in draw(name, n_rows, seed))
    seconds = timed(model.fit, *training)[1]
    return -model.score(*scored), seconds


@click.command(help=__doc__)
@click.option("--rows", "sizes", default=(400, 2000), multiple=True, help="Rows in each sample.")
@click.option("--seeds", default=2, show_default=True, help="Draws of each task.")
@output_option
def main(sizes, seeds, output):
    def ablation() -> Part:
        variants = {"none": Settings(), **{s: replace(Settings(), **{s: False}) for s in SWITCHES}}
        results = [  # task by task, so that a change in the machine's load falls on all variants
            (switch, f"{name}; {rows} rows", *run(settings, name, rows, 3000 + seed))
            for rows in sizes
            for name in (*PLANTED, *NATURAL)
            for seed in range(seeds)
            for switch, settings in variants.items()
        ]
        results = pd.DataFrame(results, columns=["switch", "task", "error", "seconds"])
        means = results.groupby(["switch", "task"]).mean()
        for switch in SWITCHES:
            error, seconds = (means.loc[switch] / means.loc["none"]).T.to_numpy()
            yield {
                "off": switch,
                "error": gmean(error),
                "worst_error": error.max(),
                "worst_task": means.loc[switch].index[np.argmax(error)],
                "best_error": error.min(),
                "time": gmean(seconds),
                "rows": sizes,
                "seeds": seeds,
            }

    with threadpool_limits(1):
        report_parts([ablation], output)


if __name__ == "__main__":
    main()
