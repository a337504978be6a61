"""Clocks and a memory gauge."""

import multiprocessing
import re
import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def cpu_seconds(job: Callable[[], object]) -> float:
    """On one thread."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        job()
        return time.process_time() - start


def wall_seconds(job: Callable[[], object], threads: int) -> float:
    with threadpool_limits(threads):
        start = time.perf_counter()
        job()
        return time.perf_counter() - start


def peak_gigabytes() -> float:
    """Of this whole process so far: libraries, table and model included."""
    if sys.platform == "linux":  # where getrusage would include the peak of the parent process
        return 1024e-9 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return 1e-9 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_new_process(benchmark: Callable[..., str], *arguments: Any) -> str:
    """So that its cold start and peak memory are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(benchmark, *arguments).result()
