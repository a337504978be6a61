"""The steps from a path to a frame: cells from the format's reader, the table among them, a type for each column."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from paribus._data.cells.codes import Missing
from paribus._data.cells.columns import ColumnReader, PickColumns
from paribus._data.cells.notes import Notes
from paribus._data.cells.numbers import find_notation
from paribus._data.files.delimited import PACKED, read_delimited
from paribus._data.files.grid import Grid
from paribus._data.files.layout import find_table, first_column, name_columns, transposed
from paribus._data.files.packages import PACKAGES, catalogues_of, read_package
from paribus._data.files.parquet import PARQUET, ParquetRows, as_typed, read_parquet
from paribus._data.files.plink import BESIDE_BED
from paribus._data.files.r_objects import R_FILES, read_r
from paribus._data.files.samples import holds_genotypes, names_samples, read_matrix
from paribus._data.files.typed import Typed, as_grid, read_typed
from paribus._data.files.workbook import read_workbook
from paribus._data.limits import check_size
from paribus._errors import InputError, check_choice
from paribus._types import Ints

_WORKBOOKS = (".xlsx", ".xlsm")
_NOT_READ = (".xls", ".xlsb", ".ods", ".feather", ".json", ".zip")
_NEVER_PACKED = (*_WORKBOOKS, *PARQUET, *PACKAGES, *R_FILES, *_NOT_READ, ".bed", ".bcf", ".h5ad")
_DEFAULT_ENCODING = "utf-8-sig"


class Declared(NamedTuple):
    """What the user says of a file's columns."""

    missing: Missing
    measures: Mapping[str, str]
    """In place of the file's own, for columns with value labels."""


