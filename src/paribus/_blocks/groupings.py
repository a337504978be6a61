"""Groups of rows that cut across the blocks. If their rows are alike, the blocks are not independent."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from paribus._data.frames import hashed, read_vector
from paribus._data.limits import MIN_CLUSTERS
from paribus._data.problem import Problem
from paribus._data.sampling import numbered
from paribus._data.shared import NO_COLUMN
from paribus._methods.dependence.candidates import groupings, is_sorted_by_outcome
from paribus._methods.nuisances import Nuisances
from paribus._types import Ints, Name

GROUPS = 4096
"""More levels are merged at random. That leaves a variance unbiased, and so many give it to within 2%."""

_MOST_COLUMNS = 8  # bounds the memory
_STRETCHES = 64, GROUPS  # of neighbouring rows: a few long ones, and many short


class Groupings(NamedTuple):
    has_clusters: bool
    """The user's, which then come first."""
    columns: tuple[Name, ...]
    stretches: tuple[int, ...]

    @classmethod
    def of(cls, nuisances: Nuisances, has_clusters: bool, searches: bool) -> "Groupings":
        """From the first block: the identifiers, and then the columns within whose levels its rows are most alike."""
        problem, residuals = nuisances.problem, nuisances.regression.remainder.tested[0]
        likeness = {}
        if not searches:
            return cls(has_clusters, (), ())
        # An identifier may repeat in the table, and hardly ever in a block.
        identifiers = np.setdiff1d(
            np.flatnonzero(~problem.active & (problem.distinct >= MIN_CLUSTERS)), [*problem.forms]
        )
        for j in {*identifiers.tolist(), *(each.column for each in groupings(problem, nuisances.dictionary))} - {
            NO_COLUMN
        }:
            sums = np.bincount(_groups(problem, j), residuals)
            z = (sums @ sums / (residuals @ residuals) - 1) * np.sqrt(np.count_nonzero(sums))
            likeness[problem.table.names[j]] = not problem.active[j], z
        columns = tuple(sorted(likeness, key=likeness.__getitem__, reverse=True)[:_MOST_COLUMNS])
        is_sorted = is_sorted_by_outcome(problem, np.argsort(problem.rows))  # which makes neighbours alike by design
        return cls(has_clusters, columns, () if is_sorted else _STRETCHES)

    @property
    def names(self) -> list[str]:
        """Each to follow "alike"."""
        within = [f"within the levels of {name!r}" for name in self.columns]
        return [*["within the clusters"] * self.has_clusters, *within, *["along their order"] * len(self.stretches)]

    def covers(self, problem: Problem) -> bool:
        """Whether any clusters that were found in a block are among them."""
        known: list[np.ndarray] = [problem.table.values[:, problem.table.names.index(name)] for name in self.columns]
        known += [] if problem.given_clusters is None else [problem.given_clusters]
        found = problem.sampling.clusters
        return found is None or any(np.array_equal(numbered(each), numbered(found)) for each in known)

    def membership(self, problem: Problem, clusters: Any, places: np.ndarray) -> csr_array:
        """As in `Block`. `places` say how far through the table each of the block's rows lies, from 0 to 1."""
        groups = [(cluster_keys(clusters) % GROUPS).astype(int)[problem.rows]] if self.has_clusters else []
        groups += [_groups(problem, problem.table.names.index(name)) for name in self.columns]
        groups += [(places[problem.rows] * count).astype(int) for count in self.stretches]
        rows = len(problem.rows)
        where = (np.reshape(groups, (-1, rows)) + GROUPS * np.arange(len(groups))[:, None]).astype(int).T.ravel()
        starts = np.arange(rows + 1) * len(groups)
        return csr_array((np.ones(len(where)), where, starts), (rows, GROUPS * len(groups))).T


def cluster_keys(clusters: Any) -> np.ndarray:
    vector = read_vector(clusters, "clusters", as_labels=True)
    assert vector.levels is not None
    return hashed(vector.levels)[np.nan_to_num(vector.values).astype(int)]


def _groups(problem: Problem, j: int) -> Ints:
    """A row without a value belongs to no group, and so goes anywhere."""
    values, levels = problem.table.values[:, j], problem.table.levels.get(j)
    keys = hashed(values) if levels is None else hashed(levels)[np.nan_to_num(values).astype(int)]
    anywhere = np.random.default_rng(problem.rows[:4]).integers(GROUPS, size=len(values))
    return np.where(np.isnan(values), anywhere, (keys % GROUPS).astype(int))
