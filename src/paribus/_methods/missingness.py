"""Gaps that predict the outcome: which they are, and how they are kept from bending the other columns' tests.

A gap can be an effect of the outcome, as when only the sick are measured. A fit that can tell the gaps from the values
then holds part of the outcome equal, which flattens every slope and ties the outcome to whatever else made the gaps.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from paribus._errors import listing
from paribus._methods.estimates.directions import Feature, Regressions, combine_directions, read
from paribus._methods.estimates.fits import Fits, Terms
from paribus._methods.gaps import find_stand_ins, holding
from paribus._methods.nuisances import Nuisances
from paribus._regression.budget import blocks
from paribus._regression.dictionary import Kind
from paribus._types import Ints

_LEVEL = 0.05  # the chance of naming any column whose gaps predict nothing
_MATTERS = 0.01  # the chance that a null column is taken to matter, and so keeps gaps that may mislead


def allow_for_gaps(nuisances: Nuisances) -> Nuisances:
    """Gaps that predict the outcome are hidden among drawn values, unless they stand for a column that matters."""
    if not nuisances.sampler.dictionary.has_gaps:
        return nuisances
    informative, names = _informative(nuisances), nuisances.problem.table.names
    idle = _idle(nuisances, list(informative))
    hidden = sorted(j for columns in idle for j in columns.tolist())
    stand_ins = find_stand_ins(nuisances, hidden)
    problem = replace(nuisances.problem, missingness=tuple((names[j], each) for j, each in informative.items()))
    if not hidden:
        return holding(nuisances.amended(problem=problem), stand_ins)
    note = (
        f"The gaps of {listing((names[j] for j in hidden), 8)} go with the outcome, but the values show no effect. "
        "Holding such gaps equal would distort the other effects, so they were filled with likely values drawn at "
        "random. Each of these columns was itself tested only where it is observed."
    )
    problem = replace(problem, notes=(*problem.notes, note))
    return holding(replace(nuisances, problem=problem, sampler=nuisances.sampler.hiding_gaps(idle)), stand_ins)


def _informative(nuisances: Nuisances) -> dict[int, float]:
    """The columns whose being missing predicts the outcome given the complete columns, with Bonferroni's p-values.

    Filled columns are left out of that regression, as the gaps would predict how wrong their filling is.
    """
    problem, dictionary = nuisances.problem, nuisances.sampler.dictionary
    rows, slots = len(problem.table.values), np.flatnonzero(dictionary.kind == Kind.MISSING)
    gaps = np.isnan(problem.table.values)
    if not len(slots := slots[gaps[:, dictionary.owner[slots]].any(0)]):
        return {}
    fits = Fits(
        nuisances, nuisances.regression.outcome, nuisances.regression.terms_without(np.flatnonzero(gaps.any(0)))
    )
    indicators = (dictionary.linear[slots[block], None, :rows].astype(float) for block in blocks(len(slots), rows))
    pvalues = np.concatenate(
        [fits.shared.estimator(Terms(each, each, np.empty((0, 1))))([0]).pvalue for each in indicators]
    )
    pvalues *= len({gaps[:, j].tobytes() for j in dictionary.owner[slots]})
    found = np.argsort(pvalues, kind="stable")[: np.count_nonzero(pvalues <= _LEVEL)]
    return {int(dictionary.owner[slots[k]]): float(pvalues[k]) for k in found}


def _idle(nuisances: Nuisances, columns: list[int]) -> list[Ints]:
    """Among these, each group that is missing on the same rows and shows no effect on the others.

    A value beyond a detection limit can matter where no observed one does.
    """
    sampler, together = nuisances.sampler, defaultdict[bytes, list[int]](list)
    for j in sorted(columns):
        together[np.isnan(nuisances.problem.table.values[:, j]).tobytes()].append(j)
    limited = {j for j, each in sampler.fillings.items() if each.is_limited}
    if not (groups := [np.array(each) for each in together.values() if limited.isdisjoint(each)]):
        return []
    # Near copies would hide each other, so a group is also tested as a whole.
    features = [[*group[:, None], *[group] * (len(group) > 1)] for group in groups]
    regressions, idle = Regressions.of(nuisances), []
    for group, each in zip(groups, features, strict=True):
        tests = [Feature(own, law, None, True) for own, law in zip(each, sampler.laws(each), strict=True)]
        pvalues = [
            combine_directions({name: np.array([pvalue]) for name, pvalue in reading.pvalues.items()})[0]
            for reading in read(nuisances, regressions, tests)
        ]
        idle += [group] * bool(min(pvalues) * len(each) > _MATTERS)
    return idle
