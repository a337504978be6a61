"""One column of a data frame as numbers. Its type decides, and for text the rules that files follow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from paribus._data.cells.columns import ColumnReader, are_codes
from paribus._data.cells.dates import MONTH
from paribus._data.cells.identifiers import are_too_many, is_identifier_name
from paribus._data.cells.measures import AFTER_UNIT
from paribus._data.cells.missing import NO_VALUE, missing_labels
from paribus._data.cells.notes import Notes
from paribus._data.cells.numbers import find_notation
from paribus._errors import InputError
from paribus._types import Floats, Ints, Name

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?")
_VALUE_START = re.compile(rf"[^\w\s]{{0,3}} ?\d|P[T\d]|Q\d|{MONTH}[ -]\d|{AFTER_UNIT}", re.I)
_SAMPLED_TEXTS = 200  # enough to tell words from values, without a pass over a million names
_ONE_DAY = np.timedelta64(86_400_000_000, "us")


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
    is_spelled: bool = True
    """Whether the cells are something other than numbers, so that a number cannot simply be put back."""


def encode(column: pd.Series, name: Name, notes: Notes, is_label: bool = False) -> Vector:
    content = pd.api.types.infer_dtype(column, skipna=True)
    if is_label or _is_categorical(column):
        # An array, or a gap, makes floats of whole numbers.
        return _encode_text(column.convert_dtypes() if content == "floating" else column, name, notes, is_label)
    if content in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        values = column.astype(object).where(column.notna(), np.nan).to_numpy(np.float64)
        return Vector(values, is_spelled=content in ("boolean", "empty"))
    if content == "complex":
        raise InputError(f"Column {name!r} holds complex numbers.")
    if content in ("timedelta", "timedelta64"):
        return _of_values(pd.to_timedelta(column).to_numpy("timedelta64[us]"))
    if content in ("date", "datetime", "datetime64", "period"):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
            return _of_values(column.to_numpy())
        codes, moments = pd.factorize(column)
        starts = [each.to_timestamp() if content == "period" else pd.Timestamp(each) for each in moments]
        return _of_values(np.array([*(each.to_datetime64() for each in starts), "NaT"], "datetime64[us]")[codes])
    return _encode_text(column, name, notes)


def encode_labels(column: pd.Series, name: Name) -> Vector:
    """With no interpretation."""
    try:
        codes, levels = pd.factorize(column)
    except TypeError:
        raise InputError(
            f"Column {name!r} holds lists or other objects; each cell must be a number or a label."
        ) from None
    order = column.dtype.categories.get_indexer(levels) if getattr(column.dtype, "ordered", False) else None
    return Vector(np.where(codes < 0, np.nan, codes), np.asarray(levels), order=order)


def _encode_text(column: pd.Series, name: Name, notes: Notes, is_label: bool = False) -> Vector:
    """Text may have been meant as labels, which a file cannot show. So few codes stay labels, as categoricals do."""
    labels = encode_labels(column, name)
    assert labels.levels is not None
    texts = [
        (each.decode("latin-1") if isinstance(each, bytes) else str(each)).strip() for each in labels.levels.tolist()
    ]
    codes = np.nan_to_num(labels.values, nan=-1).astype(int)
    words, cells = [text for text in texts if text.lower() not in NO_VALUE], int((codes >= 0).sum())
    if not is_label and _may_be_values(words, cells, _is_categorical(column), name, notes):
        spelled = pa.array([*texts, ""], pa.large_string()).take(codes % (len(texts) + 1))
        reader = ColumnReader(find_notation(spelled, None, None), "row", np.arange(1, len(codes) + 1), (), notes)
        if (values := reader.read_values(str(name), spelled)) is not None:
            if values.dtype.kind in "fi":
                notes.add("Text was read as numbers", str(name))
            return _of_values(values)
    gaps = missing_labels(texts)
    for mark in sorted(gaps - {""}):
        notes.add(f"{mark!r} was read as missing", str(name))
    kept = np.array([text not in gaps for text in texts], dtype=bool)
    values = np.append(np.where(kept, kept.cumsum() - 1, np.nan), np.nan)[codes]
    return replace(
        labels, values=values, levels=labels.levels[kept], order=None if labels.order is None else labels.order[kept]
    )


def _may_be_values(words: Sequence[str], cells: int, is_categorical: bool, name: Name, notes: Notes) -> bool:
    if not is_categorical and words and all(map(_ISO_DATE.fullmatch, words)):
        return True
    sample, is_usable = words[:_SAMPLED_TEXTS], not are_too_many(len(words), cells)
    if are_codes(len(words), cells) or (is_categorical and is_usable) or is_identifier_name(name):
        return False
    if is_usable and all(map(str.isdecimal, words)):
        notes.add("Whole numbers held as text were taken for codes; if they are amounts, convert them", str(name))
        return False
    return 2 * sum(bool(_VALUE_START.match(text)) for text in sample) > len(sample)


def _is_categorical(column: pd.Series) -> bool:
    arrow = getattr(column.dtype, "pyarrow_dtype", None)
    return isinstance(column.dtype, pd.CategoricalDtype) or (arrow is not None and pa.types.is_dictionary(arrow))


def _of_values(values: np.ndarray) -> Vector:
    """In microseconds, as nanoseconds end in the year 2262."""
    if values.dtype.kind == "M":
        return Vector((values.astype("datetime64[us]") - np.datetime64(0, "us")) / _ONE_DAY, is_date=True)
    if values.dtype.kind == "m":
        return Vector(values.astype("timedelta64[us]") / _ONE_DAY, is_date=True, is_span=True)
    return Vector(values.astype(np.float64))
