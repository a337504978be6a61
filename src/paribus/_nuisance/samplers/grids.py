"""What the sampler's curves and surfaces miss of a mean, fitted on grids that grow finer with the rows.

A fixed stock of curves leaves a fixed error. The outcome's regression has the same stock and so the same error, and a
test multiplies the product of the two by √rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.special import chdtri, ndtri

from paribus._regression.dictionary import Dictionary, Kind, Term
from paribus._regression.least_squares import LeastSquares
from paribus._types import Floats, Ints

_FEW_ROWS = 2000  # with no more, a grid is too coarse to add much to the curves
_MOST_AXES, _MOST_GRIDS = 3, 4  # bound the work
_REACH = 4.0  # standard deviations, past which lies one row in 16,000
_FALSE_ALARM_RATE = 0.01  # a needless grid adds a little noise, and no bias
SLIGHT_BIAS = 0.25  # standard errors, which turn a two-sided 5% into 5.7%


def missed_mean(
    dictionary: Dictionary, columns: Ints, terms: Sequence[Term], target: Floats, residuals: Floats, weights: Floats
) -> Floats | None:
    """The leave-one-out mean of the `residuals` (outputs, rows) of these `columns`; None if it is flat.

    Grids lie over the slots that `terms` bend, and along the direction in which `target` (rows,) rises.
    """
    if np.count_nonzero(weights) <= _FEW_ROWS or not terms:
        return None
    bent = [slot for term in terms if not term.is_linear for slot in term.slots]
    slots = list(dict.fromkeys([*bent, *(term.slot for term in terms)]))
    index = target - LeastSquares(dictionary.linear[slots], weights).residuals(target)
    index = (index - index.mean(where=weights > 0)) / (index.std(where=weights > 0) + 1e-9)
    # Rows that are alike within their clusters count for fewer, or a cell would fit the clusters' own noise.
    clustering = np.max(replace(dictionary.sampling, weights=np.ones(len(weights))).design_effect(residuals, index))
    rows = np.count_nonzero(weights) / clustering
    modifiers = _modifiers(dictionary, columns, index * residuals * weights)
    if rows <= _FEW_ROWS or not (bent or modifiers):
        return None
    axes = _axes(dictionary, [*slots[:1], *modifiers, *slots])
    spans = [each for count in range(len(axes)) for each in combinations(axes, count + 1)]
    if len(slots) > 1:
        along = _places(index)
        spans += [(along,), *((along, each) for each in _axes(dictionary, modifiers))]
    # A histogram's best number of cells along each axis grows with this power of the rows.
    grids = [Grid(each, int(rows ** (1 / (len(each) + 2))) + 1) for each in spans]
    left, weighted = residuals, residuals * weights
    for _ in range(_MOST_GRIDS):
        freedom, chi_square = np.reshape([grid.unevenness(weighted) for grid in grids], (-1, 2)).T
        chi_square /= clustering
        # If the outcome's regression has the same error, the excess over √rows is about the test's bias.
        needed = np.maximum(chdtri(freedom, _FALSE_ALARM_RATE / len(spans)), freedom + SLIGHT_BIAS * np.sqrt(rows))
        grids = [grid for grid, is_uneven in zip(grids, chi_square > needed, strict=True) if is_uneven]
        if not grids:
            break
        best = grids.pop(int(np.argmax(((chi_square - freedom) / np.sqrt(freedom))[chi_square > needed])))
        finer = Grid(best.axes, 2 * best.cells)  # as each corner reaches two cells
        left = finer.held_out_residuals(left, weights)
        weighted = left * weights
        if finer.cells ** len(finer.axes) <= rows:  # an edge may need a finer one still
            grids.append(finer)
    return None if left is residuals else residuals - left


def _modifiers(dictionary: Dictionary, columns: Ints, slopes: Floats) -> list[int]:
    """The slot along whose curves the rows' `slopes` vary most, if clearly. No product of two lines would show it."""
    probes = slopes / (np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300)
    evidence = (dictionary.shapes.products(probes.astype(np.float32), count=1)[0] ** 2).sum(1)
    evidence[dictionary.slots_of(columns, [Kind.VALUE])] = 0
    is_clear = evidence.max(initial=0) > chdtri(len(probes), _FALSE_ALARM_RATE / max(len(evidence), 1))
    return [int(evidence.argmax())] if is_clear else []


def _axes(dictionary: Dictionary, slots: list[int]) -> list[Floats]:
    """Normal scores resolve the tails, which curves of ranks pass over."""
    values = [dictionary.slots_of([dictionary.owner[s]])[0] if dictionary.kind[s] == Kind.SCORE else s for s in slots]
    axes = []
    for slot in list(dict.fromkeys(values))[:_MOST_AXES]:
        axes.append(_places(ndtri(dictionary.ranks[slot]) if dictionary.can_curve[slot] else dictionary.linear[slot]))
        if dictionary.can_curve[slot] and dictionary.missing[column := dictionary.owner[slot]]:
            axes[-1][np.isnan(dictionary.values[:, column])] = 0  # the edge, which hardly any other row reaches
    return axes


def _places(standardised: Floats) -> Floats:
    return (standardised.astype(np.float32) / np.float32(2 * _REACH) + 0.5).clip(0, 1 - 1e-6)


class Grid:
    """Each of the `axes` holds the rows' places, from 0 to just under 1, and is cut into so many equal `cells`."""

    def __init__(self, axes: Sequence[Floats], cells: int) -> None:
        self.axes, self.cells = axes, cells
        self._first_corner = (axes[0] * cells).astype(np.intp)
        for axis in axes[1:]:
            self._first_corner *= cells + 1
            self._first_corner += (axis * cells).astype(np.intp)

    def unevenness(self, weighted: Floats) -> tuple[float, float]:
        """Degrees of freedom and χ², for a mean of 0 in every cell.

        A cell's variance is its own, as noise may vary, but no less than the average: a rare flag's residuals are all
        small and of one sign in the cells where it is never set.
        """
        sums = np.array([np.bincount(self._first_corner, each) for each in weighted])
        squares = np.array([np.bincount(self._first_corner, each * each) for each in weighted])
        counts = np.bincount(self._first_corner) * (squares > 0)
        variances = np.maximum(squares, counts * (squares.sum(1) / counts.sum(1).clip(1))[:, None]) + 1e-300
        return max(float((squares / variances).sum()), 1), float((sums**2 / variances).sum())

    def held_out_residuals(self, target: Floats, weights: Floats) -> Floats:
        """A row is shared among its cell's corners by nearness, and takes back their means without its own part."""
        offsets, shares = np.zeros(1, dtype=np.intp), np.ones((1, len(weights)), dtype=np.float32)
        for axis in self.axes:
            part = (place := axis * self.cells) - np.floor(place)
            offsets = np.append(offsets * (self.cells + 1), offsets * (self.cells + 1) + 1)
            shares = np.vstack([shares * (1 - part), shares * part])
        corners, starts = self._first_corner[:, None] + offsets, np.arange(len(weights) + 1) * len(offsets)
        tents = sparse.csr_array((shares.T.astype(float, order="C").ravel(), corners.ravel(), starts))
        masses = weights @ tents + 1  # one more row, of 0, for the corners that have hardly any
        slack = 1 - weights * (tents.power(2) @ (1 / masses))
        # Means flatten peaks, and a second pass gives most of that back. It leaves a row's residual about 1% too large.
        for _ in range(2):
            target = (target - (tents @ ((target * weights) @ tents / masses).T).T) / slack
        return target
