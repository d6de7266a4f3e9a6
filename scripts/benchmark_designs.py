"""Check that the added tasks reward a right ratio, from the true and the even weights alone.

A setting is kept if the true weights' mean error is at most 0.8 times that of even weights. The
seeds are none of a profile's. The real tables need `make data`.
"""

import click
import numpy as np
from _measure import Part, output_option, report_parts

from ppdre.experiments.sweep.cells import expand
from ppdre.experiments.sweep.fitting import build_task
from ppdre.experiments.sweep.options import Options
from ppdre.experiments.sweep.selection import select
from ppdre.experiments.tasks import Reference
from ppdre.experiments.tasks.catalogue import TABLES

SEEDS = range(1000, 1020)
LARGEST_RATIO = 0.8
METRICS = {
    "confounded_dose": "ase",
    "target_mean": "error",
    "misspecified_shift": "nmse",
}


def samplers(task: str) -> list[tuple[dict, bool]]:
    """Return the sampler of each candidate setting, and whether the standard profile has it."""
    selection = select([f"task={task}", "method=oracle", "seed=0", "profile=standard"])
    kept = [cell.sampler for cell in expand(selection, Options.of(selection))[0]]
    candidates = [kept[0] | {"table": name} for name in TABLES] if "table" in kept[0] else kept
    return [(sampler, sampler in kept) for sampler in candidates]


def designs() -> Part:
    for name, metric in METRICS.items():
        for sampler, kept in samplers(name):
            task = build_task(sampler)
            true, even = (
                np.mean([task.run(reference, seed).metrics[metric] for seed in SEEDS])
                for reference in (Reference.ORACLE, Reference.UNWEIGHTED)
            )
            yield {
                "task": name,
                "table": sampler.get("table", "ihdp"),
                "metric": metric,
                "true_weights": true,
                "even_weights": even,
                "ratio": true / even,
                "rewards_a_right_ratio": bool(true <= LARGEST_RATIO * even),
                "in_standard_profile": kept,
            }


@click.command(help=__doc__)
@output_option
def main(output):
    report_parts([designs], output)


if __name__ == "__main__":
    main()
