"""How much of the deviance each variable could explain, by its line, its curves, its levels and the pairs it is in."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from paribus._inference.bounds import Bounds, bounds_of
from paribus._methods.estimates.directions import Regressions
from paribus._methods.estimates.fits import Terms
from paribus._methods.nuisances import Nuisances
from paribus._methods.pairs.factors import Candidate, Factors
from paribus._nuisance.samplers.protocol import Residual
from paribus._progress import step
from paribus._regression.budget import blocks_of_estimates
from paribus._regression.curves import CURVE_COUNT, SQUARE
from paribus._regression.dictionary import Dictionary, Kind, Term
from paribus._types import Floats, Ints

_ROWS_A_TERM = 3  # with fewer, a bound is about the whole deviance
_MOST_COLUMNS = 10  # of a group; this bounds the work where groups nest


@step("Bounding the shares")
def bound_shares(nuisances: Nuisances, regressions: Regressions, pairs: Sequence[Candidate]) -> Bounds:
    """Each variable's terms are fitted beside the regression's others. Those leave at least as much of its effect as
    any function of the other columns would, so the bound errs on the high side."""
    problem, fits, dictionary = nuisances.problem, regressions.neutral(nuisances), nuisances.dictionary
    found, rows = np.full((len(Bounds._fields), len(problem.features.names)), np.nan), len(dictionary.values)
    features, columns = problem.tested_columns
    factors, partnered = Factors(dictionary), {j for each in pairs for j in each.columns}
    deviance = fits.outcome.null_deviance(dictionary.evaluate(fits.terms), problem.sampling.weights)
    batches: dict[object, list[tuple[int, Ints, list[Term], Residual]]] = defaultdict(list)
    for k, own, law in zip(features.tolist(), columns, nuisances.sampler.rough_laws(columns), strict=True):
        if len(own) > _MOST_COLUMNS or not len(law.residuals) or not law.free[:rows].any():
            continue
        is_plain = fits.is_plain(own) and partnered.isdisjoint(own.tolist())
        terms = list(dict.fromkeys([*([] if is_plain else fits.own_terms(own)), *_forms(dictionary, own)]))
        if _ROWS_A_TERM * len(terms) <= rows:
            batches[(len(terms), len(law.residuals)) if is_plain else k].append((k, own, terms, law))

    def values(own: Ints, terms: list[Term], law: Residual) -> Floats:
        further = [factors.whole(each) for each in pairs if each.one in own or each.other in own]
        # A column that the regression lacks could cancel the line, but not what the sampler leaves of it.
        further += [law.residuals[:, :rows]] * (not regressions.is_carried and not dictionary.categorical[own].any())
        return np.vstack([dictionary.evaluate(terms), *further], dtype=float)

    def bound(batch: list[tuple[int, Ints, list[Term], Residual]]) -> Floats:
        apart, whole = fits.apart(batch[0][1]), np.array([values(*each[1:]) for each in batch])
        of_own = np.eye(apart.slopes.shape[1], whole.shape[1])
        seen = np.array(bounds_of(apart.estimator(Terms(whole, whole, of_own))(range(whole.shape[1])), deviance))
        # Rows on which it cannot be tested are taken to hold their share of its effect.
        free = np.array([np.average(law.free[:rows], weights=problem.sampling.weights) for *_, law in batch])
        return np.asarray(seen / free ** np.array([0.5, 1, 0.5, 0, 0])[:, None])

    size = (CURVE_COUNT + 2) * rows, nuisances.outcome.matrix.shape[1]
    tasks = [(batch[block],) for batch in batches.values() for block in blocks_of_estimates(len(batch), *size)]
    for (batch,), seen in zip(tasks, nuisances.workers.map_here(bound, tasks), strict=True):
        found[:, [each[0] for each in batch]] = seen
    return Bounds(*found)


def _forms(dictionary: Dictionary, columns: Ints) -> list[Term]:
    """Every line or level, and the curves that a variable's own test takes."""
    terms = []
    for j in columns.tolist():
        slots = dictionary.slots_of([j], set(Kind) - {Kind.MISSING})
        curves = (SQUARE, *range(2, CURVE_COUNT + 1))[: (dictionary.distinct[j] - 2) * dictionary.can_curve[slots[0]]]
        terms += [*map(Term, slots), *(Term(slots[0], curve) for curve in curves)]
    return terms
