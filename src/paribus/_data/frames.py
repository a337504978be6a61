"""From the user's table, and the vectors that go with its rows, to numbers."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, TypeAlias, cast

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse

from paribus._data.cells.codes import Missing
from paribus._data.cells.notes import Notes
from paribus._data.encoding import Vector, encode, encode_labels
from paribus._data.limits import check_size
from paribus._data.native import Cells, Native
from paribus._data.packed import FEWEST_PACKED, Packed, taken
from paribus._errors import InputError, listing, unknown_column
from paribus._types import Floats, Ints, Name

Frame: TypeAlias = pd.DataFrame
_BYTES = np.int8, np.uint8, np.bool_


@dataclass(frozen=True)
class Table:
    """All of the user's columns as one float matrix, with what it takes to turn rows back."""

    names: tuple[Name, ...]
    values: Floats
    """Rows by columns, NaN where missing. Never written to: it may be the user's own array, or `Packed`."""
    levels: Mapping[int, np.ndarray] = field(default_factory=dict)
    """The labels of each categorical column, in order of first appearance; `values` holds positions in them."""
    dates: frozenset[int] = frozenset()
    """Columns held as days since 1970."""
    source: Native | None = None
    """None for a numeric array."""
    orders: Mapping[int, Ints] = field(default_factory=dict)
    """For ordered categorical columns, the rank of each of their `levels`."""
    texts: frozenset[int] = frozenset()
    """Columns of numbers that the user holds as text."""

    def take(self, rows: Ints) -> "Table":
        return replace(self, values=taken(self.values, rows))

    def to_native(self, values: Floats) -> Any:
        """Rows laid out like `self.values`, as the kind of table the user passed, with its dtypes."""
        return values if self.source is None else self.source.rows(values)


class Inputs:
    """The table `X`, and a reader of whatever has one value for each of its rows. `notes` gathers what was assumed."""

    def __init__(self, X: Any, labels: Any = None, missing: Any = None, packs: bool = False) -> None:
        self.notes, self.missing = Notes(), Missing(missing)
        self.labels = [] if labels is None else _positions(labels, column_names(X))
        """The positions of the columns that the user called labels."""
        read = _read_packed if packs else read_table
        self.table = read(X, "X", self.notes, self.labels, self.missing)
        self._indexes = {"X": X.index} if isinstance(X, pd.DataFrame) else {}
        self._named: set[Name | None] = {None, *self.table.names}

    def vector(self, source: Any, what: str, noun: str = "", as_labels: bool = False, has_gaps: bool = False) -> Vector:
        """`what` is the argument's name. If it `has_gaps`, the missing codes under that name or its own apply."""
        column = _column(source, noun or what)
        if has_gaps:
            keys = [column.name if isinstance(column.name, str) else what, *[what] * (what not in self.table.names)]
            self._named.update(keys)
            for key in keys:
                column = self.missing.masked(column, key, self.notes)
        vector, rows = read_vector(column, noun or what, as_labels, self.notes), len(self.table.values)
        if len(vector.values) != rows:
            raise InputError(f"{what} has {len(vector.values)} values, but X has {rows} rows.")
        if isinstance(source, pd.Series | pd.DataFrame):
            for other, index in self._indexes.items():
                _check_same_rows(index, source.index, f"{other} and {what}", self.notes)
            self._indexes[what] = source.index
        return vector

    def check_missing(self) -> list[str]:
        """Once all has been read."""
        for name in self.missing.codes.keys() - self._named:
            raise unknown_column("column with missing codes", name, [*self.table.names, "y"])
        return self.missing.unused()

    def place(self, rows: Ints) -> str:
        """Where the user finds these rows: by the index of a pandas frame, or by position from 0."""
        index = self._indexes.get("X", pd.RangeIndex(len(self.table.values)))
        return f"at {index.name or 'index'} {listing(index[rows].tolist(), 3)}"


def _check_same_rows(one: pd.Index, other: pd.Index, both: str, notes: Notes) -> None:
    """Rows are matched by position, which is wrong if the indexes name them and disagree."""
    if one.equals(other) or list(map(str, one)) == list(map(str, other)):
        return
    if set(one) == set(other):
        raise InputError(f"{both} have the same index in different orders; sort them alike first.")
    if any(index.equals(pd.RangeIndex(len(index))) for index in (one, other)):
        notes.add(f"Only one of {both} has an index that names its rows, so they were paired by position")
        return
    row = next(k for k, pair in enumerate(zip(one, other, strict=True)) if pair[0] != pair[1])
    raise InputError(
        f"The indexes of {both} name different rows, such as {listing([one.tolist()[row], other.tolist()[row]])}; "
        "align them first, or reset both indexes if their order is right."
    )


