"""Measure LogisticPPDRE on wide data, beside tuned linear logistic regression and a network.

Each peer runs on the columns as they are and on standardised ones, and is credited with the better
held-out error. Our time is set against that of the network's better run. The data sets come from
make_wide_sets.py. Only `many_rows` needs a quiet machine.
"""

import resource
import time
import warnings

import click
import numpy as np
import pandas as pd
from _measure import (
    Part,
    in_new_process,
    output_option,
    part_option,
    peak_gigabytes,
    report_parts,
    timed,
)
from _wide_sets import SELECTIONS, Split, load, split
from scipy.special import expit, logit
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegressionCV
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from ppdre import LogisticPPDRE

SEED = 3000  # no seed from here on was used while the estimator was designed
DESIGNED_ON = {
    "banking_minilm": (200, 800, 3000, 9000),
    "spam_minilm": (200, 3000),
    "mnist_pixels": (200, 3000),
    "grants": (3000,),
    **dict.fromkeys(
        ("banking_distilbert", "banking_tfidf", "spam_counts", "mnist_resnet50"), (800,)
    ),
    **dict.fromkeys(("genes", "speech", "fingerprints", "liver", "alzheimer", "spectra"), (250,)),
}
UNSEEN = {
    "spam_e5": (200, 2000),
    "art_minilm": (800, 2500),
    "foods_tfidf": (2000,),
    "films_minilm": (20_000,),
}
PLANTED = {"banking_minilm": 3000, "mnist_pixels": 1000, "art_minilm": 2000}


def network(rows, label, seed):
    model = MLPClassifier((256,), alpha=1, early_stopping=True, random_state=seed).fit(rows, label)
    return lambda held: logit(model.predict_proba(held)[:, 1].astype(float).clip(1e-7, 1 - 1e-7))


def linear(rows, label, _):
    size = np.sqrt(rows.var(axis=0).mean())  # so that one grid suits every set
    options = {"Cs": np.logspace(-4, 1, 11), "cv": 3, "scoring": "neg_log_loss", "tol": 1e-3}
    model = LogisticRegressionCV(**options).fit((rows - rows.mean(axis=0)) / size, label)
    return lambda held: model.decision_function((held - rows.mean(axis=0)) / size)


def pursuit(rows, label, seed):
    return LogisticPPDRE(random_state=seed).fit(rows[label], rows[~label])


def compared(data: Split, seed: int) -> dict[str, float]:
    model, seconds = timed(pursuit, data.rows, data.label, seed)
    run = {"error": data.error(data.log_odds_of(model)), "seconds": seconds}
    scale = StandardScaler().fit(data.rows).transform
    forms = [(data.rows, data.held_rows), (scale(data.rows), scale(data.held_rows))]
    for peer in (linear, network):
        fits = [(*timed(peer, rows, data.label, seed), held) for rows, held in forms]
        best = min((data.error(predict(held)), seconds) for predict, seconds, held in fits)
        run[f"{peer.__name__}_error"], run[f"{peer.__name__}_seconds"] = best
    return run


def cell(name: str, n_rows: int, selection: str | None = None) -> dict:
    """Small sets get more splits, whose errors and times are averaged."""
    seeds = range(SEED, SEED + int(np.clip(2000 // n_rows, 1, 8)))
    draws = [(split(name, n_rows, seed, selection), seed) for seed in seeds]
    row = pd.DataFrame([compared(*draw) for draw in draws]).mean().to_dict()
    n_rows, n_columns = draws[0][0].rows.shape
    return {"set": name, "rows": n_rows, "columns": n_columns, "splits": len(seeds), **row} | {
        "relative_error": row["error"] / min(row["linear_error"], row["network_error"]),
        "relative_time": row["seconds"] / row["network_seconds"],
    }


def with_mean(rows: list[dict]) -> Part:
    yield from rows
    means = {key: gmean([row[key] for row in rows]) for key in ("relative_error", "relative_time")}
    yield {"set": "geometric mean", **means}


def natural() -> Part:
    sets = DESIGNED_ON | UNSEEN
    return with_mean([cell(s, n) | {"unseen": s in UNSEEN} for s in sets for n in sets[s]])


def planted() -> Part:
    cells = [(name, n_rows, each) for name, n_rows in PLANTED.items() for each in SELECTIONS]
    return with_mean([cell(*each) | {"selection": each[2]} for each in cells])


def more_columns() -> Part:
    """Real embeddings of 3000 texts, spread over more columns by random rectified projections."""
    rows, label = (each[:3000] for each in load("banking_minilm"))
    before = None
    for n_columns in (410, 4096):
        projection = np.random.default_rng(SEED).standard_normal((384, n_columns), np.float32)
        seconds = timed(pursuit, np.maximum(rows @ projection, 0), label, SEED)[1]
        yield {"columns": n_columns, "seconds": seconds, "growth": before and seconds / before}
        before = seconds


def fit_many_rows() -> dict[str, float]:
    """Rows are sums of three real embeddings, selected along 12 random directions."""
    base, rng = load("banking_distilbert")[0], np.random.default_rng(SEED)
    base = base - base.mean(axis=0)
    directions = rng.normal(size=(base.shape[1], 12))
    projections = base @ directions / (3**0.5 * (base @ directions).std(axis=0))
    picks = rng.integers(len(base), size=(230_000, 3))
    log_odds = SELECTIONS["waves along 12 random directions"](projections[picks].sum(axis=1), None)
    log_odds = 1.3 * (log_odds - log_odds.mean()) / log_odds.std()
    label = rng.random(len(picks)) < expit(log_odds)

    def made(chosen):
        rows = np.empty((len(chosen), base.shape[1]), np.float32)
        for start in range(0, len(chosen), 1000):
            rows[start : start + 1000] = base[picks[chosen[start : start + 1000]]].sum(axis=1)
        return rows

    samples = [made(np.flatnonzero(each[:-5000])[:100_000]) for each in (label, ~label)]
    start = time.perf_counter()
    model, seconds = timed(LogisticPPDRE(random_state=SEED).fit, *samples)
    wall, truth = time.perf_counter() - start, log_odds[-5000:] - logit(label.mean())
    errors = model.predict_log(made(np.arange(-5000, 0))) - truth
    return {
        "rows": min(map(len, samples)),
        "columns": base.shape[1],
        "rmsle": np.sqrt(np.mean(errors**2)),
        "rmsle_of_no_estimate": np.sqrt(np.mean(truth**2)),
        "seconds": seconds,
        "wall_seconds": wall,
        "input_gb": sum(sample.nbytes for sample in samples) / 1e9,
        "peak_gb": peak_gigabytes(resource.RUSAGE_SELF),
    }


def many_rows() -> Part:
    yield in_new_process(fit_many_rows)


@click.command(help=__doc__)
@part_option(many_rows, natural, planted, more_columns)  # first, while this process is small
@output_option
def main(parts, output):
    warnings.simplefilter("ignore")  # the peers often stop before they converge
    pursuit(np.arange(40.0), np.arange(40) % 2 == 0, SEED)  # pays for the imports
    with threadpool_limits(1):
        report_parts(parts, output)


if __name__ == "__main__":
    main()
