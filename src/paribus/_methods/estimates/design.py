"""The terms of the outcome's regression: all columns if the table can carry that, and what the data ask for."""

from collections.abc import Sequence

import numpy as np

from paribus._families.family import LEAST_INFORMATION, Family
from paribus._methods.nuisances import Nuisances
from paribus._regression.costs import Costs
from paribus._regression.dictionary import Kind, Term
from paribus._regression.least_squares import LeastSquares
from paribus._regression.products import stacked
from paribus._regression.smooths import find_smooths

_INFORMATION_A_SLOPE = 3  # for a rare outcome, that many events; with fewer, a fit on all columns runs wild
_BENDING_SUBJECTS = 2  # bounds the work; a curve strong enough to matter shows in any pair of classes


def carries_all(nuisances: Nuisances) -> bool:
    """The usual regression's theory needs slopes that number about the root of the rows, and events for each.

    Least squares needs no more than rows to spare, so it takes further slopes where that makes the errors smaller.
    """
    sampling, outcome, count = nuisances.problem.sampling, nuisances.outcome, len(_lines(nuisances))
    rows = len(sampling.weights) / np.mean(sampling.weights**2)
    if count > 2 * np.sqrt(rows):
        return outcome.has_identity_link and count <= rows / 2 and _all_lines_predict_better(nuisances, rows)
    if outcome.has_identity_link:
        return True
    expansions = outcome.expansions(nuisances.dictionary.evaluate(nuisances.regression.terms), sampling.weights)
    return _INFORMATION_A_SLOPE * count <= min(each.information.sum(0) @ sampling.weights for each in expansions)


def _all_lines_predict_better(nuisances: Nuisances, rows: float) -> bool:
    """By generalised cross-validation, whose error is also about a slope's variance. Many effects hide each other."""
    dictionary, weights = nuisances.dictionary, nuisances.problem.sampling.weights
    chosen, target = nuisances.regression.given_terms, nuisances.outcome.standardised(weights)

    def error(terms: list[Term]) -> float:
        fit = LeastSquares(stacked(dictionary.evaluate(terms), dictionary.shared.terms(len(weights))), weights)
        return float((fit.residuals(target) ** 2).sum(0) @ weights / max(rows - fit.rank, 1e-9) ** 2)

    return error(list(dict.fromkeys([*_lines(nuisances), *chosen]))) < error(chosen)


def design_terms(nuisances: Nuisances, outcome: Family, chosen: Sequence[Term], is_carried: bool) -> list[Term]:
    """`chosen` are those of the sparse regression of this `outcome`."""
    dictionary, weights = nuisances.dictionary, nuisances.problem.sampling.weights
    lines, splines = _lines(nuisances), _splines(nuisances, outcome, chosen)
    if not is_carried:
        chosen = _steady(nuisances, outcome, chosen)
        # A curve of the ranks may have been chosen in place of its line, which would flatten the other slopes.
        read = set(dictionary.columns_of(chosen))
        lines = [term for term in lines if dictionary.owner[term.slot] in read]
    lines = list(dict.fromkeys([*lines, *splines]))
    if further := [term for term in chosen if term not in lines]:
        # Some only stood in for lines, and are no longer worth their price.
        base = np.vstack([dictionary.evaluate(lines), dictionary.shared.terms(len(weights))])
        further = outcome.choose_terms(dictionary, weights, further, base=base)
    return list(dict.fromkeys([*lines, *further]))


def _splines(nuisances: Nuisances, outcome: Family, chosen: Sequence[Term]) -> list[Term]:
    """Of every column that could carry a curve. Whichever of them does, the others are then tested beside all of it."""
    dictionary, weights = nuisances.dictionary, nuisances.problem.sampling.weights
    base, found = dictionary.shared.terms(len(weights)), list[Term]()
    for each in outcome.expansions(stacked(dictionary.evaluate(chosen), base), weights)[:_BENDING_SUBJECTS]:
        information = each.information.sum(0)
        information = np.maximum(information, LEAST_INFORMATION * information.mean()) * (information > 0)
        working = each.fitted + each.residuals.sum(0) / (information + 1e-300)
        weighted = weights * information / information.mean()
        working -= np.average(working, weights=weighted)
        least = 0 if outcome.has_identity_link else _INFORMATION_A_SLOPE / (information @ weights)
        target = working[None] / (working.std() + 1e-300)
        for smooth in find_smooths(dictionary, chosen, target, weighted, base, least):
            # Together, too, they need events for each slope, or they would separate the classes.
            if least * len({*chosen, *found, *smooth.terms}) <= 1:
                found += smooth.terms
    return found


def _steady(nuisances: Nuisances, outcome: Family, chosen: Sequence[Term]) -> list[Term]:
    """Without the lines that owe their place to a few noisy rows. They would hide that noise from all tests."""
    dictionary, terms = nuisances.dictionary, list(chosen)
    sampling, target = dictionary.sampling, outcome.standardised(dictionary.sampling.weights)
    while terms and outcome.has_identity_link:
        fit = LeastSquares(dictionary.evaluate(terms), sampling.weights)
        slopes, residuals = fit.coefficients(target)[0][0], fit.held_out_residuals(target)[0]
        influence = fit.to_basis.T @ fit.basis[1:] * sampling.weights
        seen, even = influence**2 @ residuals**2, (influence**2).sum(1) * np.mean(residuals**2)
        costs = Costs(dictionary, terms, 1, 0, len(residuals))
        worth = slopes**2 / (seen + 1e-300) / [costs.of(term) for term in terms]
        worth[(seen < even) | [not term.is_linear for term in terms]] = np.inf
        if worth.min() >= 1:
            break
        del terms[worth.argmin()]
    return terms


def _lines(nuisances: Nuisances) -> list[Term]:
    """What the user would put in a formula. A batch's levels are among the shared effects already."""
    dictionary = nuisances.dictionary
    is_line = np.isin(dictionary.kind, [Kind.VALUE, Kind.LEVEL, Kind.FORM])
    is_line &= ~np.isin(dictionary.owner, dictionary.shared.labels)
    # A label's levels add up to a constant, and its commonest comes first.
    is_line[1:] &= (dictionary.kind[1:] != Kind.LEVEL) | (dictionary.owner[1:] == dictionary.owner[:-1])
    is_line[0] &= dictionary.kind[0] != Kind.LEVEL
    return list(map(Term, np.flatnonzero(is_line).tolist()))
