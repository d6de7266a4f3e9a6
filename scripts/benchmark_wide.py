"""Measure how LogisticPPDRE's time and memory grow on wide data. It needs `make data`.

Only `many_rows` needs a quiet machine.
"""

import resource
import time

import click
import numpy as np
from _measure import (
    Part,
    in_new_process,
    output_option,
    part_option,
    peak_gigabytes,
    report_parts,
    timed,
)
from _wide_sets import load
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from ppdre import LogisticPPDRE

SEED = 3000  # no seed from here on was used while the estimator was designed


def pursuit(rows, label, seed):
    return LogisticPPDRE(random_state=seed).fit(rows[label], rows[~label])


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
    log_odds = np.cos(1.2 * projections[picks].sum(axis=1)).sum(axis=1)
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
@part_option(many_rows, more_columns)  # first, while this process is small
@output_option
def main(parts, output):
    pursuit(np.arange(40.0), np.arange(40) % 2 == 0, SEED)  # pays for the imports
    with threadpool_limits(1):
        report_parts(parts, output)


if __name__ == "__main__":
    main()
