"""Columns that name or number the rows, and measure nothing."""

import re

import numpy as np

from paribus._data.limits import MOST_LEVELS
from paribus._types import Floats, Name

FEWEST_IDENTIFIERS = 10
"""Fewer different values are a grouping."""
MANY_LEVELS = 50
"""More labels usually name patients or sites."""

# Not every name that ends in "index": a body mass index is a measurement.
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(p?id(no|nr|num)?|uid|uuid|rowid|row)|(row)?[\W_]?index|id[\W_].*|unnamed: 0"
    r"|(patient|subject|participant|person|sample|record|case)[\W_]?(id|no|nr|num|number|index)?)|.*[a-z](ID|Id)"
)
_EXPORT_NAME = re.compile(
    r"X([._]\d+)?|\.\.\.\d+|(?i:unnamed:? ?[\d.]+|level_0|obs|_n_?|no\.?|nr\.?|#|rn|row.?n\w*|column 1|v1|c1)"
)
"""What R, pandas, SAS and Stata call a column of row numbers that they have written and read back."""
TIME_NAME = re.compile(
    r"(?i)t|(.*[\W_])?(time|timestamp|date|datetime|day|week|month|year|hour|minute|period|epoch)([\W_].*)?"
)


def is_identifier_name(name: Name) -> bool:
    return _IDENTIFIER_NAME.fullmatch(str(name)) is not None


def are_too_many(labels: int, cells: int) -> bool:
    """For a variable."""
    return labels >= FEWEST_IDENTIFIERS and labels > min(cells / 2, max(MANY_LEVELS, min(cells / 4, MOST_LEVELS)))


def are_row_numbers(name: Name, whole: Floats, distinct: int) -> bool:
    """Of whole numbers. Row numbers rise, with gaps where rows were taken out; in any other order they may be ranks."""
    steps, is_time = np.diff(whole), TIME_NAME.fullmatch(str(name)) is not None
    # A measurement without one tie does not take up half of the numbers from 0 to its largest.
    is_dense = distinct == len(whole) and whole.min() >= 0 and whole.max() <= 2 * distinct
    if _EXPORT_NAME.fullmatch(str(name)):
        return bool(is_dense or (steps > 0).all())
    if (steps == 1).all():
        return not is_time or whole[0] <= 1  # years that follow each other are still years
    return bool(is_dense and (steps > 0).all() and not is_time)
