"""Running a function in a forked process, under a time and a memory limit."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe, set_start_method
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import psutil

POLL_SECONDS = 0.2
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
SENT_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@dataclass
class Ending:
    """How the process ended: with the function's `value`, or else for a `reason`."""

    value: Any = None
    reason: str = ""
    timed_out: bool = False
    interrupted: bool = False
    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0
    peak_bytes: int = 0


def run_isolated(work: Callable[[], Any], seconds: float, memory_bytes: float) -> Ending:
    """Call `work`, which must return something other than None, in a copy of this process."""
    reader, writer = Pipe(duplex=False)
    parent = os.getpid()
    sys.stdout.flush()
    sys.stderr.flush()
    start = time.monotonic()
    child = os.fork()
    if child == 0:
        _serve(work, writer, parent)
    writer.close()
    try:
        ending = _watch(psutil.Process(child), reader, start + seconds, memory_bytes)
    finally:
        reader.close()
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError, PermissionError):
                kill(child, signal.SIGKILL)
        _, status, usage = os.wait4(child, 0)
    ending.wall_seconds = time.monotonic() - start
    ending.cpu_seconds = usage.ru_utime + usage.ru_stime
    ending.peak_bytes = max(ending.peak_bytes, usage.ru_maxrss * MAXRSS_BYTES)
    if ending.timed_out:
        ending.reason = f"Passed the time limit of {seconds / 60:g} minutes."
    elif ending.peak_bytes > memory_bytes:
        ending.value = None
        ending.reason = f"Passed the memory limit of {memory_bytes / 2**30:g} GB."
    elif ending.value is None:
        code = os.waitstatus_to_exitcode(status)
        ending.interrupted = -code in SENT_FROM_OUTSIDE
        ending.reason = _describe_death(code)
    return ending


def exit_with(parent: int, own_group: bool = False) -> None:
    """End this process when its parent is gone, as after kill -9, which nothing can catch."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        (os.killpg if own_group else os.kill)(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def _serve(work: Callable[[], Any], writer: Connection, parent: int) -> NoReturn:
    try:
        gc.freeze()  # a collection would touch, and so copy, every page shared with the parent
        os.setpgid(0, 0)  # so that whatever the work starts can be stopped with it
        # Under a worker's start method each lock, such as tqdm's, would leave a semaphore behind.
        set_start_method("fork", force=True)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        exit_with(parent, own_group=True)
        value = work()
        sys.stdout.flush()
        writer.send(value)
    finally:
        os._exit(1)


def _watch(child: psutil.Process, reader: Connection, deadline: float, memory: float) -> Ending:
    family, peak, census = [child], 0, time.monotonic() + 2
    while not reader.poll(POLL_SECONDS):
        # A process that the work started may hold the pipe open after a crash.
        if child.status() == psutil.STATUS_ZOMBIE and not reader.poll():
            return Ending(peak_bytes=peak)
        if time.monotonic() > census:
            # This reads every process of the machine, so many workers have to do it less often.
            start = time.thread_time()
            family = [child, *child.children(recursive=True)]
            census = time.monotonic() + max(2, 2000 * (time.thread_time() - start))
        peak = max(peak, sum(map(_resident_bytes, family)))
        if peak > memory or time.monotonic() > deadline:
            return Ending(timed_out=peak <= memory, peak_bytes=peak)
    try:
        return Ending(value=reader.recv(), peak_bytes=peak)
    except (EOFError, OSError):
        return Ending(peak_bytes=peak)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _describe_death(code: int) -> str:
    if code >= 0:
        return f"Exited with status {code} and no result."
    name = signal.Signals(-code).name
    if -code in SENT_FROM_OUTSIDE:
        return f"Killed from outside by {name}, perhaps because the machine ran out of memory."
    return f"Crashed in native code with {name}."
