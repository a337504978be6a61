"""Rows that are alike along their own order: how that is described, and how a variable is checked against it."""

from collections.abc import Callable
from itertools import accumulate
from operator import matmul
from typing import cast

import numpy as np
from scipy.sparse import csr_array, diags_array

from paribus._data.sampling import group_totals
from paribus._data.shared import Succession
from paribus._families.expansion import Expansion
from paribus._inference.cycles import cycle_terms
from paribus._methods.dependence.candidates import Timeline, is_sorted, is_sorted_by_outcome
from paribus._methods.dependence.remedies import whole_clusters
from paribus._methods.nuisances import Nuisances
from paribus._regression.least_squares import LeastSquares
from paribus._types import Bools, Floats, Ints

_BLOCKS = 20  # fewer would leave a t-test no small p-values, and more would cut slow drifts
_MEANS = 100  # enough for a steady ratio below
_LEAST_INFORMATION = 0.05  # of the average; it bounds the working residual of a row whose outcome was nearly certain
_MEMORY = 10  # rows, whose mean follows a slow drift under noise
_ROUNDS = 2  # with more, a short random walk loses its drift to the terms again
_SHORT = 200  # rows; in fewer, the blocks are shorter than most series' memory
_PLAINLY = 0.4  # a quarter of the columns are this like the row before; at 40 rows, chance gives a quarter of it
_SUSPECT = 1.28  # a z-score; one short series in ten whose noise is independent pays for it, with a little power
_REACH, _WANDERING = 4, 1.5
"""Rows so many steps apart differ by this factor more than neighbours, in mean square. It is 4 in a random walk, and 1
in a listing, whose rows are independent but for a slow trend."""


def succession_along(
    line: Timeline, turns: Timeline | None, nuisances: Nuisances, raw: Floats, is_series: bool
) -> Succession | None:
    """`raw` are the outcome and some columns. None if the user's clusters run all through the table."""
    problem, remainder, rows = nuisances.problem, nuisances.regression.remainder, len(line.order)
    blocks = whole_clusters(line, _BLOCKS, problem.sampling.units)
    if blocks is None and problem.given_clusters is None:  # those that were found keep a view of their own
        blocks = whole_clusters(line, _BLOCKS, np.arange(rows))
    if blocks is None:
        return None
    tracks = np.zeros(rows, dtype=int) if turns is None or turns.series is None else turns.series.groups
    found = Succession(blocks, line.order, None, tracks, cycle_terms(line.times, list(line.periods)))
    if not (is_series or turns or line.periods or _drifts(line, np.vstack([raw[:1], remainder.tested]), raw[1:])):
        return found
    lasts = [_last_rows(line.order, 0 * tracks), *([] if turns is None else [_last_rows(turns.order, tracks)])]
    return found._replace(steps=_steps(found, lasts, remainder.tested[:1], remainder.fit.basis[1:]))


def _last_rows(order: Ints, tracks: Ints) -> csr_array:
    """Gives each row the value of the one before it on its track, or 0."""
    follows = np.diff(tracks[order]) == 0
    return csr_array((np.ones(follows.sum()), (order[1:][follows], order[:-1][follows])), (len(order),) * 2)


def _steps(succession: Succession, lasts: list[csr_array], residuals: Floats, terms: Floats) -> csr_array:
    """The autoregression of the `residuals`, as a filter. Where that leaves them independent, so are the scores.

    Terms that only drift with the outcome hide its dependence. So their slopes are fitted again with it, as Cochrane
    and Orcutt do, and first on plain differences, which no drift can bias.
    """
    ones, lags = np.ones(len(succession.order)), []
    for last in lasts:
        powers = list(accumulate([last] * _MEMORY, matmul))
        lags += [*powers[:2], sum(powers) / _MEMORY]
    lags += [lasts[0] @ last for last in lasts[1:]]
    has_past, same = diags_array(lasts[-1] @ ones), diags_array(ones)
    cycles, steps = LeastSquares(succession.cycles, ones), has_past @ (same - lasts[-1])
    series = cycles.residuals(_within(np.vstack([residuals, terms]), succession.tracks, ones))
    for _ in range(_ROUNDS):
        new = series @ steps.T
        left = series[0] - LeastSquares(new[1:], ones).coefficients(new[:1])[0][0] @ series[1:]
        slopes = LeastSquares(np.array([lag @ left for lag in lags]), has_past @ ones).coefficients(left[None])[0][0]
        steps = has_past @ (same - sum(slope * lag for slope, lag in zip(slopes, lags, strict=True)))
    return csr_array(steps)


