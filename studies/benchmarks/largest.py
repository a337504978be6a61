"""The command on the largest files, each in a process of its own so that the peak of memory is its own."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from studies.benchmarks.measure import ONE_THREAD
from studies.benchmarks.workloads import genotypes, registry, with_outcome

_PART = 200_000


class Cost(NamedTuple):
    seconds: float
    """Of CPU time."""
    wall: float
    gigabytes: float


def _command(*arguments: object) -> Cost:
    command = [str(each) for each in (Path(sys.executable).with_name("paribus"), "select", *arguments)]
    start, process = (
        time.perf_counter(),
        subprocess.Popen(command, env=os.environ | ONE_THREAD, stdout=subprocess.DEVNULL),
    )
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    kilobyte = 1024 if sys.platform == "linux" else 1
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss * kilobyte * 1e-9)


def _registry(rows: int, jobs: int = 1) -> Cost:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for k in range(rows // _PART):
            X, y = registry(rng, _PART)
            X.assign(y=y).to_parquet(Path(folder, f"{k:03}.parquet"))
        return _command(folder, "--target", "y", "--jobs", jobs)


def tall(rows: int) -> str:
    few, many = _registry(_PART), _registry(rows)
    return (
        f"registry from Parquet, {rows:,} rows: {many.seconds:.0f} s, {many.seconds / few.seconds:.1f} times that of "
        f"{_PART:,}; {many.gigabytes:.2f} GB against {few.gigabytes:.2f}"
    )


def tall_alone(rows: int) -> str:
    cost = _registry(rows)
    return f"registry from Parquet, {rows:,} rows: {cost.seconds:.0f} s, {cost.gigabytes:.2f} GB"


def tall_on_two_cores(rows: int) -> str:
    one, two = _registry(rows), _registry(rows, 2)
    return f"registry, {rows:,} rows: two cores take {two.wall / one.seconds:.2f}, and {two.gigabytes:.1f} GB"


def _write_cohort(folder: str, rows: int, columns: int) -> None:
    from bed_reader import to_bed

    rng, samples = np.random.default_rng(0), [f"S{k}" for k in range(rows)]
    calls = np.empty((rows, columns), dtype=np.int8, order="F")
    for part in np.array_split(np.arange(columns), columns // 500):
        calls[:, part] = genotypes(rng, rows, len(part))[0]
    to_bed(Path(folder, "cohort.bed"), calls, {"iid": samples})
    pd.DataFrame({"IID": samples, "y": with_outcome(rng, calls)[1]}).to_csv(Path(folder, "y.csv"), index=False)


def wide(rows: int, columns: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        _write_cohort(folder, rows, columns)
        cost = _command(Path(folder, "cohort.bed"), "--join", Path(folder, "y.csv"), "--target", "y")
    return f"genotypes from .bed, {rows:,} × {columns:,}: {cost.seconds:.0f} s, {cost.gigabytes:.2f} GB"
