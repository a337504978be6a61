"""A Parquet file, with what pandas noted in it of categories and row names."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from paribus._data.files.typed import Typed
from paribus._data.limits import check_size
from paribus._errors import InputError


def read_parquet(path: Path) -> Typed:
    with path.open("rb") as file:
        try:
            source = pq.ParquetFile(file)
            check_size(source.metadata.num_rows, len(source.schema_arrow))
            table = source.read()
        except (pa.ArrowException, OSError):
            raise InputError(f"{path.name!r} is damaged or not a Parquet file.") from None
    # Parquet keeps only categories of text; those of numbers come back as plain numbers.
    for column in (table.schema.pandas_metadata or {}).get("columns", []):
        j = table.schema.get_field_index(column.get("field_name") or "")
        if j >= 0 and column["pandas_type"] == "categorical" and not pa.types.is_dictionary(table.field(j).type):
            levels = pd.Categorical(table.column(j).to_pandas().convert_dtypes(), ordered=column["metadata"]["ordered"])
            table = table.set_column(j, table.field(j).name, pa.array(levels))
    unnamed = [name for name in table.column_names if name.startswith("__index_level_")]
    row_names = [str(name) for name in table[unnamed[0]].to_pylist()] if unnamed else None
    return Typed(table.drop_columns(unnamed), row_names)
