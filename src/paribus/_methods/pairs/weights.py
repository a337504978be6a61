"""How the error rate is shared among the pairs, and among the grains of each."""

from collections.abc import Collection
from math import comb

import numpy as np

from paribus._methods.pairs.factors import GRAIN_WEIGHTS, Candidate, Factors
from paribus._types import Floats, Ints


class Weights:
    """Columns that act together mostly act alone too. So a third of the level goes to all pairs, a third to those with
    a `leading` column, and a third to those with two.

    A product is tested beside what its columns do alone, so its test does not depend on which of them lead.
    """

    def __init__(self, columns: Collection[int], leading: Collection[int], width: int) -> None:
        self.is_leading = np.isin(np.arange(width), sorted({*leading} & {*columns}))
        self.count, leaders = comb(len(columns), 2), int(self.is_leading.sum())
        counts = np.array([self.count, self.count - comb(len(columns) - leaders, 2), comb(leaders, 2)])
        self._by_leaders = np.cumsum(1 / counts.clip(1)) / max(np.count_nonzero(counts), 1)

    def of(self, one: Ints | int, other: Ints | int) -> Floats:
        return np.asarray(self._by_leaders[1 * self.is_leading[one] + self.is_leading[other]])


def grain_weights(factors: Factors, pair: Candidate, room: float) -> dict[int, float]:
    """A grain that adds no terms, or has more than there is `room` for, leaves its weight to the others."""
    sizes = [factors.size(pair._replace(grain=grain)) for grain in range(len(GRAIN_WEIGHTS))]
    grains = [0, *(k for k in range(1, len(sizes)) if sizes[k - 1] < sizes[k] <= room)]
    return {k: GRAIN_WEIGHTS[k] / sum(GRAIN_WEIGHTS[each] for each in grains) for k in grains}


def surprise(statistic: Floats | float, size: Floats | int) -> Floats:
    """Chernoff's bound on −log of a χ² tail. It ranks tests of any `size`, also where their p-values round to 0."""
    ratio = np.maximum(np.divide(statistic, size), 1)
    return np.asarray(size * (ratio - 1 - np.log(ratio)) / 2)