def read_table(
    X: Any, what: str = "X", notes: Notes | None = None, labels: Collection[int] = (), missing: Missing | None = None
) -> Table:
    (names, source), notes = _names_and_source(X, what), notes or Notes()
    check_size(*source.shape)
    if scipy.sparse.issparse(source):
        by_rows = source.tocsr()
        table = read_table(by_rows.toarray(), what, notes, labels, missing)
        return replace(table, source=Native(by_rows[:0], table.source.cells if table.source else {}))
    masked = _masked(_as_pandas(source), names, missing, notes) if missing and missing.codes else None
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf":
        source = (source if masked is None else masked.to_numpy()).astype(np.float64, copy=False)
        if not labels:
            return Table(names, source)
    frame = _as_pandas(source) if masked is None else masked
    source = frame if isinstance(source, pd.DataFrame) else source  # whole numbers with gaps have become floats
    plain = [j for j, dtype in enumerate(frame.dtypes) if isinstance(dtype, np.dtype) and dtype.kind in "biuf"]
    values = np.empty(frame.shape, order="F")
    values[:, plain] = frame.iloc[:, plain].to_numpy(np.float64)
    own, cells, vectors = nw.from_native(source) if Native(source).is_arrow else None, {}, {}
    for j in sorted({*range(len(names))} - {*plain}.difference(labels)):
        vector = encode(column := frame.iloc[:, j], names[j], notes, j in labels)
        values[:, j], vectors[j] = vector.values, replace(vector, values=vector.values[:0].copy())
        if vector.is_spelled:
            cells[j] = Cells.of(vector.values, column if own is None else own[:, j])
    levels = {j: vector.levels for j, vector in vectors.items() if vector.levels is not None}
    dates = frozenset(j for j, vector in vectors.items() if vector.is_date)
    orders = {j: vector.order for j, vector in vectors.items() if vector.order is not None}
    texts = frozenset(j for j, each in cells.items() if j not in levels and j not in dates and len(each.values) > 2)
    return Table(names, values, levels, dates, Native(source[:0], cells), orders, texts)


def _read_packed(X: Any, what: str, notes: Notes, labels: Collection[int], missing: Missing) -> Table:
    """Columns of bytes stay so if they are most of a large table, and have no gaps, codes for gaps or labels."""
    names, source = _names_and_source(X, what)
    is_frame, (rows, columns) = isinstance(source, pd.DataFrame), source.shape
    if not (is_frame or isinstance(source, np.ndarray)) or rows * columns < FEWEST_PACKED:
        return read_table(source, what, notes, labels, missing)
    frame = source if is_frame else pd.DataFrame(source, copy=False)
    is_byte = np.array(
        [each in _BYTES and not missing.of(name) for name, each in zip(names, frame.dtypes, strict=True)]
    )
    is_byte[list(labels)] = False
    if 2 * is_byte.sum() < columns:
        return read_table(source, what, notes, labels, missing)
    check_size(rows, columns, cell_bytes=1)
    codes = np.zeros((columns, rows), dtype=np.int8)
    for j in np.flatnonzero(is_byte).tolist():
        codes[j] = column = frame.iloc[:, j].to_numpy()
        is_byte[j] = column.max() <= np.iinfo(np.int8).max
    others = np.flatnonzero(~is_byte).tolist()
    rest = read_table(frame.iloc[:, others], what, notes, [others.index(j) for j in labels], missing)
    values = cast(Floats, Packed(codes.T, rest.values, np.where(is_byte, -1, np.cumsum(~is_byte) - 1)))
    levels, orders = ({others[k]: each for k, each in own.items()} for own in (rest.levels, rest.orders))
    return Table(names, values, levels, frozenset(others[k] for k in rest.dates), orders=orders)


def read_vector(vector: Any, what: str, as_labels: bool = False, notes: Notes | None = None) -> Vector:
    """One value a row. `as_labels` keeps apart whole numbers that are too long for a float."""
    column = _column(vector, what)
    name = column.name if isinstance(column.name, str) else None
    called = name or what.lower().removeprefix("the ")
    read = encode_labels(column, called) if as_labels else encode(column, called, notes or Notes())
    return replace(read, name=name)


