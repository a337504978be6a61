"""How the rows were sampled: their weights, and the clusters and strata they fall in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse

from paribus._types import Floats, Ints

_BLOCK_CELLS = 100_000  # small enough for the processor's cache


@dataclass(frozen=True)
class Sampling:
    weights: Floats
    """Positive, with mean 1."""
    clusters: Ints | None = None
    """Numbered from 0 without gaps; None when every row stands alone."""
    strata: Ints | None = None
    """Of each row, numbered without gaps. No cluster lies in two."""
    sets: Ints | None = None
    """Matched sets, numbered without gaps, whose rows are compared only with each other. None lies in two clusters."""

    @classmethod
    def of(cls, weights: Floats, labels: np.ndarray | None = None, strata: np.ndarray | None = None) -> "Sampling":
        weights = np.ones(len(weights)) if np.ptp(weights) == 0 else weights / weights.mean()
        clusters = None if labels is None else numbered(labels)
        clusters = None if clusters is None or clusters.max() + 1 == len(clusters) else clusters
        return cls(weights, clusters, None if strata is None or np.ptp(strata) == 0 else numbered(strata))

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
        taken = Sampling.of(self.weights[rows], *(a if a is None else a[rows] for a in (self.clusters, self.strata)))
        return taken if self.sets is None else replace(taken, sets=numbered(self.sets[rows]))

    def clustered(self, labels: Ints) -> "Sampling":
        """With other clusters. Strata that these cross are given up, which can only widen the intervals."""
        is_nested = self.strata is not None and crossed(labels, self.strata).max() == numbered(labels).max()
        return Sampling.of(self.weights, labels, self.strata if is_nested else None)

    def extended(self, rows: int) -> "Sampling":
        """With more rows, each on its own and of average weight."""
        units = np.append(self.units, self.n_units + np.arange(rows))
        return Sampling.of(np.append(self.weights, np.ones(rows)), units) if rows else self

    def totals(self, scores: Floats) -> Floats:
        """Sums over each unit's rows, along the last axis."""
        if self.clusters is None:
            return scores
        if scores.size == len(self.clusters):
            return group_totals(scores, self.clusters)
        return _summed(scores, self._membership)

    def within(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Less the mean of each row's matched set, along the last axis. Without such sets, the `values` themselves."""
        if self.sets is None or not values.size:
            return values
        # What a set has in common must come out as exactly 0, or its rounding errors would be standardised.
        values, weights = values - values[..., self._firsts], np.ones(len(self.sets)) if weights is None else weights
        means = group_totals(values * weights, self.sets) / (group_totals(weights, self.sets) + 1e-300)
        return values - means.astype(values.dtype)[..., self.sets]

    @cached_property
    def _firsts(self) -> Ints:
        """The first row of each row's set."""
        assert self.sets is not None
        return np.unique(self.sets, return_index=True)[1][self.sets]

    @cached_property
    def stratum_sizes(self) -> Ints:
        """In units."""
        return np.bincount(self._unit_strata)

    @property
    def spent_freedom(self) -> int:
        """The degrees of freedom that go to the means of the strata."""
        return max(int((self.stratum_sizes > 1).sum()), 1)

    def within_strata(self, totals: Floats) -> Floats:
        """Units' totals as deviations whose sum of squares is the variance of the grand total.

        A unit that is alone in its stratum is compared with the mean of all units, which errs on the wide side.
        """
        strata, sizes = self._unit_strata, self.stratum_sizes
        sums = group_totals(totals, strata)
        means = np.where(sizes > 1, sums / sizes, totals.mean(-1, keepdims=True))
        return (totals - means[..., strata]) * np.sqrt(sizes / (sizes - 1).clip(1))[strata]

    def design_effect(self, terms: Floats, residual: Floats) -> Floats | float:
        """How much weights and clusters inflate the variance of each term's covariance with the residual.

        This is Kish's factor times Moulton's. Both arguments have rows on their last axis.
        """
        return self._kish if self.clusters is None else self.design_effects_of(terms)(residual)

    def design_effects_of(self, terms: Floats) -> Callable[[Floats], Floats | float]:
        """`design_effect` of these terms, for any residual."""
        if self.clusters is None:
            return lambda _: self._kish
        parts = (
            np.array_split(terms, min(len(terms), 1 + terms.size // _BLOCK_CELLS))
            if terms.ndim > 1 and len(terms)
            else []
        )
        own = np.concatenate([self._clustering(part) for part in parts]) if parts else self._clustering(terms)
        return lambda residual: self._kish * (1 + own * self._clustering(residual) / (self._size - 1))

    @cached_property
    def _unit_strata(self) -> Ints:
        strata = np.zeros(self.n_units, dtype=int)
        strata[self.units] = 0 if self.strata is None else self.strata
        return strata

    @cached_property
    def _kish(self) -> float:
        return float(np.mean(self.weights**2))

    @cached_property
    def _size(self) -> float:
        """Of the average row's cluster."""
        return float(np.mean(np.bincount(self.units)[self.units]))

    def _clustering(self, values: Floats) -> Floats:
        centred = values - values.mean(-1, keepdims=True, dtype=float)
        return np.maximum(
            (self.totals(centred) ** 2).sum(-1) / (np.einsum("...n,...n->...", centred, centred) + 1e-300) - 1, 0
        )

    @cached_property
    def _membership(self) -> scipy.sparse.csr_array:
        return _membership(self.units)


def evenly(positions: Ints, most: int) -> Ints:
    """At most so many of them, evenly spaced."""
    return positions if len(positions) <= most else positions[np.arange(most) * len(positions) // most]


def numbered(labels: np.ndarray) -> Ints:
    """From 0, by first appearance, so that nothing depends on how the labels are spelled."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def crossed(first: np.ndarray, second: np.ndarray) -> Ints:
    """A number for each pair of labels that occurs."""
    return numbered(numbered(first) * len(second) + numbered(second))


def group_totals(values: Floats, groups: Ints) -> Floats:
    """Sums along the last axis, for groups numbered from 0."""
    if values.size == len(groups):
        return np.bincount(groups, values.ravel()).astype(float).reshape(*values.shape[:-1], -1)
    return _summed(values, _membership(groups))


def _membership(groups: Ints) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _summed(values: Floats, membership: scipy.sparse.csr_array) -> Floats:
    return (membership @ values.reshape(-1, values.shape[-1]).T).T.reshape(*values.shape[:-1], membership.shape[0])
