"""Rows at the end of a table that only sum up those above them."""

import numpy as np

from paribus._data.sampling import evenly
from paribus._errors import InputError
from paribus._types import Floats, Ints

_MOST_SUMMARIES, _MOST_COLUMNS = 8, 12  # bound the work
_CHANCE = 1e-8  # that a row of data comes so close, which leaves room for the hundred or so that are tried


def refuse_summary_rows(values: Floats, numeric: Ints, outcome: Floats | None) -> None:
    """`numeric` are the columns of numbers. A numeric `outcome` must agree too, since the centre of a designed
    experiment lies at the means of its factors.
    """
    columns = np.array([*([] if outcome is None else [outcome]), *values[:, evenly(numeric, _MOST_COLUMNS)].T])
    if len(columns) < 2 or len(values) < 2 * _MOST_SUMMARIES:
        return
    tail, end = columns[:, -_MOST_SUMMARIES:], len(values) - _MOST_SUMMARIES
    with np.errstate(all="ignore"):
        whole = [np.round(tail, places) == tail for places in range(10)]
        rounding = np.select(whole, [0.5 * 0.1**places for places in range(10)], 0) + 1e-9 * np.abs(tail)
        for first in range(_MOST_SUMMARIES):
            above = columns[:, : end + first]
            count, total = (~np.isnan(above)).sum(1), np.nansum(above, axis=1)
            mean = total / count
            spread = np.sqrt(np.nansum((above - mean[:, None]) ** 2, axis=1) / (count - 1))
            for name, statistic in {"sums": total, "means": mean}.items():
                is_equal = np.abs(tail[:, first:] - statistic[:, None]) <= rounding[:, first:]
                scale = np.maximum(spread, np.abs(statistic - mean))[:, None]
                chance = np.where(is_equal & (scale > 0), (rounding[:, first:] / scale).clip(max=1), 1).prod(0)
                is_most = is_equal.sum(0) >= np.maximum((~np.isnan(tail[:, first:])).sum(0) / 2, 2)
                if (found := is_most & (chance < _CHANCE) & (is_equal[0] | (outcome is None))).any():
                    raise InputError(
                        f"Row {end + first + found.argmax() + 1} of the data holds the {name} of the rows above it; "
                        "delete that row, and any other summaries."
                    )
