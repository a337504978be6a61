"""Tables in which some variables explain exactly a known share, given the other columns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from scipy.special import entr, expit, ndtri

from paribus.datasets._simulation import Rng, chain

AT_MARGIN, NULLS = [5, 10, 15], [j for j in range(1, 20) if j % 5]
"""Column 0 has a strong effect in most designs."""

_LEFT = (1 - 0.6**2) / (1 + 0.6**2)  # of an inner column of the chain, given its neighbours


@dataclass(frozen=True)
class MarginTable:
    X: np.ndarray
    y: np.ndarray
    margin: float
    options: dict[str, Any] = field(default_factory=dict)


def _lines(rng: Rng, rows: int = 2000, margin: float = 0.01) -> MarginTable:
    """Nearly all of the outcome is noise, which makes the nulls hardest to rule out."""
    X, places = chain(rng, rows, 20, 0.6), np.array(AT_MARGIN)
    slope = (_LEFT / margin - (0.6 ** np.abs(places - places[:, None])).sum()) ** -0.5
    return MarginTable(X, slope * X[:, AT_MARGIN].sum(1) + rng.standard_normal(rows), margin)


def _independent(
    X: np.ndarray, effects: np.ndarray, noise: np.ndarray, margin: float = 0.01, **options: Any
) -> MarginTable:
    """The columns are independent. Each of the `effects`, and the `noise`, has a variance of 1."""
    size = np.sqrt(2 * margin / (1 - len(AT_MARGIN) * margin))
    return MarginTable(X, X[:, 0] + size * effects.sum(0) + noise, margin, options)


def _curves(rng: Rng) -> MarginTable:
    X = rng.standard_normal((2000, 20))
    a, b, c = X[:, AT_MARGIN].T
    effects = a**2 / np.sqrt(2), np.abs(b) / np.sqrt(1 - 2 / np.pi), np.tanh(2 * c) / 0.7970
    return _independent(X, np.array(effects), rng.standard_normal(2000))


def _rare_flags(rng: Rng) -> MarginTable:
    X = rng.standard_normal((2000, 20))
    X[:, 1:] = X[:, 1:] > ndtri(0.99)
    return _independent(X, X[:, AT_MARGIN].T / np.sqrt(0.0099), rng.standard_normal(2000))


def _clustered(rng: Rng) -> MarginTable:
    clusters = np.arange(2000) // 20
    X, noise = (
        (rng.standard_normal((100, width))[clusters] + rng.standard_normal((2000, width))) / 2**0.5 for width in (20, 1)
    )
    return _independent(X, X[:, AT_MARGIN].T, noise[:, 0], 0.02, clusters=clusters)


@cache
def _share_of_deviance(base: float, slope: float) -> float:
    """Of one of the three, by Gauss's quadrature over it and over the sum of the other effects."""
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    weights = weights / weights.sum()
    chances = expit(base + np.sqrt(1 + 2 * slope**2) * points[:, None] + slope * points)

    def entropy(chance: np.ndarray) -> np.ndarray:
        return entr(chance) + entr(1 - chance)

    gain = weights @ (entropy(chances @ weights) - entropy(chances) @ weights)
    return float(gain / entropy(weights @ chances @ weights))


def _events(rng: Rng, base: float, slope: float) -> MarginTable:
    X = rng.standard_normal((2000, 20))
    y = rng.random(2000) < expit(base + X[:, 0] + slope * X[:, AT_MARGIN].sum(1))
    return MarginTable(X, 1 * y, _share_of_deviance(base, slope))


DESIGNS: dict[str, Callable[[Rng], MarginTable]] = {
    "lines": _lines,
    "few-rows": lambda rng: _lines(rng, 150, 0.08),
    "curves": _curves,
    "rare-flags": _rare_flags,
    "clustered": _clustered,
    "yes-no": lambda rng: _events(rng, 0.0, 0.26),
}
