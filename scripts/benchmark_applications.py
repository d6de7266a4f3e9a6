"""Measure the applications against known answers: divergences, their errors and the test."""

import sys
from functools import partial

import click
import numpy as np
import pandas as pd
from _measure import output_option, part_option, report_parts
from scipy import special, stats
from tqdm import tqdm

import ppdre
from ppdre.baselines import ClassifierRatio
from ppdre.experiments.tasks import HiddenRidges, MeanShift, NoShift

LEVEL = 0.05
SEEDS = range(1000, 2000)
MONOTONE_MAPS = (np.exp, special.ndtr, lambda z: z * np.sqrt(np.abs(z)), np.sinh)


def correlated_pair(d, nats, n_rows, rng):
    """x and y have d columns each, and matching columns share the information equally."""
    rho = np.sqrt(-np.expm1(-2 * nats / d))
    x = rng.normal(size=(n_rows, d))
    return x, rng.normal(rho * x, np.sqrt(1 - rho**2))


def hidden_pair(d, nats, n_rows, rng):
    """All of the information lies between one random direction of x and one of y."""
    pair = correlated_pair(1, nats, n_rows, rng)
    padded = [np.hstack([column, rng.normal(size=(n_rows, d - 1))]) for column in pair]
    return [rows @ stats.ortho_group.rvs(d, random_state=rng) for rows in padded]


def shifted_pair(d, nats, n_rows, rng):
    return rng.normal(np.sqrt(2 * nats / d), size=(n_rows, d)), rng.normal(size=(n_rows, d))


def narrowed_pair(d, nats, n_rows, rng):
    """The variance v of p solves d (v − 1 − log v) / 2 = nats."""
    variance = -special.lambertw(-np.exp(-1 - 2 * nats / d)).real
    return rng.normal(0, np.sqrt(variance), (n_rows, d)), rng.normal(size=(n_rows, d))


PAIRS = {
    "information": (ppdre.mutual_information, correlated_pair),
    "information, hidden": (ppdre.mutual_information, hidden_pair),
    "KL, mean": (ppdre.kl_divergence, shifted_pair),
    "KL, scale": (ppdre.kl_divergence, narrowed_pair),
}
DIVERGENCES = [
    *(
        ("information", *case)
        for case in [(1, 0.5), (1, 2), (5, 0.5), (10, 0.5), (10, 5), (20, 0.5), (20, 10)]
    ),
    ("information, hidden", 20, 0.5),
    *(("KL, mean", *case) for case in [(1, 0.5), (10, 2), (10, 8), (50, 0.5)]),
    *(("KL, scale", *case) for case in [(10, 0.5), (10, 5)]),
]


def distorted(rows):
    """Put each column through a monotone map, which leaves every divergence unchanged."""
    return np.column_stack([MONOTONE_MAPS[j % len(MONOTONE_MAPS)](z) for j, z in enumerate(rows.T)])


def progress(items, name):
    return tqdm(items, desc=name, leave=False, disable=not sys.stderr.isatty())


def accuracy(seeds=SEEDS[:5]):
    for name, d, nats in progress(DIVERGENCES, "accuracy"):
        function, draw = PAIRS[name]
        row = {"pair": name, "d": d, "truth": nats, "rows": 5000, "runs": len(seeds)}
        for label, transform in (("plain", np.asarray), ("transformed", distorted)):
            pairs = [draw(d, nats, row["rows"], np.random.default_rng(seed)) for seed in seeds]
            estimates = [
                function(*map(transform, pair), random_state=seed + 1).estimate
                for seed, pair in zip(seeds, pairs, strict=True)
            ]
            errors = np.array(estimates) / nats - 1
            row |= {f"{label} error": errors.mean(), f"{label} worst": np.abs(errors).max()}
        yield row


def standard_errors(seeds=SEEDS[:40]):
    for name in ("information", "KL, mean"):
        function, draw = PAIRS[name]
        row = {"pair": name, "d": 2, "truth": 0.5, "rows": 1000, "runs": len(seeds)}
        results = pd.DataFrame(
            function(*draw(2, 0.5, 1000, np.random.default_rng(seed)), random_state=seed + 1)
            for seed in progress(seeds, "standard errors")
        )
        covered = (results["estimate"] - 0.5).abs() < 2 * results["standard_error"]
        yield row | {
            "spread": results["estimate"].std(),
            "standard error": results["standard_error"].mean(),
            "coverage": covered.mean(),
        }


def rejections(task, seeds):
    """Both tests share the split and the permutation test, and differ only in the model."""
    row = {"pair": type(task).__name__, "d": task.d, "rows": task.n_rows, "runs": len(seeds)}
    problems = [task.draw(seed) for seed in seeds]
    for name, estimator in (("LogisticPPDRE", None), ("LightGBM", ClassifierRatio(n_jobs=1))):
        test = partial(ppdre.two_sample_test, estimator=estimator, n_permutations=999)
        pvalues = [
            test(problem.numerator, problem.denominator, random_state=seed).pvalue
            for seed, problem in zip(progress(seeds, name), problems, strict=True)
        ]
        row[name] = np.mean(np.array(pvalues) <= LEVEL)
    return row


def level(seeds=SEEDS[:200]):
    yield rejections(NoShift(d=5, n_rows=200, n_evaluation=1), seeds)


def power(seeds=SEEDS[:25]):
    for d, n_rows in ((10, 200), (10, 300), (10, 500), (30, 500), (30, 1000)):
        yield rejections(HiddenRidges(d=d, n_rows=n_rows, n_evaluation=1), seeds)
    yield rejections(MeanShift(d=5, distance=0.3, n_rows=500, n_evaluation=1), seeds)


@click.command(help=__doc__)
@part_option(accuracy, standard_errors, level, power)
@output_option
def main(parts, output):
    report_parts(parts, output)


if __name__ == "__main__":
    main()
