"""From rows of the float table back to the user's own kind of table, for their model."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse

from paribus._types import Floats, Ints


@dataclass(frozen=True)
class Cells:
    """One of the user's own cells for each value of a column that is not held as plain numbers."""

    values: Floats
    """In rising order."""
    cells: Any
    """A pandas or narwhals series, which ends with a missing cell if the column has any."""

    @classmethod
    def of(cls, values: Floats, column: Any) -> "Cells":
        distinct, first = np.unique(values, return_index=True)
        return cls(
            distinct[~np.isnan(distinct)], column.iloc[first] if isinstance(column, pd.Series) else column[first]
        )

    def nearest(self, values: Floats) -> Any:
        """A drawn value becomes the closest that occurs, so the model never meets a spelling that is not the user's."""
        places: Ints = np.searchsorted(self.values[:-1] / 2 + self.values[1:] / 2, values)
        places[gaps := np.isnan(values)] = len(self.cells) - 1
        is_unspelled = len(self.cells) == len(self.values) and gaps.any()
        if isinstance(self.cells, pd.Series):
            column = self.cells.iloc[places].reset_index(drop=True)
            return column.mask(gaps) if is_unspelled else column
        return self.cells[places].scatter(np.flatnonzero(gaps).tolist(), None) if is_unspelled else self.cells[places]


@dataclass(frozen=True)
class Native:
    empty: Any
    """The user's frame, sparse matrix or array, without its rows."""
    cells: Mapping[int, Cells] = field(default_factory=dict)

    @property
    def is_arrow(self) -> bool:
        """Whether it is a frame of polars or the like."""
        return not isinstance(self.empty, np.ndarray | pd.DataFrame) and not scipy.sparse.issparse(self.empty)

    def in_pandas(self) -> "Native":
        # Flags with gaps would arrive as objects, which no model takes.
        cells = {
            j: replace(each, cells=each.cells.to_pandas())
            for j, each in self.cells.items()
            if each.cells.dtype != nw.Boolean
        }
        empty = nw.from_native(self.empty).to_pandas()
        return Native(empty.astype({name: float for j, name in enumerate(empty) if j not in cells}), cells)

    def rows(self, values: Floats) -> Any:
        if (is_sparse := scipy.sparse.issparse(self.empty)) or getattr(self.empty, "dtype", None) == np.float64:
            values = values.copy() if self.cells else values
            for j, cells in self.cells.items():
                values[:, j] = cells.nearest(values[:, j])
            return type(self.empty)(values) if is_sparse else values
        if isinstance(self.empty, np.ndarray):
            return self._to_pandas(values, [object] * values.shape[1]).to_numpy(object)
        if isinstance(self.empty, pd.DataFrame):
            return self._to_pandas(values, list(self.empty.dtypes)).set_axis(self.empty.columns, axis=1)
        frame = nw.from_native(self.empty)
        columns = {
            name: self.cells[j].nearest(values[:, j]) if j in self.cells else _to_series(values[:, j], dtype, frame)
            for j, (name, dtype) in enumerate(frame.schema.items())
        }
        return nw.from_dict(columns, backend=frame.implementation).to_native()

    def _to_pandas(self, values: Floats, dtypes: list[Any]) -> pd.DataFrame:
        # One block for each plain type: a wide frame built column by column is far slower than its model.
        plain: dict[np.dtype, list[int]] = defaultdict(list)
        special = {}
        for j, dtype in enumerate(dtypes):
            if j in self.cells:
                special[j] = self.cells[j].nearest(values[:, j])
            elif isinstance(dtype, np.dtype) and dtype.kind in "biuf":
                plain[dtype].append(j)
            else:
                special[j] = pd.Series(_legal(values[:, j], dtype)).astype(dtype)
        if not special and list(plain) == [np.float64]:
            return pd.DataFrame(values, copy=False)
        parts = [pd.DataFrame(_legal(values[:, own], dtype), columns=own).astype(dtype) for dtype, own in plain.items()]
        return pd.concat([*parts, *[pd.DataFrame(special)] * bool(special)], axis=1)[list(range(len(dtypes)))]


def _legal(values: Floats, dtype: Any) -> Floats:
    values = values.clip(0) if pd.api.types.is_unsigned_integer_dtype(dtype) else values
    return np.rint(values) if pd.api.types.is_integer_dtype(dtype) else values


def _to_series(values: Floats, dtype: Any, frame: Any) -> Any:
    values = values.clip(0) if dtype.is_unsigned_integer() else values
    numbers = nw.new_series("", np.rint(values) if dtype.is_integer() else values, backend=frame.implementation)
    return (numbers.fill_nan(None) if np.isnan(values).any() else numbers).cast(dtype)


def in_pandas(native: Any) -> Any:
    """A frame of polars or the like as one of pandas, and any other table as it is."""
    if not Native(native).is_arrow:
        return native
    frame = nw.from_native(native)
    # Flags with gaps would arrive as objects, which no model takes.
    flags = [name for name, dtype in frame.schema.items() if dtype == nw.Boolean and frame[name].null_count()]
    return frame.with_columns(frame[name].cast(nw.Float64) for name in flags).to_pandas()


def as_frame(native: Any) -> pd.DataFrame:
    """Any table as a pandas frame, with its rows numbered from 0."""
    rows = native.toarray() if scipy.sparse.issparse(native) else in_pandas(native)
    return pd.DataFrame(rows).reset_index(drop=True)


def pick_columns(native: Any, places: list[int]) -> Any:
    if isinstance(native, pd.DataFrame):
        return native.iloc[:, places]
    return nw.from_native(native)[:, places].to_native()
