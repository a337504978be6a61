"""The files of Stata, SPSS and SAS, with their value labels and missing codes."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from paribus._data.cells.notes import Notes
from paribus._data.files.typed import Typed
from paribus._data.limits import check_size
from paribus._errors import InputError, first_line, listing

PACKAGES = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_package(path: Path, encoding: str | None, notes: Notes) -> Typed:
    import pyreadstat

    path.open("rb").close()  # the library words a missing file as a damaged one
    kind = PACKAGES[path.suffix.lower()]
    read = partial(getattr(pyreadstat, f"read_{kind}"), str(path), **({"encoding": encoding} if encoding else {}))
    try:
        declared = read(metadataonly=True)[1]
        check_size(max(declared.number_rows or 0, 0), declared.number_columns)
        frame, meta = read()
        labels = dict(meta.variable_value_labels)
        # SAS keeps its labels in a catalogue of their own.
        catalogues = [
            each for each in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if each.exists()
        ]
        if kind in ("sas7bdat", "xport") and catalogues:
            formats = pyreadstat.read_sas7bcat(str(catalogues[0]))[1].value_labels
            labels |= {name: formats[each] for name, each in meta.variable_to_label.items() if each in formats}
            notes.add(f"Value labels were taken from {catalogues[0].name!r}")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise InputError(f"Cannot read {path.name!r}: {first_line(error).rstrip('.')}.") from None
    check_size(*frame.shape)
    if coded := [
        name
        for name, ranges in (
            read(metadataonly=True, user_missing=True)[1].missing_ranges if kind == "sav" else {}
        ).items()
        if ranges
    ]:
        notes.add("Values that the file declares as missing were read as missing", *coded)
    for name in frame.columns.intersection(list(labels)):
        frame[name] = labelled(frame[name], labels[name], meta.variable_measure.get(name) == "ordinal", notes)
    return Typed(pa.table({name: pa.array(frame[name], from_pandas=True) for name in frame}))


def labelled(codes: pd.Series, labels: Mapping[Any, str], is_ordered: bool, notes: Notes) -> pd.Series:
    """Labels where every value has one. A scale whose ends alone are named stays a number."""
    seen = sorted(codes.dropna().unique().tolist())
    if len(named := [labels[code] for code in seen if code in labels]) < len(seen):
        if named:
            remark = f"Only some values have labels ({listing(named, 3)}), so all were read as they are coded"
            notes.add(f"{remark}; if a code means missing, declare it so", str(codes.name))
        return codes
    notes.add("Value labels were used in place of codes", str(codes.name))
    return pd.Series(pd.Categorical(codes.map(labels), list(dict.fromkeys(named)), ordered=is_ordered))
