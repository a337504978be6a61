"""The slopes that have no limit on one side, because their variables separate the outcome.

A penalty keeps every fit finite, so no fit can show that. It is read from the rows themselves.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import log
from typing import NamedTuple

import numpy as np

from paribus._methods.estimates.variables import Variable
from paribus._methods.nuisances import Nuisances
from paribus._regression.budget import blocks
from paribus._regression.dictionary import Kind
from paribus._types import Bools, Floats

_LARGE = log(10)  # a flag that runs off with others gets a far larger ratio, and few honest ones do
_IN_ANY_COMPANY, _MOST_SUSPECTS = 6, 50  # these bound the sums that are tried, to about a hundred


class _Suspect(NamedTuple):
    """A flag or a level whose ratio is clear and very large, or very small."""

    variable: Variable
    contrast: int
    value: float
    """The logarithm of that ratio."""


def open_sides(nuisances: Nuisances, variables: Sequence[Variable], slopes: Mapping[int, Floats]) -> dict[int, Bools]:
    """By feature, whether each (subjects, contrasts, low and high) limit is infinite. `slopes` are as in `Reading`."""
    outcome = nuisances.outcome
    found = {k: np.zeros((*each.shape[1:], 2), dtype=bool) for k, each in slopes.items()}
    if outcome.has_identity_link or not variables:
        return found
    for block in blocks(len(variables), len(outcome.values)):
        each = [_terms(nuisances, variable) for variable in variables[block]]
        parts = np.split(_sides(nuisances, np.vstack(each)), np.cumsum([len(own) for own in each])[:-1], 1)
        for variable, own in zip(variables[block], parts, strict=True):
            # A contrast also runs off as its reference runs off the other way.
            found[variable.feature] |= own if own.shape[1] == 1 else own[:, :-1] | own[:, -1:, ::-1]
    for subject in range(len(found[variables[0].feature])):
        suspects = sorted(_suspects(variables, slopes, subject), key=lambda each: -abs(each.value))
        for variable, contrast, value in _separating_together(nuisances, suspects[:_MOST_SUSPECTS], subject):
            found[variable.feature][subject, contrast, int(value > 0)] = True
    return found


def _sides(nuisances: Nuisances, terms: Floats) -> Bools:
    return np.stack([nuisances.outcome.separations(-terms), nuisances.outcome.separations(terms)], -1)


def _terms(nuisances: Nuisances, variable: Variable) -> Floats:
    """Each rises with one of its contrasts. For a label, that of the reference comes last."""
    dictionary, j = nuisances.sampler.dictionary, variable.columns[0]
    values = nuisances.problem.table.values[:, j]
    if dictionary.categorical[j]:
        levels = dictionary.levels(dictionary.slots_of([j], [Kind.LEVEL]))
        compared = dictionary.levels(variable.slots)
        terms = 1.0 * (values == np.append(compared, np.setdiff1d(levels, compared))[:, None])
    else:  # a flag's contrast may run from its higher code to its lower
        terms = values[None] * np.sign(variable.units[0] * dictionary.units(variable.slots)[0])
    return np.where(variable.law.free[: len(values)] & ~np.isnan(values), terms, np.nan)


def _suspects(variables: Sequence[Variable], slopes: Mapping[int, Floats], subject: int) -> Iterator[_Suspect]:
    for variable in (each for each in variables if not each.span):
        for contrast, (value, _, low, high) in enumerate(slopes[variable.feature][:, subject].T.tolist()):
            if (low > 0 or high < 0) and abs(value * variable.step) > _LARGE:
                yield _Suspect(variable, contrast, value * variable.step)


def _separating_together(nuisances: Nuisances, suspects: list[_Suspect], subject: int) -> Iterator[_Suspect]:
    """As "ever smoked" less "smokes now" does, or the sum of the dummies whose reference has no events."""
    if len(suspects) < 2:
        return
    lines = [_terms(nuisances, each.variable)[each.contrast] * each.value for each in suspects]
    steps = [np.where(np.isnan(line), np.nan, line > np.nanmin(line)) for line in lines]
    few = range(min(len(suspects), _IN_ANY_COMPANY))
    companies = [each for size in few[1:] for each in combinations(few, size + 1)]
    for company in companies + [tuple(range(size + 1)) for size in range(len(few), len(suspects))]:
        falls, rises = _sides(nuisances, np.sum([steps[k] for k in company], 0)[None])[subject, 0]
        if rises and not falls:  # both hold of a sum that tells no two rows apart
            yield from (suspects[k] for k in company)
