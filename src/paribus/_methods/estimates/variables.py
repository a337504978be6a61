"""A column as the terms whose slopes are reported: its units, its step, and the levels that are compared."""

from dataclasses import dataclass
from math import log10
from typing import Any

import numpy as np

from paribus._data.frames import Table
from paribus._data.levels import baseline_first, is_baseline, is_yes_or_no, plain_labels
from paribus._data.sampling import evenly
from paribus._methods.nuisances import Nuisances
from paribus._nuisance.samplers.laws import target_slots
from paribus._nuisance.samplers.protocol import Residual
from paribus._numbers import day
from paribus._regression.dictionary import Kind
from paribus._types import Floats, Ints

_QUANTILE_ROWS = 1000  # a step is rounded far more than so many rows are off
_RARE_REFERENCE = 0.05  # of the rows; a rarer level would widen every contrast
_ROUND = (1, 2, 5, 10)


@dataclass(frozen=True)
class Variable:
    feature: int
    columns: Ints
    """The first is the one described. Any others are copies of it."""
    law: Residual
    slots: list[int]
    """The sampler's: the value, or each level but the reference."""
    places: list[int]
    """Of those slots among the law's residuals."""
    units: Floats
    """Of the column, in one of each slot."""
    contrasts: list[tuple[str, str]]
    """Each slot's level and reference."""
    step: float = 1.0
    span: tuple[float, ...] = ()
    is_label: bool = False


def variables_of(nuisances: Nuisances, features: Ints) -> list[Variable]:
    """Groups have no one slope, and nor has a column that the others fix."""
    problem, dictionary, found = nuisances.problem, nuisances.sampler.dictionary, []
    names = problem.features.names
    single = [k for k in features.tolist() if _is_one_column(nuisances, names[k], problem.drawn_columns[k])]
    columns = [problem.drawn_columns[k] for k in single]
    quantiles = _quantiles(problem.table.values, np.array([each[0] for each in columns], dtype=int))
    for k, own, law, (spread, *span) in zip(
        single, columns, nuisances.sampler.rough_laws(columns), quantiles, strict=True
    ):
        j, slots = int(own[0]), target_slots(dictionary, own[:1])
        if len(law.residuals) < (len(slots) if dictionary.categorical[j] else 1) or not law.free.any():
            continue
        if dictionary.categorical[j]:
            found.append(_labels(nuisances, k, own, law))
            continue
        unit = dictionary.units(slots[:1])
        if problem.distinct[j] > 2:
            step = _round_step(spread or _usual_distance(problem.table.values[:, j]))
            found.append(Variable(k, own, law, slots[:1], [0], unit, [("", "")], step, tuple(span)))
            continue
        ends = np.array([np.nanmin(problem.table.values[:, j]), np.nanmax(problem.table.values[:, j])])
        labels, (first, second) = named_values(problem.table, j, ends)
        is_text = j in problem.table.levels and any(
            isinstance(each, str) and is_yes_or_no(each) is None for each in labels
        )
        is_label = is_text and j not in problem.table.orders
        unit, step = unit * (second - first), float(np.ptp(ends))
        found.append(
            Variable(k, own, law, slots[:1], [0], unit, [(str(labels[second]), str(labels[first]))], step, (), is_label)
        )
    return found


def _is_one_column(nuisances: Nuisances, name: object, columns: Ints) -> bool:
    """Or copies that are tested under the first one's name."""
    if len(columns) == 1 or name != nuisances.problem.table.names[columns[0]]:
        return len(columns) == 1
    dictionary = nuisances.sampler.dictionary
    lines = dictionary.linear[[dictionary.slots_of([j])[0] for j in columns]]
    return bool(np.allclose(lines, lines[0], atol=1e-4))


def _labels(nuisances: Nuisances, feature: int, columns: Ints, law: Residual) -> Variable:
    """Against the lowest level, or one such as "never" or "placebo"; the commonest if there is none, or it is rare."""
    dictionary, j = nuisances.sampler.dictionary, int(columns[0])
    slots = dictionary.slots_of([j], [Kind.LEVEL])  # the commonest first
    table, codes = nuisances.problem.table, dictionary.levels(slots)
    labels, order = named_values(table, j, codes)
    is_lowest = j in table.orders or (isinstance(labels[order[0]], str) and is_baseline(labels[order[0]]))
    reference = order[0] if is_lowest and (table.values[:, j] == codes[order[0]]).mean() >= _RARE_REFERENCE else 0
    if (block := nuisances.problem.block) is not None:
        reference = next((k for k in order if str(labels[k]) == block.references.get(table.names[j])), reference)
    places = [k for k in order if k != reference]
    slots, contrasts = [slots[k] for k in places], [(str(labels[k]), str(labels[reference])) for k in places]
    return Variable(feature, columns, law, slots, places, dictionary.units(slots), contrasts, is_label=True)


def named_values(table: Table, j: int, values: Floats) -> tuple[list[Any], list[int]]:
    """These values of a column as the user wrote them, and their positions from the lowest."""
    labels = plain_labels(values, table.levels.get(j))
    order = np.argsort(table.orders[j][values.astype(int)]).tolist() if j in table.orders else baseline_first(labels)
    return [day(each) for each in labels] if j in table.dates else labels, order


def _quantiles(values: Floats, columns: Ints) -> list[list[float]]:
    """For each column, its interquartile range and its 5% and 95% points."""
    ordered = values[evenly(np.arange(len(values)), _QUANTILE_ROWS), columns[:, None]]
    ordered.sort()
    last = (~np.isnan(ordered)).sum(1, keepdims=True) - 1
    first, low, high, final = np.take_along_axis(ordered, np.rint(last * [0.05, 0.25, 0.75, 0.95]).astype(int), 1).T
    return list(np.nan_to_num(np.column_stack([high - low, first, final])).tolist())


def _usual_distance(values: Floats) -> float:
    """Where most rows share one value: how far the others lie from it."""
    distances = np.abs(values - np.nanmedian(values))
    return float(np.median(distances[distances > 0]))


def _round_step(spread: float) -> float:
    """
    >>> [_round_step(spread) for spread in (0.013, 1, 3.4, 18)]
    [0.01, 1.0, 5.0, 20.0]
    """
    power, fraction = divmod(log10(spread), 1)
    return float(f"{min(_ROUND, key=lambda digits: abs(log10(digits) - fraction))}e{power:.0f}")
