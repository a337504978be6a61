"""`select` against programs outside this process: susieR, the first release, and the libraries' own import."""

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
from studies.benchmarks.measure import cpu_seconds
from studies.benchmarks.workloads import gaussian, genotypes
from studies.r_peers import susie_seconds
from studies.real_tables import has_data, planted

_FIRST_RELEASE, _TABLES, _TURNS = "00f71ee", 10, 3
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_TIMED = """
import sys, time, numpy, paribus
X, y = numpy.load(sys.argv[1]).values()
paribus.select(X[:, :100], y, rng=0)
start = time.process_time()
paribus.select(X, y, rng=0)
print(time.process_time() - start)
"""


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


def against_first_release(p: int) -> str:
    """In turns, each time in a new process and after a smaller job."""
    source = Path(paribus.__file__).parents[1]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "archive", "--output", Path(folder, "first.zip"), _FIRST_RELEASE, "src"], check=True)
        shutil.unpack_archive(Path(folder, "first.zip"), folder)
        np.savez(table := Path(folder, "table.npz"), *gaussian(np.random.default_rng(0), p=p))

        def seconds(code: Path) -> float:
            environment = {**os.environ, **_ONE_THREAD, "PYTHONPATH": str(code)}
            return float(subprocess.check_output([sys.executable, "-c", _TIMED, table], env=environment))

        ours, theirs = np.min([[seconds(source), seconds(Path(folder, "src"))] for _ in range(_TURNS)], axis=0)
    return f"gaussian, p={p:,}: {ours:.1f} s, {ours / theirs:.2f} times the first release"


def demo() -> str:
    """Each time with no compiled kernel in the cache, as after installing."""

    def seconds(*command: str | Path) -> float:
        with tempfile.TemporaryDirectory() as cache:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            environment = {**os.environ, **_ONE_THREAD, "NUMBA_CACHE_DIR": cache}
            subprocess.run(command, env=environment, check=True, capture_output=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    commands = (
        (Path(sys.executable).with_name("paribus"), "demo"),
        (sys.executable, "-c", "import numpy, scipy, sklearn, pandas"),
    )
    ours, theirs = np.min([[seconds(*each) for each in commands] for _ in range(2 * _TURNS)], axis=0)
    return f"paribus demo: {ours:.1f} s, {ours / theirs:.2f} times the import of NumPy, SciPy, scikit-learn and pandas"
