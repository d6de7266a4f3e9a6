"""Draw the samples of benchmark-mi's 40 tasks (Czyż et al. 2023), one file for each task and seed.

That package pins old versions of JAX and pandas, so it needs an environment of its own:

    python -m venv ENV
    ENV/bin/pip install benchmark-mi==0.1.3 jax==0.4.23 jaxlib==0.4.23 "scipy<1.12" \\
        equinox==0.10.11 optax==0.1.7 chex==0.1.85
    ENV/bin/python scripts/draw_benchmark_mi.py FOLDER

`benchmark_information.py` reads FOLDER.
"""

import argparse
from pathlib import Path

import numpy as np
from bmi.benchmark import BENCHMARK_TASKS

N_ROWS = 10_000

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        folder = arguments.folder / str(seed)
        folder.mkdir(parents=True, exist_ok=True)
        for name, task in BENCHMARK_TASKS.items():
            x, y = task.sample(N_ROWS, seed=seed)
            np.savez(folder / f"{name}.npz", x=x, y=y, truth=task.mutual_information)
