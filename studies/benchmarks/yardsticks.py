"""`select` against susieR, its own single calls, and the libraries' own import."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import paribus
from paribus.datasets import Simulation
from paribus.datasets._simulation import chain, standardised
from studies.benchmarks.measure import ONE_THREAD, cpu_seconds
from studies.benchmarks.workloads import genotypes, on_two_cores
from studies.r_peers import susie_seconds
from studies.real_tables import has_data, planted

_TABLES, _TURNS = 10, 3


def _stand_in(table: str, seed: int) -> Simulation:
    """Of the real table's shape and kind, for where its file is not at hand."""
    rng = np.random.default_rng(seed)
    if table == "snps":
        X = genotypes(rng, 600, 160)[0]
    elif table == "proteins":
        X = np.exp(0.3 * (rng.standard_normal((171, 6)) @ rng.normal(0, 0.5, (6, 400)) + rng.standard_t(6, (171, 400))))
    else:
        X = chain(rng, 215, 99, 0.995)
    support = np.sort(rng.choice(X.shape[1], 4, replace=False))
    return Simulation(pd.DataFrame(X), rng.normal(7 / np.sqrt(len(X)) * standardised(X)[:, support].sum(1)), support)


def against_susie(table: str) -> str:
    if not shutil.which("Rscript"):
        return "needs Rscript, with susieR"
    tables = [planted(table, "linear", seed) if has_data() else _stand_in(table, seed) for seed in range(1 + _TABLES)]
    both = [(cpu_seconds(partial(paribus.select, each.X, each.y, rng=0)), susie_seconds(each)) for each in tables]
    ours, theirs = np.mean(both[1:], axis=0)
    return f"{table}{'' if has_data() else ', simulated'}: {ours:.2f} s, {ours / theirs:.1f} times susieR"


def wide_against_susie(size: int) -> str:
    X, y = table = genotypes(np.random.default_rng(0), size, size)
    ours = cpu_seconds(partial(paribus.select, X, y, rng=0))
    ratio = ours / susie_seconds(Simulation(pd.DataFrame(X), y, np.arange(0)))
    return f"genotypes, {size:,} × {size:,}: {ours:.0f} s, {ratio:.1f} times susieR{on_two_cores(table, ours)}"


def many_outcomes(count: int) -> str:
    """Each has four effects of z = 7."""
    X, rng = (planted("snps", "linear", 0) if has_data() else _stand_in("snps", 0)).X, np.random.default_rng(0)
    lines = standardised(X.to_numpy(float)) * 7 / np.sqrt(len(X))
    Y = {f"y{k}": rng.normal(rng.choice(lines, 4, replace=False, axis=1).sum(1)) for k in range(count)}
    single = sum(cpu_seconds(partial(paribus.select, X, y, rng=0)) for y in Y.values())
    ours = cpu_seconds(partial(paribus.select_each, X, Y, rng=0))
    return f"{count} outcomes on snps: {ours:.0f} s, {ours / single:.2f} of the time of single calls"


def demo() -> str:
    """Each time with no compiled kernel in the cache, as after installing."""

    def seconds(*command: str | Path) -> float:
        with tempfile.TemporaryDirectory() as cache:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            environment = {**os.environ, **ONE_THREAD, "NUMBA_CACHE_DIR": cache}
            subprocess.run(command, env=environment, check=True, capture_output=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    commands = (
        (Path(sys.executable).with_name("paribus"), "demo"),
        (sys.executable, "-c", "import numpy, scipy, sklearn, pandas"),
    )
    ours, theirs = np.min([[seconds(*each) for each in commands] for _ in range(2 * _TURNS)], axis=0)
    return f"paribus demo: {ours:.1f} s, {ours / theirs:.2f} times the import of NumPy, SciPy, scikit-learn and pandas"
