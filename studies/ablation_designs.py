"""Designs on which the tuned parts are tried, beyond those of `paribus.datasets`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from paribus.datasets import Simulation, simulate
from studies.dependent_designs import stations
from studies.tall_cells import derived


def _proxies(seed: int, shape: Callable[[np.ndarray], np.ndarray], noise: float) -> Simulation:
    """Eight true columns, then null ones that are noisy functions of them."""
    rng = np.random.default_rng(seed)
    true = rng.normal(size=(600, 8))
    made = shape(true)
    return Simulation(np.hstack([true, rng.normal(made, noise)]), rng.normal(made.sum(1)), np.arange(8))


def _chain(seed: int, n: int, outcome: Callable[..., np.ndarray], count: int) -> Simulation:
    """Thirty correlated columns, of which every fourth may matter."""
    X, support = simulate("null", n=n, p=30, correlation=0.5, rng=seed).X, 4 * np.arange(count)
    return Simulation(X, outcome(np.random.default_rng(seed), X[:, support].T), support)


def _flags(seed: int) -> Simulation:
    rng = np.random.default_rng(seed)
    X = 1.0 * (rng.random((1200, 40)) < 0.012)
    return Simulation(X, rng.random(1200) < 0.04 + 0.6 * X[:, :4].max(1), np.arange(4))


def _rare_labels(seed: int) -> Simulation:
    """The flags as labels, whose carriers are of two kinds."""
    data = _flags(seed)
    kinds = np.array(["none", "one", "other"])[(data.X * (1 + np.arange(len(data.X))[:, None] % 2)).astype(int)]
    return replace(data, X=pd.DataFrame(kinds))


def _sites(seed: int) -> Simulation:
    rng = np.random.default_rng(seed)
    site, effects = rng.integers(50, size=700), rng.normal(size=50)
    X = pd.DataFrame(rng.normal(effects[site, None], 0.8, (700, 4))).assign(site=site.astype(str))
    return Simulation(X, rng.normal(1.5 * effects[site]), np.array([4]))


def _regions(seed: int) -> Simulation:
    """A label that matters, four null columns that follow its effect, and too many others for the whole regression."""
    rng = np.random.default_rng(seed)
    region, effects = rng.integers(20, size=400), rng.normal(size=20)
    X = pd.DataFrame(np.hstack([rng.normal(effects[region, None], 0.8, (400, 4)), rng.normal(size=(400, 76))]))
    y = rng.normal(0.4 * (effects[region] + X[10] + X[11]))
    return Simulation(X.assign(region=[chr(ord("a") + k) for k in region]), y, np.array([10, 11, 80]))


def _shuffled_stations(seed: int) -> Simulation:
    data = stations(rng := np.random.default_rng(seed))
    rows = rng.permutation(len(data.y))
    return replace(data, X=data.X.iloc[rows].reset_index(drop=True), y=data.y[rows])


def _totals(seed: int) -> Simulation:
    """Three null columns, each the sum of two that matter."""
    rng = np.random.default_rng(seed)
    parts = rng.standard_normal((300, 12))
    X = np.hstack([parts, parts[:, 0:6:2] + parts[:, 1:6:2]])
    return Simulation(X, rng.normal(0.4 * parts[:, :6].sum(1)), np.arange(6))


def _crowded(seed: int) -> Simulation:
    """Twelve effects in fifty rows."""
    rng, X = np.random.default_rng(seed), simulate("null", n=50, p=20, correlation=0.4, rng=seed).X
    support = rng.permutation(20)[:12]
    return Simulation(X, rng.normal(X[:, support] @ rng.choice([-0.7, 0.7], 12)), support)


def _faint_products(seed: int) -> Simulation:
    """Four null columns, each a noisy reading of a product that is faint in the outcome."""
    rng = np.random.default_rng(seed)
    true = rng.normal(size=(400, 8))
    made = true[:, :4] * true[:, 4:]
    X = np.hstack([true, rng.normal(made, 0.7), rng.normal(size=(400, 30))])
    return Simulation(X, rng.normal(0.5 * true.sum(1) + 0.22 * made.sum(1)), np.arange(8))


FURTHER: dict[str, Callable[[int], Simulation]] = {
    "threshold": partial(
        _chain,
        n=600,
        count=6,
        outcome=lambda rng, x: rng.normal(np.where(x[0] > 0.3, x[1] - 0.7 * x[2] * x[3], 0.6 * x[4] * x[5])),
    ),
    "rules": partial(
        _chain,
        n=600,
        count=5,
        outcome=lambda rng, x: rng.normal(2 * (x[:3] > -0.3).all(0) + 2 * ((x[3] > 0) ^ (x[4] > 0.5)), 0.5),
    ),
    "class-rules": partial(
        _chain,
        n=1200,
        count=5,
        outcome=lambda rng, x: rng.random(1200) < 0.1 + 0.8 * (np.where(x[0] > 0, x[1] * x[2], x[3] * x[4]) < 0),
    ),
    "products": partial(_chain, n=600, count=6, outcome=lambda rng, x: rng.normal(0.35 * (x[:3] * x[3:]).sum(0))),
    "outliers": partial(
        _chain, n=300, count=8, outcome=lambda rng, x: 4 * x[0] + 0.3 * x.sum(0) + rng.standard_t(2.5, len(x[0]))
    ),
    "log-normal": partial(_chain, n=300, count=8, outcome=lambda rng, x: rng.lognormal(0.25 * x.sum(0))),
    "faint": partial(_chain, n=300, count=8, outcome=lambda rng, x: x.sum(0) * 0.35 + rng.logistic(size=300) > 0),
    "maxima": partial(_proxies, shape=lambda x: np.maximum(x[:, :4], x[:, 4:]), noise=0.25),
    "cut-offs": partial(_proxies, shape=lambda x: 1.5 * (x > 0.8), noise=0.3),
    "rare-flags": _flags,
    "rare-labels": _rare_labels,
    "sites": _sites,
    "regions": _regions,
    "shuffled-stations": _shuffled_stations,
    "totals": _totals,
    "crowded": _crowded,
    "faint-products": _faint_products,
    "derived": lambda seed: derived(np.random.default_rng(seed), 10_000),
}
