"""One order of rows and columns for each table, whichever order it came in.

Folds, chains and ties all follow positions. In this order they follow the content instead, and it is as good as random.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from paribus._data.copies import scrambled
from paribus._data.frames import Table
from paribus._data.limits import MOST_LEVELS
from paribus._data.packed import columns_of, taken
from paribus._data.problem import Given, Problem
from paribus._types import Floats, Ints

_Column = tuple[Floats, bool]
"""With whether it holds labels."""


def in_canonical_order(problem: Problem) -> Problem:
    """The features keep the user's order."""
    table, response, sampling, active = problem.table, problem.response, problem.sampling, problem.active
    could_be_classes = response.levels is not None or len(np.unique(response.values)) <= MOST_LEVELS
    others = [(response.values, could_be_classes), (sampling.weights, False)]
    others += [(each.values, each.levels is not None) for each in response.companions.values()]
    others += [(each.astype(float), True) for each in (sampling.clusters, sampling.strata) if each is not None]
    others += [] if problem.time is None else [(problem.time.values, False)]
    # The variables alone order the rows, so a column that is left out changes nothing, and nor does another outcome.
    rows, keys = _order(_columns(table, table.values, active), others)
    by_column = np.zeros(len(active), dtype=np.uint64)
    by_column[active] = keys
    columns = np.lexsort([np.array(list(map(str, table.names))), by_column, ~active])
    place, unlabeled = np.argsort(columns), problem.unlabeled

    def moved(by_position: Mapping[int, Any]) -> dict[int, Any]:
        return {int(place[j]): value for j, value in by_position.items()}

    return replace(
        problem,
        table=Table(
            tuple(table.names[j] for j in columns),
            taken(table.values, rows, columns),
            moved(table.levels),
            frozenset(place[list(table.dates)].tolist()),
            orders=moved(table.orders),
        ),
        response=response.take(rows),
        sampling=sampling.take(rows),
        features=replace(problem.features, columns=tuple(place[each] for each in problem.features.columns)),
        active=active[columns],
        distinct=problem.distinct[columns],
        unlabeled=unlabeled[_order(_columns(table, unlabeled, active))[0] if len(unlabeled) else []][:, columns],
        rows=problem.rows[rows],
        time=problem.time and replace(problem.time, values=problem.time.values[rows]),
        given_clusters=None if problem.given_clusters is None else problem.given_clusters[rows],
        forms=moved({j: int(place[base]) for j, base in problem.forms.items()}),
        given=Given(replace(table, values=table.values[rows[:0]]), place),
    )


def _columns(table: Table, values: Floats, active: np.ndarray) -> list[_Column]:
    places = np.flatnonzero(active).tolist()
    return [(column, j in table.levels) for j, column in zip(places, columns_of(values, places), strict=True)]


def _order(columns: Sequence[_Column], others: Sequence[_Column] = ()) -> tuple[Ints, np.ndarray]:
    """The rows in order, and a key for each column. The `others` decide only among rows that look alike."""
    keys, by_column = _keys(columns)
    order = np.argsort(keys)
    if others and (np.diff(keys[order]) == 0).any():
        order = np.lexsort([_keys([*columns, *others])[0], keys])
    # Equal rows can stand in for each other, but side by side they would look like a series.
    repeats = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return order[np.argsort(scrambled(keys[order] + repeats.astype(np.uint64)))], by_column


def _keys(columns: Sequence[_Column]) -> tuple[np.ndarray, np.ndarray]:
    """Of each row, and of each column."""
    coded = [_coded(*each) for each in columns]
    first = sum((marks[codes] for codes, marks in coded), np.zeros(len(coded[0][0]), dtype=np.uint64))
    keys, by_column = first.copy(), []
    for codes, marks in coded:
        by_column.append(scrambled(marks[codes] ^ first).sum())
        # Values that are equally common look alike, until the rows that hold them are compared.
        if len(marks) < len(codes):
            keys += scrambled(np.bincount(codes, first >> np.uint64(40)).astype(np.uint64))[codes]
    return keys, np.array(by_column)


def _coded(values: Floats, is_label: bool) -> tuple[Ints, np.ndarray]:
    """A code for each row, and a mark for each code that no change of units, direction or spelling moves."""
    distinct, codes, counts = np.unique(np.fmin(values, np.inf), return_inverse=True, return_counts=True)
    seen = counts * np.isfinite(distinct)
    from_middle = np.abs(2 * seen.cumsum() - seen - seen.sum()) * (not is_label and np.count_nonzero(seen) > 2)
    return codes.astype(np.min_scalar_type(len(distinct))), scrambled(
        (from_middle * (len(values) + 1) + seen).astype(np.uint64)
    )