def _within(series: Floats, tracks: Ints, weights: Floats) -> Floats:
    return series - (group_totals(series * weights, tracks) / (np.bincount(tracks, weights) + 1e-300))[:, tracks]


def is_short_series(line: Timeline, nuisances: Nuisances, columns: Floats) -> bool:
    """Whether so few rows cannot clear the outcome of a likeness that the `columns` plainly have.

    The test is Durbin and Watson's, as terms that drift take much of that likeness out of the residuals.
    """
    rows, order = len(line.order), line.order
    if (
        rows > _SHORT
        or nuisances.problem.sampling.clusters is not None
        or is_sorted_by_outcome(nuisances.problem, order)
    ):
        return False
    columns = columns[[not is_sorted(each[order]) for each in columns]]
    if not len(columns) or np.quantile(_lag_products(columns, order) / (columns**2).sum(1), 3 / 4) < _PLAINLY:
        return False
    remainder = nuisances.regression.remainder
    basis, residuals = (each * np.sqrt(remainder.weights) for each in (remainder.fit.basis, remainder.tested))
    # A search prefers the terms that drift with the noise, so each counts twice. The first is the intercept.
    taken = _lag_products(basis, order)
    expected = -(2 * taken.sum() - taken[0]) / max(rows - len(basis), 1)
    seen = _lag_products(residuals, order) / ((residuals**2).sum(1) + 1e-300)
    return bool((seen.mean() - expected) * np.sqrt(rows) > _SUSPECT)


def _lag_products(series: Floats, order: Ints) -> Floats:
    return np.asarray((series[:, order[1:]] * series[:, order[:-1]]).sum(1))


def _drifts(line: Timeline, series: Floats, columns: Floats) -> bool:
    """`series` are the outcome and its residuals."""
    size = max(len(line.order) // _MEANS, 1)
    # Under its noise, a slow drift shows only in the means of several rows. So do the steps of a sorted table, but in
    # few of its columns.
    slow = [
        _wanders(each[:, line.order[: len(line.order) // size * size]].reshape(len(each), -1, size).mean(2))
        for each in (series[1:], columns)
        if len(each)
    ]
    return bool(_wanders(series[:, line.order]).any() or (slow[0].any() and slow[-1].mean() > 1 / 2))


def _wanders(series: Floats) -> Bools:
    near, far = (((series[:, lag:] - series[:, :-lag]) ** 2).mean(1) for lag in (1, _REACH))
    return np.asarray(far > _WANDERING * near)


def innovation_filter(succession: Succession, weights: Floats) -> Callable[[Floats], Floats]:
    """From terms to what is new in each row, less any cycles, and times the root of its weight."""
    cycles, steps = LeastSquares(succession.cycles, np.ones(len(weights))), cast("csr_array", succession.steps)

    def filter(terms: Floats) -> Floats:
        if not terms.size:
            return terms
        within = _within(terms.reshape(-1, len(weights)), succession.tracks, weights)
        return cycles.residuals(within @ steps.T * np.sqrt(weights)).reshape(terms.shape)

    return filter


def filtered(
    expansion: Expansion, succession: Succession, weights: Floats
) -> tuple[Expansion, Callable[[Floats], Floats]]:
    """The regression as least squares on what is new in each row, less any cycles; and that filter of a term."""
    information = expansion.information.sum(0)
    filter, ones = innovation_filter(succession, weights * information), np.ones(len(weights))
    working = expansion.residuals.sum(0) / information.clip(_LEAST_INFORMATION * information.mean())
    return Expansion.of(expansion.subject, filter(expansion.fitted), filter(working), ones, ones, True), filter
