"""How the rows were sampled: their weights, and the clusters they fall in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from paribus._types import Floats, Ints


@dataclass(frozen=True)
class Sampling:
    weights: Floats
    """Positive, with mean 1."""
    clusters: Ints | None = None
    """Numbered from 0 without gaps; None when every row stands alone."""

    @classmethod
    def of(cls, weights: Floats, labels: np.ndarray | None = None) -> "Sampling":
        weights = np.ones(len(weights)) if np.ptp(weights) == 0 else weights / weights.mean()
        if labels is None:
            return cls(weights)
        _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
        # Numbered by first appearance, so that folds do not depend on how the labels are spelled.
        return cls(weights, np.argsort(np.argsort(first))[codes] if len(first) < len(codes) else None)

    @cached_property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights) > 0)

    @property
    def units(self) -> Ints:
        """For each row, the independent unit it belongs to: its cluster, or itself."""
        return np.arange(len(self.weights)) if self.clusters is None else self.clusters

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    def take(self, rows: Ints) -> "Sampling":
        return Sampling.of(self.weights[rows], None if self.clusters is None else self.clusters[rows])

    def extended(self, rows: int) -> "Sampling":
        """With more rows, each on its own and of average weight."""
        units = np.append(self.units, self.n_units + np.arange(rows))
        return Sampling.of(np.append(self.weights, np.ones(rows)), units) if rows else self

    def totals(self, scores: Floats) -> Floats:
        """Sums over each unit's rows, along the last axis."""
        if self.clusters is None:
            return scores
        flat = scores.reshape(-1, scores.shape[-1])
        return (self._membership @ flat.T).T.reshape(*scores.shape[:-1], self.n_units)

    def design_effect(self, terms: Floats, residual: Floats) -> Floats | float:
        """How much weights and clusters inflate the variance of each term's covariance with the residual.

        This is Kish's factor times Moulton's. Both arguments have rows on their last axis.
        """
        if self.clusters is None:
            return self._kish
        return self._kish * (1 + self._clustering(terms) * self._clustering(residual) / (self._size - 1))

    @cached_property
    def _kish(self) -> float:
        return float(np.mean(self.weights**2))

    @cached_property
    def _size(self) -> float:
        """Of the average row's cluster."""
        return float(np.mean(np.bincount(self.units)[self.units]))

    def _clustering(self, values: Floats) -> Floats:
        centred = values - values.mean(-1, keepdims=True)
        return np.maximum((self.totals(centred) ** 2).sum(-1) / ((centred**2).sum(-1) + 1e-300) - 1, 0)

    @cached_property
    def _membership(self) -> scipy.sparse.csr_array:
        rows = len(self.weights)
        return scipy.sparse.csr_array((np.ones(rows), (self.units, np.arange(rows))))
