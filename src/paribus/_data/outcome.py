"""Reading the outcome with its event flag, exposure or treatment, before any family interprets it."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paribus._data.encoding import Vector
from paribus._data.frames import Inputs, Table
from paribus._data.levels import FEW_OUTCOMES, Coded, is_baseline, is_yes_or_no
from paribus._data.sampling import evenly
from paribus._errors import InputError, listing
from paribus._types import Bools, Floats, Ints

_CENSORED_TIME = re.compile(r"\s*\d+([.,]\d+)?\s*\+?\s*")
_MOST_DIGITS = 70  # a standard error of importance needs the fourth power
_ROUNDING = 0.005  # of the largest value, as when days are given in years to one decimal
_PASS_EVENT = "pass the times as y, and whether each ended in the event as event (--event)"


@dataclass(frozen=True)
class Response(Vector):
    event: Vector | None = None
    """How each time ended, as a position in its `levels`. The first is the event, and the others censor it."""
    exposure: Vector | None = None
    treatment: Vector | None = None
    """0 or 1. Its `levels` name the control and the treated arm."""
    entry: Vector | None = None
    """The time after which each row was under observation."""
    matched: Vector | None = None
    """Each row's matched set, as a position in its `levels`."""

    @property
    def companions(self) -> dict[str, Vector]:
        given = {"event": self.event, "exposure": self.exposure, "treatment": self.treatment}
        given |= {"entry": self.entry, "matched": self.matched}
        return {role: vector for role, vector in given.items() if vector is not None}

    @property
    def parts(self) -> list[Floats]:
        """All that was observed of each row's outcome."""
        return [self.values, *(vector.values for vector in self.companions.values())]

    def unusable(self) -> dict[str, Bools]:
        """The rows to leave out, by a reason that follows "rows"."""
        reasons = {"without an outcome": np.isnan(self.values)}
        reasons |= {f"with no value for the {role}": np.isnan(each.values) for role, each in self.companions.items()}
        return reasons | ({} if self.exposure is None else {"with exposure 0": self.exposure.values == 0})

    def take(self, rows: Ints) -> "Response":
        taken: dict[str, Any] = {role: replace(v, values=v.values[rows]) for role, v in self.companions.items()}
        return replace(self, values=self.values[rows], **taken)


def read_response(
    y: Any,
    inputs: Inputs,
    event: Any = None,
    event_code: Any = None,
    exposure: Any = None,
    treatment: Any = None,
    entry: Any = None,
    matched: Any = None,
) -> Response:
    if y is None:
        raise InputError("y is missing: pass the outcome, one value for each row.")
    y, event = _time_and_event(y, event)
    if event is not None and exposure is not None:
        raise InputError("Give event for a censored time, or exposure for a count, but not both.")
    if event is None and event_code is not None:
        raise InputError("event_code (--event-code) names one value of event (--event), which was not given.")
    if entry is not None and event is None:
        raise InputError(
            "entry (--entry) says when a censored time came under observation, so it needs event (--event)."
        )
    if entry is not None and treatment is not None:
        raise InputError(
            "A treatment's effect is on the risk from time 0, so it does not go with entry; for its hazard ratio, make "
            "it a column of X."
        )
    vector = inputs.vector(y, "y", "The outcome", has_gaps=True)
    _check_outcome(vector, is_time=event is not None)

    def companion(values: Any, role: str) -> Vector:
        read = inputs.vector(values, role, has_gaps=True)
        if np.isnan(read.values).all():
            raise InputError(f"The {role} is missing in every row.")
        return read

    response = Response(
        vector.values,
        vector.levels,
        name=vector.name,
        is_span=vector.is_span,
        order=vector.order,
        event=None if event is None else _read_event(companion(event, "event"), event_code),
        exposure=None if exposure is None else _checked_exposure(companion(exposure, "exposure"), vector),
        treatment=None if treatment is None else _read_treatment(companion(treatment, "treatment")),
        entry=None if entry is None else _checked_entry(companion(entry, "entry"), vector),
        matched=None if matched is None else read_labels(matched, "matched", "matched set", inputs),
    )
    _refuse_copies(response, inputs.table)
    return response


