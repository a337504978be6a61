"""Tables with known pairs, and tables that only seem to have some. Pairs are on the scale of the effects."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from paribus.datasets._simulation import Rng, chain

Columns = Callable[[Rng], np.ndarray]
Outcome = Callable[[np.ndarray, Rng], tuple[np.ndarray, dict[str, Any]]]
"""From each row's index to the outcome, and the keywords that go with it."""


@dataclass(frozen=True)
class PairTable:
    X: Any
    y: np.ndarray
    pairs: set[frozenset[int]]
    options: dict[str, Any] = field(default_factory=dict)


def chained(correlation: float = 0.6, rows: int = 1000, width: int = 20) -> Columns:
    return lambda rng: chain(rng, rows, width, correlation)


def _with_copy(closeness: float) -> Columns:
    def columns(rng: Rng) -> np.ndarray:
        X = chained()(rng)
        X[:, -1] = closeness * X[:, 0] + np.sqrt(1 - closeness**2) * rng.standard_normal(len(X))
        return X

    return columns


def _with_flags(rng: Rng) -> np.ndarray:
    X = chained(rows=2000)(rng)
    return np.where(np.arange(X.shape[1]) % 2, X, X > 0.5)


def _tunnel(rng: Rng) -> np.ndarray:
    """Three lamps, the angles of two polarisers, and five settings that do nothing."""
    return rng.uniform([0, 0, 0, -np.pi, -np.pi, *[0] * 5], [1, 1, 1, np.pi, np.pi, *[1] * 5], (1000, 10))


def number(index: np.ndarray, rng: Rng) -> tuple[np.ndarray, dict[str, Any]]:
    return index + rng.standard_normal(len(index)), {}


def yes_or_no(index: np.ndarray, rng: Rng) -> tuple[np.ndarray, dict[str, Any]]:
    return 1 * (rng.random(len(index)) < expit(index)), {}


def _classes(index: np.ndarray, rng: Rng) -> tuple[np.ndarray, dict[str, Any]]:
    return (np.outer(index, [0, 1, -0.5]) + rng.gumbel(size=(len(index), 3))).argmax(1), {}


def _grades(index: np.ndarray, rng: Rng) -> tuple[np.ndarray, dict[str, Any]]:
    return np.digitize(index + rng.logistic(size=len(index)), [-1.5, 0, 1.5]), {"task": "ordinal"}


def _counts(index: np.ndarray, rng: Rng) -> tuple[np.ndarray, dict[str, Any]]:
    return rng.poisson(np.exp(index.clip(max=6)) * rng.gamma(3, 1 / 3, len(index))), {"task": "counts"}


def _times(index: np.ndarray, rng: Rng) -> tuple[np.ndarray, dict[str, Any]]:
    times, ends = rng.exponential(np.exp(-index)), rng.exponential(2, len(index))
    return np.minimum(times, ends), {"event": times <= ends}