def read_file(
    path: Path,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = _DEFAULT_ENCODING,
    as_text: PickColumns = lambda names: (),
    declare: Callable[[Collection[str]], Declared] = lambda names: Declared(Missing(), {}),
    transpose: bool = False,
    key: str | None = None,
    target: str | None = None,
    part: tuple[pa.Table, Ints] | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The table in a file, and notes on how it was read.

    `as_text` is given the header and picks the columns that are not interpreted, so that a fault in one that the
    caller will not use stops nothing. Row names are kept as the column `key`, if there is no such column. A file that
    has `target` among its rows' names, and not among its columns', is refused as transposed. `declare` too is
    given the header. The frame's `attrs` hold the `rows` as the file numbers them, and the file's own `measures`,
    and the `positions` of its columns, if it has any. A `part` of a Parquet file, with its rows' positions, is read in
    place of the whole.
    """
    notes = Notes()
    if decimal is not None:
        check_choice("--decimal", decimal, (".", ","))
    if names_samples(path):
        if sheet is not None or transpose:
            raise InputError(f"{path.name!r} says itself where its samples are, so leave out --sheet and --transpose.")
        return _read_by_sample(path, key, declare)
    try:
        content = _content(path, sheet, decimal, encoding, notes) if part is None else as_typed(part[0])
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror or error}.") from None
    if isinstance(content, Typed) and not transpose:
        typed = _with_key(content, key, target, notes)
        positions = name_columns(dict(enumerate(typed.table.column_names)), notes)
        notation = find_notation(pa.array([], pa.string()), decimal, None)
        lines = 1 + (np.arange(len(typed.table)) if part is None else part[1])
        missing, measures = declare(positions)
        reader = ColumnReader(notation, "row", lines, as_text(positions), notes, missing)
        columns = {name: read_typed(typed, j, name, reader, measures.get(name)) for name, j in positions.items()}
    else:
        grid = as_grid(content, decimal or ".") if isinstance(content, Typed) else content
        grid = transposed(grid, notes) if transpose else grid
        positions, rows = find_table(grid, notes, key)
        check_size(len(rows), len(positions))
        if target is not None and target not in positions:
            _check_direction(target, positions, first_column(grid), transpose)
        notation, missing = (
            find_notation(grid.cells[grid.starts[rows[0]] :], decimal, grid.separator),
            declare(positions)[0],
        )
        reader = ColumnReader(notation, grid.unit, grid.lines[rows], as_text(positions), notes, missing)
        columns = {name: reader.read(name, grid.column(j, rows)) for name, j in positions.items()}
    for name in filter(missing.of, columns):
        columns[name] = missing.masked(pd.Series(columns[name]), name, notes)
    frame = pd.DataFrame(columns)
    codings = content.codings if isinstance(content, Typed) else {}
    frame.attrs["measures"] = {name: each.measure for name, each in codings.items() if each.labels}
    frame.attrs["rows"] = pd.Index(reader.lines, name=reader.unit)
    return frame, notes.sentences()


def files_read(path: Path) -> list[Path]:
    """The file, and those beside it that are read with it."""
    if path.is_dir():
        return sorted(each for each in path.rglob("*") if each.is_file())
    if (suffix := path.suffix.lower()) == ".bed":
        return [path, *filter(Path.exists, map(path.with_suffix, BESIDE_BED))]
    return [path, *(catalogues_of(path) if suffix in PACKAGES else [])]


def _read_by_sample(
    path: Path, key: str | None, declare: Callable[[Collection[str]], Declared]
) -> tuple[pd.DataFrame, list[str]]:
    frame, positions = read_matrix(path, notes := Notes())
    if not holds_genotypes(path):  # those mark their own gaps, and 0 as a code would wipe out a genotype
        missing = declare(frame.columns).missing
        masked = {name: missing.masked(frame[name], name, notes) for name in filter(missing.of, frame.columns)}
        frame = pd.DataFrame({**frame, **masked}) if masked else frame
    if key is not None and key.casefold() not in map(str.casefold, frame.columns):
        frame = pd.concat([frame.index.to_series(name=key), frame], axis=1)
    frame.attrs = {"measures": {}, "rows": frame.index, "positions": positions}
    return frame, notes.sentences()


def _with_key(typed: Typed, key: str | None, target: str | None, notes: Notes) -> Typed:
    """The row names become the column `key`, if one is asked for and there is none."""
    table = typed.table
    _check_direction(target, table.column_names, typed.row_names or (table[0].to_pylist() if table.num_columns else []))
    if typed.row_names is not None and key is not None and key.casefold() not in map(str.casefold, table.column_names):
        return typed._replace(table=table.add_column(0, key, pa.array(typed.row_names)))
    if typed.row_names is not None:
        notes.add("The row names were left out")
    return typed


def _content(path: Path, sheet: str | None, decimal: str | None, encoding: str, notes: Notes) -> Grid | Typed:
    suffix = path.suffix.lower()
    if sheet is not None and suffix not in _WORKBOOKS + R_FILES:
        raise InputError(f"--sheet applies to Excel workbooks and R workspaces, and {path.name!r} is neither.")
    if suffix in (".pgen", ".bgen", ".ped", *BESIDE_BED):
        raise InputError(f"Of PLINK's files, give the .bed and not {path.name!r}; plink --make-bed writes one.")
    if suffix in _NOT_READ:
        raise InputError(f"{suffix} files are not read; save {path.name!r} as CSV, Parquet or .xlsx.")
    if suffix in PACKED and Path(path.stem).suffix.lower() in _NEVER_PACKED:
        raise InputError(f"Only text files are read compressed; unpack {path.name!r} first.")
    if ParquetRows.claims(path):
        return read_parquet(path)
    if suffix in PACKAGES:
        return read_package(path, None if encoding == _DEFAULT_ENCODING else encoding, notes)
    if suffix in R_FILES:
        return read_r(path, sheet)
    return read_workbook(path, sheet, decimal, notes) if suffix in _WORKBOOKS else read_delimited(path, encoding)


def _check_direction(
    target: str | None, columns: Iterable[str], rows: Iterable[object], is_turned: bool = False
) -> None:
    if target is None or target.casefold() in map(str.casefold, columns):
        return
    if sum(str(name).casefold() == target.casefold() for name in rows) == 1:
        advice = "leave out --transpose" if is_turned else "if the variables are in rows, pass --transpose"
        raise InputError(f"{target!r} names a row of the table, not a column; {advice}.")
