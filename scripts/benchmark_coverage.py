"""Measure how often the 95% intervals of every kind of estimate hold the truth.

Run k of a case draws from problem k mod 13. Finished runs are kept in the output, so the script
can be stopped at any time, and a larger `--runs` adds to them.
"""

import json
import warnings
from fractions import Fraction
from itertools import product
from pathlib import Path

import click
import numpy as np
import pandas as pd
from _coverage_cases import CASES
from _measure import provenance
from _populations import PROBLEMS
from threadpoolctl import threadpool_limits

from ppdre.files import replacing

SIZES = (300, 2000)
NAMES = [case.__name__ for case in CASES]


def run(case, n_rows, number):
    """Return, for each kind of interval, how many held and how many there were."""
    population = PROBLEMS[number % len(PROBLEMS)].population()
    rng = np.random.default_rng([number, n_rows, *case.__name__.encode()])
    found = pd.DataFrame(case(population, n_rows, rng), columns=["kind", "held"])
    return found.groupby("kind", sort=False)["held"].agg(["sum", "size"]).itertuples()


def summary(rows):
    """The error treats runs as independent, and not the intervals within one."""
    for row in rows:
        shares = np.array([float(Fraction(run)) for run in row["held"].split()])
        error = shares.std(ddof=1) / len(shares) ** 0.5 if len(shares) > 1 else np.nan
        text = f"{100 * shares.mean():.1f} ± {100 * error:.1f} ({len(shares)})"
        yield {"kind": row["kind"], "rows": row["rows"], "coverage": text}


@click.command(help=__doc__)
@click.option("--only", "names", type=click.Choice(NAMES), multiple=True, default=NAMES)
@click.option("--rows", "sizes", type=int, multiple=True, default=SIZES)
@click.option("--runs", default=200, show_default=True, help="Runs of each case, in all.")
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), required=True)
def main(names, sizes, runs, output):
    warnings.simplefilter("ignore")
    header = provenance()
    kept = json.loads(output.read_text())["tables"]["coverage"] if output.exists() else []
    rows = {(row["case"], row["rows"], row["kind"]): row for row in kept}
    for number in range(runs):
        for case, n_rows in product(CASES, sizes):
            key = case.__name__, n_rows
            done = [len(row["held"].split()) for own, row in rows.items() if own[:2] == key]
            if case.__name__ not in names or max(done, default=0) > number:
                continue
            with threadpool_limits(1):
                results = run(case, n_rows, number)
            for kind, n_held, n_intervals in results:
                new = {"case": key[0], "rows": n_rows, "kind": kind}
                row = rows.setdefault((*key, kind), new | {"commits": [], "held": ""})
                row["held"] = f"{row['held']} {n_held}/{n_intervals}".strip()
                row["commits"] = list(dict.fromkeys([*row["commits"], header["commit"]]))
        with replacing(output) as draft:
            record = header | {"tables": {"coverage": list(rows.values())}}
            draft.write_text(json.dumps(record, indent=1) + "\n")
    table = pd.DataFrame(summary(rows.values()))
    print(table.pivot_table("coverage", "kind", "rows", "first", sort=False).to_markdown())


if __name__ == "__main__":
    main()