def _matched(index: np.ndarray, rng: Rng) -> tuple[np.ndarray, dict[str, Any]]:
    risks = (index + rng.gumbel(size=len(index))).reshape(-1, 4)
    return 1 * (risks == risks.max(1, keepdims=True)).ravel(), {"matched": np.arange(len(index)) // 4}


def design(
    index: Callable[[np.ndarray], Any],
    *pairs: tuple[int, int],
    columns: Columns | None = None,
    outcome: Outcome = number,
) -> Callable[[Rng], PairTable]:
    def draw(rng: Rng) -> PairTable:
        X = (columns or chained())(rng)
        y, options = outcome(index(X.T), rng)
        return PairTable(X, y, set(map(frozenset, pairs)), options)

    return draw


def _uneven(rng: Rng) -> PairTable:
    X = chained()(rng)
    return PairTable(X, X[:, [0, 1, 5]].sum(1) + rng.normal(0, 0.3 + np.abs(X[:, 0] * X[:, 1])), set())


def _clustered(rng: Rng) -> PairTable:
    """Half of the columns are those of 40 clusters, which have effects of their own."""
    clusters, X = np.arange(800) // 20, chain(rng, 800, 10, 0.5)
    X[:, :5] = X[::20, :5][clusters]
    y = X[:, 0] + X[:, 6] + rng.standard_normal(40)[clusters] + rng.standard_normal(800)
    return PairTable(X, y, set(), {"clusters": clusters})


def _gappy(rng: Rng) -> PairTable:
    """Cells of two curved columns are missing more often where the outcome is high."""
    X = chained(0.7, width=10)(rng)
    y = X[:, 0] ** 2 + 2 * np.abs(X[:, 2]) + X[:, 3] + rng.standard_normal(len(X))
    X[:, [0, 2]] = np.where(rng.random((len(X), 2)) < expit(y / 3 - 2.3)[:, None], np.nan, X[:, [0, 2]])
    return PairTable(X, y, set())


def _labelled(rng: Rng) -> PairTable:
    X = pd.DataFrame(chained(0.5, width=10)(rng))
    codes = [np.digitize(X[j], [-1, -0.3, 0.3, 1]) for j in (0, 4)]
    y = (codes[0] % 2) * (1 + 0.6 * X[8]) + 0.5 * codes[1] + rng.standard_normal(len(X))
    X[0], X[4] = (np.array(list("dbeac"))[each] for each in codes)
    return PairTable(X, y.to_numpy(), {frozenset((0, 8))})


def _with_many_levels(rng: Rng) -> PairTable:
    """The slope differs between twenty levels, and another column follows them closely."""
    X = pd.DataFrame(chain(rng, 1000, 6, 0.85))
    codes = np.digitize(X[0], np.linspace(-2, 2, 19))
    y = rng.normal(np.linspace(-4, 4, 20))[codes] * X[4].to_numpy() + rng.standard_normal(len(X))
    X[0] = [f"level {each}" for each in codes]
    return PairTable(X, y, {frozenset((0, 4))})


_OUTCOMES = {"classes": _classes, "grades": _grades, "counts": _counts, "survival": _times, "matched": _matched}
ADDITIVE = {
    "lines": design(lambda x: x[0] + x[1] - x[5] + x[9]),
    "curves": design(lambda x: x[0] ** 2 + 2 * (abs(x[1]) + np.sin(2 * x[2]) + (x[3] > 0.3)), columns=chained(0.85)),
    "uneven": _uneven,
    "skewed": design(
        lambda x: 2 * np.log(x[0]) + x[1] ** 0.5 + 2 * x[2].clip(max=2),
        columns=lambda rng: np.exp(0.8 * chained()(rng)),
    ),
    "odds": design(lambda x: 1.5 * (x[0] + x[1]) + x[5] - 1, outcome=yes_or_no),
    "wide": design(lambda x: x[0] ** 2 + x[1] + abs(x[2]), columns=chained(0.7, 300, 300)),
    "clustered": _clustered,
    "gaps": _gappy,
}
INTERACTING = {
    "products": design(lambda x: x[0] + x[5] + x[10] + 0.2 * (x[0] * x[5] + x[10] * x[15]), (0, 5), (10, 15)),
    "alone": design(lambda x: 0.25 * x[2] * x[12], (2, 12)),
    "difference": design(lambda x: 0.6 * np.cos(1.5 * (x[3] - x[13])), (3, 13)),
    "among-curves": design(lambda x: x[0] ** 2 + 2 * abs(x[1]) + 0.25 * x[1] * x[8], (1, 8), columns=chained(0.8)),
    "proxy": design(lambda x: x[0] + x[7] + 0.5 * x[0] * x[7], (0, 7), columns=_with_copy(0.95)),
    "subgroup": design(lambda x: x[4] + x[9] + x[4] * x[9] - 0.5, (4, 9), columns=_with_flags, outcome=yes_or_no),
    "near-copy": design(lambda x: x[7] + 0.3 * x[0] * x[7], (0, 7), columns=_with_copy(0.995)),
    "polarisers": design(lambda x: 8 * np.cos(x[3] - x[4]) ** 2 + 3 * x[:3].sum(0), (3, 4), columns=_tunnel),
    "labels": _labelled,
    "many-levels": _with_many_levels,
} | {
    name: design(lambda x: 0.5 * x[0] + 0.5 * x[0] * x[5], (0, 5), columns=chained(0.5, width=8), outcome=outcome)
    for name, outcome in _OUTCOMES.items()
}