def read_labels(source: Any, what: str, noun: str, inputs: Inputs) -> Vector:
    labels = inputs.vector(source, what, as_labels=True)
    if np.isnan(labels.values).any():
        raise InputError(f"Row {np.isnan(labels.values).argmax() + 1} has no {noun}; every row needs one.")
    return labels


def _time_and_event(y: Any, event: Any) -> tuple[Any, Any]:
    """scikit-survival holds both in one structured array, of a Boolean and a number."""
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    flags = [name for name in fields if y.dtype[name].kind == "b"]
    if len(fields) == 2 and len(flags) == 1:
        if event is not None:
            raise InputError("y already holds the event beside the time, so event must not be given too.")
        return y[next(name for name in fields if name not in flags)], y[flags[0]]
    if len(fields) == 2 or tuple(getattr(y, "shape", ()))[1:] == (2,):
        raise InputError(
            f"y has two columns, but one outcome is needed; if they are a time and an event, {_PASS_EVENT}."
        )
    return y, event


def _check_outcome(vector: Vector, is_time: bool) -> None:
    if vector.is_date and not (is_time and vector.is_span):
        advice = "give the time since each row's start" if is_time else "convert it to a number first"
        raise InputError(f"The outcome is a date or a time span; {advice}.")
    if np.isinf(vector.values).any():
        raise InputError(f"The outcome is infinite in row {np.isinf(vector.values).argmax() + 1}.")
    if (size := np.nanmax(np.abs(vector.values), initial=0)) and abs(np.log10(size)) > _MOST_DIGITS:
        raise InputError(f"The outcome is on a scale of {size:.0e}, so its variance cannot be held; change its units.")
    labels = [] if vector.levels is None else [str(label) for label in vector.levels]
    # A few labels such as 0, 1, 2+ are classes, not times.
    if len(labels) > FEW_OUTCOMES and all(map(_CENSORED_TIME.fullmatch, labels)) and "+" in "".join(labels):
        raise InputError(f"The outcome holds censored times such as '12+'; remove the marks, {_PASS_EVENT}.")
    if is_time and labels:
        raise InputError(f"With event, the outcome must be a time, but it holds labels: {listing(labels, 3)}.")
    if is_time and (negative := vector.values < 0).any():
        raise InputError(
            f"The time in row {negative.argmax() + 1} is negative; times count from each row's start, so if "
            f"{vector.values[negative][0]:g} is a code, pass it as missing (--missing)."
        )


def _read_event(vector: Vector, code: Any) -> Vector:
    coded = Coded.of(vector)
    if np.ndim(code):
        raise InputError("event_code takes one value; for any of several events, pass a flag of them all as event.")
    if len(coded.labels) == 1 and np.isnan(coded.codes).any():
        raise InputError(f"The event is either {coded.labels[0]!r} or missing; give the censored rows a code too.")
    if code is not None:
        if (chosen := coded.find(code)) is None:
            raise InputError(f"There are no events: no row has the code {code!r}, only {listing(coded.labels, 6)}.")
    elif None in (answers := _are_events(coded.labels)) or len(set(answers)) < len(answers):
        raise InputError(
            f"The event has the codes {listing(coded.labels, 6)}; name the one of interest as event_code "
            "(--event-code), and the others count as censored."
        )
    elif True not in answers:
        raise InputError(f"There are no events: the event is {coded.labels[0]!r} in every row, so all are censored.")
    else:
        chosen = answers.index(True)
    labels = np.roll(np.array(coded.labels, dtype=object), -chosen)
    return Vector((coded.codes - chosen) % len(labels), labels, name=vector.name)


def _are_events(labels: list[Any]) -> list[bool | None]:
    """By their words, or else by a file's codes of 0 and 1, unless the word for 1 says that nothing happened."""
    answers, codes = list(map(is_yes_or_no, labels)), [is_yes_or_no(getattr(each, "code", each)) for each in labels]
    is_odd = any(
        code and (is_baseline(str(each)) or "censor" in str(each).lower())
        for code, each in zip(codes, labels, strict=True)
    )
    return codes if None in answers and not is_odd else answers


