"""Handing cells to the configured Hydra launcher, one job each, or to Slurm in packs."""

import copy
import logging
import math
import os
import sys
import time
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import Any, cast

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict

from .cells import Cell
from .cluster import ClusterSweep
from .job import Batch, forget_batch, run_job
from .options import Options
from .overrides import plain
from .record import SweepError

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


def launch(cells: list[Cell], seen: dict[str, str], config: DictConfig, options: Options) -> None:
    """Run the cells. Those that another sweep holds are waited for after all the others."""
    config = _for_launcher(config, options, len(cells))
    on_one_node = "n_jobs" in config.hydra.launcher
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
    jobs = launcher.launch([[f"cell={index}"] for index in range(len(batch.cells))], 0)
    forget_batch(batch_file)
    return [job.return_value for job in jobs]
