"""A large table of small whole numbers, such as genotypes, held at a byte a cell and read as floats."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from paribus._types import Floats, Ints

FEWEST_PACKED = 2_000_000
"""Cells. A smaller table takes little room as floats, and is quicker to read so."""


@dataclass(frozen=True)
class Packed:
    """It can be indexed like the array that it stands for. Whatever else NumPy asks of it unpacks it whole."""

    codes: np.ndarray
    """(rows, columns) of int8, by column, with no gaps. The `others` have none."""
    others: Floats
    """(rows, other columns), such as a study's covariates."""
    places: Ints
    """Of each column among the `others`, or -1."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, key: Any) -> Floats:
        values = np.asarray(self.codes[key], dtype=float)
        if (self.places[key[1] if isinstance(key, tuple) else slice(None)] >= 0).any():
            rows, places = (
                np.broadcast_to(each, self.shape)[key] for each in np.ix_(np.arange(len(self)), self.places)
            )
            values[places >= 0] = self.others[rows[places >= 0], places[places >= 0]]
        return values[()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if function not in (np.isnan, np.isinf):
            return getattr(function, method)(*(self[:] if each is self else each for each in inputs), **options)
        found = np.zeros(self.shape[::-1], dtype=bool).T  # pages that are never written take no memory
        found[:, self.places >= 0] = function(self.others)[:, self.places[self.places >= 0]]
        return found

    def copy(self, order: str) -> Self:
        """Only the `others` can be written to."""
        return replace(self, others=self.others.copy())


def columns_of(values: Floats, columns: Iterable[int]) -> list[Floats]:
    """Without a copy, so those of a packed table are bytes."""
    if not isinstance(values, Packed):
        return [values[:, j] for j in columns]
    return [values.codes[:, j] if values.places[j] < 0 else values.others[:, values.places[j]] for j in columns]


def taken(values: Floats, rows: Ints, columns: Ints | None = None) -> Floats:
    """A packed table stays packed. With `columns`, any is laid out by column."""
    if not isinstance(values, Packed):
        return values[rows] if columns is None else values.T[np.ix_(columns, rows)].T
    columns = np.arange(values.shape[1]) if columns is None else columns
    codes = np.empty((len(columns), len(rows)), dtype=np.int8)
    for own, j in zip(codes, columns.tolist(), strict=True):
        values.codes[:, j].take(rows, out=own, mode="clip")
    return cast(Floats, Packed(codes.T, values.others[rows], values.places[columns]))
