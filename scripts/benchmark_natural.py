"""Measure LogisticPPDRE beside LightGBM on shifts that nobody planted, on one thread.

Each table splits into two samples on its own label, and 30% of the rows are held out. The score is
the log loss of log r + log(n_p / n_q). The tables need `make data`, or PPDRE_DATA.
"""

import warnings
from functools import partial

import click
import lightgbm
import numpy as np
import pandas as pd
from _measure import Part, output_option, part_option, report_parts, timed
from scipy.special import expit
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from ppdre import LogisticPPDRE, OverlapWarning
from ppdre.baselines import LinearLogistic
from ppdre.experiments.tasks.catalogue import NATURAL_TABLES
from ppdre.experiments.tasks.natural_tables import load_natural

SEEDS = range(3000, 3005)  # none of these was used while the estimator was designed
HELD_OUT = 0.3


def pursuit(table, label, seed):
    model = LogisticPPDRE(missing="indicator", random_state=seed).fit(table[label], table[~label])
    return lambda rows: model.predict_log(rows) + np.log(label.sum() / (~label).sum())


def boosted(rows, label, seed):
    """4 or 31 leaves at rate 0.05, chosen and stopped early on a fifth of the rows."""
    held = np.random.default_rng(seed).permutation(len(label)) % 5 == 0
    training = lightgbm.Dataset(rows[~held], label[~held])
    validation = lightgbm.Dataset(rows[held], label[held], training)
    options = {"objective": "binary", "learning_rate": 0.05, "num_threads": 1, "verbosity": -1}
    boosters = [
        lightgbm.train(
            options | {"num_leaves": n_leaves, "seed": seed},
            training,
            2000,
            [validation],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        for n_leaves in (4, 31)
    ]
    best = min(boosters, key=lambda booster: booster.best_score["valid_0"]["binary_logloss"])
    return partial(best.predict, raw_score=True)


def linear(rows, label, seed):
    model = LinearLogistic(random_state=seed).fit(rows[label], rows[~label])
    return lambda rows: model.predict_log(rows) + np.log(label.sum() / (~label).sum())


def compared(table, label, seeds, peers) -> dict[str, float]:
    """Our time includes encoding the table. The peers are given one-hot columns for free."""
    one_hot = pd.get_dummies(table, dtype=float)
    inputs = {pursuit: table, boosted: one_hot.to_numpy(float)}
    inputs[linear] = one_hot.fillna(one_hot.median()).to_numpy(float)
    runs = []
    for seed in seeds:
        held, run = np.random.default_rng(seed).random(len(label)) < HELD_OUT, {}
        for method in (pursuit, *peers):
            predict, seconds = timed(method, inputs[method][~held], label[~held], seed)
            margins = predict(inputs[method][held]) * np.where(label[held], 1, -1)
            run[f"{method.__name__}_loss"] = np.logaddexp(0, -margins).mean()
            run[f"{method.__name__}_seconds"] = seconds
        runs.append(run)
    runs = pd.DataFrame(runs)
    row = runs.mean().to_dict()
    excess = runs["pursuit_loss"] - runs[min((f"{p.__name__}_loss" for p in peers), key=row.get)]
    ratio = row["pursuit_seconds"] / row["boosted_seconds"]
    return row | {"excess": excess.mean(), "standard_error": excess.sem(), "time_ratio": ratio}


def natural_shifts() -> Part:
    rows = []
    for name in (name for name, known in NATURAL_TABLES.items() if not known.shipped):
        samples = load_natural(name)
        label = np.repeat([True, False], list(map(len, samples)))
        rows.append(compared(pd.concat(samples), label, SEEDS, (boosted, linear)))
        yield {"table": name, **rows[-1]}
    rows = pd.DataFrame(rows)
    means = rows.drop(columns="standard_error").mean().to_dict()
    yield {"table": "mean", **means, "time_ratio": gmean(rows["time_ratio"])}


def many_levels() -> Part:
    """20,000 fitted rows of one category with an effect for each level, and five numbers."""
    rng, n_rows = np.random.default_rng(SEEDS[0]), round(20_000 / (1 - HELD_OUT))
    level, numbers = rng.integers(900, size=n_rows), rng.normal(size=(n_rows, 5))
    label = rng.random(n_rows) < expit(rng.normal(0, 0.7, 900)[level] + 0.5 * numbers[:, 0])
    table = pd.DataFrame(numbers, columns=list("abcde")).assign(shop=[f"s{k}" for k in level])
    yield {"levels": 900, "rows": 20_000, **compared(table, label, SEEDS[:2], (boosted,))}


@click.command(help=__doc__)
@part_option(natural_shifts, many_levels)
@output_option
def main(parts, output):
    warnings.simplefilter("ignore", OverlapWarning)  # rare levels fall in one sample only
    with threadpool_limits(1):
        report_parts(parts, output)


if __name__ == "__main__":
    main()
