"""A table of outcomes, taken apart into its columns as the user holds them."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from paribus._errors import InputError, listing
from paribus._types import Name


def outcome_columns(Y: Any) -> dict[Name, Any]:
    if isinstance(Y, Mapping | pd.DataFrame):
        columns = list(Y.items())
    elif isinstance(frame := nw.from_native(Y, pass_through=True), nw.DataFrame):
        columns = [(each.name, each.to_native()) for each in frame.iter_columns()]
    elif isinstance(Y, np.ndarray) and Y.ndim == 2:
        columns = list(enumerate(Y.T))
    else:
        raise InputError(
            "Y must be a frame or an array with a column for each outcome, or a mapping from names to outcomes; for "
            "one outcome, call select."
        )
    if not columns:
        raise InputError("Y has no columns.")
    names = pd.Index([name if isinstance(name, str | int) else str(name) for name, _ in columns], dtype=object)
    if names.has_duplicates:
        raise InputError(f"Y has more than one column named {listing(names[names.duplicated()].unique(), 5)}.")
    return {name: values for name, (_, values) in zip(names, columns, strict=True)}
