"""The cells of a text file or a sheet, as trimmed text in one Arrow array, so that wide tables stay cheap."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paribus._data import limits
from paribus._data.cells.labels import trim
from paribus._errors import InputError
from paribus._types import Ints

MARGIN = 100
"""How many rows or columns may surround a table: titles, footnotes, row names."""
_BATCH_CELLS = 200_000


@dataclass(frozen=True)
class Grid:
    cells: pa.Array
    """Row after row, then one empty cell that stands in for those a short row lacks."""
    starts: Ints
    lengths: Ints
    filled: Ints
    """How many cells of each row are not empty."""
    lines: Ints
    separator: str | None
    """None for a sheet."""
    is_turned: bool = False
    """Whether its rows are the file's columns."""

    @property
    def unit(self) -> str:
        return "column" if self.is_turned else "line" if self.separator else "row"

    def place(self, i: int) -> str:
        return f"{self.unit} {self.lines[i]}"

    def row(self, i: int) -> list[str]:
        return self.cells.slice(self.starts[i], self.lengths[i]).to_pylist()

    def column(self, j: int, rows: Ints) -> pa.Array:
        return self.cells.take(np.where(j < self.lengths[rows], self.starts[rows] + j, len(self.cells) - 1))


def make_grid(numbered_rows: Iterable[tuple[int, list[str]]], separator: str | None) -> Grid:
    batches, batch, lines, bounds = [], [], array("q"), array("q", [0])
    for line, row in numbered_rows:
        if row:
            lines.append(line)
            bounds.append(bounds[-1] + len(row))
            batch += row
        if len(batch) > _BATCH_CELLS:
            check_size_so_far(len(lines), bounds[-1] // len(lines))
            batches.append(trim(pa.array(batch, pa.large_string())))
            batch = []
    cells = pa.concat_arrays([*batches, trim(pa.array([*batch, ""], pa.large_string()))])
    starts = np.array(bounds)[:-1]
    filled = np.add.reduceat(pc.not_equal(cells, "").to_numpy(zero_copy_only=False), starts, dtype=np.int32)
    return Grid(cells, starts, np.diff(bounds), filled, np.array(lines), separator)


def cell_text(value: object, decimal: str) -> str:
    """A typed cell, written with the `decimal` mark by which it will be read."""
    if isinstance(value, float | Decimal):
        return str(value).replace(".", decimal)
    return "" if value is None else str(value)


def check_size_so_far(rows: int, columns: int) -> None:
    """Stops the reading of a file once it is clear that no table in it can be within the limit."""
    if columns - MARGIN > limits.MAX_COLUMNS or (rows - MARGIN) * (columns - 1) > limits.MAX_CELLS:
        raise InputError(
            f"The file is past the limit of {limits.MAX_COLUMNS:,} columns and {limits.MAX_CELLS:,} cells: "
            f"it has {columns:,} columns and at least {rows:,} rows."
        )
