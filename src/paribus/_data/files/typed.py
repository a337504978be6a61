"""Columns that a file holds with their types, as the same table gets them from text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from paribus._data.cells.columns import ColumnReader
from paribus._data.cells.labels import trim
from paribus._data.cells.numbers import EXACT_INTEGERS, narrow
from paribus._data.files.grid import Grid, cell_text, make_grid
from paribus._data.files.labelled import Coding, as_labels, decoded
from paribus._errors import InputError


class Typed(NamedTuple):
    table: pa.Table
    row_names: list[str] | None = None
    codings: Mapping[str, Coding] = {}
    has_factors: bool = False
    """Whether the order of a column's levels is the user's, as in R, even if they are not grades."""


def read_typed(typed: Typed, j: int, name: str, reader: ColumnReader, measure: str | None) -> Any:
    """Column `j`. A `measure` overrides the file's."""
    column, coding = typed.table.column(j), typed.codings.get(typed.table.field(j).name)
    if coding is not None and not pa.types.is_temporal(column.type):
        coding = coding._replace(measure=measure or coding.measure)
        return decoded(column.to_pandas().rename(name), coding, reader.missing, reader.notes, measure is not None)
    cells = _read_column(name, column, reader)
    if not typed.has_factors or not pa.types.is_dictionary(column.type) or column.type.ordered:
        return cells
    order = list(pd.Series(cells).dropna().iloc[column.to_pandas().cat.codes[pd.notna(cells)].argsort()].unique())
    # R sorts the levels unless it is told otherwise, and then their order says nothing.
    return cells if order in (sorted(order), sorted(order, key=str.casefold)) else as_labels(cells, {}, order, measure)


def as_grid(typed: Typed, decimal: str) -> Grid:
    """As text, for turning it round."""
    names, columns = typed.table.column_names, [column.to_pylist() for column in typed.table.columns]
    for j, name in enumerate(names):
        if name in typed.codings and set(columns[j]) <= {None, *(labels := typed.codings[name].labels)}:
            columns[j] = [labels.get(code) for code in columns[j]]
    if typed.row_names is not None:
        names, columns = ["", *names], [typed.row_names, *columns]
    rows = ([cell_text(cell, decimal) for cell in row] for row in [names, *zip(*columns, strict=True)])
    return make_grid(enumerate(rows, 1), None)


def _read_column(name: str, column: pa.ChunkedArray, reader: ColumnReader) -> Any:
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.to_numpy().astype("datetime64[us]")
    if pa.types.is_duration(kind):
        return column.to_numpy()
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        numbers = column.to_numpy().astype(np.float64)
        if pa.types.is_floating(kind) or not (abs(numbers) >= EXACT_INTEGERS).any():
            return narrow(numbers)
    is_text = pa.types.is_dictionary(kind) and kind.value_type in (pa.string(), pa.large_string(), pa.string_view())
    if pa.types.is_dictionary(kind) and (kind.ordered or not is_text):  # text would lose the order, or make numbers
        return column.to_pandas().array
    try:
        cells = trim(column.cast(pa.large_string()).fill_null("").combine_chunks())
    except pa.ArrowException:
        if name in reader.as_text:
            return np.full(len(column), np.nan)
        raise InputError(f"Column {name!r} holds {kind} values; each cell must be a number, date or label.") from None
    if pa.types.is_decimal(kind):
        return narrow(np.array([float(cell or "nan") for cell in cells.to_pylist()]))
    return reader.read_labels(name, cells) if is_text else reader.read(name, cells)
