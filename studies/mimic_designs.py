"""Null columns that mimic a true effect: as its near copies, through relatives, or by following the same function."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from paribus.datasets import Simulation
from paribus.datasets._simulation import Rng, chain
from studies.real_tables import adults, markers

Rule = Callable[[np.ndarray], np.ndarray]

_LEADERS = np.array([1, 4, 7])


def stones(rng: Rng, rows: int) -> Simulation:
    """The logarithm of a weight matters. Three lengths, which are rounded, nearly fix that weight."""
    size, shape, others = rng.lognormal(0, 0.2, (rows, 1)), rng.normal(1, 0.012, (rows, 3)), chain(rng, rows, 5, 0.3)
    lengths = size * shape * (5.7, 5.7, 3.5)
    weight = lengths.prod(1) * rng.normal(0.0062, 0.00008, rows)
    X = np.column_stack([weight, lengths, others]).round(2)
    return Simulation(X, rng.normal(1.8 * np.log(X[:, 0]) + 0.2 * X[:, 5], 0.12), np.array([0, 5]))


def motors(rng: Rng, rows: int) -> Simulation:
    """Light passes two polarisers, by the angle between them. A sensor reads each angle, with r = 0.999."""
    angles, lamps = rng.uniform(-np.pi / 2, np.pi / 2, (rows, 2)), rng.uniform(0, 1, (rows, 4))
    X = np.hstack([angles, lamps, rng.normal(angles, 0.04)])
    light = (lamps[:, 0] + 0.6 * lamps[:, 1]) * (0.1 + np.cos(angles[:, 0] - angles[:, 1]) ** 2)
    return Simulation(X, rng.normal(light, 0.03), np.arange(4))


def body_weight(rng: Rng, rows: int) -> Simulation:
    """Real adults. The logarithm of the weight matters, which height and the body mass index fix but for rounding."""
    X = adults()[["Weight", "Height", "BMI", "Age", "BPSys1", "BPSys2", "BPSys3", "Pulse", "TotChol"]].drop_duplicates()
    X = X.sample(rows, random_state=rng).reset_index(drop=True)
    return Simulation(X, rng.normal(25 * np.log(X.Weight) + 3 * np.tanh((X.BPSys2 - 120) / 20)), np.array([0, 5]))


def _standard(columns: pd.DataFrame | np.ndarray) -> np.ndarray:
    values = np.asarray(columns, float)
    return np.asarray((values - values.mean(0)) / (values.std(0) + 1e-12))


def _beside(rng: Rng, X: pd.DataFrame | np.ndarray, background: np.ndarray, share: float) -> Simulation:
    """Four effects, and a `background` that is this `share` of the rest."""
    support = np.sort(rng.choice(X.shape[1], 4, replace=False))
    mean = _standard(X)[:, support] @ rng.choice([-0.25, 0.25], 4) + np.sqrt(share) * _standard(background)
    return Simulation(X, rng.normal(mean, np.sqrt(1 - share)), support)


def relatives(rng: Rng) -> Simulation:
    """Real mice. The table has one chromosome, and all markers of another have small effects."""
    mice = markers().sample(frac=1, random_state=rng).reset_index(drop=True)
    X, unseen = mice.filter(like="chr3").iloc[:, ::4], _standard(mice.filter(like="chr2"))
    X = X.loc[:, (X.std() > 0.3) & ~X.T.duplicated()]
    return _beside(rng, X, unseen @ rng.standard_normal(unseen.shape[1]), 0.4)


def ancestry(rng: Rng, rows: int = 1000, width: int = 150) -> Simulation:
    """People mix three populations, which differ in their allele frequencies and in the outcome."""
    mix = rng.dirichlet([0.3] * 3, rows)
    frequencies = rng.normal(rng.uniform(0.25, 0.75, width), 0.12, (3, width)).clip(0.02, 0.98)
    return _beside(rng, rng.binomial(2, mix @ frequencies), mix @ rng.standard_normal(3), 0.3)


def siblings(rng: Rng, families: int = 100, children: int = 8, width: int = 150) -> Simulation:
    """Each family shares a home, which bears on the outcome. The rows are shuffled, and no column names the family."""
    family = rng.permutation(np.repeat(np.arange(families), children))
    parents = rng.binomial(2, rng.uniform(0.2, 0.8, width), (2, families, width))
    return _beside(rng, rng.binomial(1, parents[:, family] / 2).sum(0), rng.standard_normal(families)[family], 0.4)


def follower(rule: Rule, rng: Rng, rows: int = 2000, spread: bool = False) -> Simulation:
    """The last column is a noisy reading of the outcome's own `rule`, or has a `spread` that follows it."""
    X = chain(rng, rows, 10, 0.3)
    signal = _standard(rule(X[:, _LEADERS].T))
    X[:, -1] = rng.normal(0, np.exp(0.7 * signal)) if spread else rng.normal(signal)
    return Simulation(X, rng.normal(signal), _LEADERS)


def faint_follower(rule: Rule, rng: Rng) -> Simulation:
    """The `rule` is plain in the last column, but too faint in the outcome for a search to find beside four lines."""
    X, lines = chain(rng, 1500, 16, 0.3), np.arange(10, 14)
    signal = _standard(rule(X[:, _LEADERS].T))
    X[:, -1] = rng.normal(signal, 0.7)
    return Simulation(X, rng.normal(0.15 * signal + 0.2 * X[:, lines].sum(1)), np.append(_LEADERS, lines))


def parity(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.sign(x.prod(0)))


def band(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(x[0] - x[1] + x[2]) < 0.6)


FOLLOWERS: dict[str, Callable[[Rng], Simulation]] = {
    "band": partial(follower, band),
    "product": partial(follower, lambda x: x.prod(0)),
    "parity": partial(follower, parity),
    "ripples": partial(follower, lambda x: np.cos(2.5 * x.sum(0))),
    "plateau": partial(follower, lambda x: np.tanh(2 * x.sum(0))),
    "spread": partial(follower, band, spread=True),
}
