"""Measure weights, effects and curves against known answers, beside their usual rivals.

The part `effects` needs `pip install DoubleML`.
"""

import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version

import click
import numpy as np
import pandas as pd
from _measure import output_option, part_option, peak_gigabytes, report_parts, timed
from _populations import NHEFS_COVARIATES, PROBLEMS, causal_table
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import ppdre
from ppdre.baselines import EntropyBalancing
from ppdre.experiments.tasks import DoseResponse
from ppdre.experiments.tasks.ihdp import Children
from ppdre.splines import evaluate_spline, fit_spline

SEEDS = range(5000, 5010)
EFFECT = 0.5
BOOSTERS = {
    "DoubleML": {},
    "DoubleML, small trees": {"num_leaves": 6, "learning_rate": 0.05, "n_estimators": 150},
}


def over_problems(run, summary, seeds=SEEDS):
    """Yield a row for each problem, then their geometric means."""
    rows = []
    for problem in PROBLEMS:
        runs = [run(problem, np.random.default_rng(seed)) for seed in seeds]
        rows.append(summary(pd.DataFrame(runs)))
        yield problem.describe() | {"rows": problem.n_rows, "runs": len(seeds), **rows[-1]}
    yield {"covariates": "geometric mean", **pd.DataFrame(rows).apply(gmean)}


def root_mean_square(table):
    return (table**2).mean() ** 0.5


def weighted_means():
    """The error is against the mean outcome of the target's rows, which no method sees."""

    def run(problem, rng):
        population = problem.population()
        source, target = population.split(problem.n_rows, rng)
        rows = population.rows[source], population.rows[target]
        weigh = partial(ppdre.importance_weights, *rows, random_state=0)
        weights = {
            "none": None,
            "true weights": np.exp(population.logit[source]),
            "entropy balancing": EntropyBalancing().importance_weights(*rows),
            "plain ratio": weigh(balance=False),
            "balanced": weigh(),
        }
        values, truth = population.outcomes[source], population.outcomes[target].mean()
        return {name: np.average(values, weights=w) - truth for name, w in weights.items()}

    return over_problems(run, root_mean_square)


def double_machine_learning(treated, outcomes, covariates, settings):
    from doubleml import DoubleMLData, DoubleMLIRM

    data = DoubleMLData.from_arrays(covariates, outcomes, treated.astype(int))
    learners = (kind(verbose=-1, n_jobs=1, **settings) for kind in (LGBMRegressor, LGBMClassifier))
    np.random.seed(0)  # noqa: NPY002  # it draws its folds from the global generator
    return DoubleMLIRM(data, *learners).fit().coef[0]


def effects():
    """The RMSE of the average effect, and the CPU seconds of a run."""

    def run(problem, rng):
        data = problem.population().trial(problem.n_rows, rng)
        methods = {"ppdre": lambda: ppdre.treatment_effect(*data, random_state=0).estimate}
        methods |= {n: partial(double_machine_learning, *data, s) for n, s in BOOSTERS.items()}
        row = {}
        for name, method in methods.items():
            estimate, seconds = timed(method)
            row |= {name: estimate - EFFECT, f"{name}, seconds": seconds}
        return row

    def summary(runs):
        return {**root_mean_square(runs), **runs.filter(like="seconds").mean()}

    rival = {"DoubleML version": version("DoubleML")}
    return (row | rival for row in over_problems(run, summary))


def curve_errors(doses, outcomes, covariates, true_weights, truth, n_knots):
    def spline(weights):
        return evaluate_spline(fit_spline(doses, outcomes, weights, None, n_knots), doses)

    fits = {
        "unadjusted": spline(np.ones(len(doses))),
        "true weights": spline(true_weights),
        "ppdre": ppdre.dose_response(doses, outcomes, covariates, random_state=0)(doses),
    }
    return {name: np.mean((fit - truth) ** 2) for name, fit in fits.items()}


def curves():
    """The average squared error at the observed doses."""

    def run(problem, rng):
        data = problem.population().dosed(problem.n_rows, rng)
        return curve_errors(*data, np.sin(data[0]), round(problem.n_rows**0.2) + 2)

    yield from over_problems(run, pd.DataFrame.mean)
    task, runs = DoseResponse(), []
    for drawn in map(task.draw, range(20)):  # the seeds of table 1
        truth = Children.load().curve(drawn.doses, None, task.outcome_noise_sd)
        data = drawn.doses, drawn.outcomes, drawn.covariates, np.exp(drawn.log_weights)
        runs.append(curve_errors(*data, truth, task.n_knots))
    yield {"covariates": "table 1's IHDP", "rows": 747, "runs": 20, **pd.DataFrame(runs).mean()}


def studies():
    """NHEFS has a textbook answer of 3.4 to 3.5, and LaLonde's experiment found 1794."""
    smokers = causal_table("nhefs_complete")
    quitting = smokers["qsmk"], smokers["wt82_71"], smokers[NHEFS_COVARIATES]
    workers = pd.concat(
        [causal_table("nsw_mixtape").query("treat == 1"), causal_table("cps_mixtape")]
    )
    training = workers.pop("treat"), workers.pop("re78"), workers.drop(columns="data_id")
    for name, data, options, seeds in (
        ("NHEFS", quitting, {}, SEEDS),
        ("LaLonde", training, {"estimand": "att"}, SEEDS[:3]),
        ("LaLonde, clip=10", training, {"estimand": "att", "clip": 10}, SEEDS[:1]),
        ("LaLonde, temper=0.5", training, {"estimand": "att", "temper": 0.5}, SEEDS[:1]),
    ):
        runs = [ppdre.treatment_effect(*data, **options, random_state=seed) for seed in seeds]
        estimates = [run.estimate for run in runs]
        yield {
            "study": name,
            "runs": len(runs),
            "unadjusted": runs[0].unadjusted,
            "lowest": min(estimates),
            "highest": max(estimates),
            "standard error": np.mean([run.standard_error for run in runs]),
            "warnings": max(len(run.diagnosis.warnings) for run in runs),
        }


def weigh_many_rows(balance, n_rows=1_000_000, d=50):
    rng = np.random.default_rng(SEEDS[0])
    source, target = rng.normal(size=(n_rows, d)), rng.normal(d**-0.5, size=(n_rows, d))
    weigh = partial(ppdre.importance_weights, source, target, balance=balance, random_state=0)
    weights, seconds = timed(weigh)
    return {
        "balance": balance,
        "rows": n_rows,
        "d": d,
        "seconds": seconds,
        "peak GB": peak_gigabytes(resource.RUSAGE_SELF),
        "largest gap": np.abs(weights @ source / n_rows - target.mean(axis=0)).max(),
    }


def scale():
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # so that each has its own peak
        yield from pool.map(weigh_many_rows, [False, True])


@click.command(help=__doc__)
@part_option(scale, weighted_means, studies, curves, effects)
@output_option
def main(parts, output):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        report_parts(parts, output)


if __name__ == "__main__":
    main()
