"""The spellings of a missing cell."""

_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#NV", "#WERT!"}

NO_LABEL = frozenset({"", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", *_ERRORS})
"""Missing in any column. Letter case counts, as Na is sodium."""

NO_VALUE = frozenset({*map(str.lower, NO_LABEL), "none", "missing", "unknown", "n.a.", ".", "?", "-", "--", "–", "—"})
"""Missing among numbers and dates, in any letter case. Among labels these may mean something."""
