"""The one place that touches data frames: columns in as numbers, and rows back out in the user's own form."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse

from paribus._data.limits import check_size
from paribus._errors import InputError, listing
from paribus._types import Floats, Ints, Name

Frame: TypeAlias = pd.DataFrame

_MICROSECONDS_A_DAY = 86_400e6
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ].*)?"


@dataclass(frozen=True)
class Vector:
    """One column as numbers, NaN where missing. With `levels`, the numbers are positions in it."""

    values: Floats
    levels: np.ndarray | None = None
    is_date: bool = False
    name: Name | None = None
    is_span: bool = False
    """Whether the days are a length of time, and not a date."""
    order: Ints | None = None
    """For ordered categories, the rank of each of the `levels`."""


@dataclass(frozen=True)
class Table:
    """All of the user's columns as one float matrix, with what it takes to turn rows back."""

    names: tuple[Name, ...]
    values: Floats
    """Rows by columns, NaN where missing. Never written to: it may be the user's own array."""
    levels: Mapping[int, np.ndarray] = field(default_factory=dict)
    """The labels of each categorical column, in order of first appearance; `values` holds positions in them."""
    dates: frozenset[int] = frozenset()
    """Columns held as days since 1970."""
    source: Any = None
    """The user's frame, or an array of objects; None for a numeric array."""
    orders: Mapping[int, Ints] = field(default_factory=dict)
    """For ordered categorical columns, the rank of each of their `levels`."""

    def take(self, rows: Ints) -> "Table":
        return replace(self, values=self.values[rows])

    def to_native(self, values: Floats) -> Any:
        """Rows laid out like `self.values`, as the kind of table the user passed, with its dtypes."""
        if self.source is None:
            return values
        if isinstance(self.source, np.ndarray):
            return self._to_pandas(values, [object] * len(self.names), None).to_numpy()
        if isinstance(self.source, pd.DataFrame):
            return self._to_pandas(values, list(self.source.dtypes), self.source.columns)
        frame = nw.from_native(self.source)
        columns = {
            name: self._to_series(values[:, j], j, dtype, frame) for j, (name, dtype) in enumerate(frame.schema.items())
        }
        return nw.from_dict(columns, backend=frame.implementation).to_native()

    def _to_pandas(self, values: Floats, dtypes: Sequence[Any], header: Any) -> pd.DataFrame:
        # One block for all plain floats: a wide frame built column by column is far slower than its model.
        special = {j for j, dtype in enumerate(dtypes) if dtype != np.float64}
        frame = pd.DataFrame(values, copy=False)
        if special:
            converted = pd.DataFrame({j: self._to_pandas_column(values[:, j], j, dtypes[j]) for j in special})
            frame = pd.concat([frame.drop(columns=list(special)), converted], axis=1)[list(range(len(dtypes)))]
        return frame if header is None else frame.set_axis(header, axis=1)

    def _to_pandas_column(self, column: Floats, j: int, dtype: Any) -> pd.Series:
        if j in self.levels:
            return pd.Series(self._labels(column, j, np.nan), dtype=dtype)
        if j in self.dates:
            span = pd.to_timedelta(pd.Series(column * _MICROSECONDS_A_DAY).round(), unit="us")
            if pd.api.types.is_timedelta64_dtype(dtype):
                return span.astype(dtype)
            moment = span + pd.Timestamp(0)
            return (moment.dt.tz_localize("UTC") if getattr(dtype, "tz", None) else moment).astype(dtype)
        column = column.clip(0) if pd.api.types.is_unsigned_integer_dtype(dtype) else column
        return pd.Series(np.rint(column) if pd.api.types.is_integer_dtype(dtype) else column).astype(dtype)

    def _to_series(self, column: Floats, j: int, dtype: Any, frame: Any) -> Any:
        def series(data: Any, dtype: Any = None) -> Any:
            return nw.new_series("", data, dtype, backend=frame.implementation)

        if j in self.levels:
            return series(self._labels(column, j, None).tolist()).cast(dtype)
        if j in self.dates:
            unit = "timedelta64[us]" if dtype == nw.Duration else "datetime64[us]"
            moments = series(np.rint(column * _MICROSECONDS_A_DAY).astype(unit))
            return moments.dt.to_string("%Y-%m-%d") if dtype == nw.String else moments.cast(dtype)
        column = column.clip(0) if dtype.is_unsigned_integer() else column
        numbers = series(np.rint(column) if dtype.is_integer() else column)
        return (numbers.fill_nan(None) if np.isnan(column).any() else numbers).cast(dtype)

    def _labels(self, codes: Floats, j: int, missing: object) -> np.ndarray:
        labels = np.append(self.levels[j].astype(object), np.array([missing], dtype=object))
        return labels[np.nan_to_num(codes, nan=-1).astype(int)]


def read_table(X: Any, what: str = "X") -> Table:
    if scipy.sparse.issparse(X):
        raise InputError(f"{what} is a sparse matrix; pass {what}.toarray() instead.")
    names, source = _names_and_source(X, what)
    check_size(*source.shape)
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf":
        return Table(names, source.astype(np.float64, copy=False))
    frame = _as_pandas(source)
    plain = [j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "biuf"]
    values = np.empty(frame.shape, order="F")
    values[:, plain] = frame.iloc[:, plain].to_numpy(np.float64)
    others = {j: _encode(frame.iloc[:, j], f"Column {names[j]!r}") for j in sorted({*range(len(names))} - {*plain})}
    for j, vector in others.items():
        values[:, j] = vector.values
    levels = {j: vector.levels for j, vector in others.items() if vector.levels is not None}
    dates = frozenset(j for j, vector in others.items() if vector.is_date)
    orders = {j: vector.order for j, vector in others.items() if vector.order is not None}
    return Table(names, values, levels, dates, source[:0], orders)


