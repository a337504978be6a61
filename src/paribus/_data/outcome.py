"""Reading the outcome, before any family interprets it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from paribus._data.frames import Table, Vector, read_vector
from paribus._errors import InputError

FEW_OUTCOMES = 10
"""An outcome with at most this many different values could be codes as well as a quantity."""

_CENSORED_TIME = re.compile(r"\s*\d+([.,]\d+)?\s*\+?\s*")
_TIME_NAME = re.compile(
    r"(.*[\W_]|fu|rfs|pfs|dfs|os|surv|survival)?time(_to_.*)?|(surv\w*|os|pfs|rfs|dfs)\W?_?(days|months|years)"
)
_EVENT_NAME = re.compile(r"(.*[\W_]|fu)?(status|stat|event|cens|censor|censored|death|dead|died)")
_NO_SURVIVAL = "censored survival outcomes are not supported"


def read_outcome_vector(y: Any, table: Table, task: str) -> Vector:
    if y is None:
        raise InputError("y is missing: pass the outcome, one value for each row.")
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    if len(fields) == 2 or tuple(getattr(y, "shape", ()))[1:] == (2,):
        raise InputError(f"y has two columns, but one outcome is needed; if they are time and event, {_NO_SURVIVAL}.")
    vector = read_vector(y, "The outcome")
    if vector.is_date:
        raise InputError("The outcome is a date or a time span; convert it to a number first.")
    if np.isinf(vector.values).any():
        raise InputError(f"The outcome is infinite in row {np.isinf(vector.values).argmax() + 1}.")
    _refuse_censored(vector, table.names, task)
    return vector


def _refuse_censored(vector: Vector, columns: Sequence[object], task: str) -> None:
    labels = [] if vector.levels is None else [str(label) for label in vector.levels]
    # A few labels such as 0, 1, 2+ are classes, not times.
    times = len(labels) > FEW_OUTCOMES and all(map(_CENSORED_TIME.fullmatch, labels))
    if times and any("+" in label for label in labels):
        raise InputError(f"The outcome holds censored times such as '12+', and {_NO_SURVIVAL}.")
    if task == "auto" and vector.levels is None and _TIME_NAME.fullmatch(str(vector.name).lower()):
        events = [name for name in columns if _EVENT_NAME.fullmatch(str(name).lower())]
        if events:
            raise InputError(
                f"The outcome {vector.name!r} beside the column {events[0]!r} looks like a time to an event, and "
                f"{_NO_SURVIVAL}; if no time is censored, set the task to 'regression'."
            )
