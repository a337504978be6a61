"""A data frame or matrix that R saved."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from paribus._data.files.labelled import Coding
from paribus._data.files.typed import Typed
from paribus._data.limits import check_size
from paribus._errors import InputError, listing

R_FILES = (".rds", ".rda", ".rdata")

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def read_r(path: Path, name: str | None) -> Typed:
    """`name` chooses among the tables of a workspace."""
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: _microseconds(days, "days").astype("datetime64[us]"),
        "POSIXct": lambda seconds, _: _microseconds(seconds, "secs").astype("datetime64[us]"),
        "difftime": lambda spans, attributes: pd.array(_microseconds(spans, attributes["units"][0])),
        "integer64": lambda bits, _: np.where(
            bits.view(np.int64) == np.iinfo(np.int64).min, np.nan, bits.view(np.int64)
        ),
        "haven_labelled": _from_haven,
        "data.frame": _frame,
    }
    # The library warns of each class that it leaves as its plain vector, such as a tibble's.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            saved = (
                rdata.read_rds(file, constructor_dict=classes)
                if path.suffix.lower() == ".rds"
                else rdata.read_rda(file, constructor_dict=classes)
            )
        except Exception:  # Damage surfaces as any of a dozen errors.
            raise InputError(
                f"{path.name!r} is damaged, or holds objects other than plain tables; save it as CSV."
            ) from None
    objects = saved if isinstance(saved, dict) else {path.stem: saved}
    tables = {str(key): each for key, each in objects.items() if getattr(each, "ndim", 0) == 2}
    if not tables:
        raise InputError(f"{path.name!r} holds no data frame or matrix.")
    if name not in tables and (name is not None or len(tables) > 1):
        raise InputError(f"{path.name!r} holds the tables {listing(tables, 10)}; choose one with --sheet.")
    table = tables[name or min(tables)]
    check_size(*table.shape)
    if not isinstance(table, pd.DataFrame):
        table = (
            table.to_pandas()
            if hasattr(table, "to_pandas")
            else pd.DataFrame(table).rename(columns=lambda j: f"V{j + 1}")
        )
    codings = table.attrs.pop("codings", {})
    columns = [pa.array(table.iloc[:, j], from_pandas=True) for j in range(table.shape[1])]
    row_names = None if isinstance(table.index, pd.RangeIndex) else [str(each) for each in table.index]
    return Typed(pa.table(columns, [str(each) for each in table.columns]), row_names, codings, has_factors=True)


def _microseconds(amounts: Any, unit: str) -> np.ndarray:
    numbers = np.ma.filled(np.ma.asarray(amounts).astype(float), np.nan) * _SECONDS[unit] * 1e6
    return np.where(np.isfinite(numbers), np.rint(numbers), np.nan).astype("timedelta64[us]")


class _Labelled(NamedTuple):
    codes: Any
    coding: Coding


def _from_haven(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """A column that R read from Stata, SPSS or SAS."""
    column, labels = pd.Series(codes), attributes.get("labels")
    low, high = attributes.get("na_range", (np.inf, np.inf))
    column = column.mask(column.isin(attributes.get("na_values", ())))
    column = column.mask(column.between(low, high)) if "na_range" in attributes else column
    if labels is None:
        return column.array
    texts = labels.coords[labels.dims[0]].values.tolist()
    return _Labelled(column.array, Coding(dict(zip(labels.values.tolist(), texts, strict=True))))


def _frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
    from rdata.conversion import DEFAULT_CLASS_MAP

    coded = {name: each for name, each in columns.items() if isinstance(each, _Labelled)}
    frame = DEFAULT_CLASS_MAP["data.frame"]({**columns, **{name: coded[name].codes for name in coded}}, attributes)
    frame.attrs["codings"] = {str(name): each.coding for name, each in coded.items()}
    return frame
