"""A Parquet file or folder, with what pandas noted in it of categories and row names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from paribus._data.files.typed import Typed
from paribus._data.limits import check_size
from paribus._errors import InputError
from paribus._types import Ints

PARQUET = (".parquet", ".pq")


class ParquetRows:
    """The files of a folder follow each other in the order of their names. Folders named key=value add a column."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._reading():
            path.stat()
            options = ds.ParquetFragmentScanOptions(pre_buffer=False)  # or a whole file is read ahead
            self._dataset = ds.dataset(
                path.absolute(),
                format=ds.ParquetFileFormat(default_fragment_scan_options=options),
                partitioning=ds.HivePartitioning.discover(infer_dictionary=True),
            )
            self._files, self.height = list(self._dataset.get_fragments()), int(self._dataset.count_rows())
            if not self._files:
                raise InputError(f"Cannot read {str(path)!r}: the folder holds no Parquet file.")
            first, *others = self._files
            # The library would keep the first file's columns alone.
            if odd := [each for each in others if {*each.physical_schema.names} != {*first.physical_schema.names}]:
                names = (repr(Path(each.path).name) for each in (first, odd[0]))
                raise InputError(f"In {path.name!r}, the files {' and '.join(names)} have different columns.")
            self.names = list(self._dataset.schema.empty_table().to_pandas().columns)

    @staticmethod
    def claims(source: Any) -> bool:
        return isinstance(source, str | os.PathLike) and (
            Path(source).suffix.lower() in PARQUET or Path(source).is_dir()
        )

    def whole(self) -> pa.Table:
        with self._reading():
            return self._dataset.to_table()

    def head(self, rows: int) -> pa.Table:
        batch = next(each for each in self.batches() if len(each))
        return self.joined([batch[:rows]])

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self._reading():
            for file in self._files:
                for group in file.split_by_row_group():
                    yield from group.to_batches(schema=self._dataset.schema, batch_readahead=1, use_threads=False)

    def joined(self, batches: list[pa.RecordBatch]) -> pa.Table:
        return pa.Table.from_batches(batches, self._dataset.schema)

    @staticmethod
    def frame(table: pa.Table, rows: Ints | None) -> pd.DataFrame:
        """As pandas reads it. `rows` are a block's positions."""
        frame = table.to_pandas()
        return frame.set_axis(rows) if rows is not None and isinstance(frame.index, pd.RangeIndex) else frame

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, PermissionError) as error:
            raise InputError(f"Cannot read {str(self._path)!r}: {error.strerror or error}.") from None
        except (pa.ArrowException, OSError):
            if self._path.is_dir():
                cause = "a folder must hold only Parquet files, undamaged and with the same types"
                raise InputError(f"Cannot read {str(self._path)!r}: {cause}.") from None
            raise InputError(f"{self._path.name!r} is damaged or not a Parquet file.") from None


def read_parquet(path: Path) -> Typed:
    stored = ParquetRows(path)
    check_size(stored.height, len(stored.names))
    return as_typed(stored.whole())


def as_typed(table: pa.Table) -> Typed:
    # Parquet keeps only categories of text; those of numbers come back as plain numbers.
    for column in (table.schema.pandas_metadata or {}).get("columns", []):
        j = table.schema.get_field_index(column.get("field_name") or "")
        if j >= 0 and column["pandas_type"] == "categorical" and not pa.types.is_dictionary(table.field(j).type):
            levels = pd.Categorical(table.column(j).to_pandas().convert_dtypes(), ordered=column["metadata"]["ordered"])
            table = table.set_column(j, table.field(j).name, pa.array(levels))
    # Dask has a name of its own for an index without one.
    unnamed = [name for name in table.column_names if name.startswith(("__index_level_", "__null_dask_index__"))]
    row_names = [str(name) for name in table[unnamed[0]].to_pylist()] if unnamed else None
    return Typed(table.drop_columns(unnamed), row_names)
