"""Measure how often the 95% intervals of means, effects and curves hold the truth.

It takes about four core-hours. Finished cases are kept in the output and not run again, so it can
be stopped and started, and several copies can share the work if each has its own `--only`. The
first third gives every problem one kind of answer, at both sizes.
"""

import json
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import click
import numpy as np
import pandas as pd
from _measure import provenance
from _populations import DOSE_LEVELS, PROBLEMS
from filelock import FileLock
from threadpoolctl import threadpool_limits

import ppdre
from ppdre.files import replacing

SEEDS = range(6000, 6200)
SIZES = (300, 2000)


def judged(answer, truth):
    low, high = answer.interval()
    return answer, [answer.estimate - truth], [answer.standard_error], [low <= truth <= high]


def mean(population, n_rows, rng):
    source, target = population.two_samples(n_rows, rng)
    data = population.outcomes[source], population.rows[source], population.rows[target]
    return judged(ppdre.target_mean(*data, random_state=rng), population.target_mean)


def effect(population, n_rows, rng):
    return judged(ppdre.treatment_effect(*population.trial(n_rows, rng), random_state=rng), 0.5)


def curve(population, n_rows, rng):
    fitted = ppdre.dose_response(*population.dosed(n_rows, rng)[:3], random_state=rng)
    any_doses = np.random.default_rng(0).normal(population.logit / 2)
    doses = np.quantile(any_doses, DOSE_LEVELS)
    truth, (low, high) = np.sin(doses), fitted.band(doses)
    covered = (low <= truth) & (truth <= high)
    return fitted, fitted(doses) - truth, fitted.standard_error(doses), covered


ANSWERS = {answer.__name__: answer for answer in (mean, effect, curve)}


def measured(answer, problem, n_rows):
    """A curve's figures are means over its doses."""
    run, runs = partial(ANSWERS[answer], problem.population(), n_rows), []
    for seed in SEEDS:
        result, *figures = run(np.random.default_rng(seed))
        runs.append([*figures, [bool(result.diagnosis.warnings)] * len(figures[0])])
    errors, standard_errors, covered, warned = np.transpose(runs, (1, 0, 2))
    spread = errors.std(axis=0, ddof=1)
    return {
        "runs": len(SEEDS),
        "coverage": covered.mean(),
        "standard error over spread": np.mean(standard_errors.mean(axis=0) / spread),
        "bias over spread": np.mean(np.abs(errors.mean(axis=0)) / spread),
        "warned": warned.mean(),
    }


def cases():
    for turn, (number, problem), n_rows in product(range(len(ANSWERS)), enumerate(PROBLEMS), SIZES):
        yield list(ANSWERS)[(number + turn) % len(ANSWERS)], problem, n_rows


def finished(output):
    return json.loads(output.read_text())["tables"]["coverage"] if output.exists() else []


@click.command(help=__doc__)
@click.option("--only", "answers", type=click.Choice(ANSWERS), multiple=True, default=list(ANSWERS))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), required=True)
def main(answers, output):
    warnings.simplefilter("ignore")
    header = provenance()
    for answer, problem, n_rows in cases():
        case = {"answer": answer, "rows": n_rows, **problem.describe()}
        if answer not in answers or any(case.items() <= row.items() for row in finished(output)):
            continue
        with threadpool_limits(1):
            figures = measured(answer, problem, n_rows)
        row = (
            case | {name: round(x, 4) for name, x in figures.items()} | {"commit": header["commit"]}
        )
        print(row, flush=True)
        with FileLock(output.with_suffix(".lock")), replacing(output) as draft:
            record = header | {"tables": {"coverage": [*finished(output), row]}}
            draft.write_text(json.dumps(record, indent=1) + "\n")
    table = pd.DataFrame(finished(output)).groupby(["answer", "rows"])
    summary = table[["coverage", "standard error over spread"]].agg(["count", "mean", "min", "max"])
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()