def read_vector(vector: Any, what: str, as_labels: bool = False) -> Vector:
    """One value a row. `as_labels` keeps apart whole numbers that are too long for a float."""
    native = nw.from_native(vector, pass_through=True, allow_series=True)
    if isinstance(native, nw.Series | nw.DataFrame):
        frame = pd.DataFrame(vector if isinstance(vector, pd.Series | pd.DataFrame) else native.to_pandas())
    elif isinstance(vector, pd.Categorical):
        frame = pd.DataFrame({0: vector})
    else:
        array = _as_array(vector)
        if array.ndim not in (1, 2):
            raise InputError(f"{what} must hold one value for each row, not a single {type(vector).__name__}.")
        frame = pd.DataFrame(array)
    if frame.shape[1] != 1:
        raise InputError(f"{what} must be a single column, but it has {frame.shape[1]}.")
    name = frame.columns[0]
    encode = _encode_labels if as_labels else _encode
    return replace(encode(frame.iloc[:, 0], what), name=name if isinstance(name, str) else None)


def read_aligned(source: Any, what: str, X: Any, table: Table, noun: str = "", as_labels: bool = False) -> Vector:
    """One value for each row of X, which was read as `table`. `what` is the argument's name."""
    vector = read_vector(source, noun or what, as_labels)
    if len(vector.values) != len(table.values):
        raise InputError(f"{what} has {len(vector.values)} values, but X has {len(table.values)} rows.")
    _check_same_row_order(X, source, what)
    return vector


def ordered_series(codes: Floats, labels: Sequence[Any], name: Name | None) -> pd.Series:
    """`codes` are positions in `labels`, NaN where missing."""
    return pd.Series(pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), labels, True), name=name)


def _check_same_row_order(X: Any, vector: Any, what: str) -> None:
    """Rows are matched by position, which would silently mismatch pandas objects sorted differently."""
    if isinstance(X, pd.DataFrame) and isinstance(vector, pd.Series | pd.DataFrame):
        reordered = not X.index.equals(vector.index) and set(X.index) == set(vector.index)
        if reordered:
            raise InputError(f"X and {what} have the same index in different orders; sort them alike first.")


def is_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or isinstance(nw.from_native(X, pass_through=True), nw.DataFrame)


def column_names(X: Any) -> tuple[Name, ...]:
    return _names_and_source(X, "X")[0]


def square_by_name(frame: Any, names: Sequence[Name], what: str) -> Floats:
    """These rows and columns of a square frame. Rows that carry no such names follow the order of the columns."""
    table = read_table(frame, what)
    if table.levels or len(table.values) != len(table.names):
        raise InputError(f"{what} must be a square table of numbers.")
    rows = column_names(frame.T) if isinstance(frame, pd.DataFrame) else ()
    sides = [rows if set(rows) == set(table.names) else table.names, table.names]
    places = [{name: k for k, name in enumerate(side)} for side in sides]
    return table.values[np.ix_(*([place[name] for name in names] for place in places))]


def make_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(dict(columns))


def _as_array(data: Any) -> np.ndarray:
    if np.ma.is_masked(data):  # NumPy would drop the mask, and show the placeholders under it
        return np.where(data.mask, np.nan, data.data if data.dtype.kind in "biuf" else data.data.astype(object))
    # Objects, because NumPy would turn a list that mixes numbers and text into text throughout.
    return np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asarray(data)


def _names_and_source(X: Any, what: str) -> tuple[tuple[Name, ...], Any]:
    if isinstance(X, pd.DataFrame):
        names = tuple(name if isinstance(name, str | int) else str(name) for name in X.columns.tolist())
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise InputError(f"{what} has more than one column named {listing(repeated, 5)}; rename them.")
        return names, X
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return tuple(frame.columns), frame.to_native()
    array = _as_array(X)
    if array.ndim != 2:
        raise InputError(f"{what} must be a table of rows and columns, but it has {array.ndim} dimension(s).")
    return tuple(range(array.shape[1])), array


def _as_pandas(source: Any) -> pd.DataFrame:
    if isinstance(source, np.ndarray | pd.DataFrame):
        return pd.DataFrame(source)
    return nw.from_native(source).to_pandas()


def _encode(column: pd.Series, what: str) -> Vector:
    content = pd.api.types.infer_dtype(column, skipna=True)
    if content in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        return Vector(column.astype(object).where(column.notna(), np.nan).to_numpy(np.float64))
    if content == "complex":
        raise InputError(f"{what} holds complex numbers.")
    if content in ("timedelta", "timedelta64"):
        return Vector((pd.to_timedelta(column) / pd.Timedelta(days=1)).to_numpy(np.float64), is_date=True, is_span=True)
    iso_text = content == "string" and all(re.fullmatch(_ISO_DATE, cell) for cell in column if isinstance(cell, str))
    if iso_text or content in ("date", "datetime", "datetime64"):
        moments = pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce")
        if moments.count() == column.count():
            days = (moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
            return Vector(days.to_numpy(np.float64), is_date=True)
    return _encode_labels(column, what)


def _encode_labels(column: pd.Series, what: str) -> Vector:
    try:
        codes, levels = pd.factorize(column)
    except TypeError:
        raise InputError(f"{what} holds lists or other objects; each cell must be a number or a label.") from None
    order = column.dtype.categories.get_indexer(levels) if getattr(column.dtype, "ordered", False) else None
    return Vector(np.where(codes < 0, np.nan, codes), np.asarray(levels), order=order)
