"""Whether a term's slope can grow for ever without lowering a likelihood, so that it has no upper limit.

That depends only on the order of the term's values, and holds beside any other terms and under any weights. `terms`
are (terms, rows), with NaN on the rows that do not count.
"""

import numpy as np

from paribus._types import Bools, Floats, Ints


def sorts(terms: Floats, grades: Ints) -> Bools:
    """No row lies above one of a higher grade."""
    lowest, highest = _ranges(terms, grades)
    return np.asarray((np.maximum.accumulate(highest)[:-1] <= lowest[1:]).all(0))


def splits_off(terms: Floats, classes: Ints, reference: int) -> Bools:
    """(classes, terms): some cut that runs through no class has this one above it, and the `reference` below."""
    lowest, highest = _ranges(terms, classes)
    cuts = highest[:, None]
    is_clean = ((highest <= cuts) | (lowest >= cuts)).all(1, keepdims=True) & (highest[reference] <= cuts)
    return np.asarray((is_clean & (cuts <= lowest)).any(0))


def peaks_at(terms: Floats, rows: Bools) -> Bools:
    """All of these rows have the highest value."""
    return np.asarray(-_highest(-terms[:, rows]) >= _highest(terms))


def sorts_within(terms: Floats, cases: Bools, sets: Ints) -> Bools:
    """No control lies above a case of its set."""
    order = np.argsort(sets, kind="stable")
    starts, terms, cases = np.unique(sets[order], return_index=True)[1], terms[:, order], cases[order]
    controls = np.fmax.reduceat(np.where(cases, np.nan, terms), starts, 1)
    return np.asarray(~(controls > np.fmin.reduceat(np.where(cases, terms, np.nan), starts, 1)).any(1))


def leads_risk_sets(terms: Floats, events: Ints, starts: Ints, stops: Ints) -> Bools:
    """No row lies above one that had the event while it was at risk.

    `events` are those rows by time, and each row was at risk at those from its start up to its stop.
    """
    lowest, width, lengths, holds = terms[:, events], 1, stops - starts, np.ones(len(terms), dtype=bool)
    while width <= lengths.max() and holds.any():
        # `lowest` is over `width` events from each on, and two such runs cover any range of up to twice that.
        rows = (width <= lengths) & (lengths < 2 * width)
        holds &= ~(terms[:, rows] > np.fmin(lowest[:, starts[rows]], lowest[:, stops[rows] - width])).any(1)
        lowest, width = np.fmin(lowest[:, :-width], lowest[:, width:]), 2 * width
    return holds


def _ranges(terms: Floats, codes: Ints) -> tuple[Floats, Floats]:
    """The lowest and the highest value on the rows of each code: (codes, terms)."""
    parts = [terms[:, codes == each] for each in range(codes.max() + 1)]
    return np.array([-_highest(-each) for each in parts]), np.array([_highest(each) for each in parts])


def _highest(terms: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(terms, 1, initial=-np.inf))
