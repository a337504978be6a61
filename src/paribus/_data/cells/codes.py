"""Codes that stand for something else: those that the user declares missing, and those that a file gives labels."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from paribus._data.cells.notes import Notes
from paribus._errors import InputError, listing

# Not "no response" or "declined", which are outcomes of a treatment.
_NO_ANSWER = re.compile(
    r"(?i)[\W\d]*((do(n\W?t| not|es not) (know|remember|apply)|can(\W?t|not) (say|choose)|no (answer|opinion)"
    r"|(refused?|declined?|prefer not|rather not)( to)? (answer|say)|refus(ed|al)|missing|skipped|inapplicable"
    r"|(not |un)(answered|asked|applicable|stated|known|sure|ascertained|recorded|reported)|dk|iap|n/?a)"
    r"\b(\W|or\b)*)+(\(.*\))?"
)


class Label(str):
    """The text that a file shows for one of a column's codes."""

    code: Any
    rank: int
    """Its place among the column's labels, of which the first is the control or the reference."""

    @classmethod
    def of(cls, text: str, code: Any, rank: int) -> Self:
        label = cls(text)
        label.code, label.rank = code, rank
        return label


class Missing:
    """The codes that the user declared missing, under the name of a column, or under None for every column."""

    def __init__(self, declared: Any = None) -> None:
        by_name = {} if declared is None else declared if isinstance(declared, Mapping) else {None: declared}
        self.codes: dict[Any, Collection[Any]] = {name: _listed(codes) for name, codes in by_name.items()}
        self._found: set[str] = set()

    def of(self, name: object) -> list[Any]:
        return [*self.codes.get(None, ()), *self.codes.get(name, ())]

    def among(self, values: Iterable[Any], name: object, notes: Notes) -> list[Any]:
        """Those of a column's different values that are missing. A label also answers to its code."""
        codes, found = {spelling(code): code for code in self.of(name)}, []
        for value in values if codes else ():
            for key in {spelling(value), spelling(getattr(value, "code", value))} & codes.keys():
                notes.add(f"The code {codes[key]!r} was read as missing", str(name))
                self._found.add(key)
                found.append(value)
        return found

    def masked(self, column: pd.Series, name: object, notes: Notes) -> pd.Series:
        if not (codes := self.of(name)):
            return column
        if column.dtype.kind in "iuf":
            # In the column's own precision, as 99.9 in 32 bits is not 99.9.
            kind = np.dtype(getattr(column.dtype, "numpy_dtype", column.dtype)).type
            numbers = [number for code in codes if (number := as_number(spelling(code))) is not None]
            hits = {each: column.isin([kind(each) if column.dtype.kind == "f" else each]) for each in numbers}
            marks = [hits[each] for each in self.among([each for each in hits if hits[each].any()], name, notes)]
        else:
            marks = [column.isin([each]) for each in self.among(column.dropna().drop_duplicates(), name, notes)]
        return column.mask(np.any(marks, axis=0)) if marks else column

    def unused(self) -> list[str]:
        codes = [code for codes in self.codes.values() for code in codes if spelling(code) not in self._found]
        return [f"No cell holds the missing code {listing(codes)}. Check its spelling."] * bool(codes)


def is_no_answer(label: object) -> bool:
    return isinstance(label, str) and _NO_ANSWER.fullmatch(label) is not None


def spelling(label: Any) -> str:
    """The same for 2, 2.0 and "2", and in any letter case."""
    text = " ".join(str(label).casefold().replace("’", "'").split())
    return text if (number := as_number(text)) is None else f"{number:.15g}"


def as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _listed(codes: Any) -> Collection[Any]:
    listed = list(codes) if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    if not all(np.isscalar(code) and not isinstance(code, bool | np.bool_) for code in listed):
        raise InputError("missing takes a number or a label, a list of them, or a mapping from columns to either.")
    return [code.item() if isinstance(code, np.generic) else code for code in listed]
