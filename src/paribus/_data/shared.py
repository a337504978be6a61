"""What dependent rows have in common, as regressors: the effects of batches and of time, and the rows just before."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d
from scipy.sparse import csr_array

from paribus._types import Floats, Ints

NO_COLUMN = -1

_LAGS: tuple[list[float], ...] = ([0, 1], [0, 0, 1], [0, *[0.1] * 10])
"""The last row, the one before, and the mean of ten, which follows a slow drift under noise."""


class Effect(NamedTuple):
    column: int
    """The one that the terms are functions of, or `NO_COLUMN`."""
    terms: Floats
    """(terms, rows)"""


class Succession(NamedTuple):
    """Rows that are alike along an order which nobody named.

    A drift that confounds and a listing by a later outcome look the same, and adjusting for one would create the other.
    So this may widen an interval, but it is no regressor.
    """

    blocks: Ints
    """Of neighbouring rows."""
    order: Ints
    steps: csr_array | None
    """(rows, rows): leaves of a series what is new in each row. None for a listing, whose rows do not drift."""
    tracks: Ints
    """The station of each row, where several take turns."""
    cycles: Floats
    """(terms, rows)"""

    @property
    def is_series(self) -> bool:
        return self.steps is not None


@dataclass(frozen=True)
class Shared:
    effects: tuple[Effect, ...] = ()
    labels: tuple[int, ...] = ()
    """Columns that number batches, and so are labels even if they are written as numbers."""
    cycles: tuple[tuple[int, float], ...] = ()
    """Time columns, each with a period."""
    order: Ints | None = None
    """The rows by time, if each is like the ones before it."""
    order_column: int = NO_COLUMN

    def __bool__(self) -> bool:
        return bool(self.effects) or self.order is not None

    @property
    def columns(self) -> set[int]:
        return {self.order_column, *(effect.column for effect in self.effects)} - {NO_COLUMN}

    def without(self, columns: Collection[int] | Ints) -> "Shared":
        """For the test of these columns, which must not be adjusted for themselves."""
        effects = tuple(effect for effect in self.effects if effect.column not in columns)
        return replace(self, effects=effects, order=None if self.order_column in columns else self.order)

    def terms(self, rows: int) -> Floats:
        return np.vstack([np.empty((0, rows)), *(effect.terms for effect in self.effects)])

    def lags(self, series: Floats) -> Floats:
        """From (series, rows) to (series · lags, rows), each series' lags together. Empty where rows have no order."""
        if self.order is None or not len(series):
            return series[:0]
        # A slot is 0 where it is missing. That would be a jump in a slow series, as would its start, so both are held.
        ordered = series[:, self.order]
        last = np.maximum.accumulate((ordered != 0) * np.arange(len(self.order)), axis=1)
        ordered = np.take_along_axis(ordered, last, 1) - ordered[:, :1]
        lagged = np.empty((len(series), len(_LAGS), series.shape[1]))
        for k, kernel in enumerate(_LAGS):
            lagged[:, k, self.order] = convolve1d(ordered, kernel, mode="constant", origin=-(len(kernel) // 2))
        return lagged.reshape(-1, series.shape[1])