def _column(vector: Any, what: str) -> pd.Series:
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
    return frame.iloc[:, 0]


def _masked(frame: pd.DataFrame, names: Sequence[Name], missing: Missing, notes: Notes) -> pd.DataFrame:
    columns = {j: missing.masked(each, names[j], notes).array for j, (_, each) in enumerate(frame.items())}
    return pd.DataFrame(columns, frame.index).set_axis(frame.columns, axis=1)


def ordered_series(codes: Floats, labels: Sequence[Any], name: Name | None, index: Any = None) -> pd.Series:
    """`codes` are positions in `labels`, NaN where missing."""
    return pd.Series(
        pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), labels, True), index, name=name
    )


class DaskRows:
    """A Dask frame, whose partitions are computed one at a time."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.names, self.height = frame, list(frame.columns), len(frame)

    def whole(self) -> pd.DataFrame:
        return self._frame.compute()

    def batches(self) -> Iterator[pd.DataFrame]:
        return (each.compute() for each in self._frame.partitions)

    def joined(self, batches: list[pd.DataFrame]) -> pd.DataFrame:
        """Partitions may each know categories of their own."""
        frame = pd.concat([each for each in batches if len(each)])
        return frame.astype(dict.fromkeys(batches[0].select_dtypes("category"), "category"))

    @staticmethod
    def frame(frame: pd.DataFrame, rows: Ints | None) -> pd.DataFrame:
        return frame


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask.dataframe")


def computed(vector: Any) -> Any:
    return vector.compute() if is_dask(vector) else vector


def height(data: Any) -> int:
    """0 for what has no rows to take, which a later check then names."""
    shape = getattr(data, "shape", None) or ([len(data)] if isinstance(data, list | tuple) else [0])
    return int(shape[0])


def take_rows(data: Any, rows: Ints, like: Any = None) -> Any:
    """Of a table or a vector. One of pandas takes the index of the table that it goes with, or else positions."""
    if isinstance(data, pd.DataFrame | pd.Series):
        taken = data.iloc[rows]
        return taken if like is None else taken.set_axis(like.index if isinstance(like, pd.DataFrame) else rows)
    native = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(native, nw.DataFrame | nw.Series):
        return native[rows].to_native()
    if isinstance(data, list | tuple):
        return [data[k] for k in rows.tolist()]
    return (data.tocsr() if scipy.sparse.issparse(data) else data)[rows]


def aligned(by_name: Mapping[str, Any]) -> list[str]:
    """Checks that the indexes of those that have one name the same rows, and returns notes."""
    notes, indexed = Notes(), [each for each in by_name.items() if isinstance(each[1], pd.Series | pd.DataFrame)]
    for (one, first), (other, second) in combinations(indexed, 2):
        _check_same_rows(first.index, second.index, f"{one} and {other}", notes)
    return notes.sentences()


def hashed(values: np.ndarray) -> np.ndarray:
    """Unsigned 64-bit numbers that are the same for equal values in any block of a table."""
    return np.asarray(pd.util.hash_array(values if values.dtype.kind == "f" else values.astype(str).astype(object)))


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


def _positions(labels: Any, names: Sequence[Name]) -> list[int]:
    listed = list(labels) if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    if any(isinstance(name, bool | np.bool_) or np.ndim(name) for name in listed) or len(listed) > len(names):
        raise InputError("labels must be a list of the names of columns, or for an array of their positions.")
    for name in listed:
        if name not in names:
            raise unknown_column("label column", name.item() if isinstance(name, np.generic) else name, names)
    return [names.index(name) for name in listed]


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
    array = X if scipy.sparse.issparse(X) else _as_array(X)
    if array.ndim != 2:
        raise InputError(f"{what} must be a table of rows and columns, but it has {array.ndim} dimension(s).")
    check_size(array.shape[0], array.shape[1], array.dtype.itemsize)  # before its names are spelled out
    return tuple(range(array.shape[1])), array


def _as_pandas(source: Any) -> pd.DataFrame:
    if isinstance(source, np.ndarray | pd.DataFrame):
        return pd.DataFrame(source)
    return nw.from_native(source).to_pandas()
