"""Handing cells to the configured Hydra launcher, one job each, or to Slurm in packs."""

import copy
import gc
import logging
import math
import os
import sys
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import psutil
from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib.externals.loky import get_reusable_executor
from joblib.externals.loky.backend.context import set_start_method
from omegaconf import DictConfig, OmegaConf, open_dict

from .cells import Cell
from .cluster import ClusterSweep
from .forecast import largest_costs
from .job import Batch, forget_batch, load_batch, run_job
from .memory import available_mb, jobs_that_fit
from .options import Options
from .overrides import plain
from .provenance import commit, machine, versions
from .record import Record, SweepError

log = logging.getLogger(__name__)

MAX_LAUNCHES = 4

OmegaConf.register_new_resolver(
    "ppdre.round_up", lambda limit, margin: math.ceil(limit + margin), replace=True
)


class _Composed:
    """Stands in for Hydra's config loader, which would read every YAML again for each job."""

    def load_sweep_config(self, master: DictConfig, overrides: list[str]) -> DictConfig:
        config = copy.deepcopy(master)
        with open_dict(config):
            config.merge_with_dotlist(overrides)
        return config


def launch(
    cells: list[Cell],
    seen: dict[str, str],
    config: DictConfig,
    options: Options,
    known: list[Record],
) -> None:
    """Run the cells. Those that another sweep holds are waited for after all the others.

    The `known` records say how much memory the cells take.
    """
    on_one_node = "n_jobs" in config.hydra.launcher
    if on_one_node and options.fit_memory:
        options = replace(options, jobs=_jobs_within_memory(cells, known, options))
    config = _for_launcher(config, options, len(cells))
    started = time.time()
    for attempt in range(MAX_LAUNCHES):
        batch = Batch(
            cells=cells,
            seen=seen,
            options=options,
            jobs=config.hydra.launcher.get("n_jobs", 1),
            wait_for_locks=attempt > 0,
            python_path=[str(Path(folder).resolve()) for folder in sys.path],
            parent=os.getpid() if on_one_node else None,
            started=started,
        )
        if config.hydra.launcher._target_.endswith(".SlurmLauncher"):
            return ClusterSweep(batch, plain(config.hydra.launcher)).run()
        try:
            handled = _launch_once(batch, config)
        except BrokenExecutor:
            log.warning("A worker was killed, which stops the others.")
            handled = [batch.is_recorded(cell) for cell in cells]
        except RuntimeError as error:
            raise SweepError(f"The launcher stopped: {error}") from error
        cells = [cell for cell, done in zip(cells, handled, strict=True) if not done]
        if not cells:
            return


def _jobs_within_memory(
    cells: list[Cell], known: list[Record], options: Options, unknown_mb: float = 1024
) -> int:
    """A cell that is like none of the known ones is taken to peak at `unknown_mb`."""
    costs = largest_costs((cell.blank for cell in cells), known)
    peaks = [cost.memory_mb if cost else unknown_mb for cost in costs]
    free = available_mb()
    jobs = jobs_that_fit(peaks, psutil.Process().memory_info().rss / 2**20, free)
    if jobs < min(options.jobs, len(cells)):
        log.warning(
            "Running %d cells at a time, since %.1f GB of memory is free.", jobs, free / 1024
        )
    return min(jobs, options.jobs)


def _for_launcher(config: DictConfig, options: Options, n_cells: int) -> DictConfig:
    config = copy.deepcopy(config)
    with open_dict(config), open_dict(config.hydra):
        config.results_dir = str(options.folder.parent)
        config.hydra.sweep.dir = str(options.folder / ".work")
        # As a plain mapping it pickles a hundred times faster than as the plugin's dataclass.
        launcher = plain(config.hydra.launcher)
        if "n_jobs" in launcher:
            launcher["n_jobs"] = min(options.jobs, n_cells)
        del config.hydra["launcher"]
        config.hydra.launcher = launcher
    return config


def _launch_once(batch: Batch, config: DictConfig) -> list[bool]:
    batch_file = batch.save()
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=HydraContext(cast(Any, _Composed()), Callbacks(config)),
        task_function=partial(run_job, batch_file),
        config=config,
    )
    with _forked_workers(batch_file) if batch.jobs > 1 else nullcontext():
        jobs = launcher.launch([[f"cell={index}"] for index in range(len(batch.cells))], 0)
    forget_batch(batch_file)
    return [job.return_value for job in jobs]


@contextmanager
def _forked_workers(batch_file: Path) -> Iterator[None]:
    """Have joblib fork its workers, so that they share the libraries and cells loaded here.

    That is safe because this process never fits, and so has started no pool of OpenMP threads.
    """
    load_batch(batch_file)
    for cached in (commit, machine, versions):
        cached()
    gc.freeze()  # a collection would touch, and so copy, every shared page
    set_start_method("fork", force=True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`fork` start method")
            yield
            # joblib would keep them for a later launch, with what they know of this one.
            get_reusable_executor(reuse=True).shutdown()
    finally:
        set_start_method(None, force=True)
        gc.unfreeze()
