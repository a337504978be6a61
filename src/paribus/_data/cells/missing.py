"""The spellings of a missing cell."""

from collections.abc import Collection

_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#NV", "#WERT!"}
_MARKS = {".", "..", "?", "n.a.", "N.A.", *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")}
_DASHES = frozenset({"-", "--", "–", "—"})

NO_LABEL = frozenset({"", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", *_MARKS, *_ERRORS})
"""Missing in any column. Letter case counts, as Na is sodium."""

NO_VALUE = frozenset({*map(str.lower, NO_LABEL), *_DASHES, "none", "missing", "unknown"})
"""Missing among numbers and dates, in any letter case. Among labels these may mean something."""

UNCALCULATED = "#UNCALCULATED!"
"""Stands for a spreadsheet's formula that has no stored value."""


def missing_labels(texts: Collection[str]) -> set[str]:
    """Among words a dash is a gap. Beside a plus, or single letters as in a sequence, it is a label."""
    words = [text for text in texts if text not in NO_LABEL and text not in _DASHES]
    has_dashes = all(len(text) < 2 for text in words) or any(set(text) <= set("+-/±") for text in words)
    return {text for text in texts if text in NO_LABEL or (text in _DASHES and not has_dashes)}