def _checked_exposure(exposure: Vector, counts: Vector) -> Vector:
    if exposure.levels is not None or (exposure.is_date and not exposure.is_span):
        raise InputError("The exposure must be a number or a time span, such as the years that each row was observed.")
    if (wrong := (exposure.values < 0) | np.isinf(exposure.values)).any():
        raise InputError(f"The exposure in row {wrong.argmax() + 1} is negative or infinite; give it without a log.")
    if counts.levels is None and (wrong := (exposure.values == 0) & (counts.values > 0)).any():
        raise InputError(f"Row {wrong.argmax() + 1} has a positive count but zero exposure, so its rate is infinite.")
    return exposure


def _checked_entry(entry: Vector, times: Vector) -> Vector:
    if entry.levels is not None or (entry.is_date, entry.is_span) != (times.is_date, times.is_span):
        raise InputError("The entry must be on the clock of the outcome: both numbers, or both time spans.")
    faults = {
        "missing; give 0 for a row that was followed from the start": np.isnan(entry.values) & ~np.isnan(times.values),
        "negative; times count from each row's start": entry.values < 0,
        "not before its time, so the row was never at risk; correct it or leave it out": entry.values >= times.values,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise InputError(f"The entry of row {rows.argmax() + 1} is {fault}.")
    return entry


def _read_treatment(vector: Vector) -> Vector:
    coded = Coded.of(vector)
    if len(coded.labels) < 2:
        raise InputError(f"The treatment has a single arm ({listing(coded.labels)}), and two are needed.")
    if len(coded.labels) > 2:
        raise InputError(
            f"The treatment has {len(coded.labels)} arms ({listing(coded.labels, 4)}), but two can be compared; keep "
            "the rows of two, merge some, or pass a code for an unknown arm as missing (--missing)."
        )
    return Vector(coded.codes, np.array(coded.labels, dtype=object), name=vector.name)


def _refuse_copies(response: Response, table: Table) -> None:
    """A column that gives the outcome or the arm away would explain it all, and hide every other variable."""
    numbers = {"exposure": response.exposure, "time": response.event and response}
    flags = {"event flag": response.event, "treatment": response.treatment}  # of which 0 is one side
    for role, vector in (numbers | flags).items():
        find = _equal_column if role in numbers else _determining_column
        if vector is not None and (j := find(table, vector.values)) is not None:
            raise InputError(
                f"The column {table.names[j]!r} holds the {role}, so it cannot also be a variable; drop it from X "
                "(--drop)."
            )


def _equal_column(table: Table, values: Floats) -> int | None:
    """In any unit."""
    known = ~np.isnan(values)
    if not known.any() or np.ptp(values[known]) == 0:
        return None
    rows = np.flatnonzero(known)
    rows = rows[np.argsort(values[rows], kind="stable")]
    sample = table.values[np.append(evenly(rows, FEW_OUTCOMES), rows[-1])]
    for j in np.flatnonzero((np.diff(sample, axis=0) >= 0).all(0) & (sample[-1] > 0)).tolist():
        column, largest = table.values[rows, j], rows[-1]
        if np.abs(column - values[rows] * column[-1] / values[largest]).max() < _ROUNDING * column[-1]:
            return j
    return None


def _determining_column(table: Table, flag: Floats) -> int | None:
    """One with a few values, each of which goes with one side of the flag, as a status of three codes does."""
    sides = np.flatnonzero(flag == 0), np.flatnonzero(flag > 0)
    if min(map(len, sides)) < FEW_OUTCOMES:  # on so few rows that could be chance
        return None
    first, second = (table.values[rows[:FEW_OUTCOMES]] for rows in sides)
    for j in np.flatnonzero(~(first[:, None] == second).any((0, 1))).tolist():
        one, other = (np.unique(table.values[rows, j]) for rows in sides)
        is_seen = not np.isnan(one).all() and not np.isnan(other).all()
        if is_seen and len(one) + len(other) <= FEW_OUTCOMES and not np.isin(one, other).any():
            return j
    return None
