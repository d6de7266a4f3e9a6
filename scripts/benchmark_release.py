"""Set LogisticPPDRE against an earlier release on narrow tables, fit by fit in one run.

PYTHON is the interpreter of an environment that holds that release. The real tables need
`make data`.
"""

import json
import subprocess
import sys

import click
import pandas as pd
from _measure import Part, output_option, report_parts
from benchmark_ablation import PLANTED, run
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from ppdre.experiments.tasks.catalogue import NATURAL_TABLES

SIZES, SEEDS = (400, 2000), (3000, 3001)


def serve():
    """Run each cell that comes in on a line."""
    with threadpool_limits(1):
        for line in sys.stdin:
            print(json.dumps(run(*json.loads(line))), flush=True)


@click.command(help=__doc__)
@click.argument("python")
@output_option
def main(python, output):
    def narrow() -> Part:
        code = (
            f"import sys; sys.path[0] = {sys.path[0]!r}; import benchmark_release as b; b.serve()"
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = [
            subprocess.Popen([each, "-c", code], **pipes) for each in (sys.executable, python)
        ]

        def ask(worker, *cell):
            print(json.dumps(cell), file=worker.stdin, flush=True)
            return json.loads(worker.stdout.readline())

        for worker in workers:
            ask(worker, "scale", 100, 0)  # pays for the imports
        for kind, names in (("planted", PLANTED), ("natural", NATURAL_TABLES)):
            ratios = {}
            for name, n_rows in ((name, n_rows) for name in names for n_rows in SIZES):
                now, then = (
                    pd.DataFrame([ask(worker, name, n_rows, seed) for seed in SEEDS]).mean()
                    for worker in workers
                )
                ratios[f"{name}; {n_rows} rows"] = now / then
            errors, times = (row for _, row in pd.DataFrame(ratios).iterrows())
            yield {
                "shifts": kind,
                "cases": len(errors),
                "error": gmean(errors),
                "best_error": errors.min(),
                "worst_error": errors.max(),
                "worst_task": errors.idxmax(),
                "time": gmean(times),
            }
        for worker in workers:
            worker.communicate()

    report_parts([narrow], output)


if __name__ == "__main__":
    main()
