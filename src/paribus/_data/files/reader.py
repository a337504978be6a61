"""The steps from a path to a frame: cells from the format's reader, the table among them, a type for each column."""

from pathlib import Path

import numpy as np
import pandas as pd

from paribus._data.files.columns import ColumnReader, PickColumns
from paribus._data.files.delimited import read_delimited
from paribus._data.files.layout import find_table
from paribus._data.files.notes import Notes
from paribus._data.files.numbers import find_notation
from paribus._data.files.parquet import read_parquet
from paribus._data.files.workbook import read_workbook
from paribus._data.limits import check_size
from paribus._errors import InputError, check_choice

_WORKBOOKS = (".xlsx", ".xlsm")
_NOT_READ = (".xls", ".xlsb", ".ods", ".sav", ".dta", ".sas7bdat", ".rds", ".rdata", ".feather", ".json", ".zip")


def read_file(
    path: Path,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    as_text: PickColumns = lambda names: (),
) -> tuple[pd.DataFrame, list[str]]:
    """The table in a file, and notes on how it was read.

    `as_text` is given the header and picks the columns that are not interpreted, so that a fault in one that the
    caller will not use stops nothing.
    """
    suffix, notes = path.suffix.lower(), Notes()
    if decimal is not None:
        check_choice("--decimal", decimal, (".", ","))
    if sheet is not None and suffix not in _WORKBOOKS:
        raise InputError(f"--sheet applies to Excel workbooks, and {path.name!r} is not an .xlsx file.")
    if suffix in _NOT_READ:
        raise InputError(f"{suffix} files are not read; save {path.name!r} as CSV, Parquet or .xlsx.")
    try:
        if suffix in (".parquet", ".pq"):
            return pd.DataFrame(read_parquet(path, decimal, as_text, notes)), notes.sentences()
        grid = read_workbook(path, sheet, decimal, notes) if suffix in _WORKBOOKS else read_delimited(path, encoding)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from None
    positions, rows = find_table(grid, notes)
    check_size(len(rows), len(positions))
    notation = find_notation(grid.cells[grid.starts[rows[0]] :], decimal, grid.separator)
    reader = ColumnReader(notation, grid.unit, grid.lines[rows], as_text(positions), notes)
    frame = pd.DataFrame({name: reader.read(name, grid.column(j, rows)) for name, j in positions.items()})
    if _ends_with_sums(frame):
        raise InputError(f"The numbers on {grid.place(rows[-1])} are the sums of the rows above; delete that row.")
    return frame, notes.sentences()


def _ends_with_sums(frame: pd.DataFrame) -> bool:
    """Catches a totals row that no label gives away."""
    numbers = frame.select_dtypes("number").to_numpy(np.float64)
    above, last = numbers[:-1], numbers[-1]
    with np.errstate(all="ignore"):
        sums = np.isclose(np.nansum(above, axis=0), last, rtol=1e-6, atol=0) & ((above > 0).sum(axis=0) >= 4)
    return bool(sums.sum() >= max(2, np.isfinite(last).sum() / 2))
