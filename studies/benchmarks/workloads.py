"""`select` on the kinds of table that users bring, each against a yardstick in the same run."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

import paribus
from paribus._types import Floats
from paribus.datasets._simulation import Rng, chain
from studies.benchmarks.measure import cpu_seconds, peak_gigabytes, wall_seconds

Table = tuple[Any, Any]


def _with_outcome(rng: Rng, X: np.ndarray) -> Table:
    """Ten evenly spaced columns matter."""
    return X, rng.normal(0.4 * X[:, :: max(X.shape[1] // 10, 1)].sum(1))


def gaussian(rng: Rng, n: int = 1000, p: int = 500) -> Table:
    return _with_outcome(rng, chain(rng, n, p, 0.6))


def genotypes(rng: Rng, n: int = 1000, p: int = 500) -> Table:
    thresholds = rng.uniform(0, 1.5, p)
    return _with_outcome(rng, np.sum([chain(rng, n, p, 0.9) > thresholds for _ in range(2)], axis=0, dtype=float))


def labels(rng: Rng) -> Table:
    X, y = gaussian(rng)
    return pd.DataFrame(X).apply(lambda column: pd.qcut(column, 5, list("abcde")).astype(str)), y


def gaps(rng: Rng) -> Table:
    X, y = gaussian(rng)
    return np.where(rng.random(X.shape) < 0.1, np.nan, X), y


def classes(rng: Rng) -> Table:
    X, y = gaussian(rng)
    return X, pd.qcut(y, 20).astype(str)


def registry(rng: Rng, n: int) -> Table:
    """Measurements, costs, counts, flags and labels in turn; a third have gaps; a yes or no outcome."""
    X, y = gaussian(rng, n, 30)
    kinds: list[Callable[[Floats], Any]] = [
        np.positive,
        np.exp,
        lambda x: rng.poisson(np.exp(x / 2)),
        lambda x: 1 * (x > 1),
        lambda x: pd.cut(x, [-np.inf, -1, -0.3, 0.3, 1, np.inf], labels=list("abcde"), ordered=False),
    ]
    table = pd.DataFrame({f"x{j}": kinds[j % 5](column) for j, column in enumerate(X.T)})
    return table.mask((rng.random(X.shape) < 0.1) & (np.arange(30) % 3 == 0)), y > 1


def packed_genotypes(rng: Rng, n: int, p: int) -> Table:
    """A byte a cell. They are made a chromosome at a time, so that this adds nothing to the peak of memory."""
    return _with_outcome(rng, np.hstack([genotypes(rng, n, p // 20)[0].astype(np.int8) for _ in range(20)]))


def _select(table: Table, cores: int = 1) -> Callable[[], object]:
    return partial(paribus.select, *table, rng=0, n_jobs=cores, progress=False)


def _on_two_cores(table: Table, one: float) -> str:
    """Against the CPU time on one thread, which on an idle machine is its whole time."""
    return f"; {one / wall_seconds(_select(table, 2), 2):.2f} times faster on two cores"


def against_gaussian(make: Callable[..., Table], *shape: int) -> str:
    rng = np.random.default_rng(0)
    tables = gaussian(rng, *shape), make(rng, *shape)
    _select(gaussian(rng))()
    plain, ours = np.min([[cpu_seconds(_select(table)) for table in tables] for _ in range(2)], axis=0)
    return f"{make.__name__}: {ours:.1f} s, {ours / plain:.1f} times normal columns of that shape"


def against_lightgbm(n: int) -> str:
    rng = np.random.default_rng(0)
    _select(registry(rng, 30_000))()
    fit = partial(LGBMClassifier(n_jobs=1, verbose=-1).fit, *(table := registry(rng, n)))
    before, ours, after = cpu_seconds(fit), cpu_seconds(_select(table)), cpu_seconds(fit)
    found = f"{ours:.0f} s, {2 * ours / (before + after):.1f} times one LightGBM fit; {peak_gigabytes():.1f} GB"
    return f"registry, n={n:,}: {found}{_on_two_cores(table, ours)}"


def tallest() -> str:
    rng = np.random.default_rng(0)
    few = cpu_seconds(_select(registry(rng, 200_000)))
    many = cpu_seconds(_select(table := registry(rng, 2_000_000)))
    found = f"{many:.0f} s, {many / few:.1f} times that of 200,000; {peak_gigabytes():.1f} GB"
    return f"registry, n=2,000,000: {found}{_on_two_cores(table, many)}"


def widest() -> str:
    seconds = cpu_seconds(_select(table := packed_genotypes(np.random.default_rng(0), 2000, 50_000)))
    found = f"{seconds:.0f} s, {peak_gigabytes():.1f} GB"
    return f"genotypes, 2,000 × 50,000 as int8: {found}{_on_two_cores(table, seconds)}"
