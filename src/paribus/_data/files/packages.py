"""The files of Stata, SPSS and SAS, with their value labels and missing codes."""

from functools import partial
from pathlib import Path

import pyarrow as pa

from paribus._data.cells.notes import Notes
from paribus._data.files.labelled import Coding
from paribus._data.files.typed import Typed
from paribus._data.limits import check_size
from paribus._errors import InputError, first_line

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
        if catalogues := catalogues_of(path):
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
    nominal = [name for name in frame.select_dtypes(float) if meta.variable_measure.get(name) == "nominal"]
    codings = {
        name: Coding(labels.get(name, {}), meta.variable_measure.get(name))
        for name in frame.columns.intersection([*labels, *nominal])
    }
    return Typed(pa.table({name: pa.array(frame[name], from_pandas=True) for name in frame}), codings=codings)


def catalogues_of(path: Path) -> list[Path]:
    """SAS keeps its labels in a catalogue of their own."""
    is_sas = PACKAGES[path.suffix.lower()] in ("sas7bdat", "xport")
    beside = path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")
    return [each for each in beside if is_sas and each.exists()]
