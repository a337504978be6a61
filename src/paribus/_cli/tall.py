"""A Parquet file that is too tall to hold: each block of its rows is read as a whole file would be."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from paribus._cli.inputs import Inputs, read_inputs
from paribus._data import limits
from paribus._data.files.parquet import ParquetRows
from paribus._data.row_blocks import BY_ROW, NEED_ALL_ROWS, Keywords, Source
from paribus._types import Ints, Name

_HEAD = 10_000  # rows, which show the flags' mistakes before the long work


def open_inputs(flags: Mapping[str, Any]) -> Inputs:
    """As `read_inputs`. Of a tall Parquet file, X is a `Source` for each outcome, and the notes grow as it is read."""
    is_plain = flags["join"] is None and flags["sheet"] is None and not flags["transpose"]
    stored = ParquetRows(flags["file"]) if is_plain and ParquetRows.claims(flags["file"]) else None
    if stored is None or not limits.needs_blocks(stored.height):
        return read_inputs(flags)
    head = stored.head(_HEAD)
    data, outcomes, are_many, _ = read_inputs(flags, (head, np.arange(len(head))))
    notes: list[str] = []

    def read(name: Name, content: Any = None, rows: Ints | None = None) -> Keywords:
        own = read_inputs(flags, None if rows is None else (content, rows))
        known = set(map(_without_counts, notes))
        notes.extend(note for note in own.notes if _without_counts(note) not in known)
        y = next(each.values for each in own.outcomes if each.name == name)
        return {key: own.data.get(key) for key in ("X", *BY_ROW, *NEED_ALL_ROWS)} | {"y": y}

    def source(name: Name) -> Source:
        return Source((stored.height, data["X"].shape[1]), partial(read, name), partial(read, name), stored)

    return Inputs(data, [each._replace(table=source(each.name)) for each in outcomes], are_many, notes)


def _without_counts(note: str) -> str:
    return re.sub(r"[\d,]+", "", note)
