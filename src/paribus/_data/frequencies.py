"""Tables of counts, in which a row stands for several observations, and telling their counts from sampling weights."""

import re
from collections.abc import Collection

import numpy as np

from paribus._data.cells.codes import spelling
from paribus._data.frames import Table
from paribus._data.limits import MAX_COUNTED, check_size
from paribus._data.outcome import Response
from paribus._data.packed import columns_of
from paribus._data.screening import row_numbers
from paribus._errors import InputError
from paribus._types import Floats, Ints

IF_COUNTS = "If they count how often each row occurred, pass them as frequency (--frequency) instead."

_COUNT_NAME = re.compile(r"(?i)(.*[\W_])?(n|freq(uency)?|counts?|number|cases|people|persons|weights?|wt)([\W_].*)?")
_EQUAL_PAIRS = 5  # where chance gives so many pairs of equal rows, fewer than 1% of samples have none


def checked_counts(counts: Floats, table: Table, response: Response) -> Ints:
    if (fractions := counts % 1 > 0).any():
        raise InputError(
            f"The frequency of row {fractions.argmax() + 1} is {counts[fractions][0]}, not a whole number; pass a "
            "survey's weights as sample_weight (--weight)."
        )
    if counts.sum() > MAX_COUNTED:
        raise InputError(
            f"The frequencies add up to {counts.sum():,.0f}, past the limit of {MAX_COUNTED:,}; if they are a survey's "
            "weights, pass them as sample_weight (--weight), and otherwise analyse a random sample or a part."
        )
    check_size(int(counts.sum()), len(table.names))
    if response.matched is not None:
        raise InputError("With matched, a frequency could count rows or whole sets; write out each set in full.")
    labelled = [(table.names[j], table.values[:, j], levels) for j, levels in table.levels.items()]
    for name, values, levels in [*labelled, (response.name or "y", response.values, response.levels)]:
        for k, label in enumerate([] if levels is None else levels.tolist()):
            if spelling(label) in ("total", "sum", "all", "overall") and 2 * counts[values == k].sum() == counts.sum():
                raise InputError(f"The rows with {label!r} in {name!r} count the others again; delete them.")
    return counts.astype(int)


def weight_notes(weights: Floats, table: Table, response: Response) -> list[str]:
    """Whole numbers may be either. Only counts make the error rate fail if wrong, so they are never assumed."""
    if (weights % 1).any() or weights.max() <= 1:
        return []
    if _is_tabulated(table, response):
        raise InputError(
            "The weights are whole numbers and each combination of values has one row, as in a table of counts; if "
            "so, pass them as frequency (--frequency), and if they are sampling weights, divide them by their sum."
        )
    return [f"The weights are whole numbers, and were taken as sampling weights: only their ratios count. {IF_COUNTS}"]


def unnamed_counts(table: Table, response: Response) -> list[str]:
    """A note on a column of counts that was left among the variables."""
    for j, name in enumerate(table.names):
        is_named = j not in table.levels and _COUNT_NAME.fullmatch(str(name))
        if is_named and not (table.values[:, j] % 1).any() and _is_tabulated(table, response, [j]):
            return [
                f"This looks like a table of counts. If {name!r} says how often each row occurred, pass it as "
                "frequency (--frequency), as each row now counts once."
            ]
    return []


def _is_tabulated(table: Table, response: Response, without: Collection[int] = ()) -> bool:
    """Whether no two rows are equal, though chance would make many so, and some differ only in their outcome."""
    rows, possible, cells = len(table.values), 1, []
    skipped = {*without, *row_numbers(table)}
    for column in [
        *columns_of(table.values, (j for j in range(len(table.names)) if j not in skipped)),
        *response.parts,
    ]:
        distinct, codes = np.unique(column, return_inverse=True)
        # A full grid is a table however small it is.
        if (possible := possible * len(distinct)) > max(rows, rows**2 / (2 * _EQUAL_PAIRS)):
            return False
        cells.append(codes)
    whole = np.array(cells)
    return np.unique(whole, axis=1).shape[1] == rows > np.unique(whole[: -len(response.parts)], axis=1).shape[1]
