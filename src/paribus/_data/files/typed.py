"""Columns that a file holds with their types, as the same table gets them from text."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from paribus._data.cells.columns import ColumnReader, PickColumns
from paribus._data.cells.labels import trim
from paribus._data.cells.notes import Notes
from paribus._data.cells.numbers import EXACT_INTEGERS, find_notation, narrow
from paribus._data.files.grid import Grid, cell_text, make_grid
from paribus._data.files.layout import name_columns
from paribus._errors import InputError


class Typed(NamedTuple):
    table: pa.Table
    row_names: list[str] | None = None


def read_typed(
    typed: Typed, decimal: str | None, as_text: PickColumns, key: str | None, notes: Notes
) -> dict[str, Any]:
    """The row names become the column `key`, if one is asked for and there is none."""
    table = typed.table
    if typed.row_names is not None and key is not None and key.casefold() not in map(str.casefold, table.column_names):
        table = table.add_column(0, key, pa.array(typed.row_names))
    elif typed.row_names is not None:
        notes.add("The row names were left out")
    positions = name_columns(dict(enumerate(table.column_names)), notes)
    notation = find_notation(pa.array([], pa.string()), decimal, None)
    reader = ColumnReader(notation, "row", np.arange(1, len(table) + 1), as_text(positions), notes)
    return {name: _read_column(name, table.column(j), reader) for name, j in positions.items()}


def as_grid(typed: Typed, decimal: str) -> Grid:
    """As text, for turning it round."""
    names, columns = typed.table.column_names, [column.to_pylist() for column in typed.table.columns]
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
