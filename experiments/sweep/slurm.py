"""Submitting job arrays to Slurm through submitit, and watching them in its queue."""

import logging
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from .packing import Array
from .record import SweepError

log = logging.getLogger(__name__)

FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 1.0, 30.0
ENDED = {"COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "PREEMPTED", "DEADLINE"}
ENDED |= {"NODE_FAIL", "BOOT_FAIL"}
# submitit wants the prefix "slurm_" on the launcher's other keys.
GENERIC_KEYS = {"name", "timeout_min", "mem_gb", "nodes", "cpus_per_task", "gpus_per_node"}
GENERIC_KEYS |= {"tasks_per_node", "stderr_to_stdout"}


def max_array_size() -> int:
    settings = _ask("scontrol", "show", "config")
    limits = re.findall(r"(?:MaxArraySize|max_array_tasks)\s*=\s*(\d+)", settings)
    return max(min(map(int, limits)), 1)


def submit(array: Array, work: Callable[[list[int]], None], launcher: dict[str, Any]) -> str:
    """Return the array's id. Raise RuntimeError if Slurm refuses it."""
    import submitit  # of the extra `slurm`

    values: dict[str, Any] = launcher | {
        "timeout_min": array.request.minutes,
        "mem_gb": array.request.memory_gb,
        "array_parallelism": array.parallelism,
    }
    del values["_target_"]
    executor = submitit.AutoExecutor(
        values.pop("submitit_folder"),
        cluster="slurm",
        slurm_max_num_timeout=values.pop("max_num_timeout"),
    )
    executor.update_parameters(
        **{key if key in GENERIC_KEYS else f"slurm_{key}": value for key, value in values.items()}
    )
    jobs = executor.map_array(work, [pack.cells for pack in array.packs])
    return jobs[0].job_id.partition("_")[0]


def throttle(array: str, parallelism: int) -> None:
    try:
        _ask("scontrol", "update", f"JobId={array}", f"ArrayTaskThrottle={parallelism}")
    except SweepError as error:  # the array may have ended, and at worst it runs more slowly
        log.warning("%s", error)


def live_arrays() -> set[str]:
    return {array for array, state in _jobs() if state not in ENDED}


def wait_for(arrays: Collection[str], logs: Path) -> set[str]:
    """Return the states in which the jobs ended. It asks squeue, as sacct may be turned off."""
    endings: set[str] = set()
    shown: Counter[str] = Counter()
    pause = FIRST_POLL_SECONDS
    while True:
        try:
            states = Counter(state for array, state in _jobs() if array in arrays)
        except SweepError as error:
            log.warning("%s Trying again.", error)
        else:
            endings |= states.keys() & ENDED
            live = Counter({state: n for state, n in states.items() if state not in ENDED})
            if not live:
                break
            if live != shown:
                log.info("Jobs: %s.", ", ".join(f"{n} {s.lower()}" for s, n in live.items()))
                shown = live
        time.sleep(pause)
        pause = min(1.2 * pause, LONGEST_POLL_SECONDS)
    if faults := sorted(endings - {"COMPLETED"}):
        log.warning("Some jobs ended as %s. Their logs are in %s.", ", ".join(faults), logs)
    return endings


def _jobs() -> list[list[str]]:
    """Return the array and the state of each of the user's jobs, with those that just ended."""
    options = ["--me", "--all", "--array", "--noheader", "--states=all", "--format=%F %T"]
    return [line.split() for line in _ask("squeue", *options).splitlines()]


def _ask(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        raise SweepError(f"Slurm's {command[0]} is not on the path.") from None
    if done.returncode:
        raise SweepError(f"{command[0]} failed: {done.stderr.strip()}.")
    return done.stdout
