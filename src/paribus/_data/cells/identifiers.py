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
_UNITS = (
    "site|hosp|hospital|inst|institution|cent(er|re)|clinic|ward|provider|doctor|physician|surgeon|rater|zip|state"
    "|county|country|province|region|district|municipality|community|tract|firm|company|store|station|plate|batch|block"
    "|plot|farm|cage|cluster|stratum|strata|psu|pair|patient|subj(ect)?|participant|individual|animal|chick|mouse|rat"
)
_SIZED = "school|class|family|household|litter|herd|group|team|city|town|village"
"""These also head years of schooling, grades and sizes."""
_CODE_NAME = re.compile(
    rf"(?i:((study|trial)[\W_]?)?({_UNITS})|({_UNITS}|{_SIZED}|practice|lab|branch|teacher|student|unit)[\W_]?"
    r"(id|code|no|nr|num|number)|(.*[\W_]|\w?|post(al)?)code|(.*[\W_])?(zip|(state|county)?fips?|id))|.*[a-z](Code|ID|Id)"
)
_AMOUNT_NAME = re.compile(
    r"(?i)(.*[\W_])?(age|dose|grade|stage|score|count|size|income|trend|visit|days|years)(code|[\W_].*)?"
)
_MOST_SIZES = 15  # equally common values; sizes and years of schooling spread over fewer
_ROUNDED = 1000  # multiples of this are amounts, whereas sites are often numbered in hundreds
_NEARLY = 0.9  # even, or falling: counts are so only up to chance
TIME_NAME = re.compile(
    r"(?i)t|(.*[\W_])?(time|timestamp|date|datetime|day|week|month|year|hour|minute|period|epoch)([\W_].*)?"
)


def is_identifier_name(name: Name) -> bool:
    return _IDENTIFIER_NAME.fullmatch(str(name)) is not None


def is_code_name(name: Name) -> bool:
    return _CODE_NAME.fullmatch(str(name)) is not None and not _AMOUNT_NAME.fullmatch(str(name))


def is_code(name: Name, values: Floats) -> bool:
    """Whether these numbers evidently stand for hospitals, places or subjects, by both their name and their values."""
    is_sized = re.fullmatch(_SIZED, str(name).lower()) is not None
    if not (is_sized or is_code_name(name)):
        return False
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(levels) < 3 or levels[0] < 0 or (levels % 1).any() or not (levels % _ROUNDED).any():
        return False
    worth, steps = counts.sum() ** 2 / (counts @ counts), np.diff(np.append(counts[counts.argmax() :], 0))
    is_even = worth > _NEARLY * len(levels)
    if is_sized:
        is_spread = worth > _MOST_SIZES or (is_even and len(levels) >= FEWEST_IDENTIFIERS)
        return bool(is_spread and (levels[0] <= 1 or levels[-1] > MOST_LEVELS))
    # Visits to a doctor and days in hospital start at 0 or 1, and taper off.
    tapers = counts.argmax() < len(levels) / 3 and counts.max() > _NEARLY * np.abs(steps).sum()
    return not (tapers and levels[0] <= 1 and not is_even and (levels[0] == 0 or len(levels) >= FEWEST_IDENTIFIERS))


def is_numbering(name: Name, values: Floats) -> bool:
    """Whether they count from 0 or 1 without a gap, under a name that is no time's or amount's."""
    levels = np.unique(values)
    is_named = TIME_NAME.fullmatch(str(name)) or _AMOUNT_NAME.fullmatch(str(name))
    return bool(levels[0] in (0, 1) and (np.diff(levels) == 1).all() and not is_named)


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
