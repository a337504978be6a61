"""A column of codes with labels. Its codes and level of measurement decide what it is, and the labels name it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from paribus._data.cells.codes import Label, Missing, is_no_answer, spelling
from paribus._data.cells.notes import Notes
from paribus._data.cells.numbers import narrow
from paribus._data.levels import CONTROLS
from paribus._errors import listing

_IF_CLASSES = "If they are classes, pass --labels, or for the outcome --task."


class Coding(NamedTuple):
    labels: Mapping[Any, str]
    measure: str | None = None
    """SPSS's "scale", "ordinal" or "nominal". Other formats have none."""


def decoded(codes: pd.Series, coding: Coding, missing: Missing, notes: Notes, is_asked: bool) -> Any:
    """Numbers, or a categorical of `Label`s. `is_asked` says that the measure is the user's, and not the file's."""
    name, (labels, measure) = str(codes.name), coding
    seen = {code: labels.get(code, spelling(code)) for code in sorted(set(codes.dropna().tolist()) - {""})}
    gone = missing.among([Label.of(text, code, 0) for code, text in seen.items()], name, notes)
    seen = {code: text for code, text in seen.items() if code not in {label.code for label in gone}}
    answers = [code for code, text in seen.items() if not is_no_answer(text)]
    named = [seen[code] for code in answers if spelling(seen[code]) != spelling(code)]
    # SPSS calls any column of few values nominal unasked, so one that is named only in part is still a rating.
    is_anchored = not labels.keys() >= {*answers} and labels.keys() >= {answers[0], answers[-1]}
    is_scale = measure == "scale" and (is_asked or len(answers) > 2)
    is_number = codes.dtype.kind in "iuf" and (is_scale or is_anchored or 2 * len(named) <= len(answers))
    if is_number or measure == "ordinal":
        # Between two answers, "not sure" is the middle of the scale.
        for code in [
            code for code in seen if code not in answers and not (answers and answers[0] < code < answers[-1])
        ]:
            notes.add(f"The code {spelling(code)}, {seen.pop(code)!r}, is no answer, so it was read as missing", name)
    elif others := [text for code, text in seen.items() if code not in answers]:
        notes.add(f"Unless named in --missing, {listing(others)} is an answer like any other", name)
    if is_number:
        if named and measure == "scale":
            notes.add("The codes of a scale were read as numbers", name, advice=_IF_CLASSES)
        elif named:
            remark = f"Only some values have labels ({listing(named, 3)}), so all were read as they are coded"
            notes.add(remark, name, advice="If a code means missing, pass --missing.")
        elif measure == "nominal" and not is_asked and len(seen) > 2:
            notes.add("Nominal codes with no labels were read as numbers", name, advice=_IF_CLASSES)
        return narrow(codes.where(codes.isin(seen)).to_numpy(np.float64))
    notes.add("Value labels name the codes", name)
    # Codes from 0 count from the baseline. Codes from 1 may only list, as in 1 "yes", 2 "no".
    first = (
        None if measure == "ordinal" or 0 in seen else next((c for c in seen if spelling(seen[c]) in CONTROLS), None)
    )
    if first is not None and first != min(seen):
        notes.add(f"{seen[first]!r} was taken for the baseline, though its code is not the lowest,", name)
        seen = {first: seen[first]} | seen
    return as_labels(codes.map(seen), {text: code for code, text in reversed(seen.items())}, seen.values(), measure)


def as_labels(texts: Any, codes: Mapping[str, Any], order: Any, measure: str | None) -> pd.Categorical:
    labels = [Label.of(text, codes.get(text, text), rank) for rank, text in enumerate(dict.fromkeys(order))]
    return pd.Categorical(texts, pd.Index(labels, dtype=object), ordered=measure == "ordinal")
