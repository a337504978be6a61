"""`select` on the kinds of table that users bring, each against a yardstick in the same run."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.datasets import load_digits

import paribus
from paribus._types import Floats
from paribus.datasets._simulation import Rng, chain
from studies.benchmarks.measure import cpu_seconds, peak_gigabytes, wall_seconds

Table = tuple[Any, Any]


def with_outcome(rng: Rng, X: np.ndarray) -> Table:
    """Ten evenly spaced columns matter."""
    return X, rng.normal(0.4 * X[:, :: max(X.shape[1] // 10, 1)].sum(1))


def gaussian(rng: Rng, n: int = 1000, p: int = 500) -> Table:
    return with_outcome(rng, chain(rng, n, p, 0.6))


def genotypes(rng: Rng, n: int = 1000, p: int = 500) -> Table:
    thresholds = rng.uniform(0, 1.5, p)
    return with_outcome(rng, np.sum([chain(rng, n, p, 0.9) > thresholds for _ in range(2)], axis=0, dtype=float))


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


def digits(is_number: bool) -> Table:
    X, y = load_digits(return_X_y=True)
    return X, y * 1.0 if is_number else y.astype(str)


def _select(table: Table, cores: int = 1) -> Callable[[], object]:
    return partial(paribus.select, *table, rng=0, n_jobs=cores, progress=False)


def on_two_cores(table: Table, one: float) -> str:
    """Against the CPU time on one thread, which on an idle machine is its whole time."""
    return f"; two cores take {wall_seconds(_select(table, 2), 2) / one:.2f}"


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
    return f"registry, n={n:,}: {found}{on_two_cores(table, ours)}"


def against_a_number(name: str) -> str:
    rng = np.random.default_rng
    tables = (digits(True), digits(False)) if name == "digits" else (gaussian(rng(0)), classes(rng(0)))
    _select(tables[0])()
    number, ours = (cpu_seconds(_select(table)) for table in tables)
    return f"{name}: {ours:.1f} s, {ours / number:.1f} times a number on that table{on_two_cores(tables[1], ours)}"
