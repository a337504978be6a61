"""How much of an association is each row's own, and how much it shares with the rows nearest to it in other columns.

A function of other columns that both regressions miss leaves their residuals correlated. But it leaves one row's just
as correlated with the next row's, whatever the function is, and an effect of the variable itself does not. So the
covariance with ever nearer rows is followed to distance 0, and only the jump there counts: a cross-variogram's nugget.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from paribus._data.sampling import Sampling
from paribus._types import Floats, Ints

NEIGHBOURS = 12
"""With more, the furthest would lie across a narrow band; with fewer, the line through them would be noisy."""

STRETCH = 2.0
"""The step from the neighbours to distance 0 may be this much longer than a line makes it, as it is at a sharp edge."""

_CALM = 0.25  # of the mean variance among neighbours; rows with less weigh about alike


class Nugget(NamedTuple):
    """Two z-scores."""

    own: float
    shortfall: float
    """Of the nugget, from what it would be if the whole association were the variable's own."""


class Nearest(NamedTuple):
    rows: Ints
    """(neighbours, rows), the nearest first."""
    is_apart: Floats
    """1, or 0 for a row of the same cluster, which shares a true effect too."""
    distances: Floats
    """The mean at each rank."""

    @classmethod
    def of(cls, points: Floats, units: Ints) -> "Nearest":
        """`points` are (coordinates, rows), with no ties."""
        distances, rows = _on_a_line(points[0]) if len(points) == 1 else _in_space(points.T)
        rows = rows.T.astype(np.int32, order="C")
        return cls(rows, (units.take(rows) != units).astype("f"), distances.mean(0))

    def shared(self, direction: Floats, residuals: Floats, sampling: Sampling) -> float:
        """The z-score of the residuals' product with their neighbours' direction. Both are (outputs, rows)."""
        # Most pairs of neighbours count both ways round, and the two are alike as far as the direction fits.
        twice = 1 + (direction**2).sum() / ((residuals**2).sum() + 1e-300)
        return _score(self._around(direction).sum(1), residuals, sampling) / float(np.sqrt(twice))

    def nugget(self, direction: Floats, residuals: Floats, sampling: Sampling) -> Nugget:
        """The `direction` is the variable's fit to the `residuals`.

        A line to distance 0 errs by a part of what it takes off. So if it takes off more than it leaves, the rest must
        also survive a longer step, and show in the rows whose neighbours agree, which lie far from any edge.
        """
        around, gaps = self._around(direction), self.distances - self.distances.mean()
        flat, step = direction - around.mean(1), self.distances.mean() * gaps / (gaps @ gaps) @ around
        views, shortfall = [flat, line := flat + step], _score(flat + step, direction - residuals, sampling)
        if shortfall > _score(line, residuals, sampling):
            unrest = around.var(1).sum(0)
            views += [flat + STRETCH * step, line / (_CALM + unrest / (unrest.mean() + 1e-300)) ** 2]
        return Nugget(min(_score(each, residuals, sampling) for each in views), shortfall)

    def _around(self, series: Floats) -> Floats:
        return np.asarray(series.take(self.rows, 1) * self.is_apart)


def _in_space(points: Floats) -> tuple[Floats, Ints]:
    """The neighbours' distances in any order of the rows, and their rows: (rows, neighbours) each."""
    tree, rows = KDTree(points, leafsize=32, balanced_tree=False), np.empty((len(points), NEIGHBOURS), dtype=int)
    # In the tree's own order, one query finds in the cache what the last has read.
    distances, rows[tree.indices] = tree.query(points[tree.indices], np.arange(2, NEIGHBOURS + 2))
    return distances, rows


def _on_a_line(values: Floats) -> tuple[Floats, Ints]:
    """The same in one coordinate, by walking outwards from each row along their order."""
    order = np.argsort(values)
    line = np.concatenate([[-np.inf], values[order], [np.inf]])
    below, own, distances = np.arange(len(order)), line[1:-1], np.empty((NEIGHBOURS, len(order)))
    rows = np.empty((NEIGHBOURS, len(order)), dtype=int)
    for k in range(NEIGHBOURS):
        down, up = own - line.take(below), line.take(below + k + 2) - own
        goes_down = down < up
        distances[k], rows[k, order] = np.minimum(down, up), order.take(np.where(goes_down, below - 1, below + k + 1))
        below -= goes_down
    return distances.T, rows.T


def _score(direction: Floats, residuals: Floats, sampling: Sampling) -> float:
    totals = sampling.totals((direction * residuals).sum(0) * sampling.weights)
    return float(totals.sum() / (np.linalg.norm(totals - totals.mean()) + 1e-300))
