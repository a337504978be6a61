"""Designs whose columns are far from jointly normal."""

import numpy as np
from scipy.special import expit, ndtri

from paribus._data.frames import make_frame
from paribus.datasets._simulation import Rng, Simulation, chain, choose, planted, standardised


def curved(rng: Rng, n: int = 1000, p: int = 60) -> Simulation:
    """Each odd column is a noisy square of the one before. It predicts the outcome well, and is null."""
    roots = chain(rng, n, p // 2, 0.3)
    X = np.stack([roots, rng.normal(roots**2, 0.5)], axis=2).reshape(n, -1)
    support = 2 * np.sort(choose(rng, p // 2, 10))
    return Simulation(X, rng.normal(0.5 * np.abs(X[:, support]).sum(1), 0.5), support)


def tangled(rng: Rng, n: int = 800, p: int = 36) -> Simulation:
    """Threes of columns: two parents, and a child that is a wave, product, saturation or distance of them.

    Four children matter and not their parents; four pairs of parents matter and not their child.
    """
    a, b = rng.standard_normal((2, p // 3, n))
    shapes = np.array([1.5 * np.sin(3 * a), a * b, 1.5 * np.tanh(2 * (a + b)), 1.5 * np.hypot(a, b)])
    means = shapes[np.arange(p // 3) % 4, np.arange(p // 3)]
    children = rng.normal(means, 0.5)
    by_child, by_parents = choose(rng, p // 3, 8).reshape(2, 4)
    signal = 0.5 * children[by_child].sum(0) + (0.5 * means + 0.3 * b)[by_parents].sum(0)
    support = np.concatenate([3 * by_child + 2, 3 * by_parents, 3 * by_parents + 1])
    return Simulation(np.stack([a.T, b.T, children.T], axis=2).reshape(n, -1), rng.normal(signal), np.sort(support))


def skewed(rng: Rng, n: int = 500, p: int = 40, correlation: float = 0.7) -> Simulation:
    """Log-normal columns, effects on the log scale and the plain one, and noise with heavy tails."""
    logs = chain(rng, n, p, correlation)
    by_log, by_value = choose(rng, p, 8).reshape(2, 4)
    signal = 0.6 * logs[:, by_log].sum(1) - 0.35 * np.exp(logs[:, by_value]).sum(1)
    return Simulation(np.exp(logs), signal + rng.standard_t(3, n), np.union1d(by_log, by_value))


def uneven(rng: Rng, n: int = 600, p: int = 40) -> Simulation:
    """Each column's spread follows the one before it, and the outcome's spread follows a column too."""
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = 0.5 * X[:, j - 1] + (0.3 + 1.2 * expit(2 * X[:, j - 1])) * X[:, j] * 0.85
    signal, support = planted(rng, X, 8, 0.4)
    return Simulation(X, rng.normal(signal, 0.4 + 0.8 * np.abs(X[:, support[0]])), support)


def genotypes(rng: Rng, n: int = 800, p: int = 100, correlation: float = 0.8) -> Simulation:
    """Allele counts in linkage, some of them rare, and a case-or-control outcome."""
    cutoffs = ndtri(rng.uniform(0.03, 0.5, p))
    X = (chain(rng, 2 * n, p, correlation) < cutoffs).reshape(2, n, p).sum(0).astype(float)
    signal, support = planted(rng, standardised(X), 10, 0.5)
    return Simulation(X, (rng.random(n) < expit(signal)).astype(int), support)


def mixed(rng: Rng, n: int = 600, p: int = 30, correlation: float = 0.7) -> Simulation:
    """A frame of numbers, counts, flags, labels and mostly-zero amounts. A twentieth of the numbers are missing."""
    hidden = chain(rng, n, p, correlation)
    columns, effects = {}, np.empty((n, p))
    for j, z in enumerate(hidden.T):
        kind, value = ("number", "count", "flag", "label", "amount")[j % 5], z
        if kind == "count":
            value = rng.poisson(np.exp(1 + 0.7 * z))
        elif kind == "flag":
            value = z > 0.6
        elif kind == "amount":
            value = np.expm1(z.clip(0))
        elif kind == "label":
            value = np.digitize(z, [-0.7, 0, 0.7])
        effects[:, j] = value % 2 if kind == "label" else value
        if kind == "label":
            value = np.array(["north", "east", "south", "west"])[value]
        columns[f"{kind}_{j}"] = np.where(rng.random(n) < 0.05, np.nan, value) if kind == "number" else value
    signal, support = planted(rng, standardised(effects), 8, 0.35)
    return Simulation(make_frame(columns), rng.normal(signal), support)


MAKERS = (curved, tangled, skewed, uneven, genotypes, mixed)
