"""One measurement in several forms, such as a wage and its logarithm, or age, its square and its band.

Given one form, nothing is left of another to test. So they are one variable, and the others serve as its curves.
"""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from paribus._data.cells.identifiers import TIME_NAME
from paribus._data.problem import Problem
from paribus._data.sampling import evenly
from paribus._data.screening import coded_labels
from paribus._errors import listing
from paribus._types import Bools, Floats, Ints

_FEWEST_VALUES = 4  # a column of fewer, such as a genotype, often fixes a different measurement by chance
_MOST_COLUMNS = 1000  # every pair is compared; in a wider table, the sets keep forms together
_FIRST_ROWS = 16  # most pairs are no forms, and a few rows show that
_BY_CHANCE = 1e-3  # that some pair of unrelated columns passes


def with_forms(problem: Problem) -> Problem:
    """For features that are single columns. Each takes in its forms, which are then no variables of their own."""
    features, table, distinct = problem.features, problem.table, problem.distinct
    if (active := problem.active.copy()).sum() > _MOST_COLUMNS:
        return problem
    columns, tested, forms = list(features.columns), features.tested.copy(), dict[int, int]()
    codes = coded_labels(table, active)  # they name groups, though each value of a column may lie in one
    most_changes = np.where(problem.categorical, distinct - 1, -1)

    def precedence(k: int) -> tuple[int, bool, int, str]:
        """The finest form names the variable. Of equally fine ones a time does, or else the plainest name."""
        j, name = columns[k][0], str(features.names[k])
        return -distinct[j], j not in table.dates and not TIME_NAME.fullmatch(name), len(name), name

    for k in sorted(np.flatnonzero(tested).tolist(), key=precedence):
        base = int(columns[k][0])
        if not active[base] or base in table.levels or base in codes or distinct[base] < _FEWEST_VALUES:
            continue
        could_be = active & (distinct <= distinct[base])
        could_be[[*columns[k], *forms.values(), *codes]] = False
        found = _forms_of(problem, base, np.flatnonzero(could_be), most_changes)
        columns[k], active[found] = np.append(columns[k], found), False
        forms |= dict.fromkeys(found.tolist(), base)
    tested &= [active[each[0]] for each in columns]
    names = table.names
    told = [
        f"{names[base]!r} (with {listing(names[j] for j in sorted(forms) if forms[j] == base)})"
        for base in sorted(set(forms.values()))
    ]
    note = (
        "Some columns are another form of a variable, as its logarithm, square or band is, and were tested with it as "
        f"one: {'; '.join(told)}."
    )
    features = replace(features, columns=tuple(columns), tested=tested)
    return replace(
        problem, features=features, active=active, forms=forms, notes=(*problem.notes, *[note] * bool(forms))
    )


def _forms_of(problem: Problem, base: int, others: Ints, most_changes: Ints) -> Ints:
    values = problem.table.values
    seen = ~np.isnan(values[:, base])
    rows = np.argsort(values[:, base])[: seen.sum()]

    def follow(rows: Ints, others: Ints) -> Bools:
        return _follow(values[rows, base], values[rows[:, None], others], most_changes[others])

    for count in _FIRST_ROWS, _FIRST_ROWS**2:
        others = others[follow(evenly(rows, count), others)] if len(others) else others
    found = []
    for j in others.tolist():
        own = rows[~np.isnan(values[rows, j])]
        # A column that is known where the base is not would lose those rows.
        if np.isnan(values[~seen, j]).all() and follow(own, np.array([j]))[0]:
            found += [j] * bool(_log_chance(values[own, j]) + 2 * np.log(len(problem.active)) < np.log(_BY_CHANCE))
    return np.array(found, dtype=int)


def _follow(base: Floats, others: Floats, most_changes: Ints) -> Bools:
    """Whether each of (rows, others) is a function of the sorted `base` that turns at most once, or else a band."""
    rises, falls = others[1:] > others[:-1], others[1:] < others[:-1]
    has_peak, has_dip = ((np.logical_or.accumulate(a) & b).any(0) for a, b in ((rises, falls), (falls, rises)))
    changes = rises | falls
    is_simple = np.where(most_changes < 0, ~(has_peak & has_dip), changes.sum(0) <= most_changes)
    return np.asarray(is_simple & ~changes[base[1:] == base[:-1]].any(0))


def _log_chance(values: Floats) -> float:
    """That these values, shuffled, turn at most once: a bound on the ways to do so, over all ways."""
    counts = np.unique(values, return_counts=True)[1]
    return float(np.log(2) + np.log(counts + 1).sum() + gammaln(counts + 1).sum() - gammaln(len(values) + 1))
