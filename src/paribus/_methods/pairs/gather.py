"""From the outcome's regression to the record of its pairs."""

from typing import NamedTuple

import numpy as np

from paribus._inference.multiplicity import benjamini_hochberg
from paribus._inference.pairs import LOOSEST, Pair, Pairs, Sides
from paribus._methods.estimates.fits import Fits
from paribus._methods.nuisances import Nuisances
from paribus._methods.pairs.contrasts import contrasts_of
from paribus._methods.pairs.evidence import tested
from paribus._methods.pairs.factors import Candidate, Factors
from paribus._methods.pairs.model import PairModel
from paribus._methods.pairs.search import PairSearch
from paribus._methods.pairs.subgroups import by_subgroup
from paribus._methods.pairs.weights import Weights, grain_weights
from paribus._progress import step
from paribus._regression.dictionary import Kind, Term
from paribus._types import Floats, Name

_MOST_SUBGROUPED = 50  # variables; this bounds the work and the saved file


class Found(NamedTuple):
    pairs: Pairs
    fitted: list[Candidate]
    """Those of the regression, whether or not any error rate would report them."""


@step("Looking for pairs")
def find_pairs(nuisances: Nuisances, fits: Fits, widening: Floats) -> Found:
    """`fits` is the regression of the outcome on the scale of its effects; `widening` that of each feature's errors."""
    dictionary, names = nuisances.dictionary, _names(nuisances)
    columns = [j for j in np.unique(dictionary.owner).tolist() if dictionary.distinct[j] > 1]
    if len(set(names.values())) < 2 or len(columns) < 2:
        return Found(Pairs((), 0), [])
    factors, chosen = Factors(dictionary), nuisances.regression.given_terms
    additive = [term for term in fits.terms if not _is_pair(nuisances, term)]
    weights = Weights(
        names, dictionary.columns_of(term for term in chosen if term.partner < 0), len(dictionary.distinct)
    )
    shown = [dictionary.columns_of([term]) for term in fits.terms if _is_pair(nuisances, term)]
    hints = list(dict.fromkeys(Candidate(one, other, 0) for one, other in shown))
    first = {j for each in (*shown, *map(dictionary.columns_of, nuisances.regression.products)) for j in each}
    search = PairSearch(nuisances, factors, additive, weights)
    found = search.run(
        sorted(columns, key=lambda j: (j not in first, not weights.is_leading[j], j not in names)), hints
    )
    if not found:
        return Found(Pairs((), weights.count), [])

    by_column = np.ones(len(dictionary.distinct))
    for k, own in zip(*nuisances.problem.tested_columns, strict=True):
        by_column[own] = np.maximum(by_column[own], widening[k])
    model, pairs = PairModel(nuisances, fits, factors, additive, found, by_column), dict[frozenset[Name], Pair]()

    def named(side: list[int]) -> tuple[Name, ...]:
        return tuple(dict.fromkeys(names.get(j, nuisances.problem.table.names[j]) for j in side))

    for each in found:
        if not {*each.columns} <= names.keys() or len(key := frozenset(names[j] for j in each.columns)) < 2:
            continue
        weight = float(weights.of(*each.columns))
        seen = tested(model, each, grain_weights(factors, each, search.room), LOOSEST * len(found) * weight)
        # Two groups make one pair, however many of their columns act together.
        if seen is None or (key in pairs and pairs[key].pvalue / pairs[key].weight < seen.pvalue / weight):
            continue
        contrasts = tuple(contrasts_of(model, each, seen.subject, names))
        sides = [Sides(named(one), named(other), doubt) for one, other, doubt in seen.sides]
        pairs[key] = Pair(seen.pvalue, weight, tuple(sides), contrasts)
    return Found(Pairs(tuple(pairs.values()), weights.count), found)


def with_the_treatment(nuisances: Nuisances, pvalue: Floats, plausibility: Floats) -> Pairs:
    """The variables' own tests are those of their pairs with the treatment, so only the subgroups are left to tell."""
    is_wanted = benjamini_hochberg(pvalue, 2 * LOOSEST) | (plausibility > LOOSEST / 2)
    features, columns = nuisances.problem.features, nuisances.problem.drawn_columns
    leading = [k for k in np.argsort(pvalue, kind="stable").tolist() if is_wanted[k] and len(columns[k]) == 1]
    contrasts = (each for k in sorted(leading[:_MOST_SUBGROUPED]) for each in by_subgroup(nuisances, k))
    return Pairs((), int(features.tested.sum()), tuple(contrasts))


def _names(nuisances: Nuisances) -> dict[int, Name]:
    """For each tested column, the name of the smallest variable that holds it."""
    features, columns = nuisances.problem.tested_columns
    largest_first = sorted(zip(features.tolist(), columns, strict=True), key=lambda each: -len(each[1]))
    return {j: nuisances.problem.features.names[k] for k, own in largest_first for j in own.tolist()}


def _is_pair(nuisances: Nuisances, term: Term) -> bool:
    """A product with the indicator of a column's gaps says nothing of that column's values."""
    return term.partner >= 0 and Kind.MISSING not in nuisances.dictionary.kind[list(term.slots)]
