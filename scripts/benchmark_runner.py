"""Measure the sweep runner: two jobs against one, what it adds to a cell, and 128 workers.

Run it on a quiet machine with at least two cores. It times the whole `ppdre-bench` command, on
cells that spin for a set number of CPU seconds. The memory of workers needs Linux.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
from _measure import Part, output_option, part_option, report_parts, timed

SPINNER = """
import time
from pathlib import Path

import torch  # a worker that has met the neural baselines is this large to fork

from ppdre.experiments.tasks import Outcome, Scale, Task


class Spin(Task):
    def __init__(self, seconds):
        self.seconds = seconds

    def run(self, method, seed):
        start = time.process_time()
        while time.process_time() - start < self.seconds:
            pass
        return Outcome({"fit_seconds": self.seconds})


class Held(Task):
    # A real fit. The last cell of each worker then waits, so that all are measured at once.
    def __init__(self, n_free):
        self.n_free = n_free

    def run(self, method, seed):
        outcome = Scale(d=10, n_rows=200, n_evaluation=200).run(method, seed)
        with open("fitted", "ab", buffering=0) as tally:
            tally.write(b".")
            is_last = tally.tell() > self.n_free
        while is_last and not Path("measured").exists():
            time.sleep(2)
        return outcome
"""
FEW, MANY = 2, 42
LONG_CELL_SECONDS = 90


def command_in(folder: Path, sampler: str, *overrides: str) -> list[str]:
    (folder / "spinner.py").write_text(SPINNER, encoding="utf-8")
    (folder / "task").mkdir()
    (folder / "task" / "spin.yaml").write_text(f"sampler: {{{sampler}}}\n", encoding="utf-8")
    bench = [sys.executable, "-m", "ppdre.experiments.bench"]
    return [*bench, "-m", "--config-dir", ".", "task=spin", *overrides]


def run_sweep(n_cells: int, cell_seconds: float, jobs: int) -> float:
    """Return the command's wall time."""
    with TemporaryDirectory() as name:
        folder, sampler = Path(name), f"_target_: spinner.Spin, seconds: {cell_seconds}"
        command = command_in(
            folder, sampler, "method=gaussian", f"profile.seeds={n_cells}", f"jobs={jobs}"
        )
        done, seconds = timed(
            lambda: subprocess.run(command, cwd=folder, capture_output=True, text=True),
            clock=time.perf_counter,
        )
    if done.returncode:
        raise click.ClickException(done.stderr)
    return seconds


def overhead() -> Part:
    for jobs in (1, 2):
        start_up = run_sweep(FEW, 0, jobs)
        per_cell = (run_sweep(MANY, 0, jobs) - start_up) * jobs / (MANY - FEW)
        yield {"jobs": jobs, "start_up_seconds": start_up, "seconds_added_per_cell": per_cell}


def speed_up() -> Part:
    for n_cells in (2, 4):  # start-up is paid once, so the gain grows with the sweep
        one, two = (run_sweep(n_cells, LONG_CELL_SECONDS, jobs) for jobs in (1, 2))
        yield {
            "cells": n_cells,
            "cell_seconds": LONG_CELL_SECONDS,
            "one_job_seconds": one,
            "two_jobs_seconds": two,
            "speed_up": one / two,
        }


def hold_workers(jobs: int, cells_each: int = 2) -> dict[str, float]:
    """Measure a sweep while each of its workers is in a cell."""
    methods = ("gaussian", "knn", "linear_logistic", "nndre")
    n_cells = cells_each * jobs
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fitted").touch()
        command = command_in(
            folder,
            f"_target_: spinner.Held, n_free: {n_cells - jobs}",
            *(f"method={','.join(methods)}", f"profile.seeds={n_cells // len(methods)}"),
            *("profile=smoke", "profile.time_limit_minutes=30", f"jobs={jobs}"),
        )
        start, before = time.perf_counter(), psutil.Process().cpu_times()
        sweep = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
        while (folder / "fitted").stat().st_size < n_cells and sweep.poll() is None:
            time.sleep(0.2)
        parent = psutil.Process(sweep.pid)
        family = [parent, *parent.children(recursive=True)]
        files = [process.num_fds() for process in family]
        memory = sum(process.memory_full_info().pss for process in family)
        (folder / "measured").touch()
        if sweep.wait():
            raise click.ClickException(f"The sweep with {jobs} workers failed.")
        after = psutil.Process().cpu_times()
    return {
        "jobs": jobs,
        "cells": n_cells,
        "seconds": time.perf_counter() - start,
        "cpu_seconds": sum(after[2:4]) - sum(before[2:4]),
        "proportional_gb": memory / 1e9,
        "open_files": sum(files),
        "most_open_files_of_a_process": max(files),
    }


def workers() -> Part:
    few, many = hold_workers(2), hold_workers(128)
    added = (many["proportional_gb"] - few["proportional_gb"]) / (many["jobs"] - few["jobs"])
    yield from (few, many | {"gb_added_per_worker": added})


@click.command(help=__doc__)
@part_option(overhead, speed_up, workers)
@output_option
def main(parts, output):
    report_parts(parts, output)


if __name__ == "__main__":
    main()
