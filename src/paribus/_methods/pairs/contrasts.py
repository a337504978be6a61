"""A pair as people read it: the effect of the one at low, middle and high values of the other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from paribus._data.sampling import evenly
from paribus._inference.pairs import Contrast
from paribus._methods.estimates.variables import named_values
from paribus._methods.nuisances import Nuisances
from paribus._methods.pairs.factors import SIZES, Candidate
from paribus._methods.pairs.model import PairModel
from paribus._numbers import apart, day
from paribus._regression.budget import TALL
from paribus._types import Bools, Floats, Ints, Name

_PLACES = {"low": 0.1, "middle": 0.5, "high": 0.9}
_STEPS = ((0.75, 0.25), (0.9, 0.5), (0.5, 0.1))
"""Between the quartiles; or, for an effect that turns in the middle, on one side of it."""
_MOST_CONTRASTS = 3  # of a label, at each value of the other; a table holds no more
_FEWEST_ROWS = 3  # of a cell


class Point(NamedTuple):
    row: int
    """One that has this value."""
    text: str


def contrasts_of(model: PairModel, pair: Candidate, subject: int, names: dict[int, Name]) -> Iterator[Contrast]:
    """Both ways. A flag's effect comes before a number's, and that before those of a label's many levels."""
    nuisances, rows = model.nuisances, model.rows(pair)
    distinct = nuisances.dictionary.distinct
    for j, k in sorted(
        [pair.columns, pair.columns[::-1]], key=lambda each: (distinct[each[0]] > 2, has_levels(nuisances, each[0]))
    ):
        yield from _one_way(model, pair, subject, rows, (j, k), (names[j], names[k]))


def _one_way(
    model: PairModel, pair: Candidate, subject: int, rows: Bools, columns: tuple[int, int], names: tuple[Name, Name]
) -> Iterator[Contrast]:
    """The column's other pairs are of centred factors, and so drop out at the average of their other columns."""
    (j, k), nuisances, dictionary = columns, model.nuisances, model.factors.dictionary
    alone = np.flatnonzero([dictionary.columns_of([term]) == [j] for term in model.terms])
    places = np.append(alone, model.places[pair])
    taken_apart = model.apart(pair, places)
    joint = model.estimator(taken_apart, places)(range(len(places))).by_subject()[subject]
    points, values = points_of(nuisances, k, rows), dictionary.values

    own_names = (nuisances.problem.table.names[each] for each in columns)
    of_group = [f"{own} = " * (own != name) for own, name in zip(own_names, names, strict=True)]

    def weights(step: tuple[Point, Point], at: Point) -> Floats:
        ends, sides = np.array([step[0].row, step[1].row]), np.array([1.0, -1.0])
        own, given = (
            model.factors.fitted(j, pair.grain, ends) @ sides,
            model.factors.fitted(k, pair.grain, np.array([at.row])),
        )
        both = np.outer(own, given) if j == pair.one else np.outer(given, own)
        return np.append(model.design[np.ix_(alone, ends)] @ sides, both)

    def spread(step: tuple[Point, Point]) -> float:
        return float(np.ptp([weights(step, at) @ np.nan_to_num(joint.values[0, 0]) for at in points]))

    def is_seen(level: Point, at: Point) -> bool:
        cell = rows & (values[:, j] == values[level.row, j]) & (values[:, k] == values[at.row, k])
        return not (has_levels(nuisances, j) and has_levels(nuisances, k)) or cell.sum() >= _FEWEST_ROWS

    steps = _steps(nuisances, j, rows)
    if has_levels(nuisances, j):
        clearest = sorted(steps, key=spread, reverse=True)[:_MOST_CONTRASTS]
        steps = [each for each in steps if each in clearest]
    elif steps:
        steps = [steps[0] if spread(steps[0]) >= max(map(spread, steps)) / 2 else max(steps, key=spread)]
    for step in steps:
        for at in (at for at in points if is_seen(step[0], at) and is_seen(step[1], at)):
            # A weight of exactly 1 would ask for a term of its own, which collinear terms do not have.
            seen = joint.contrasts(np.nextafter(weights(step, at), 0)[None])
            value, low, high = (float(each.item()) for each in (seen.values, *seen.limits()))
            if np.isfinite(high - low):
                low, high = (value + (end - value) * model.widening(pair) for end in (low, high))
            else:
                value = np.nan
            where = names[1], of_group[1] + at.text, taken_apart.subjects[subject]
            yield Contrast(names[0], of_group[0] + step[0].text, step[1].text, *where, value, low, high)


def has_levels(nuisances: Nuisances, column: int) -> bool:
    """Whether it is shown value by value."""
    return bool(nuisances.dictionary.categorical[column] or nuisances.dictionary.distinct[column] <= len(_PLACES))


def points_of(nuisances: Nuisances, column: int, rows: Bools) -> list[Point]:
    """Its commonest levels from the lowest, or a low, a middle and a high value."""
    if has_levels(nuisances, column):
        seen = np.flatnonzero(rows)
        values, firsts, counts = np.unique(
            nuisances.dictionary.values[seen, column], return_index=True, return_counts=True
        )
        # Past its factors, a label's levels are pooled.
        common = np.lexsort([firsts, -counts])[: SIZES[-1] + (len(values) <= SIZES[-1] + 1)]
        labels, order = named_values(nuisances.problem.table, column, values[common])
        return [Point(int(seen[firsts[common[each]]]), str(labels[each])) for each in order]
    found = dict(zip(_at(nuisances, column, rows, list(_PLACES.values())).tolist(), _PLACES, strict=True))
    texts = written(nuisances, column, list(found))
    return [
        Point(row, f"{text} ({word})" if len(found) == len(_PLACES) else text)
        for (row, word), text in zip(found.items(), texts, strict=True)
    ]


def _steps(nuisances: Nuisances, column: int, rows: Bools) -> list[tuple[Point, Point]]:
    """Each a level and its reference."""
    if has_levels(nuisances, column):
        reference, *levels = points_of(nuisances, column, rows)
        return [(each, reference) for each in levels]
    ends = [_at(nuisances, column, rows, list(each)).tolist() for each in _STEPS]
    ends = [each for each in ends if each[0] != each[1]] or [_at(nuisances, column, rows, [1, 0]).tolist()]
    points = (list(map(Point, each, written(nuisances, column, each))) for each in ends if each[0] != each[1])
    return [(level, reference) for level, reference in points]


def _at(nuisances: Nuisances, column: int, rows: Bools, shares: list[float]) -> Ints:
    """Rows at these quantiles. Equal values get the same row. If nearly all are equal, the ends stand in."""
    seen = evenly(np.flatnonzero(rows), TALL)
    values, firsts = np.unique(own := nuisances.dictionary.values[seen, column], return_index=True)
    places = np.searchsorted(values, np.quantile(own, shares, method="nearest"))
    if len(shares) == len(_PLACES) and not np.ptp(places):
        places = np.array([0, len(values) // 2, len(values) - 1])
    return np.asarray(seen[firsts[places]])


def written(nuisances: Nuisances, column: int, rows: list[int]) -> list[str]:
    table, values = nuisances.problem.table, nuisances.dictionary.values[rows, column]
    if column in table.dates:
        return list(map(day, values.tolist()))
    if column in table.levels:
        return list(map(str, named_values(table, column, values)[0]))
    closest = float(np.diff(np.sort(values)).min()) if len(values) > 1 else 0.0
    return [apart(value, value + closest)[0] for value in values.tolist()]
